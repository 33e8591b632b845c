//! How the archive compares with the source folders at this moment. Nothing is written.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::path::PathBuf;
use std::time::{Duration, SystemTime};

use xscript_agents::{Entry, Found, Reach, Role, Root, looks_like_transcript, open_regular};
use xscript_catalog::{Catalog, Fact, Place};
use xscript_index::{Index, SessionKey, State};
use xscript_store::{Millis, Room, Store, Unreadable};

use crate::damage::known_damage;
use crate::gate::{Gate, archived_tasks};
use crate::on_disk::{is_missing, is_past_grace};
use crate::parallel::beside;
use crate::streams::{Settled, identity_of};
use crate::survey::Surveyor;
use crate::unarchived::Sources;
use crate::upkeep::left_to_erase;
use crate::{Error, Pending, Problem, Scope, Settings, Verdict};

type States = HashMap<SessionKey, State>;

const WEEK: Duration = Duration::from_secs(7 * 24 * 60 * 60);

#[derive(Debug)]
pub struct Waiting {
    pub path: PathBuf,
    pub session: SessionKey,
    pub for_at_least: Duration,
    /// About how many bytes.
    pub bytes: u64,
}

/// An archived session that has been in an excluded project.
#[derive(Debug)]
pub struct ExcludedSession {
    pub key: SessionKey,
    /// The machine that it was pulled from, if any of it was.
    pub machine: Option<String>,
}

#[derive(Debug)]
pub struct RootCensus {
    pub root: Root,
    pub exists: bool,
    /// Whether it has a transcript now, or a file was ever archived from it.
    pub is_in_use: bool,
    /// The sessions in it now that are archived, or are to be.
    pub sessions: u64,
    /// The others: excluded or forgotten.
    pub left_out: u64,
    /// Those that the client's cleanup will take within seven days.
    pub due: u64,
    pub retention_days: Option<u32>,
}

/// Everything that `status` reports about the archive.
#[derive(Debug)]
pub struct Census {
    pub states: HashMap<SessionKey, State>,
    pub roots: Vec<RootCensus>,
    /// Files with bytes that are not archived, the longest wait first.
    pub waiting: Vec<Waiting>,
    pub unreadable: Vec<Problem>,
    /// Links and special files that are not archived.
    pub skipped: Vec<PathBuf>,
    /// Pruned sessions of which a copy lies where their client does not look.
    pub misplaced: Vec<SessionKey>,
    /// Sessions that were lost within the last week with a database that was deleted or made anew.
    pub lost_with_database: Vec<SessionKey>,
    pub unrecognised: Vec<PathBuf>,
    /// The files of archived sessions that stay out, in part or whole, since those moved into an excluded project.
    pub cut_off: Vec<PathBuf>,
    /// Sessions of excluded projects that were archived before.
    pub excluded: Vec<ExcludedSession>,
    /// Files that are not archived, because they may be of a session that is excluded or forgotten.
    pub unclaimed: Vec<PathBuf>,
    /// For the other shrunk sessions, how many newer turns a restore would take out of the agent's copy.
    pub displaced: HashMap<SessionKey, u64>,
    /// The shrunk sessions whose best version is the one that the agent has, so that a restore has nothing to add.
    pub diverged: HashSet<SessionKey>,
    pub damage: Verdict,
    /// Whether the store lacks an object or the end of the journal that the catalog knows of.
    pub has_lost_files: bool,
    pub overlong_lines: u64,
    /// The objects that could not be read at the last try, and still cannot.
    pub unreadable_objects: Vec<Unreadable>,
    /// Damaged files that may hold something forgotten, and that other sessions still need.
    pub to_erase: Vec<PathBuf>,
    pub erasure_due: bool,
    /// The bytes of the archived files.
    pub source_bytes: u64,
    /// What `store/` takes for them.
    pub stored_bytes: u64,
    /// The free space; `None` if there is no archive yet.
    pub room: Option<Room>,
    pub captured: Option<Millis>,
    /// Every object has been checked since this time.
    pub verified: Option<Millis>,
    pub last_checked: Option<Millis>,
}

fn session_of(found: &Found) -> SessionKey {
    SessionKey { agent: found.agent, id: found.identity.session.clone() }
}

