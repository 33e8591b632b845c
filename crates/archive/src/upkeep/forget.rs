//! Removes sessions for good: decides what goes, and commits the tombstones that erasing then follows.

use std::collections::{BTreeSet, HashSet};
use std::path::PathBuf;

use xscript_agents::{Agent, Relation};
use xscript_catalog::Content;
use xscript_index::SessionKey;
use xscript_store::{Duty, FileKey, Record, Tombstone, Unpacker, VersionId};

use super::erase::{check_journal, erase, finish_forgetting};
use crate::gate::{archived_tasks, task_by_place, users_of_saved_chat};
use crate::identity::misfiled_versions;
use crate::indexer::{index_to_decide, index_to_decide_again};
use crate::{Archive, Error, Monitor};

#[derive(Clone, Debug, Default)]
pub struct Doomed {
    /// Sessions, which may be forgotten already.
    pub sessions: Vec<SessionKey>,
    /// Files of no session.
    pub files: Vec<FileKey>,
}

#[derive(Debug, Default)]
pub struct Forgetting {
    doomed: Doomed,
    /// The sessions asked for, and their subagents.
    pub sessions: BTreeSet<SessionKey>,
    /// Files of no session, such as plans, that only they use or that were named.
    pub files: Vec<FileKey>,
    pub copies: BTreeSet<SessionKey>,
    /// The saved chats that stay, because other sessions have their turns too.
    pub shared_chats: BTreeSet<PathBuf>,
    /// The saved chats that no archived session holds, of which one may be theirs if release 0.2.0 forgot them.
    pub stray_chats: BTreeSet<PathBuf>,
    /// Their saved chats, and what is archived of them under another id.
    versions: Vec<VersionId>,
    /// Their tasks in a desktop app, and that app's files of those, with whichever session they are archived.
    of_tasks: Vec<FileKey>,
    pub holds_any: bool,
}

/// The sessions, and the subagents that they and their subagents started.
pub(crate) fn with_subagents(
    archive: &Archive,
    sessions: &[SessionKey],
) -> Result<BTreeSet<SessionKey>, Error> {
    let (mut all, mut unvisited) = (BTreeSet::new(), sessions.to_vec());
    while let Some(session) = unvisited.pop() {
        if all.insert(session.clone()) {
            unvisited.extend(archive.index()?.children(&session, Relation::Subagent)?);
            let SessionKey { agent, id } = session;
            for file in archive.catalog.files_of(agent.name(), &id)? {
                let own_id = agent.layout().id_of_subagent(&file.key.name);
                unvisited.extend(own_id.map(|id| SessionKey { agent, id: id.to_owned() }));
            }
        }
    }
    Ok(all)
}

/// Works out what would go, and fails if that would break a fork, or cannot be known.
pub fn plan_forgetting(
    archive: &Archive,
    doomed: &Doomed,
    monitor: &dyn Monitor,
) -> Result<Forgetting, Error> {
    index_to_decide(archive, monitor)?;
    let mut plan = plan_by_index(archive, doomed)?;
    let index = archive.index()?;
    for session in &plan.sessions {
        let copies = [index.children(session, Relation::Fork)?, index.copies_of(session)?].concat();
        plan.copies.extend(copies.into_iter().filter(|copy| !plan.sessions.contains(copy)));
    }
    Ok(plan)
}

fn plan_by_index(archive: &Archive, doomed: &Doomed) -> Result<Forgetting, Error> {
    let sessions = with_subagents(archive, &doomed.sessions)?;
    let mut files = doomed.files.clone();
    let (mut versions, mut holds_any) = (Vec::new(), !files.is_empty());
    for session in &sessions {
        versions.extend(misfiled_versions(&archive.catalog, session)?);
        holds_any |= archive.catalog.weight_of(session.agent.name(), &session.id)?.files > 0;
        if let Some(fork) =
            archive.index()?.dependents(session)?.into_iter().find(|fork| !sessions.contains(fork))
        {
            return Err(Error::NeededByFork { session: session.id.clone(), fork: fork.id });
        }
        for name in archive.index()?.links_of(session.agent.name(), &session.id)? {
            let file = FileKey { agent: session.agent.name().into(), session: String::new(), name };
            let mut users = archive.index()?.users_of(&file)?.into_iter();
            if users.all(|id| sessions.contains(&SessionKey { agent: session.agent, id }))
                && !files.contains(&file)
            {
                files.push(file);
            }
        }
    }
    let mut plan = Forgetting { sessions, files, versions, ..Forgetting::default() };
    let agents: BTreeSet<Agent> = plan.sessions.iter().map(|session| session.agent).collect();
    agents.into_iter().try_for_each(|agent| add_saved_chats(archive, agent, &mut plan))?;
    add_tasks(archive, &mut plan)?;
    Ok(Forgetting { doomed: doomed.clone(), holds_any: holds_any || !plan.versions.is_empty(), ..plan })
}

fn add_tasks(archive: &Archive, plan: &mut Forgetting) -> Result<(), Error> {
    let mut doomed = HashSet::new();
    for SessionKey { agent, id } in &plan.sessions {
        for transcript in archive.catalog.transcripts_of(agent.name(), id)? {
            doomed.extend(task_by_place(&archive.catalog, *agent, &transcript.key)?);
        }
    }
    for (key, task) in archived_tasks(&archive.catalog, &archive.store)? {
        if doomed.contains(&key) || task.sessions.iter().any(|it| plan.sessions.contains(it)) {
            doomed.insert(key);
            plan.of_tasks.extend(task.files);
        }
    }
    // The tasks go first: once their files are gone, nothing says whose they were.
    plan.of_tasks.splice(..0, doomed);
    Ok(())
}

