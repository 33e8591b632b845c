//! A second catalog, straight from the journal.
//!
//! What is deleted and what a checkpoint says are decided from this, so a fault in the everyday catalog can
//! never cost data.

use std::fs::File;

use tempfile::{NamedTempFile, TempPath};
use xscript_catalog::Catalog;
use xscript_store::{Context, Damage, Entry, Lock};

use crate::{Archive, Error};

pub(super) struct Replay {
    pub(super) catalog: Catalog,
    pub(super) damage: Vec<Damage>,
    /// The sealed segment that it ends with, if it is to become a checkpoint.
    through: Option<u64>,
    _files: (TempPath, NamedTempFile),
}

impl Archive {
    /// Replays the journal. With `seal`, the last segment is closed first.
    pub(super) fn replay(&self, _upkeep: &Lock, seal: bool) -> Result<Replay, Error> {
        let through = seal.then(|| self.commit()?.seal()).transpose()?;
        let owner = self.workspace().temporary()?;
        let path = owner.path().with_added_extension("sqlite");
        File::create_new(&path)
            .and_then(|file| file.set_permissions(owner.as_file().metadata()?.permissions()))
            .cannot("create", &path)?;
        let path = TempPath::try_from_path(&path).cannot("create", &path)?;
        let (catalog, mut damage) = (Catalog::scratch(&path)?, Vec::new());
        catalog.write(|writer| {
            writer.remember_mentions()?;
            self.store.journal().read(through, &mut |entry| {
                match entry {
                    Entry::Record(record) => writer.apply(&record)?,
                    Entry::Damage(found) => damage.push(found),
                }
                Ok::<_, Error>(())
            })
        })?;
        Ok(Replay { catalog, damage, through, _files: (path, owner) })
    }

    /// Replaces the segments that were replayed with what they come to.
    pub(super) fn checkpoint(&self, replay: &Replay) -> Result<(), Error> {
        let Some(through) = replay.through else { return Ok(()) };
        let mut checkpoint = self.store.journal().checkpoint(through)?;
        replay.catalog.export(&mut |record| Ok::<_, Error>(checkpoint.add(&record)?))?;
        Ok(checkpoint.commit()?)
    }
}
