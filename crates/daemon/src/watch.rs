//! File events, and the top folders that they hang from.

use std::collections::BTreeSet;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Instant, SystemTime};

use notify::{Config, ErrorKind, Event, EventKindMask, PathOp, RecommendedWatcher, Watcher, WatcherKind};
use tokio::sync::Notify;
use xscript_agents::{Entry, Root};
use xscript_archive::Scope;
use xscript_health::heartbeat::Watching;
use xscript_store::Stamp;

/// With more changed paths than this, one scan of everything is cheaper.
const MOST_PATHS: usize = 4096;

#[derive(Default)]
pub(crate) struct Dirty {
    paths: BTreeSet<PathBuf>,
    everything: bool,
    pub(crate) since: Option<Instant>,
}

impl Dirty {
    pub(crate) fn add(&mut self, paths: impl IntoIterator<Item = PathBuf>) {
        for path in paths {
            self.since.get_or_insert_with(Instant::now);
            self.everything |= self.paths.len() >= MOST_PATHS;
            if !self.everything {
                self.paths.insert(path);
            }
        }
    }

    pub(crate) fn add_everything(&mut self) {
        self.since.get_or_insert_with(Instant::now);
        self.everything = true;
    }

    pub(crate) fn take(&mut self) -> Scope {
        let Dirty { paths, everything, .. } = std::mem::take(self);
        if everything { Scope::All } else { Scope::Paths(paths) }
    }
}

/// Shared with the thread on which events arrive.
#[derive(Default)]
pub(crate) struct Inbox {
    dirty: Mutex<Dirty>,
    refusal: Mutex<Option<String>>,
    has_overflowed: AtomicBool,
    pub(crate) wake: Notify,
}

impl Inbox {
    pub(crate) fn dirty(&self) -> MutexGuard<'_, Dirty> {
        self.dirty.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn refusal(&self) -> MutexGuard<'_, Option<String>> {
        self.refusal.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn receive(&self, event: notify::Result<Event>) {
        let mut dirty = self.dirty();
        let was_clean = dirty.since.is_none();
        match event {
            Ok(event) if event.need_rescan() => {
                self.has_overflowed.store(true, Ordering::Relaxed);
                dirty.add_everything();
            }
            Ok(event) => dirty.add(event.paths),
            Err(error) => {
                self.note_failure(&error);
                dirty.add_everything();
            }
        }
        if was_clean {
            self.wake.notify_one();
        }
    }

    fn note_failure(&self, error: &notify::Error) {
        let reason = match &error.kind {
            // A folder that vanished before it could be watched needs no watch.
            ErrorKind::PathNotFound => return,
            ErrorKind::Io(cause) if cause.kind() == std::io::ErrorKind::NotFound => return,
            ErrorKind::MaxFilesWatch => limit_reached(RecommendedWatcher::kind()).to_owned(),
            _ => error.to_string(),
        };
        if self.refusal().replace(reason.clone()).is_none() {
            tracing::warn!("polling for changes, because {reason}");
        }
    }
}

fn limit_reached(kind: WatcherKind) -> &'static str {
    match kind {
        WatcherKind::Inotify => "the limit on watches is reached (fs.inotify.max_user_watches)",
        _ => "there are more folders to watch than the limit on open files allows (ulimit -n)",
    }
}

/// Tells one folder from another of the same name. The inode is not enough: it is reused at once.
#[derive(PartialEq)]
enum Identity {
    Missing,
    Folder { device: u64, inode: u64, created: Option<SystemTime>, mode: u32 },
    File(Stamp),
}

struct Top {
    path: PathBuf,
    is_recursive: bool,
    known: Identity,
}

fn tops_of(root: &Root) -> Vec<Top> {
    let (about, mut tops) = (root.agent.description(), Vec::new());
    for name in about.tops {
        let top = root.path.join(name);
        // An app's tasks hold any amount of output, so only the folders that a scan enters are watched. A new task
        // is a new root, with which all watches are set anew.
        let is_of_app = about.app.is_some_and(|app| app.top() == *name);
        if is_of_app {
            root.walk(Path::new(name), &mut |entry| match entry {
                Entry::Folder(path, _) if path != top => {
                    tops.push(Top { path, is_recursive: false, known: Identity::Missing })
                }
                _ => {}
            });
        }
        tops.push(Top { path: top, is_recursive: !is_of_app, known: Identity::Missing });
    }
    tops
}

