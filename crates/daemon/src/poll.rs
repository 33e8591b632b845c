//! Notices changes by looking, for when no event comes: macOS sends none for a file that Codex holds open.

use std::collections::HashMap;
use std::path::PathBuf;
use std::time::{Duration, Instant};

use xscript_agents::{Root, STREAMS};
use xscript_archive::Signature;
use xscript_store::{Millis, Stamp};

const ACTIVE_MILLIS: i64 = 24 * 60 * 60 * 1000;
const MOST_ACTIVE: usize = 256;
const LINGER: Duration = Duration::from_secs(20);

/// Files or folders, as they were last seen.
#[derive(Default)]
pub(crate) struct Polled(HashMap<PathBuf, Stamp>);

impl Polled {
    pub(crate) fn add(&mut self, path: PathBuf, stamp: Stamp) {
        self.0.insert(path, stamp);
    }

    pub(crate) fn add_if_active(&mut self, path: &std::path::Path, stamp: Stamp) {
        if stamp.mtime / 1_000_000 > Millis::now().0 - ACTIVE_MILLIS {
            self.add(path.to_owned(), stamp);
        }
        if self.0.len() >= 2 * MOST_ACTIVE {
            self.keep_most_active();
        }
    }

    pub(crate) fn merge(&mut self, newer: Polled) {
        self.0.extend(newer.0);
    }

    pub(crate) fn keep_most_active(&mut self) {
        if self.0.len() > MOST_ACTIVE {
            let mut files: Vec<_> = self.0.drain().collect();
            files.sort_by_key(|(_, stamp)| std::cmp::Reverse(stamp.mtime));
            self.0 = files.into_iter().take(MOST_ACTIVE).collect();
        }
    }

    /// Moves its paths together in memory. Left among those of a large scan, each keeps a page from being given back.
    pub(crate) fn pack(&mut self) {
        self.0 = self.0.iter().map(|(path, stamp)| (path.clone(), *stamp)).collect();
    }

    /// The paths that have changed since the last look. Those that are gone are dropped.
    pub(crate) fn changed(&mut self) -> Vec<PathBuf> {
        let mut changed = Vec::new();
        self.0.retain(|path, stamp| {
            let now = path.metadata().ok().map(|metadata| Stamp::from(&metadata));
            if now != Some(*stamp) {
                changed.push(path.clone());
            }
            now.map(|now| *stamp = now).is_some()
        });
        changed
    }
}

/// The roots that can hold sessions themselves. Only their tops are watched, since such a root can be any folder.
#[derive(Default)]
pub(crate) struct PolledRoots(HashMap<PathBuf, Option<Stamp>>);

impl PolledRoots {
    /// The roots in which a name has come or gone since the last look.
    pub(crate) fn changed(&mut self, roots: &[Root]) -> Vec<PathBuf> {
        let mut changed = Vec::new();
        for root in roots.iter().filter(|root| root.agent.description().has_sessions_in_root) {
            let stamp = root.path.metadata().ok().map(|metadata| Stamp::from(&metadata));
            if self.0.insert(root.path.clone(), stamp).flatten() != stamp {
                changed.push(root.path.clone());
            }
        }
        changed
    }
}

#[derive(Default)]
pub(crate) struct PolledDatabases(HashMap<PathBuf, Watched>);

#[derive(Default)]
struct Watched {
    signature: Signature,
    changed: Option<Instant>,
}

impl PolledDatabases {
    /// The streams of each root whose database was written lately. A row that was still being written has had to wait.
    pub(crate) fn changed(&mut self, roots: &[Root]) -> Vec<PathBuf> {
        let mut changed = Vec::new();
        for root in roots.iter().filter(|root| root.agent.description().database.is_some()) {
            let (signature, watched) = (Signature::of(root), self.0.entry(root.path.clone()).or_default());
            if signature != watched.signature {
                *watched = Watched { signature, changed: Some(Instant::now()) };
            }
            if watched.changed.is_some_and(|time| time.elapsed() < LINGER) {
                changed.push(root.path.join(STREAMS));
            }
        }
        changed
    }
}
