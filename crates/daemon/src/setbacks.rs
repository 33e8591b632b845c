//! What has failed, and when to try it again. Each failure doubles the wait and is logged once.

use std::collections::HashMap;
use std::path::PathBuf;
use std::time::{Duration, Instant};

use xscript_archive::Problem;
use xscript_store::Store;

use crate::job::Lane;
use crate::watch::Dirty;

const FIRST_WAIT: Duration = Duration::from_secs(1);
const LONGEST_WAIT: Duration = Duration::from_secs(5 * 60);
/// What has not failed again this long after its retry has recovered, or has nothing left to do.
const RECOVERED_AFTER: Duration = Duration::from_secs(10);
const MORE_ROOM: u64 = 256 << 10;

#[derive(Clone, Copy)]
struct Backoff {
    wait: Duration,
    until: Instant,
    is_retried: bool,
}

impl Backoff {
    fn after(previous: Option<Backoff>) -> Backoff {
        let wait = previous.map_or(FIRST_WAIT, |previous| (previous.wait * 2).min(LONGEST_WAIT));
        Backoff { wait, until: Instant::now() + wait, is_retried: false }
    }

    fn is_over(&self) -> bool {
        Instant::now() >= self.until
    }

    /// True once, when the wait has ended.
    fn take_retry(&mut self) -> bool {
        self.is_over() && !std::mem::replace(&mut self.is_retried, true)
    }
}

struct Failure {
    backoff: Backoff,
    message: String,
    /// If the disk was full: the free space then. More than that ends the wait.
    free: Option<u64>,
}

#[derive(Default)]
pub(crate) struct Setbacks {
    lanes: HashMap<Lane, Failure>,
    files: HashMap<PathBuf, Backoff>,
    /// The first source that could not be read twice running, and what was said of it.
    unreadable: Option<(PathBuf, String)>,
}

impl Setbacks {
    pub(crate) fn lane_failed(&mut self, lane: Lane, message: String, free: Option<u64>) {
        if self.lanes.values().all(|failure| failure.message != message) {
            tracing::error!("{message}");
        }
        let backoff = Backoff::after(self.lanes.get(&lane).map(|failure| failure.backoff));
        self.lanes.insert(lane, Failure { backoff, message, free });
    }

    pub(crate) fn lane_succeeded(&mut self, lane: Lane) {
        if self.lanes.remove(&lane).is_some() && self.lanes.is_empty() {
            tracing::info!("working again");
        }
    }

    pub(crate) fn file_failed(&mut self, problem: Problem) {
        let previous = self.files.get(&problem.path).copied();
        if previous.is_none() {
            tracing::warn!("{problem}");
        }
        if previous.is_some_and(|backoff| backoff.is_over()) && self.unreadable.is_none() {
            self.unreadable = Some((problem.path.clone(), problem.to_string()));
        }
        if previous.is_none_or(|backoff| backoff.is_over()) {
            self.files.insert(problem.path, Backoff::after(previous));
        }
    }

    /// Marks as dirty what is due for another try.
    pub(crate) fn retry(&mut self, store: &Store, is_running: impl Fn(Lane) -> bool, dirty: &mut Dirty) {
        dirty.add(
            self.files.iter_mut().filter_map(|(path, backoff)| backoff.take_retry().then(|| path.clone())),
        );
        self.files.retain(|_, backoff| backoff.until.elapsed() < LONGEST_WAIT);
        // A retry that fails begins a new wait.
        let is_failing = |backoff: &Backoff| backoff.until.elapsed() < RECOVERED_AFTER;
        self.unreadable.take_if(|(path, _)| !self.files.get(path).is_some_and(is_failing));
        for (lane, failure) in &mut self.lanes {
            if failure
                .free
                .is_some_and(|then| store.room().is_ok_and(|now| now.free > then.saturating_add(MORE_ROOM)))
            {
                failure.backoff.until = failure.backoff.until.min(Instant::now());
            }
            // What the failed job was given is found again by a scan.
            if failure.backoff.take_retry() && *lane != Lane::Upkeep {
                dirty.add_everything();
            }
        }
        self.lanes
            .retain(|&lane, failure| is_running(lane) || failure.backoff.until.elapsed() < RECOVERED_AFTER);
    }

    pub(crate) fn is_resting(&self, lane: Lane) -> bool {
        self.lanes.get(&lane).is_some_and(|failure| !failure.backoff.is_over())
    }

    pub(crate) fn resting_files(&self) -> impl Iterator<Item = &PathBuf> {
        self.files.iter().filter(|(_, backoff)| !backoff.is_over()).map(|(path, _)| path)
    }

    pub(crate) fn is_out_of_room(&self) -> bool {
        self.lanes.values().any(|failure| failure.free.is_some())
    }

    /// One of the failures, the same one each time.
    pub(crate) fn trouble(&self) -> Option<String> {
        let of_a_lane = self.lanes.values().map(|failure| failure.message.clone()).min();
        of_a_lane.or_else(|| self.unreadable.as_ref().map(|(_, message)| message.clone()))
    }
}
