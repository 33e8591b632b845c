//! Opens the archive for a command, builds its catalog again when that is needed, and sees to the damage that the
//! command has met.

use std::path::Path;
use std::sync::Arc;

use anyhow::Result;
use xscript_archive::Archive;
use xscript_catalog::Catalog;
use xscript_store::{Duty, Incidents, Store};

use crate::context::Context;
use crate::output::progress::Progress;
use crate::output::{note, text};
use crate::reader::Reader;
use crate::remotes::RemoteCopies;

/// Whether an operation failed because nothing was ever archived.
pub fn is_archive_missing(error: &anyhow::Error) -> bool {
    matches!(error.downcast_ref(), Some(xscript_store::Error::Missing(_)))
}

impl Context {
    /// Runs an operation on the archive, which is made if there is none.
    pub fn write<T>(
        &self,
        operation: impl FnMut(&Archive) -> Result<T, xscript_archive::Error>,
    ) -> Result<T> {
        // Without the note, the host name serves.
        _ = crate::machine::keep_name(&self.home, &self.settings.archive);
        self.finish(Archive::create(self.settings.clone())?, operation)
    }

    /// Runs an operation on an archive that exists, on any kind of disk.
    pub fn maintain<T>(
        &self,
        operation: impl FnMut(&Archive) -> Result<T, xscript_archive::Error>,
    ) -> Result<T> {
        self.finish(Archive::open(self.settings.clone())?, operation)
    }

    fn finish<T>(
        &self,
        archive: Archive,
        operation: impl FnMut(&Archive) -> Result<T, xscript_archive::Error>,
    ) -> Result<T> {
        let mut archive = archive.with_copies(Arc::new(RemoteCopies::of(self)));
        let result = archive.recovering(operation);
        // The operation's own result is what matters; these fail only for a cause that it has met too.
        _ = archive.attend_to_incidents(&Progress::new());
        _ = archive.settle();
        Ok(result?)
    }

    /// Runs an operation that only reads. A catalog that cannot be used is first built again.
    pub fn read<T>(&self, mut operation: impl FnMut(&Reader) -> Result<T>) -> Result<T> {
        let is_corrupt = match self.reader(&self.settings.archive) {
            Ok(reader) if is_ready(&reader).unwrap_or(false) => match self.attending(&reader, &mut operation)
            {
                Err(error) if needs_rebuild(&error) => true,
                result => return result,
            },
            Err(error) if error.is::<xscript_store::Error>() => return Err(error),
            _ => false,
        };
        let mut archive = Archive::open(self.settings.clone())?.with_copies(Arc::new(RemoteCopies::of(self)));
        if is_corrupt && archive.is_writable() {
            note!("The catalog is corrupt; building it again from the store.");
            archive.rebuild_catalog()?;
        }
        archive.recovering(|archive| {
            archive.index_if_possible(&Progress::new()).and_then(|()| archive.settle())
        })?;
        self.attending(&self.reader(&archive.catalog_folder())?, &mut operation)
    }

    fn reader(&self, catalog_folder: &Path) -> Result<Reader> {
        let store = Store::open(&self.settings.archive)?.with_reserve(self.settings.reserve);
        let query = xscript_query::Archive::open_with_catalog(&self.settings.archive, catalog_folder)?;
        let catalog = Catalog::open_read_only(catalog_folder)?;
        Ok(Reader { query: query.with_secrets(self.secrets), store, catalog })
    }

    fn attending<T>(&self, reader: &Reader, operation: impl FnOnce(&Reader) -> Result<T>) -> Result<T> {
        let result = operation(reader);
        let incidents = reader.query.take_incidents();
        let has_gaps = incidents.lost_bytes;
        if !incidents.is_empty() && self.attend_to(incidents) && has_gaps {
            note!("What was printed may have gaps, so run the command once more.");
        }
        result
    }

    /// Records and mends what a reader has met. Returns true if that was damage, and the archive is whole again.
    pub fn attend_to(&self, incidents: Incidents) -> bool {
        let attended = self.maintain(|archive| {
            archive.store().incidents().merge(incidents.clone());
            let is_news = archive.attend_to_incidents(&Progress::new())?;
            if is_news {
                archive.index_if_possible(&Progress::new())?;
            }
            Ok(is_news.then_some(archive.known_damage()?.is_sound()))
        });
        match attended {
            Ok(Some(true)) => note!("Part of the archive was damaged; check the disk. It is whole again."),
            Ok(Some(false)) => note!("The archive is damaged; run `xscriptd verify --repair`."),
            Ok(None) => {}
            Err(ref error) => {
                note!("Cannot record what this command has met: {}", text::line(&error.to_string()))
            }
        }
        matches!(attended, Ok(Some(true)))
    }
}

/// Whether the catalog has all that this command could add to it.
fn is_ready(reader: &Reader) -> Result<bool> {
    let catalog = &reader.catalog;
    if !catalog.has_current_parses()? || !(catalog.has_roles()? || catalog.has_newer_parses()?) {
        return Ok(false);
    }
    let is_being_indexed = || reader.store.is_locked(Duty::Daemon);
    let has_room = || reader.store.room().is_ok_and(|room| !room.is_exhausted());
    Ok(!catalog.has_unparsed()? || is_being_indexed() || !has_room())
}

fn needs_rebuild(error: &anyhow::Error) -> bool {
    let inner = error
        .downcast_ref::<std::io::Error>()
        .and_then(|error| error.get_ref())
        .and_then(|inner| inner.downcast_ref());
    matches!(error.downcast_ref(), Some(xscript_query::Error::NeedsReindex(_)))
        || matches!(error.downcast_ref().or(inner), Some(xscript_catalog::Error::NeedsRebuild { .. }))
        || error.downcast_ref().is_some_and(xscript_archive::Error::needs_rebuild)
}
