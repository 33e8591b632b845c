//! Files too large or too many for the live lane, waiting for a lane of their own.

use std::collections::{BTreeSet, HashSet, VecDeque};
use std::path::PathBuf;

/// A file above this gets a lane to itself.
const HUGE: u64 = 64 << 20;
/// One job's share of the rest. Between jobs, newer files can go ahead.
const BYTES_PER_JOB: u64 = 128 << 20;
const FILES_PER_JOB: usize = 4096;

#[derive(Default)]
pub(crate) struct Backlog {
    large: VecDeque<(PathBuf, u64)>,
    huge: BTreeSet<(u64, PathBuf)>,
    queued: HashSet<PathBuf>,
}

impl Backlog {
    /// Adds files with their costs, in order, ahead of those that have waited since an earlier scan.
    pub(crate) fn add(&mut self, files: Vec<(PathBuf, u64)>) {
        for (path, cost) in files.into_iter().rev().filter(|(path, _)| self.queued.insert(path.clone())) {
            if cost > HUGE {
                self.huge.insert((cost, path));
            } else {
                self.large.push_front((path, cost));
            }
        }
    }

    pub(crate) fn take_large(&mut self) -> Option<BTreeSet<PathBuf>> {
        let (mut paths, mut bytes) = (BTreeSet::new(), 0);
        while bytes < BYTES_PER_JOB
            && paths.len() < FILES_PER_JOB
            && let Some((path, cost)) = self.large.pop_front()
        {
            self.queued.remove(&path);
            paths.insert(path);
            bytes += cost;
        }
        if self.queued.is_empty() {
            // Gives back the memory of a large import.
            *self = Backlog::default();
        }
        Some(paths).filter(|paths| !paths.is_empty())
    }

    pub(crate) fn take_huge(&mut self) -> Option<PathBuf> {
        self.huge.pop_first().map(|(_, path)| path).inspect(|path| _ = self.queued.remove(path))
    }
}