/// One name can have been given to the chats of several sessions in turn, so this goes by version.
fn add_saved_chats(archive: &Archive, agent: Agent, plan: &mut Forgetting) -> Result<(), Error> {
    let mut unpacker = Unpacker::new(&archive.store);
    for file in archive.catalog.shared_files(agent.name(), "")? {
        let Some(turns_of) = agent.layout().saved_chat(&file.key.name) else { continue };
        for info in file.versions.iter().map(|version| &version.info) {
            let turns = turns_of(&mut Content::new(&archive.catalog, &mut unpacker, info.id, 0..info.size));
            let users = users_of_saved_chat(archive.index()?, agent, &info.path, &turns)?;
            let goes = |id: &String| plan.sessions.contains(&SessionKey { agent, id: id.clone() });
            let path = file.last_place().map_or(info.path.clone(), |place| place.path());
            if users.iter().any(goes) && users.iter().all(goes) {
                plan.versions.push(info.id);
            } else if users.iter().any(goes) {
                plan.shared_chats.insert(path);
            } else if users.is_empty() {
                plan.stray_chats.insert(path);
            }
        }
    }
    Ok(())
}

/// Carries out a plan that has just been made, together with whatever its sessions have gained since.
pub fn forget(archive: &Archive, planned: &Forgetting, monitor: &dyn Monitor) -> Result<(), Error> {
    let doomed = &planned.doomed;
    let upkeep = archive.take_duty(Duty::Upkeep)?;
    let checked = check_journal(archive, &upkeep)?;
    index_to_decide_again(archive, monitor)?;
    let plan = plan_by_index(archive, doomed)?;
    expect_readable(archive, &plan)?;
    // Files go first: once a session is gone, nothing says that they were its own.
    let files = plan.files.iter().chain(&plan.of_tasks).cloned().map(Tombstone::File);
    let files = files.chain(plan.versions.iter().copied().map(Tombstone::Version));
    let subagents = plan.sessions.iter().filter(|it| !doomed.sessions.contains(it));
    let sessions = subagents.chain(&doomed.sessions);
    let sessions =
        sessions.map(|it| Tombstone::Session { agent: it.agent.name().into(), session: it.id.clone() });
    bury(archive, files.chain(sessions))?;
    erase(archive, &upkeep, checked, monitor)
}

/// Fails, before anything has changed, if an object that would have to be rewritten cannot be read.
fn expect_readable(archive: &Archive, plan: &Forgetting) -> Result<(), Error> {
    let mut files = Vec::new();
    for key in plan.files.iter().chain(&plan.of_tasks) {
        files.push(archive.catalog.file(key)?);
    }
    for session in &plan.sessions {
        files.extend(archive.catalog.files_of(session.agent.name(), &session.id)?);
    }
    let mut objects = BTreeSet::new();
    let versions = files.iter().flat_map(|file| &file.versions).map(|version| version.info.id);
    for version in versions.chain(plan.versions.iter().copied()) {
        objects.extend(archive.catalog.objects_of(version)?);
    }
    Ok(objects.into_iter().try_for_each(|object| archive.store.condition(object).map(drop))?)
}

/// Commits tombstones, and seals their segment so that they have parity from the start.
fn bury(archive: &Archive, tombstones: impl IntoIterator<Item = Tombstone>) -> Result<(), Error> {
    let records: Vec<Record> = tombstones.into_iter().map(Record::Forgotten).collect();
    if records.is_empty() {
        return Ok(());
    }
    let mut commit = archive.commit()?;
    commit.add(Vec::new(), &records)?;
    commit.seal().map(drop)
}

/// Forgets what another machine has forgotten. Returns how many of those sessions were here, and why any had
/// to stay.
pub fn forget_too(
    archive: &Archive,
    tombstones: &[Tombstone],
    monitor: &dyn Monitor,
) -> Result<(usize, Vec<Error>), Error> {
    let known: HashSet<Tombstone> = archive.catalog.forgotten()?.into_iter().collect();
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
    if !sessions.is_empty() || !files.is_empty() {
        index_to_decide(archive, monitor)?;
    }
    let before = archive.index()?.session_count()?;
    while !sessions.is_empty() {
        let refusal = match plan_by_index(archive, &Doomed { sessions: sessions.clone(), files: Vec::new() })
        {
            Ok(plan) => {
                forget(archive, &plan, monitor)?;
                break;
            }
            Err(refusal) => refusal,
        };
        let Error::NeededByFork { session: needed, .. } = &refusal else { return Err(refusal) };
        for key in std::mem::take(&mut sessions) {
            let is_free =
                with_subagents(archive, std::slice::from_ref(&key))?.iter().all(|it| it.id != *needed);
            if is_free {
                sessions.push(key);
            }
        }
        refusals.push(refusal);
    }
    // The other machine may not have known of every session that uses a plan.
    for file in files {
        if archive.index()?.users_of(file)?.is_empty() {
            as_given.push(Tombstone::File(file.clone()));
        }
    }
    if !as_given.is_empty() {
        let _upkeep = archive.take_duty(Duty::Upkeep)?;
        bury(archive, as_given)?;
    }
    finish_forgetting(archive, monitor)?;
    Ok((before.saturating_sub(archive.index()?.session_count()?) as usize, refusals))
}
