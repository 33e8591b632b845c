//! Getting a usable index whatever state it was left in, and rewriting it.

use xscript_index::Index;
use xscript_store::{Duty, Lock};

use crate::upkeep::ScratchFile;
use crate::{Archive, Error};

impl Archive {
    /// Its index, which is made if there is none. It may be behind: [`Archive::index_all`] brings it up to date.
    pub fn index(&self) -> Result<&Index, Error> {
        if let Some(index) = self.index.get() {
            return Ok(index);
        }
        let index = Index::open_current(&self.catalog_folder()).map_or_else(|| self.create_index(), Ok)?;
        Ok(self.index.get_or_init(|| index))
    }

    fn create_index(&self) -> Result<Index, Error> {
        let folder = self.catalog_folder();
        let lock = self.take_duty(Duty::Index)?;
        match Index::open(&folder, &lock) {
            Err(xscript_index::Error::NeedsRebuild { path, .. }) if Index::is_at(&path) => {
                tracing::warn!("building the index again: it is corrupt");
                Index::delete(&folder, &lock)?;
                Ok(Index::open(&folder, &lock)?)
            }
            opened => Ok(opened?),
        }
    }

    pub(crate) fn rebuild_index(&mut self) -> Result<(), Error> {
        let lock = self.take_duty(Duty::Index)?;
        let is_replaced = self.index.take().is_some_and(|index| index.database().is_detached());
        if !is_replaced {
            Index::delete(&self.catalog_folder(), &lock)?;
            self.has_discarded_index = true;
        }
        Ok(())
    }

    /// Replaces the index with a clean copy. What is indexed meanwhile is simply indexed again.
    pub(crate) fn vacuum_index(&self, _upkeep: &Lock) -> Result<(), Error> {
        let index = self.index()?;
        let copy = ScratchFile::new(&self.store)?;
        index.write_clean_copy(copy.path())?;
        let _lock = self.take_duty(Duty::Index)?;
        Ok(index.database().replace_with(copy.path())?)
    }

    /// Leaves no trace in the index of what was forgotten.
    pub(crate) fn erase_from_index(&self, upkeep: &Lock) -> Result<(), Error> {
        match self.index() {
            Ok(index) => index.drop_forgotten()?,
            // There is no telling what the tables of a later release hold.
            Err(Error::Catalog(xscript_index::Error::Newer(_))) => {
                return Ok(Index::delete(&self.catalog_folder(), &self.take_duty(Duty::Index)?)?);
            }
            Err(error) => return Err(error),
        }
        self.vacuum_index(upkeep)
    }
}
