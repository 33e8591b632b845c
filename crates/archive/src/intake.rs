//! Takes in what comes from a remote.

use std::path::Path;

use xscript_agents::open_regular;
use xscript_store::{Chunk, Duty, FileKey, Hash, Lock, Packing, Record, Stage};

use crate::capture::Source;
use crate::{Archive, Error};

/// Bounds how long a commit holds up live capture.
const RECORDS_PER_COMMIT: usize = 1024;

/// While this lives nothing is removed or forgotten, so a chunk that is here stays. Capture goes on.
pub struct Intake<'a> {
    archive: &'a Archive,
    upkeep: Lock,
    stage: Stage,
    records: Vec<Record>,
}

impl Archive {
    /// Waits for any upkeep to end.
    pub fn intake(&self) -> Result<Intake<'_>, Error> {
        let upkeep = self.take_duty(Duty::Upkeep)?;
        Ok(Intake { archive: self, upkeep, stage: Stage::new(&self.store), records: Vec::new() })
    }
}

impl Intake<'_> {
    /// Whether the archive has the chunk, or will have it after the next commit.
    pub fn holds(&self, hash: Hash) -> Result<bool, Error> {
        Ok(self.stage.holds(&hash) || !self.archive.catalog.objects_holding(hash)?.is_empty())
    }

    /// Adds a chunk.
    pub fn add_chunk(&mut self, bytes: &[u8]) -> Result<(), Error> {
        if !self.stage.fits(bytes.len()) {
            self.flush()?;
        }
        Ok(self.stage.add(Chunk::of(bytes), bytes, Packing::Packed)?)
    }

    /// Adds a record whose chunks the archive holds.
    pub fn add_record(&mut self, record: Record) -> Result<(), Error> {
        self.records.push(record);
        if self.records.len() >= RECORDS_PER_COMMIT { self.flush() } else { Ok(()) }
    }

    /// Makes all that was added durable.
    pub fn commit(&mut self) -> Result<(), Error> {
        self.flush()?;
        self.archive.commit()?.trim_notes()
    }

    fn flush(&mut self) -> Result<(), Error> {
        let (objects, records) = (self.stage.finish()?, std::mem::take(&mut self.records));
        if objects.is_empty() && records.is_empty() {
            Ok(())
        } else {
            self.archive.commit()?.add(objects, &records)
        }
    }

    /// Mends the damaged versions of a file with whatever `copy` has of their bytes.
    pub fn mend(&self, file: &FileKey, copy: &Path) -> Result<(), Error> {
        self.archive.mend_file(&self.upkeep, &self.archive.catalog.file(file)?, || {
            Source::of_file(copy, open_regular(copy), false)
        })
    }
}