/// Watches the allow-listed entries of each root. The rest of a root is large and busy, and never read.
pub(crate) struct Watches {
    inbox: Arc<Inbox>,
    wants_events: bool,
    watcher: Option<RecommendedWatcher>,
    tops: Vec<Top>,
}

impl Watches {
    pub(crate) fn new(roots: &[Root], wants_events: bool, inbox: &Arc<Inbox>) -> Watches {
        *inbox.refusal() = None;
        // The default also reports opens, so that each read would cause the next.
        let config = Config::default().with_event_kinds(EventKindMask::CORE).with_follow_symlinks(false);
        let receiver = inbox.clone();
        let watcher =
            wants_events.then(|| RecommendedWatcher::new(move |event| receiver.receive(event), config));
        let watcher = watcher.and_then(|watcher| watcher.inspect_err(|error| inbox.note_failure(error)).ok());
        let tops = roots.iter().flat_map(tops_of);
        let mut watches = Watches { inbox: inbox.clone(), wants_events, watcher, tops: tops.collect() };
        watches.check_tops();
        watches
    }

    /// Watches again each top folder that has appeared or been replaced, which no event can be relied on to say.
    pub(crate) fn check_tops(&mut self) {
        let watched = |watcher: &RecommendedWatcher, path: &PathBuf| {
            watcher.watched_paths().is_ok_and(|watched| watched.iter().any(|it| it.path == *path))
        };
        // Folders made while events were being lost have no watch.
        let has_overflowed = self.inbox.has_overflowed.swap(false, Ordering::Relaxed);
        let mut changes = Vec::new();
        let mut changed_tops = Vec::new();
        for Top { path, is_recursive, known } in &mut self.tops {
            let now = match path.metadata() {
                Ok(stat) if stat.is_dir() => Identity::Folder {
                    device: stat.dev(),
                    inode: stat.ino(),
                    created: stat.created().ok(),
                    mode: stat.mode(),
                },
                Ok(stat) => Identity::File(Stamp::from(&stat)),
                Err(_) => Identity::Missing,
            };
            // Without a time of creation, a lost watch is the only sign of a folder deleted and made again.
            let is_unwatched = matches!(now, Identity::Folder { created: None, .. })
                && self.inbox.refusal().is_none()
                && self.watcher.as_ref().is_some_and(|watcher| !watched(watcher, path));
            if now == *known && !is_unwatched && !has_overflowed {
                continue;
            }
            if matches!(known, Identity::Folder { .. }) {
                changes.push(PathOp::unwatch(&*path));
            }
            if matches!(now, Identity::Folder { .. }) {
                changes.push(match is_recursive {
                    true => PathOp::watch_recursive(&*path),
                    false => PathOp::watch_non_recursive(&*path),
                });
            }
            *known = now;
            changed_tops.push(path.clone());
        }
        self.apply(changes);
        self.inbox.dirty().add(changed_tops);
    }

    /// All at once, because FSEvents starts its stream again for each call, and there can be hundreds of roots.
    fn apply(&mut self, mut changes: Vec<PathOp>) {
        let Some(watcher) = &mut self.watcher else { return };
        while !changes.is_empty() {
            let Err(failure) = watcher.update_paths(changes) else { return };
            if matches!(failure.source.kind, ErrorKind::MaxFilesWatch) {
                // Polling covers the rest.
                return self.inbox.note_failure(&failure.source);
            }
            // A folder that is gone has lost its watch already.
            if !matches!(failure.origin, Some(PathOp::Unwatch(_))) {
                self.inbox.note_failure(&failure.source);
            }
            changes = failure.remaining;
        }
    }

    pub(crate) fn watching(&self) -> Watching {
        match self.inbox.refusal().clone() {
            _ if !self.wants_events => Watching::Polling,
            Some(reason) => Watching::FallenBack(reason),
            None => Watching::Events,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_system_is_told_of_its_own_limit() {
        assert!(limit_reached(WatcherKind::Inotify).contains("max_user_watches"));
        assert!(limit_reached(WatcherKind::Fsevent).contains("ulimit -n"));
    }
}
