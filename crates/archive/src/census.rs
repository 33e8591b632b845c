//! How the archive compares with the source folders at this moment. Nothing is written.

use std::collections::{HashMap, HashSet};
use std::path::PathBuf;
use std::time::{Duration, SystemTime};

use xscript_agents::{Entry, Found, Role, Root, open_regular};
use xscript_catalog::{Catalog, Fact, SessionKey, State};
use xscript_store::{FileKey, Millis, Room, Store, Unreadable};

use crate::capture::file_key;
use crate::exclusion::Exclusions;
use crate::parallel::beside;
use crate::survey::{Reason, Survey, Surveyor, is_missing};
use crate::upkeep::{known_damage, left_to_erase};
use crate::{Error, Problem, Scope, Settings, Verdict};

type States = HashMap<SessionKey, State>;

const DAY: Duration = Duration::from_secs(24 * 60 * 60);
const DUE_WITHIN_DAYS: u32 = 7;

/// A file with bytes that are not archived.
#[derive(Debug)]
pub struct Waiting {
    /// The file.
    pub path: PathBuf,
    /// For how long, at least.
    pub for_at_least: Duration,
    /// About how many bytes.
    pub bytes: u64,
}

/// One agent's folder.
#[derive(Debug)]
pub struct RootCensus {
    /// Which.
    pub root: Root,
    /// Whether the folder is there.
    pub exists: bool,
    /// The sessions in it now that are archived, or are to be.
    pub sessions: u64,
    /// The others: excluded or forgotten.
    pub left_out: u64,
    /// Those that the client's cleanup will take within seven days.
    pub due: u64,
    /// The client's retention period, if it has one.
    pub retention_days: Option<u32>,
}

/// Everything that `status` reports about the archive.
#[derive(Debug)]
pub struct Census {
    /// The state now of every archived session.
    pub states: HashMap<SessionKey, State>,
    /// Each root.
    pub roots: Vec<RootCensus>,
    /// Files with bytes that are not archived, the longest wait first.
    pub waiting: Vec<Waiting>,
    /// Files and folders that cannot be read.
    pub unreadable: Vec<Problem>,
    /// Links and special files that are not archived.
    pub skipped: Vec<PathBuf>,
    /// The damage known.
    pub damage: Verdict,
    /// Whether the store lacks an object or the end of the journal that the catalog knows of.
    pub has_lost_files: bool,
    /// Lines too long to parse.
    pub overlong_lines: u64,
    /// The objects that could not be read at the last try, and still cannot.
    pub unreadable_objects: Vec<Unreadable>,
    /// Damaged files that may hold something forgotten, and that other sessions still need.
    pub to_erase: Vec<PathBuf>,
    /// Whether a `forget` was interrupted.
    pub erasure_due: bool,
    /// The bytes of the archived files.
    pub source_bytes: u64,
    /// What `store/` takes for them.
    pub stored_bytes: u64,
    /// The free space; `None` if there is no archive yet.
    pub room: Option<Room>,
    /// When a file was last captured.
    pub captured: Option<Millis>,
    /// Every object has been checked since this time.
    pub verified: Option<Millis>,
    /// When any object was last checked.
    pub last_checked: Option<Millis>,
}

fn survey(
    settings: &Settings,
    catalog: &Catalog,
    observe: &mut dyn FnMut(&Root, &Entry),
) -> Result<Survey, Error> {
    Surveyor { settings, catalog, exclusions: &Exclusions::new(settings) }.survey(&Scope::All, observe)
}

/// The session that a file belongs to.
fn session_of(found: &Found) -> SessionKey {
    SessionKey { agent: found.agent, id: found.identity.session.clone() }
}

fn is_transcript(found: &Found) -> bool {
    found.agent.layout().role(&found.identity.name) == Role::Transcript
}

