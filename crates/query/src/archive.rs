//! Opening an archive for reading.

use std::path::Path;

use xscript_catalog::Catalog;
use xscript_store::Store;

use crate::{Error, Secrets};

/// An archive, open for reading. Each call sees what has been committed by then. Use one for each thread.
#[derive(Debug)]
pub struct Archive {
    pub(crate) store: Store,
    pub(crate) catalog: Catalog,
    pub(crate) secrets: Secrets,
}

impl Archive {
    /// Opens the archive in `folder`, the one that holds `store/`.
    pub fn open(folder: impl AsRef<Path>) -> Result<Archive, Error> {
        Archive::open_with_catalog(folder.as_ref(), folder.as_ref())
    }

    /// For an archive on a read-only disk, whose catalog had to be built elsewhere.
    #[doc(hidden)]
    pub fn open_with_catalog(folder: &Path, catalog_folder: &Path) -> Result<Archive, Error> {
        let store = Store::open(folder).map_err(Error::store)?;
        Ok(Archive {
            store,
            catalog: Catalog::open_read_only(catalog_folder).map_err(Error::catalog)?,
            secrets: Secrets::Masked,
        })
    }

    /// Sets whether credentials are masked.
    #[must_use]
    pub fn with_secrets(self, secrets: Secrets) -> Archive {
        Archive { secrets, ..self }
    }

    /// The damage and the failures that reads have run into since the last call, for a writer to look into.
    #[doc(hidden)]
    pub fn take_incidents(&self) -> xscript_store::Incidents {
        self.store.take_incidents()
    }

    /// For another thread.
    pub(crate) fn open_again(&self) -> Result<Archive, Error> {
        let folder = self.catalog.path().parent().unwrap_or(Path::new("."));
        let catalog = Catalog::open_read_only(folder).map_err(Error::catalog)?;
        Ok(Archive { store: self.store.clone(), catalog, secrets: self.secrets })
    }
}
