//! What a worker has written and not yet made durable. Doing that for several files at once lets the disk work meanwhile.

use std::cell::RefCell;
use std::collections::{BTreeSet, HashMap};
use std::path::{Path, PathBuf};

use xscript_store::{Error, durable};

use super::destination::Draft;

/// Each keeps two files open.
const MOST_WAITING: usize = 16;

struct Waiting {
    /// Under which a failure is reported.
    path: PathBuf,
    draft: Draft,
    /// Whether it is about to be archived, and so to be read again.
    in_place: bool,
}

#[derive(Default)]
pub(super) struct Unsynced {
    /// Those with new names in them. Syncing them together also makes their new files durable.
    folders: RefCell<BTreeSet<PathBuf>>,
    waiting: RefCell<Vec<Waiting>>,
    failures: RefCell<HashMap<PathBuf, Error>>,
}

impl Unsynced {
    pub(super) fn note_change(&self, folder: &Path) {
        self.folders.borrow_mut().insert(folder.to_owned());
    }

    /// For a new file on which nothing else depends. If that fails, [`Unsynced::finish`] says so under `path`.
    pub(super) fn publish_later(&self, path: PathBuf, draft: Draft, in_place: bool) {
        draft.evict();
        self.waiting.borrow_mut().push(Waiting { path, draft, in_place });
        if self.waiting.borrow().len() >= MOST_WAITING {
            self.publish_waiting();
        }
    }

    fn publish_waiting(&self) {
        for Waiting { path, draft, in_place } in self.waiting.take() {
            let written = draft.write_out();
            // The next files then use the same memory, and a large copy pushes nothing else out of the cache.
            if !in_place {
                draft.evict();
            }
            if let Err(error) = written.and_then(|()| draft.publish(false, self)) {
                self.failures.borrow_mut().insert(path, error);
            }
        }
    }

    pub(super) fn sync(&self) -> Result<(), Error> {
        self.publish_waiting();
        durable::sync_folders(self.folders.take())
    }

    /// Syncs the rest, and returns the files that waited in vain.
    pub(super) fn finish(&self) -> Result<HashMap<PathBuf, Error>, Error> {
        self.sync()?;
        Ok(self.failures.take())
    }
}
