//! Removes sessions for good.
//!
//! Tombstones are committed first. Erasing the bytes follows, and is taken up again after a crash.

use std::collections::{BTreeSet, HashSet};
use std::io::Read;
use std::time::Duration;

use xscript_agents::{Agent, Relation, Role};
use xscript_catalog::{ArchivedFile, Content, Fact, SessionKey, Version};
use xscript_store::{
    Chunk, Chunker, Duty, FileKey, Lock, Packing, Record, Reserve, Sighting, Stage, Tombstone, Unpacker,
    VersionInfo,
};

use super::collect::{Collector, IfDamaged};
use crate::capture::{chunk_records, without_unwanted_names};
use crate::{Archive, Error, Monitor};

const READER_PATIENCE: Duration = Duration::from_secs(5);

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
                unvisited.extend(self.catalog.children(&session, Relation::Subagent)?);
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
                self.catalog.dependents(session)?.into_iter().find(|fork| !sessions.contains(fork))
            {
                return Err(Error::NeededByFork { session: session.id.clone(), fork: fork.id });
            }
            copies.extend(self.catalog.children(session, Relation::Fork)?);
            copies.extend(self.catalog.copies_of(session)?);
            for name in self.catalog.links_of(session.agent.name(), &session.id)? {
                let file = FileKey { agent: session.agent.name().into(), session: String::new(), name };
                let mut users = self.catalog.users_of(&file)?.into_iter();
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
        if let Some(damage) = self.journal_damage(&upkeep)?.into_iter().next() {
            return Err(Error::JournalDamaged(damage));
        }
        self.index_if_room(monitor)?;
        let plan = self.plan_forgetting(sessions)?;
        // Files go first: once a session is gone, nothing says that they were its own.
        let files = plan.files.iter().cloned().map(Tombstone::File);
        let subagents_first = plan.sessions.iter().filter(|it| !sessions.contains(it)).chain(sessions);
        let tombstones = subagents_first
            .map(|it| Tombstone::Session { agent: it.agent.name().into(), session: it.id.clone() });
        self.commit()?
            .add(Vec::new(), &files.chain(tombstones).map(Record::Forgotten).collect::<Vec<_>>())?;
        self.erase(&upkeep, monitor)?;
        Ok(plan)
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
        for tombstone in tombstones.iter().filter(|it| !known.contains(it)) {
            match tombstone {
                Tombstone::Session { agent, session } => {
                    sessions
                        .extend(agent.parse().ok().map(|agent| SessionKey { agent, id: session.clone() }));
                }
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
        let before = self.catalog.session_count()?;
        if !sessions.is_empty() {
            self.forget(&sessions, monitor)?;
        }
        // The other machine may not have known of every session that uses a plan.
        for file in files {
            if self.catalog.users_of(file)?.is_empty() {
                self.commit()?.add(Vec::new(), &[Record::Forgotten(Tombstone::File(file.clone()))])?;
            }
        }
        self.finish_forgetting(monitor)?;
        Ok((before.saturating_sub(self.catalog.session_count()?) as usize, refusals))
    }

    /// A list of names from a machine that has not heard of a `forget` brings the forgotten name back.
    pub fn erase_forgotten_names(&self, monitor: &dyn Monitor) -> Result<(), Error> {
        if self.catalog.tombstones()? > 0 {
            let _upkeep = self.take_duty(Duty::Upkeep)?;
            self.erase_names()?;
        }
        self.finish_forgetting(monitor).map(drop)
    }

    /// Erases what an interrupted `forget` has left, and says whether there was any.
    pub fn finish_forgetting(&self, monitor: &dyn Monitor) -> Result<bool, Error> {
        let is_due = || Ok::<_, Error>(self.catalog.time_of(Fact::ErasureDue)?.is_some());
        if !is_due()? {
            return Ok(false);
        }
        let upkeep = self.take_duty(Duty::Upkeep)?;
        if is_due()? { self.erase(&upkeep, monitor).map(|()| true) } else { Ok(false) }
    }

    fn erase(&self, upkeep: &Lock, monitor: &dyn Monitor) -> Result<(), Error> {
        // This gives back more space than it borrows, so it may use the reserve.
        let mut archive = self.open_again()?;
        archive.store = self.store.with_reserve(Reserve::Bytes(0));
        let Archive { store, catalog, .. } = &archive;
        archive.clear_leftovers()?;
        // An object that cannot be opened is missing from the catalog, and may hold their text.
        let listed: BTreeSet<_> = catalog.objects()?.into_iter().map(|object| object.id).collect();
        for object in store.objects()?.into_iter().filter(|object| !listed.contains(object)) {
            store.members(object)?;
        }
        archive.erase_names()?;
        let replay = archive.replay_sound(upkeep, true)?;
        let collector = Collector {
            archive: &archive,
            _upkeep: upkeep,
            journal: &replay.catalog,
            if_damaged: IfDamaged::SetAside,
        };
        // Any unused chunk may be theirs: a merged tail or an orphan does not say whose it was.
        loop {
            let uses = catalog.object_uses()?;
            let mut doomed: Vec<_> = uses
                .iter()
                .filter(|object| object.unused > 0)
                .map(|object| (object.id, object.needed))
                .collect();
            // A damaged chunk is not listed, and most of its text may still be legible.
            let clean: BTreeSet<_> = uses.iter().filter(|it| it.unused == 0).map(|it| it.id).collect();
            let chosen: BTreeSet<_> = doomed.iter().map(|(object, _)| *object).collect();
            let others = catalog.objects()?.into_iter().filter(|object| !chosen.contains(&object.id));
            let unsound = others.filter(|object| object.fault.is_some() || !clean.contains(&object.id));
            doomed.extend(unsound.map(|object| (object.id, object.bytes)));
            if collector.replace(&doomed, monitor)?.is_empty() {
                break;
            }
        }
        if monitor.should_stop() {
            return Ok(());
        }
        archive.checkpoint(&replay)?;
        drop(replay);
        store.purge_set_aside(|hashes| {
            hashes.iter().try_fold(true, |all, &hash| Ok::<_, Error>(all && catalog.is_referenced(hash)?))
        })?;
        archive.index_if_room(monitor)?;
        let mut commit = archive.commit()?;
        catalog.vacuum(&commit.lock)?;
        if !catalog.truncate_wal(&commit.lock, READER_PATIENCE)? {
            return Err(Error::ReaderInTheWay);
        }
        commit.add(Vec::new(), &[Record::Erased])
    }

    /// Codex keeps the names of all threads in one file. Its versions are replaced by ones without the forgotten.
    fn erase_names(&self) -> Result<(), Error> {
        for &agent in Agent::ALL {
            for listed in
                self.catalog.shared_files(agent.name(), "")?.iter().filter(|file| file.role() == Role::Names)
            {
                let mut commit = self.commit()?;
                let (file, mut stage, mut records) =
                    (self.catalog.file(&listed.key)?, Stage::new(&self.store), Vec::new());
                for version in &file.versions {
                    records.extend(self.without_forgotten_names(agent, &file, version, &mut stage)?);
                }
                commit.add(stage.finish_checked()?, &records)?;
            }
        }
        Ok(())
    }

    fn without_forgotten_names(
        &self,
        agent: Agent,
        file: &ArchivedFile,
        old: &Version,
        stage: &mut Stage,
    ) -> Result<Vec<Record>, Error> {
        let failed = |cause| Error::reading(self.store.path(), cause);
        let (mut unpacker, mut names) = (Unpacker::new(&self.store), Vec::new());
        Content::new(&self.catalog, &mut unpacker, old.info.id, 0..old.info.size)
            .salvaging()
            .read_to_end(&mut names)
            .map_err(failed)?;
        let is_forgotten =
            |session| Ok(self.catalog.is_forgotten(&FileKey { session, ..file.key.clone() })?);
        let Some(kept) = without_unwanted_names(agent, &names, is_forgotten)? else { return Ok(Vec::new()) };
        let (mut chunker, mut chunks) = (Chunker::new(&kept[..], Packing::Packed), Vec::new());
        while let Some(bytes) = chunker.next_chunk().map_err(failed)? {
            chunks.push(Chunk::of(bytes));
            stage.add(Chunk::of(bytes), bytes, Packing::Packed)?;
        }
        let (id, size) = (old.info.id.successor(&kept), kept.len() as u64);
        let mut records = vec![Record::Version(VersionInfo { id, size: 0, ..old.info.clone() })];
        records.extend(chunk_records(id, 0, &chunks));
        let places = file.live_places().filter(|place| place.sighting.version == old.info.id);
        records.extend(
            places.map(|place| Record::Seen(Sighting { version: id, size, ..place.sighting.clone() })),
        );
        records.push(Record::Forgotten(Tombstone::Version(old.info.id)));
        Ok(records)
    }
}