/// The states of the sessions whose files have come, gone or been cut since the last capture.
fn corrections(catalog: &Catalog, survey: &Survey) -> Result<States, Error> {
    let mut states = States::new();
    let arrivals: HashSet<FileKey> =
        survey.pending.iter().filter(|it| it.reason == Reason::New).map(|it| file_key(&it.found)).collect();
    let departures = survey.missing.iter().map(|(root, path)| catalog.file_at(root, path));
    let departures: Vec<FileKey> = departures.filter_map(Result::transpose).collect::<Result<_, _>>()?;
    let session =
        |file: &FileKey| Some(SessionKey { agent: file.agent.parse().ok()?, id: file.session.clone() });
    for key in arrivals.iter().chain(&departures).filter_map(session).collect::<HashSet<_>>() {
        let Some(recorded) = catalog.session(&key)? else { continue };
        let transcripts = catalog.transcripts_of(key.agent.name(), &key.id)?;
        let exists: Vec<bool> = transcripts
            .iter()
            .map(|file| {
                arrivals.contains(&file.key) || file.live_places().any(|place| !is_missing(&place.path()))
            })
            .collect();
        let state = match (exists.last(), recorded.state) {
            (Some(false), State::Elsewhere) => State::Elsewhere,
            (Some(false) | None, _) => State::Pruned,
            _ if exists.contains(&false) => State::Shrunk,
            (_, State::Pruned | State::Elsewhere) => State::Present,
            (_, recorded) => recorded,
        };
        states.insert(key, state);
    }
    for pending in &survey.pending {
        if is_transcript(&pending.found) && pending.has_lost_turns(catalog)? {
            let key = session_of(&pending.found);
            let recorded = catalog.session(&key)?.map(|row| row.state);
            if states.get(&key).copied().or(recorded) == Some(State::Present) {
                states.insert(key, State::Shrunk);
            }
        }
    }
    Ok(states)
}

/// Looks at the source folders, and gives the state now of each session for which the catalog may be behind.
pub fn changed_states(settings: &Settings, catalog: &Catalog) -> Result<States, Error> {
    corrections(catalog, &survey(settings, catalog, &mut |_, _| {})?)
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
    pub fn take(settings: &Settings, store: Option<&Store>, catalog: &Catalog) -> Result<Census, Error> {
        let now = SystemTime::now();
        let mut written: Vec<HashMap<SessionKey, SystemTime>> = vec![HashMap::new(); settings.roots.len()];
        let mut skipped = Vec::new();
        let mut observe = |root: &Root, entry: &Entry| match entry {
            Entry::File(found) if is_transcript(found) => {
                if let Some((sessions, _)) =
                    written.iter_mut().zip(&settings.roots).find(|(_, it)| *it == root)
                {
                    sessions.insert(session_of(found), found.metadata.modified().unwrap_or(now));
                }
            }
            Entry::Skipped(path) => skipped.push(path.clone()),
            _ => {}
        };
        let recorded =
            |catalog: &Catalog| Ok((catalog.session_states()?, catalog.usage()?, catalog.overlong_lines()?));
        let (recorded, survey) = beside(catalog, recorded, || survey(settings, catalog, &mut observe));
        let ((mut states, usage, overlong_lines), survey) = (recorded?, survey?);
        states.extend(corrections(catalog, &survey)?);
        let waits: HashSet<SessionKey> = survey.pending.iter().map(|it| session_of(&it.found)).collect();
        let roots = settings.roots.iter().zip(written).map(|(root, mut sessions)| {
            let all = sessions.len();
            sessions.retain(|key, _| states.contains_key(key) || waits.contains(key));
            let left_out = (all - sessions.len()) as u64;
            // A Codex thread whose last rollout is gone counts as pruned, whatever earlier ones are left.
            sessions.retain(|key, _| states.get(key) != Some(&State::Pruned));
            let retention_days = root.agent.layout().retention_days(&root.path);
            let is_due = |written: &&SystemTime| {
                let age = now.duration_since(**written).unwrap_or_default();
                retention_days.is_some_and(|days| age >= DAY * days.saturating_sub(DUE_WITHIN_DAYS))
            };
            let due = sessions.values().filter(is_due).count() as u64;
            let exists = root.path.try_exists().unwrap_or(true);
            RootCensus {
                root: root.clone(),
                exists,
                sessions: sessions.len() as u64,
                left_out,
                due,
                retention_days,
            }
        });
        let roots = roots.collect();
        let (mut waiting, mut unreadable) = (Vec::new(), survey.problems);
        for pending in survey.pending.into_iter().filter(|pending| !pending.is_recheck()) {
            let since = pending.changed_by(catalog)?;
            let path = pending.found.path;
            match open_regular(&path) {
                Err(cause) if !is_missing(&path) => unreadable.push(Problem { path, cause }),
                _ => waiting.push(Waiting {
                    path,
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
            states,
            roots,
            waiting,
            unreadable,
            skipped,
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
