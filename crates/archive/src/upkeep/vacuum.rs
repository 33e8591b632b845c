//! Sees to it that the catalog and the index keep nothing that was deleted.

use xscript_index::Index;
use xscript_store::{Duty, Lock};

use super::replay::ScratchFile;
use crate::catch_up::{catch_up, refresh_objects};
use crate::{Archive, Error};

/// Cleaning a copy takes about as much room again as the copy.
pub(super) fn has_room_to_vacuum(archive: &Archive) -> Result<bool, Error> {
    let databases = [archive.catalog.database(), archive.index()?.database()];
    let sizes = databases.map(|database| database.path().metadata().map_or(0, |file| file.len()));
    Ok(archive.store.need_room(2 * sizes.iter().sum::<u64>()).is_ok())
}

/// Replaces the catalog with a clean copy. Capture waits only while the two change places.
pub(super) fn vacuum_catalog(archive: &Archive, _upkeep: &Lock) -> Result<(), Error> {
    let copy = ScratchFile::new(&archive.store)?;
    archive.catalog.database().write_clean_copy(&copy.path, "")?;
    let lock = archive.store.lock_commits()?;
    archive.catalog.database().replace_with(&copy.path)?;
    archive.catalog.database().expect_attached()?;
    catch_up(&archive.store, &archive.catalog, &lock)?;
    archive.catalog.write(|writer| refresh_objects(&archive.store, writer))
}

/// Replaces the index with a clean copy. What is indexed meanwhile is simply indexed again.
pub(super) fn vacuum_index(archive: &Archive, _upkeep: &Lock) -> Result<(), Error> {
    let index = archive.index()?;
    let copy = ScratchFile::new(&archive.store)?;
    index.write_clean_copy(&copy.path)?;
    let _lock = archive.take_duty(Duty::Index)?;
    Ok(index.database().replace_with(&copy.path)?)
}

pub(super) fn erase_from_index(archive: &Archive, upkeep: &Lock) -> Result<(), Error> {
    let index = match archive.index() {
        Ok(index) => index,
        // There is no telling what the tables of a later release hold.
        Err(Error::Catalog(xscript_index::Error::Newer(_))) => {
            return Ok(Index::delete(&archive.catalog_folder(), &archive.take_duty(Duty::Index)?)?);
        }
        Err(error) => return Err(error),
    };
    index.drop_forgotten()?;
    if index.erase_in_place()? { Ok(()) } else { vacuum_index(archive, upkeep) }
}
