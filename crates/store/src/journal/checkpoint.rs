//! Replaces old segments with one file that says only what still holds.

use std::io::{BufWriter, Write};

use tempfile::NamedTempFile;

use super::lines::is_sound_and_sealed;
use super::{Journal, Listing, line};
use crate::{CommitLock, Context, Error, Record, durable};

/// A checkpoint being written. Dropping it changes nothing.
pub struct Checkpoint {
    journal: Journal,
    through: u64,
    output: BufWriter<NamedTempFile>,
}

impl Journal {
    /// Starts the checkpoint that supersedes every segment up to the sealed segment `through`.
    pub fn checkpoint(&self, through: u64) -> Result<Checkpoint, Error> {
        let output = BufWriter::with_capacity(256 << 10, self.store.temporary()?);
        Ok(Checkpoint { journal: self.store.journal(), through, output })
    }

    pub fn remove_superseded(&self, _lock: &CommitLock) -> Result<(), Error> {
        let Listing { checkpoint, superseded, .. } = self.list()?;
        checkpoint.map_or(Ok(()), |number| self.remove_parity_before(number))?;
        if superseded.is_empty() {
            return Ok(());
        }
        // The writer of the checkpoint may have died before it synced the name.
        durable::sync_folder(&self.folder)?;
        superseded.iter().try_for_each(|path| durable::remove(path))?;
        durable::sync_folder(&self.folder)
    }
}

impl Checkpoint {
    pub fn add(&mut self, record: &Record) -> Result<(), Error> {
        self.write(&record.to_line())
    }

    fn write(&mut self, text: &str) -> Result<(), Error> {
        if self.output.buffer().len() + text.len() > self.output.capacity() {
            self.journal.store.need_room(self.output.capacity() as u64)?;
        }
        self.output.write_all(text.as_bytes()).cannot("write a checkpoint in", &self.journal.folder)
    }

    /// Makes the checkpoint durable, then deletes what it supersedes.
    pub fn commit(mut self) -> Result<(), Error> {
        self.write(&line::sealed())?;
        let path = self.journal.checkpoint_path(self.through);
        let file = self.output.into_inner().cannot("write", &path)?;
        durable::sync(file.as_file(), file.path())?;
        // What it supersedes is about to be deleted.
        if !file.reopen().is_ok_and(is_sound_and_sealed) {
            return Err(Error::Miswritten(file.path().to_owned()));
        }
        self.journal.write_parity(&path, file.path())?;
        let lock = self.journal.store.lock_commits()?;
        file.persist(&path).cannot("create", &path)?;
        self.journal.remove_superseded(&lock)
    }
}
