//! Removes sessions for good: decides what goes, and commits the tombstones that erasing then follows.

use std::collections::{BTreeSet, HashSet};

use xscript_agents::Relation;
use xscript_index::SessionKey;
use xscript_store::{Duty, FileKey, Record, Tombstone};

use super::replay::Reach;
use crate::former::misfiled_versions;
use crate::{Archive, Error, Monitor};

/// What forgetting some sessions involves.
#[derive(Debug)]
pub struct Forgetting {
    /// The sessions asked for, and their subagents.
    pub sessions: BTreeSet<SessionKey>,
    /// Files of no session, such as plans, that only they use.
    pub files: Vec<FileKey>,
    /// Other sessions that hold a copy of some of their text.
    pub copies: BTreeSet<SessionKey>,
}

impl Archive {
    /// The sessions, and the subagents that they and their subagents started.
    pub(crate) fn with_subagents(&self, sessions: &[SessionKey]) -> Result<BTreeSet<SessionKey>, Error> {
        let (mut all, mut unvisited) = (BTreeSet::new(), sessions.to_vec());
        while let Some(session) = unvisited.pop() {
            if all.insert(session.clone()) {
                unvisited.extend(self.index()?.children(&session, Relation::Subagent)?);
            }
        }
        Ok(all)
    }

    /// Works out what would go, and fails if that would break a fork.
    pub fn plan_forgetting(&self, sessions: &[SessionKey]) -> Result<Forgetting, Error> {
        let sessions = self.with_subagents(sessions)?;
        let (mut files, mut copies) = (Vec::new(), BTreeSet::new());
        for session in &sessions {
            if let Some(fork) =
                self.index()?.dependents(session)?.into_iter().find(|fork| !sessions.contains(fork))
            {
                return Err(Error::NeededByFork { session: session.id.clone(), fork: fork.id });
            }
            copies.extend(self.index()?.children(session, Relation::Fork)?);
            copies.extend(self.index()?.copies_of(session)?);
            for name in self.index()?.links_of(session.agent.name(), &session.id)? {
                let file = FileKey { agent: session.agent.name().into(), session: String::new(), name };
                let mut users = self.index()?.users_of(&file)?.into_iter();
                if users.all(|id| sessions.contains(&SessionKey { agent: session.agent, id }))
                    && !files.contains(&file)
                {
                    files.push(file);
                }
            }
        }
        Ok(Forgetting { copies: &copies - &sessions, sessions, files })
    }

    /// Forgets the sessions and erases their bytes.
    pub fn forget(&self, sessions: &[SessionKey], monitor: &dyn Monitor) -> Result<Forgetting, Error> {
        let upkeep = self.take_duty(Duty::Upkeep)?;
        self.clear_leftovers()?;
        self.replay_accounted(&upkeep, Reach::All)?;
        self.index_if_room(monitor)?;
        let plan = self.plan_forgetting(sessions)?;
        self.expect_readable(&plan)?;
        // Files go first: once a session is gone, nothing says that they were its own.
        let files = plan.files.iter().cloned().map(Tombstone::File);
        let mut misfiled = Vec::new();
        for session in &plan.sessions {
            misfiled.extend(misfiled_versions(&self.catalog, session)?);
        }
        let files = files.chain(misfiled.into_iter().map(Tombstone::Version));
        let subagents_first = plan.sessions.iter().filter(|it| !sessions.contains(it)).chain(sessions);
        let tombstones = subagents_first
            .map(|it| Tombstone::Session { agent: it.agent.name().into(), session: it.id.clone() });
        self.bury(files.chain(tombstones))?;
        self.erase(&upkeep, monitor)?;
        Ok(plan)
    }

    /// Fails, before anything has changed, if an object that would have to be rewritten cannot be read.
    fn expect_readable(&self, plan: &Forgetting) -> Result<(), Error> {
        let mut files: Vec<_> =
            plan.files.iter().map(|key| self.catalog.file(key)).collect::<Result<_, _>>()?;
        for session in &plan.sessions {
            files.extend(self.catalog.files_of(session.agent.name(), &session.id)?);
        }
        let mut objects = BTreeSet::new();
        for version in files.iter().flat_map(|file| &file.versions) {
            objects.extend(self.catalog.objects_of(version.info.id)?);
        }
        Ok(objects.into_iter().try_for_each(|object| self.store.condition(object).map(drop))?)
    }

    /// Commits tombstones, and seals their segment so that they have parity from the start.
    fn bury(&self, tombstones: impl IntoIterator<Item = Tombstone>) -> Result<(), Error> {
        let records: Vec<Record> = tombstones.into_iter().map(Record::Forgotten).collect();
        if records.is_empty() {
            return Ok(());
        }
        let mut commit = self.commit()?;
        commit.add(Vec::new(), &records)?;
        commit.seal().map(drop)
    }

    /// Forgets what another machine has forgotten. Returns how many of those sessions were here, and why any had
    /// to stay.
    pub fn forget_too(
        &self,
        tombstones: &[Tombstone],
        monitor: &dyn Monitor,
    ) -> Result<(usize, Vec<Error>), Error> {
        let known: HashSet<Tombstone> = self.catalog.forgotten()?.into_iter().collect();
        let (mut sessions, mut files, mut refusals) = (Vec::new(), Vec::new(), Vec::new());
        let mut as_given = Vec::new();
        for tombstone in tombstones.iter().filter(|it| !known.contains(it)) {
            match tombstone {
                Tombstone::Session { agent, session } => match agent.parse() {
                    Ok(agent) => sessions.push(SessionKey { agent, id: session.clone() }),
                    // The machine that knows this agent has worked out what goes with it.
                    Err(_) => as_given.push(tombstone.clone()),
                },
                Tombstone::File(file) => files.push(file),
                // Each machine replaces its own lists of names.
                Tombstone::Version(_) => {}
            }
        }
        self.index_if_room(monitor)?;
        while let Err(refusal) = self.plan_forgetting(&sessions) {
            let Error::NeededByFork { session: needed, .. } = &refusal else { return Err(refusal) };
            for key in std::mem::take(&mut sessions) {
                let is_free =
                    self.with_subagents(std::slice::from_ref(&key))?.iter().all(|it| it.id != *needed);
                sessions.extend(is_free.then_some(key));
            }
            refusals.push(refusal);
        }
        let before = self.index()?.session_count()?;
        if !sessions.is_empty() {
            self.forget(&sessions, monitor)?;
        }
        // The other machine may not have known of every session that uses a plan.
        for file in files {
            if self.index()?.users_of(file)?.is_empty() {
                as_given.push(Tombstone::File(file.clone()));
            }
        }
        if !as_given.is_empty() {
            let _upkeep = self.take_duty(Duty::Upkeep)?;
            self.bury(as_given)?;
        }
        self.finish_forgetting(monitor)?;
        Ok((before.saturating_sub(self.index()?.session_count()?) as usize, refusals))
    }
}
