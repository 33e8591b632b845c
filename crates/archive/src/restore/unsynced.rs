//! What a worker has written and not yet made durable. Doing that for several files at once lets the disk work meanwhile.

use std::cell::RefCell;
use std::collections::{BTreeSet, HashMap};
use std::path::{Path, PathBuf};

use xscript_store::{Error, durable};

use super::destination::Draft;

/// Each keeps two files open.
const MOST_WAITING: usize = 16;

/// A new file on which nothing else depends.
pub(super) struct Waiting {
    /// Under which [`Unsynced::finish`] reports a failure.
    pub(super) path: PathBuf,
    pub(super) draft: Draft,
}

#[derive(Default)]
pub(super) struct Unsynced {
    /// Those with new names in them. Syncing them together also makes their new files durable.
    folders: RefCell<BTreeSet<PathBuf>>,
    waiting: RefCell<Vec<Waiting>>,
    /// That of the session being written. Until it has its name, a restore that is run again takes the session for pruned.
    transcript: RefCell<Option<Waiting>>,
    failures: RefCell<HashMap<PathBuf, Error>>,
}

impl Unsynced {
    pub(super) fn note_change(&self, folder: &Path) {
        self.folders.borrow_mut().insert(folder.to_owned());
    }

    pub(super) fn publish_later(&self, file: Waiting) {
        file.draft.begin_write_out();
        self.waiting.borrow_mut().push(file);
        if self.waiting.borrow().len() >= MOST_WAITING {
            self.publish_waiting();
        }
    }

    /// Names it after the other files of its session.
    pub(super) fn publish_last(&self, transcript: Waiting) {
        self.transcript.replace(Some(transcript));
    }

    pub(super) fn end_session(&self) {
        match self.transcript.take() {
            Some(transcript) => self.publish_later(transcript),
            // It has its name already, so its other files must not wait for later sessions.
            None => self.publish_waiting(),
        }
    }

    fn publish_waiting(&self) {
        for Waiting { path, draft } in self.waiting.take() {
            if let Err(error) = draft.write_out().and_then(|()| draft.publish(false, self)) {
                self.failures.borrow_mut().insert(path, error);
            }
        }
    }

    pub(super) fn sync(&self) -> Result<(), Error> {
        self.end_session();
        self.publish_waiting();
        durable::sync_folders(self.folders.take())
    }

    /// Syncs the rest, and returns the files that waited in vain.
    pub(super) fn finish(&self) -> Result<HashMap<PathBuf, Error>, Error> {
        self.sync()?;
        Ok(self.failures.take())
    }
}
