//! Opens the archive for a command, and builds its catalog again when that is needed.

use std::path::Path;

use anyhow::Result;
use xscript_archive::Archive;
use xscript_catalog::Catalog;
use xscript_store::Store;

use crate::context::Context;
use crate::output::note;
use crate::output::progress::Progress;
use crate::reader::Reader;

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
        finish(Archive::create(self.settings.clone())?, operation)
    }

    /// Runs an operation on an archive that exists, on any kind of disk.
    pub fn maintain<T>(
        &self,
        operation: impl FnMut(&Archive) -> Result<T, xscript_archive::Error>,
    ) -> Result<T> {
        finish(Archive::open(self.settings.clone())?, operation)
    }

    /// Runs an operation that only reads. A catalog that cannot be used is first built again.
    pub fn read<T>(&self, mut operation: impl FnMut(&Reader) -> Result<T>) -> Result<T> {
        let open = |catalog_folder: &Path| -> Result<Reader> {
            let store = Store::open(&self.settings.archive)?.with_reserve(self.settings.reserve);
            let query = xscript_query::Archive::open_with_catalog(&self.settings.archive, catalog_folder)?;
            Ok(Reader {
                query: query.with_secrets(self.secrets),
                store,
                catalog: Catalog::open_read_only(catalog_folder)?,
            })
        };
        let is_corrupt = match open(&self.settings.archive) {
            Ok(reader) if reader.catalog.has_current_parses().unwrap_or(false) => match operation(&reader) {
                Err(error) if needs_rebuild(&error) => true,
                result => return result,
            },
            Err(error) if error.is::<xscript_store::Error>() => return Err(error),
            _ => false,
        };
        let mut archive = Archive::open(self.settings.clone())?;
        if is_corrupt && archive.is_writable() {
            note!("The catalog is corrupt; building it again from the store.");
            archive.rebuild_catalog()?;
        }
        archive
            .recovering(|archive| archive.index_if_room(&Progress::new()).and_then(|()| archive.settle()))?;
        operation(&open(&archive.catalog_folder())?)
    }
}

fn finish<T>(
    mut archive: Archive,
    operation: impl FnMut(&Archive) -> Result<T, xscript_archive::Error>,
) -> Result<T> {
    let result = archive.recovering(operation);
    // What was committed is safe whether or not the WAL can be emptied.
    _ = archive.settle();
    Ok(result?)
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
