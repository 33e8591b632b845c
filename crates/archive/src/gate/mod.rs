//! The one way in. Capture, import, pull and restore all ask here, so that nothing forgotten or excluded is archived.
//!
//! Transcripts are judged first, by where they have been and by who started them. Every other file follows the
//! session that it belongs to, or that uses it.

mod arrival;
mod excluded;
mod known_tasks;
mod others;
mod saved_chats;
mod sessions;
mod stays;
mod tasks;
mod trail;

use std::collections::{BTreeSet, HashMap, HashSet};
use std::ffi::OsString;
use std::path::PathBuf;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use xscript_agents::{Agent, BRIEF_FOLDER, BRIEF_FOLDER_RANDOM};
use xscript_catalog::Catalog;
use xscript_index::projects::{Moves, Workplace};
use xscript_index::{Index, SessionKey};
use xscript_process::Exec;
use xscript_store::{Stamp, Store};

pub(crate) use self::arrival::Arrival;
pub use self::arrival::Distant;
pub(crate) use self::excluded::Excluded;
use self::known_tasks::Tasks;
pub(crate) use self::known_tasks::{archived_tasks, task_by_place};
pub(crate) use self::saved_chats::users_of_saved_chat;
use self::stays::Stays;
pub(crate) use self::trail::Trail;
use crate::identity::former_key;
use crate::{Error, Settings};

const LONGEST_INQUIRY: Duration = Duration::from_secs(5);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Admission {
    Admitted,
    /// Only up to where its session moves into an excluded project.
    InPart,
    /// It is archived up to there already.
    CutOff,
    /// Forgotten, or in an excluded project.
    Refused,
    /// It may be either, until an archived session is found to use it.
    Unclaimed,
}

/// What spares the daemon from opening the same files again, and lets it judge one that changes by itself.
#[derive(Default)]
struct Memory {
    /// By path, with the stamp that the file had.
    trails: HashMap<PathBuf, (Stamp, Trail)>,
    /// Sessions that are refused, and so in no archive, and whose other files and subagents must be refused too.
    barred: HashSet<SessionKey>,
    stays: Stays,
    /// The excluded folders that git has told of since the settings were read.
    worktrees: Vec<PathBuf>,
    workplaces: BTreeSet<Workplace>,
    moves: Vec<u8>,
    /// From those two.
    excluded: Option<Arc<Excluded>>,
}

pub(crate) struct Gate {
    configured: Excluded,
    archive: PathBuf,
    worktree_command: Vec<OsString>,
    memory: Mutex<Memory>,
}

struct Hearing<'a> {
    gate: &'a Gate,
    catalog: &'a Catalog,
    /// Without it, a file that only a session could vouch for stays unclaimed.
    index: Option<&'a Index>,
    excluded: Arc<Excluded>,
    /// The agents of which something is excluded or forgotten.
    guarded: HashSet<Agent>,
    /// The sessions of which a transcript is admitted now.
    admitted: HashSet<SessionKey>,
    /// Whether each session that was looked into keeps its other files and its subagents out.
    kept_out: HashMap<SessionKey, bool>,
    tasks: Tasks,
}

/// A command that wraps a client leaves a transcript that only repeats another session, and would outlast its `forget`.
fn is_of_a_call_for_a_brief(arrival: &Arrival<'_>) -> bool {
    let project = arrival.path.iter().nth(1).and_then(|folder| folder.to_str()).unwrap_or_default();
    let random_part = project.rsplit_once(BRIEF_FOLDER).map(|(_, rest)| rest.trim_end_matches('-'));
    random_part.is_some_and(|part| part.len() == BRIEF_FOLDER_RANDOM && !part.contains('-'))
}

fn is_forgotten(catalog: &Catalog, arrival: &Arrival<'_>) -> Result<bool, Error> {
    let former = arrival.found().and_then(former_key);
    Ok(catalog.is_forgotten(&arrival.key)? || former.map_or(Ok(false), |key| catalog.is_forgotten(&key))?)
}

impl Gate {
    pub(crate) fn new(settings: &Settings) -> Gate {
        let configured = Excluded::as_configured(settings);
        let mut memory = Memory::default();
        if let Some(path) = &settings.excluded_sessions
            && !configured.is_empty()
        {
            memory.stays = Stays::read(path);
        }
        Gate {
            configured,
            archive: settings.archive.clone(),
            worktree_command: settings.worktree_command.clone(),
            memory: Mutex::new(memory),
        }
    }

    pub(crate) fn excludes_any(&self) -> bool {
        !self.configured.is_empty()
    }

    fn memory(&self) -> MutexGuard<'_, Memory> {
        self.memory.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// The excluded projects, as far as the archive and the transcripts that have come to the gate tell.
    pub(crate) fn excluded(&self, index: Option<&Index>) -> Arc<Excluded> {
        if !self.excludes_any() {
            return Arc::default();
        }
        let moves = Store::open(&self.archive).and_then(|store| store.moves()).unwrap_or_default();
        let mut memory = self.memory();
        if memory.moves == moves
            && let Some(known) = &memory.excluded
        {
            return known.clone();
        }
        if memory.moves != moves {
            memory.workplaces.retain(|workplace| workplace.moved_to.is_none());
        }
        // Trouble with the index must not stop capture.
        let known_moves = Moves::parse(&moves);
        let archived = index.and_then(|index| index.workplaces(&known_moves).ok()).unwrap_or_default();
        for mut workplace in archived.into_keys() {
            // As at the gate, this marks only those that began in a folder after its project had left.
            let has_stayed =
                workplace.moved_to.take().is_none() && known_moves.of_folder(workplace.folder()).is_some();
            workplace.moved_to = has_stayed.then(|| workplace.folder().to_owned());
            memory.workplaces.insert(workplace);
        }
        let configured = self.configured.clone().with_folders(&memory.worktrees);
        let excluded = Arc::new(configured.widened(&memory.workplaces, known_moves));
        memory.moves = moves;
        memory.excluded.insert(excluded).clone()
    }