/// The states of the sessions whose transcripts have changed since the last capture.
fn corrections(index: &Index, sources: &Sources) -> Result<States, Error> {
    let sessions: HashSet<_> =
        sources.keys().filter_map(|file| SessionKey::of(&file.agent, &file.session)).collect();
    let mut states = States::new();
    for session in sessions {
        if let Some(state) = index.state_now(&session, sources)? {
            states.insert(session, state);
        }
    }
    Ok(states)
}

/// Looks at the source folders, and gives the state now of each session for which the catalog may be behind.
pub fn changed_states(settings: &Settings, index: &Index) -> Result<States, Error> {
    let gate = &Gate::new(settings);
    let surveyor = Surveyor { settings, catalog: index.catalog(), index: Some(index), gate, settled: None };
    let survey = surveyor.survey(&Scope::All, &mut |_, _| {})?;
    corrections(index, &survey.sources(settings, index)?)
}

pub fn has_unarchived(settings: &Settings, catalog: &Catalog) -> Result<bool, Error> {
    let surveyor = Surveyor { settings, catalog, index: None, gate: &Gate::new(settings), settled: None };
    Ok(surveyor.survey(&Scope::All, &mut |_, _| {})?.pending.iter().any(|pending| !pending.is_recheck()))
}

/// The sessions that were archived before their project was excluded, or on another machine.
pub fn excluded_sessions(settings: &Settings, index: &Index) -> Result<Vec<ExcludedSession>, Error> {
    archived_though_excluded(settings, &Gate::new(settings), index)
}

fn archived_though_excluded(
    settings: &Settings,
    gate: &Gate,
    index: &Index,
) -> Result<Vec<ExcludedSession>, Error> {
    if !gate.excludes_any() {
        return Ok(Vec::new());
    }
    let excluded = gate.excluded(Some(index));
    let archived = index.session_states()?;
    let (mut keys, mut unplaced) = (BTreeSet::new(), archived.clone());
    for visit in index.visits(None)? {
        let Some(key) = SessionKey::of(&visit.file.agent, &visit.file.session) else { continue };
        unplaced.remove(&key);
        if excluded.covers(&visit.folder, visit.repository.as_deref()) {
            keys.insert(key);
        }
    }
    keys.extend(index.sessions("")?.into_iter().filter(|row| excluded.has_begun(row)).map(|row| row.key));
    for key in unplaced.into_keys() {
        let transcripts = index.catalog().transcripts_of(key.agent.name(), &key.id)?;
        let mut versions = transcripts.iter().flat_map(|file| &file.versions);
        if versions.any(|version| excluded.folder_of(key.agent, &version.info.path).is_some()) {
            keys.insert(key);
        }
    }
    // There may be no archive yet.
    if let Ok(store) = Store::open(&settings.archive) {
        let tasks = archived_tasks(index.catalog(), &store)?.into_values();
        for task in tasks.filter(|it| it.is_excluded(&excluded)) {
            keys.extend(task.sessions.into_iter().filter(|key| archived.contains_key(key)));
        }
    }
    let mut sessions = Vec::new();
    for key in keys {
        let transcripts = index.transcripts_of(key.agent.name(), &key.id)?;
        let mut versions = transcripts.iter().flat_map(|file| &file.versions);
        let machine = versions.find(|it| it.info.pulled_from.is_some()).map(|it| it.info.machine.clone());
        sessions.push(ExcludedSession { key, machine });
    }
    Ok(sessions)
}

/// How many turns putting back the best version of a session would take out of the agent's copy.
fn newer_turns(index: &Index, session: &SessionKey, sources: &Sources) -> Result<u64, Error> {
    let Some(file) = index.transcripts_of(session.agent.name(), &session.id)?.pop() else { return Ok(0) };
    let best = file.best().map_or(Vec::new(), |best| file.with_continuations(best));
    let best: Vec<_> = best.iter().map(|version| version.info.id).collect();
    Ok(index.displaced_by(&file, &best, sources.get(&file.key))?.map_or(0, |displaced| displaced.turns))
}

