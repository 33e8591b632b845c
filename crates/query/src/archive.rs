//! Opening an archive for reading.

use std::cell::RefCell;
use std::path::Path;
use std::sync::Arc;

use xscript_catalog::Catalog;
use xscript_index::Index;
use xscript_store::Store;

use crate::projects::Projects;
use crate::{Checkout, Error, Secrets};

/// An archive, open for reading. Each call sees what has been committed by then. Use one for each thread.
#[derive(Debug)]
pub struct Archive {
    pub(crate) store: Store,
    pub(crate) index: Index,
    pub(crate) secrets: Secrets,
    /// As they were last worked out.
    pub(crate) projects: RefCell<Option<Arc<Projects>>>,
    pub(crate) checkout: RefCell<Option<Checkout>>,
    pub(crate) assumed_moves: RefCell<String>,
}

/// An archive that only release 0.1.0 has written to has no index yet, and this library writes nothing.
fn open_index(folder: &Path, store: &Store) -> Result<Index, xscript_index::Error> {
    let failure = match Index::open_read_only(folder) {
        Err(failure) => failure,
        opened => return opened,
    };
    let catalog = Catalog::open_read_only(folder)?;
    if catalog.epoch()?.is_some() {
        return Err(failure);
    }
    let index = Index::in_memory(catalog)?;
    index.parse_all(store)?;
    Ok(index)
}

impl Archive {
    /// Opens the archive in `folder`, the one that holds `store/`.
    pub fn open(folder: impl AsRef<Path>) -> Result<Archive, Error> {
        let store = Store::open(folder.as_ref()).map_err(Error::store)?;
        let index = open_index(folder.as_ref(), &store)?;
        Ok(Archive::new(store, index))
    }

    /// Opens an archive only if it has an index. On a read-only disk, that has been built in another folder.
    #[doc(hidden)]
    pub fn open_indexed(folder: &Path, index_folder: &Path) -> Result<Archive, Error> {
        let store = Store::open(folder).map_err(Error::store)?;
        Ok(Archive::new(store, Index::open_read_only(index_folder)?))
    }

    #[doc(hidden)]
    pub fn index(&self) -> &Index {
        &self.index
    }

    fn new(store: Store, index: Index) -> Archive {
        Archive {
            store,
            index,
            secrets: Secrets::Masked,
            projects: RefCell::default(),
            checkout: RefCell::default(),
            assumed_moves: RefCell::default(),
        }
    }

    /// Sets whether credentials are masked.
    #[must_use]
    pub fn with_secrets(self, secrets: Secrets) -> Archive {
        Archive { secrets, ..self }
    }

    /// Whether credentials are masked.
    pub fn secrets(&self) -> Secrets {
        self.secrets
    }

    /// The damage and the failures that reads have run into since the last call, for a writer to look into.
    #[doc(hidden)]
    pub fn take_incidents(&self) -> xscript_store::Incidents {
        self.store.take_incidents()
    }

    /// For another thread that reads the bytes of versions. It knows nothing that parsing has found.
    pub(crate) fn open_again(&self) -> Result<Archive, Error> {
        let folder = self.index.catalog().database().folder().unwrap_or(Path::new("."));
        let index =
            Index::open_read_only(folder).or_else(|_| Index::in_memory(Catalog::open_read_only(folder)?));
        Ok(Archive::new(self.store.clone(), index?).with_secrets(self.secrets))
    }
}
