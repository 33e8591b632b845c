//! An archive open only for looking, whether or not a writer runs.

use std::path::{Path, PathBuf};

use xscript_index::Index;
use xscript_store::{Duty, Store};

use crate::{Error, Settings};

/// The store and its index, read-only.
pub struct View {
    pub store: Store,
    /// What is known of them.
    pub index: Index,
}

impl View {
    /// Opens the store of `settings`, with the catalog and the index in `catalog_folder`. `None` if those have to be
    /// built first.
    pub fn open(settings: &Settings, catalog_folder: &Path) -> Result<Option<View>, Error> {
        let store = Store::open(&settings.archive)?.with_reserve(settings.reserve);
        Ok(Index::open_read_only(catalog_folder).ok().map(|index| View { store, index }))
    }

    /// Whether the catalog and the index have all that a command could add to them.
    pub fn is_ready(&self) -> Result<bool, Error> {
        let catalog = self.index.catalog();
        if catalog.epoch()?.is_none() || !catalog.has_roles()? {
            return Ok(false);
        }
        let has_room = || self.store.room().is_ok_and(|room| !room.is_exhausted());
        Ok(!self.index.has_work()? || self.has_daemon() || !has_room())
    }

    /// Whether a daemon keeps this archive.
    pub fn has_daemon(&self) -> bool {
        self.store.is_locked(Duty::Daemon)
    }
}

/// Whether an error says that nothing was ever archived.
pub fn is_archive_missing(error: &(dyn std::error::Error + 'static)) -> bool {
    let cause = match error.downcast_ref() {
        Some(Error::Store(cause)) => Some(cause),
        _ => error.downcast_ref(),
    };
    matches!(cause, Some(xscript_store::Error::Missing(_)))
}

/// The catalog or the index, if an error says that building that again would help.
pub fn corrupt_file(error: &(dyn std::error::Error + 'static)) -> Option<PathBuf> {
    let cause = if let Some(Error::Catalog(cause)) = error.downcast_ref() {
        Some(cause)
    } else if let Some(cause) = error.downcast_ref::<std::io::Error>() {
        cause.get_ref()?.downcast_ref()
    } else {
        error.downcast_ref()
    };
    match cause? {
        xscript_index::Error::NeedsRebuild { path, .. } => Some(path.clone()),
        _ => None,
    }
}