    /// Returns whether that is news.
    fn learn(&self, workplace: &Workplace) -> bool {
        let mut memory = self.memory();
        let is_new = self.excludes_any() && memory.workplaces.insert(workplace.clone());
        if is_new {
            memory.excluded = None;
        }
        is_new
    }

    /// A folder that no session has been in may be a worktree that was made just now.
    fn ask_for_worktrees(&self) {
        let [program, arguments @ ..] = &self.worktree_command[..] else { return };
        let command = Exec::cmd(program).args(arguments).env_remove("NOTIFY_SOCKET");
        match xscript_process::capture(command, LONGEST_INQUIRY) {
            Ok(answer) => {
                let mut memory = self.memory();
                memory.worktrees.extend(answer.stdout.split_terminator('\0').map(PathBuf::from));
                memory.worktrees.sort();
                memory.worktrees.dedup();
                memory.excluded = None;
            }
            Err(error) => tracing::warn!("cannot ask git for the worktrees of excluded projects: {error}"),
        }
    }

    fn hearing<'a>(&'a self, catalog: &'a Catalog, index: Option<&'a Index>) -> Result<Hearing<'a>, Error> {
        let mut guarded = HashSet::new();
        for &agent in Agent::ALL {
            if self.excludes_any() || catalog.has_forgotten_session(agent.name())? {
                guarded.insert(agent);
            }
        }
        let (admitted, kept_out, tasks) = Default::default();
        Ok(Hearing {
            gate: self,
            catalog,
            index,
            excluded: self.excluded(index),
            guarded,
            admitted,
            kept_out,
            tasks,
        })
    }

    /// Judges files that have arrived together, and answers in their order.
    pub(crate) fn judge(
        &self,
        catalog: &Catalog,
        index: Option<&Index>,
        arrivals: &[Arrival<'_>],
    ) -> Result<Vec<Admission>, Error> {
        if arrivals.is_empty() {
            return Ok(Vec::new());
        }
        let mut hearing = self.hearing(catalog, index)?;
        hearing.learn_tasks(arrivals)?;
        let mut admissions = vec![Admission::Refused; arrivals.len()];
        let (mut transcripts, mut others) = (Vec::new(), Vec::new());
        for (arrival, admission) in arrivals.iter().zip(&mut admissions) {
            if is_forgotten(catalog, arrival)? || is_of_a_call_for_a_brief(arrival) {
                hearing.bar_subagent(arrival);
                continue;
            }
            if let Some(objection) = hearing.judge_by_task(arrival) {
                *admission = objection;
                continue;
            }
            match (hearing.guarded.contains(&arrival.agent), arrival.has_records()) {
                (false, _) if !arrival.agent.layout().is_kept_only_in_use(&arrival.key.name) => {
                    *admission = Admission::Admitted
                }
                (_, true) => transcripts.push((arrival, admission)),
                (_, false) => others.push((arrival, admission)),
            }
        }
        hearing.judge_transcripts(transcripts)?;
        for (arrival, admission) in others {
            *admission = hearing.judge_other(arrival)?;
        }
        Ok(admissions)
    }

    /// A list of many sessions' names, less those that must stay out.
    pub(crate) fn sift_names(
        &self,
        catalog: &Catalog,
        index: Option<&Index>,
        agent: Agent,
        names: &[u8],
    ) -> Result<Sifted, Error> {
        let mut hearing = self.hearing(catalog, index)?;
        let mut may_gain = false;
        let kept = without_names(agent, names, |id| {
            let session = SessionKey { agent, id };
            let is_unknown = self.excludes_any() && !hearing.is_archived(&session)?;
            may_gain |= is_unknown;
            Ok(is_unknown || hearing.keeps_out(&session)?)
        })?;
        Ok(Sifted { kept, may_gain })
    }
}

pub(crate) struct Sifted {
    /// `None` for all of it.
    pub(crate) kept: Option<Vec<u8>>,
    /// Whether a name is left out of a session that may only be waiting its turn.
    pub(crate) may_gain: bool,
}

/// A list of many sessions' names, less those that are unwanted; `None` if there are none.
pub(crate) fn without_names(
    agent: Agent,
    names: &[u8],
    mut is_unwanted: impl FnMut(String) -> Result<bool, Error>,
) -> Result<Option<Vec<u8>>, Error> {
    let mut kept = Vec::new();
    for line in names.split_inclusive(|&byte| byte == b'\n') {
        let session = agent.layout().read_name(line).and_then(|name| name.session);
        if !session.map_or(Ok(false), &mut is_unwanted)? {
            kept.extend_from_slice(line);
        }
    }
    if kept.len() < names.len() { Ok(Some(kept)) } else { Ok(None) }
}