fn lost_with_database(
    settings: &Settings,
    catalog: &Catalog,
    states: &States,
) -> Result<Vec<SessionKey>, Error> {
    let holders_in = |root: &Root| root.agent.description().database.map(|it| it.holders(&root.path));
    let holders = settings.roots.iter().filter_map(holders_in).flatten();
    let current: HashSet<i64> =
        holders.filter_map(|it| it.metadata().ok()).map(|it| identity_of(&it)).collect();
    let week_ago = Millis(Millis::now().0 - WEEK.as_millis() as i64);
    let is_lost = |place: &Place| {
        let is_read = settings.roots.iter().any(|root| root.path == place.sighting.root);
        is_read
            && !current.contains(&place.sighting.stamp.inode)
            && place.gone.is_none_or(|gone| gone > week_ago)
    };
    let mut lost = Vec::new();
    for (key, state) in states {
        if *state == State::Pruned && key.agent.description().database.is_some() {
            let transcripts = catalog.transcripts_of(key.agent.name(), &key.id)?;
            lost.extend(
                transcripts.iter().filter_map(|file| file.last_place()).any(is_lost).then(|| key.clone()),
            );
        }
    }
    Ok(lost)
}

fn has_lost_files(store: &Store, catalog: &Catalog) -> Result<bool, Error> {
    let journal = store.journal();
    if let Some(position) = catalog.position()?
        && !journal.holds(position)?
        && !journal.supersedes(position)?
    {
        return Ok(true);
    }
    let listed = catalog.objects()?;
    let present: HashSet<_> = store.objects()?.into_iter().collect();
    let missing: HashSet<_> =
        listed.iter().map(|object| object.id).filter(|id| !present.contains(id)).collect();
    // Compaction removes the row before the file.
    let still_listed = if missing.is_empty() { Vec::new() } else { catalog.objects()? };
    Ok(still_listed.iter().any(|object| missing.contains(&object.id)))
}

fn still_unreadable(store: &Store, catalog: &Catalog) -> Result<Vec<Unreadable>, Error> {
    let failure = |object| match store.condition(object) {
        Err(xscript_store::Error::Unreadable(failure)) => Some(failure),
        _ => None,
    };
    Ok(catalog.last_unreadable()?.into_iter().filter_map(failure).collect())
}

