//! The pieces of work that run off the main thread, and what they report back.

use std::collections::{BTreeSet, HashSet};
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use xscript_agents::{Entry, Root};
use xscript_archive::{Archive, Error, Monitor, Pending, Policy, Report, Scope, Settings, Silent};
use xscript_store::{Incidents, Millis, Stamp};

use crate::poll::Polled;
use crate::upkeep::Upkeep;

/// What the live lane takes on in one pass, so that it is soon free for the next append.
const LIVE_BYTES: u64 = 16 << 20;
const LIVE_FILES: usize = 64;
const FRESH_MILLIS: i64 = 60 * 1000;
/// How long the last pass may take. The service managers wait longer than this.
pub(crate) const FAREWELL: Duration = Duration::from_secs(10);

/// Each lane runs one job at a time. There are two for huge files, so that one cannot hold up the next.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Lane {
    Live,
    Large,
    Huge,
    SecondHuge,
    Index,
    Upkeep,
}

pub(crate) enum Job {
    /// Scans, and captures what is quick.
    Live(LivePolicy, Scope),
    Bulk(BTreeSet<PathBuf>),
    Index,
    /// Records and mends the damage that other jobs have met.
    Attend(Incidents),
    FinishForgetting,
    Upkeep {
        state: Upkeep,
        is_quiet: bool,
    },
    /// Saves what is pending, before the daemon exits.
    Farewell,
}

#[derive(Default)]
pub(crate) struct LivePolicy {
    /// Files that another lane has, or that failed lately. Only a quick read of them is tried.
    pub(crate) avoid: HashSet<PathBuf>,
    /// Collected only when folders have to be polled.
    pub(crate) folders: Option<Polled>,
    pub(crate) active: Polled,
    pub(crate) deferred: Vec<(PathBuf, u64)>,
}

impl Policy for LivePolicy {
    fn observe(&mut self, _root: &Root, entry: &Entry) {
        match (entry, &mut self.folders) {
            (Entry::File(found), _) if found.stream.is_none() => {
                self.active.add_if_active(&found.path, Stamp::from(&found.metadata))
            }
            (Entry::Folder(path, metadata), Some(folders)) => {
                folders.add(path.clone(), Stamp::from(&**metadata))
            }
            _ => {}
        }
    }

    fn choose(&mut self, pending: &mut Vec<Pending>) {
        pending
            .retain(|it| !it.is_recheck() && (it.cost <= LIVE_BYTES || !self.avoid.contains(&it.found.path)));
        let all_fit =
            pending.len() <= LIVE_FILES && pending.iter().map(|it| it.cost).sum::<u64>() <= LIVE_BYTES;
        let is_fresh = |it: &Pending| {
            let in_database = it.found.stream.as_ref().map(|stream| stream.updated);
            in_database.unwrap_or(Stamp::from(&it.found.metadata).mtime / 1_000_000)
                > Millis::now().0 - FRESH_MILLIS
        };
        // When not all fit, what is being written goes first, and of that the smallest changes.
        let mut costs: Vec<u64> = pending.iter().filter(|it| is_fresh(it)).map(|it| it.cost).collect();
        costs.sort_unstable();
        let mut bytes = 0;
        let affordable = costs.iter().take(LIVE_FILES).take_while(|&cost| {
            bytes += cost;
            bytes <= LIVE_BYTES
        });
        let (dearest, mut taken) = (affordable.last().copied(), 0);
        pending.retain_mut(|it| {
            let is_taken = all_fit || (is_fresh(it) && Some(it.cost) <= dearest && taken < LIVE_FILES);
            if !is_taken {
                self.deferred.push((it.found.path.clone(), it.cost));
            }
            it.read_limit = LIVE_BYTES;
            taken += usize::from(is_taken);
            is_taken
        });
    }

    fn workers(&self) -> usize {
        1
    }
}

/// Reads on one thread, either the files that have changed or those that are only due to be hashed again.
#[derive(PartialEq)]
pub(crate) enum Only {
    Changes,
    Rechecks,
}

impl Policy for Only {
    fn choose(&mut self, pending: &mut Vec<Pending>) {
        pending.retain(|it| it.is_recheck() == (*self == Only::Rechecks));
    }

    fn workers(&self) -> usize {
        1
    }
}

/// Tells jobs to commit what they have and return.
#[derive(Default)]
pub(crate) struct Stop(pub(crate) AtomicBool);

impl Monitor for Stop {
    fn should_stop(&self) -> bool {
        self.0.load(Ordering::Relaxed)
    }
}

struct Deadline(Instant);

impl Monitor for Deadline {
    fn should_stop(&self) -> bool {
        Instant::now() >= self.0
    }
}

pub(crate) struct Done {
    pub(crate) job: Job,
    /// For the next job to use.
    pub(crate) archive: Option<Archive>,
    pub(crate) result: Result<Report, Error>,
    pub(crate) has_unparsed: bool,
    /// What its reads ran into, which is left to a lane that has the time.
    pub(crate) incidents: Incidents,
    pub(crate) took: Duration,
}

impl Job {
    pub(crate) fn run(mut self, archive: Option<Archive>, settings: Arc<Settings>, stop: &Stop) -> Done {
        let started = Instant::now();
        let (archive, result) = match archive.map_or_else(|| Archive::create(settings), Ok) {
            Ok(mut archive) => {
                let result = archive.recovering(|archive| self.work(archive, stop));
                (Some(archive), result)
            }
            Err(error) => (None, Err(error)),
        };
        // Only the index lane opens the index, so that trouble with that holds up no capture.
        let has_unparsed = match (&self, &archive) {
            (Job::Index, Some(archive)) => {
                archive.index().map_or(true, |index| index.has_work().unwrap_or(true))
            }
            _ => true,
        };
        let incidents = archive.as_ref().map(|archive| archive.store().take_incidents()).unwrap_or_default();
        Done { job: self, archive, result, has_unparsed, incidents, took: started.elapsed() }
    }

    fn work(&mut self, archive: &Archive, stop: &Stop) -> Result<Report, Error> {
        match self {
            Job::Live(policy, scope) => return xscript_archive::reconcile(archive, scope, policy, &Silent),
            Job::Bulk(paths) => {
                let scope = Scope::Paths(paths.clone());
                return xscript_archive::reconcile(archive, &scope, &mut Only::Changes, stop);
            }
            Job::Index => xscript_archive::index_with(archive, 1, stop)?,
            Job::Attend(incidents) => {
                archive.store().incidents().merge(std::mem::take(incidents));
                let attended = xscript_archive::attend_to_incidents(archive, stop);
                // What this has just looked into must not come round again.
                archive.store().take_incidents();
                attended?;
            }
            Job::FinishForgetting => _ = xscript_archive::finish_forgetting(archive, stop)?,
            Job::Upkeep { state, is_quiet } => state.run(archive, *is_quiet, stop)?,
            Job::Farewell => {
                let deadline = Instant::now() + FAREWELL;
                xscript_archive::reconcile(archive, &Scope::All, &mut LivePolicy::default(), &Silent)?;
                xscript_archive::reconcile(archive, &Scope::All, &mut Only::Changes, &Deadline(deadline))?;
                xscript_archive::index_with(archive, 1, &Deadline(deadline))?;
                archive.settle()?;
            }
        }
        Ok(Report::default())
    }
}