impl Census {
    /// Looks at every source file. `store` is `None` if there is no archive yet.
    pub fn take(
        settings: &Settings,
        store: Option<&Store>,
        index: &Index,
        reach: Reach,
    ) -> Result<Census, Error> {
        let catalog = index.catalog();
        let now = SystemTime::now();
        let mut found_in: Vec<_> = settings.roots.iter().map(|root| (root, Vec::new())).collect();
        let gate = &Gate::new(settings);
        let mut skipped = Vec::new();
        let mut unrecognised = Vec::new();
        let mut observe = |root: &Root, entry: &Entry| match entry {
            Entry::File(found) if root.agent.layout().role(&found.identity.name) == Role::Transcript => {
                if let Some((_, transcripts)) = found_in.iter_mut().find(|(known, _)| *known == root) {
                    transcripts.push(found.clone());
                }
            }
            Entry::Skipped(path) => skipped.push(path.clone()),
            Entry::Unrecognised(path) if looks_like_transcript(root.agent, path) => {
                unrecognised.push(path.clone())
            }
            _ => {}
        };
        let recorded =
            |index: &Index| Ok((index.session_states()?, index.catalog().usage()?, index.overlong_lines()?));
        let settled = Settled::default();
        let surveyor = Surveyor { settings, catalog, index: Some(index), gate, settled: Some(&settled) };
        let (recorded, survey) = beside(index, recorded, || surveyor.survey(&Scope::All, &mut observe));
        let ((mut states, usage, overlong_lines), survey) = (recorded?, survey?);
        let sources = survey.sources(settings, index)?;
        let corrections = corrections(index, &sources)?;
        let mut diverged = HashSet::new();
        let mut displaced = HashMap::new();
        states.extend(corrections.clone());
        for (session, _) in states.iter().filter(|(_, state)| **state == State::Shrunk) {
            if !corrections.contains_key(session) && index.holds_best(session)? {
                diverged.insert(session.clone());
            } else {
                displaced.insert(session.clone(), newer_turns(index, session, &sources)?);
            }
        }
        let is_expected = |it: &Pending| it.found.agent.layout().is_kept_only_in_use(&it.found.identity.name);
        let is_overdue = |it: &Pending| it.found.metadata.modified().is_ok_and(is_past_grace);
        let unclaimed = survey.unclaimed.into_iter().filter(|it| !is_expected(it) && is_overdue(it));
        let excluded = archived_though_excluded(settings, gate, index)?;
        let is_named: HashSet<&SessionKey> = excluded.iter().map(|session| &session.key).collect();
        let mut cut_off = survey.cut_off;
        for Pending { found, .. } in survey.refused {
            let session = session_of(&found);
            if gate.excludes_any() && states.contains_key(&session) && !is_named.contains(&session) {
                cut_off.push(found.path);
            }
        }
        let waits: HashSet<SessionKey> = survey.pending.iter().map(|it| session_of(&it.found)).collect();
        let mut roots = Vec::new();
        let mut misplaced = BTreeSet::new();
        for &(root, ref transcripts) in &found_in {
            let transcripts: Vec<&Found> = transcripts.iter().map(Box::as_ref).collect();
            let mut sessions = HashSet::with_capacity(transcripts.len());
            let mut left_out = HashSet::new();
            for &found in &transcripts {
                let key = session_of(found);
                match states.get(&key) {
                    Some(State::Pruned) if root.agent.layout().proper_path(&found.relative).is_some() => {
                        _ = misplaced.insert(key)
                    }
                    // A Codex thread whose last rollout is gone counts as pruned, whatever earlier ones are left.
                    Some(State::Pruned) => {}
                    None if !waits.contains(&key) => _ = left_out.insert(key),
                    _ => _ = sessions.insert(&found.identity.session),
                }
            }
            let cleanup = root.agent.layout().cleanup(&root.path, &transcripts, reach);
            let due = cleanup.due.iter().filter(|id| sessions.contains(id)).count() as u64;
            roots.push(RootCensus {
                root: root.clone(),
                exists: root.path.try_exists().unwrap_or(true),
                is_in_use: !transcripts.is_empty() || catalog.has_place_in(root.agent.name(), &root.path)?,
                sessions: sessions.len() as u64,
                left_out: left_out.len() as u64,
                due,
                retention_days: cleanup.period_days,
            });
        }
        let (mut waiting, mut unreadable) = (Vec::new(), survey.problems);
        for pending in survey.pending.into_iter().filter(|pending| !pending.is_recheck()) {
            let since = pending.changed_by(catalog)?;
            let (session, path) = (session_of(&pending.found), pending.found.path);
            match open_regular(&path) {
                Err(cause) if !is_missing(&path) => unreadable.push(Problem { path, cause }),
                _ => waiting.push(Waiting {
                    path,
                    session,
                    bytes: pending.cost,
                    for_at_least: now.duration_since(since).unwrap_or_default(),
                }),
            }
        }
        waiting.sort_by_key(|waiting| std::cmp::Reverse(waiting.for_at_least));
        let objects = catalog.objects()?;
        let journal = store.map(|store| store.journal().sizes()).transpose()?.unwrap_or_default();
        let is_past = |time: &Millis| *time <= Millis::now();
        let journal_verified = catalog.time_of(Fact::JournalVerified)?.filter(is_past);
        Ok(Census {
            misplaced: misplaced.into_iter().collect(),
            lost_with_database: lost_with_database(settings, catalog, &states)?,
            states,
            roots,
            waiting,
            unreadable,
            skipped,
            unrecognised,
            cut_off,
            excluded,
            unclaimed: unclaimed.map(|it| it.found.path).collect(),
            displaced,
            diverged,
            damage: store.map_or(Ok(Verdict::default()), |store| known_damage(store, catalog))?,
            has_lost_files: store.map_or(Ok(false), |store| has_lost_files(store, catalog))?,
            overlong_lines,
            unreadable_objects: store.map_or(Ok(Vec::new()), |store| still_unreadable(store, catalog))?,
            to_erase: store.map_or(Ok(Vec::new()), left_to_erase)?,
            erasure_due: catalog.time_of(Fact::ErasureDue)?.is_some(),
            source_bytes: usage.content,
            stored_bytes: usage.objects + journal.0 + journal.1,
            room: store.map(Store::room).transpose()?,
            captured: catalog.time_of(Fact::Captured)?.filter(is_past),
            verified: catalog.time_of(Fact::Verified)?.filter(is_past),
            last_checked: objects.iter().filter_map(|object| object.verified).max().max(journal_verified),
        })
    }
}
