//! Clears the remotes' caches of what must not stay. All that they hold can be learned again.

use std::fs;
use std::path::{Path, PathBuf};

use xscript_catalog::Catalog;
use xscript_store::{Context, Duty, Store, Tombstone, disk};

use crate::{Archive, Error};

fn folders_in(folder: &Path) -> Result<Vec<PathBuf>, Error> {
    let paths = fs::read_dir(folder).and_then(|entries| entries.map(|entry| Ok(entry?.path())).collect());
    let paths: Vec<PathBuf> = disk::if_present(folder, paths)?.unwrap_or_default();
    Ok(paths.into_iter().filter(|path| path.is_dir()).collect())
}

/// Whether the catalog of a remote's folder still has the paths of something forgotten.
fn names_any(mirror: &Path, forgotten: &[Tombstone]) -> Result<bool, xscript_catalog::Error> {
    let catalog = Catalog::open_mirror(mirror)?;
    for tombstone in forgotten {
        let is_named = match tombstone {
            Tombstone::Session { agent, session } => !catalog.files_of(agent, session)?.is_empty(),
            Tombstone::File(file) => !catalog.file(file)?.versions.is_empty(),
            Tombstone::Version(_) => false,
        };
        if is_named {
            return Ok(true);
        }
    }
    Ok(false)
}

/// Each cache's folder, and the store that lends it locks and scratch space.
fn caches(archive: &Archive) -> Result<Vec<(PathBuf, Store)>, Error> {
    let folders = folders_in(&archive.settings.archive.join("remotes"))?;
    folders.into_iter().map(|folder| Ok((folder.clone(), Store::create(&folder)?))).collect()
}

/// Removes what a push or a pull left when it was killed, such as a pack that was not encrypted yet.
pub(super) fn sweep_caches(archive: &Archive) -> Result<(), Error> {
    for (_, cache) in caches(archive)? {
        cache.sweep_temporaries(&cache.lock_commits()?)?;
    }
    Ok(())
}

pub(super) fn erase_from_caches(archive: &Archive) -> Result<(), Error> {
    let forgotten = archive.catalog.forgotten()?;
    for (folder, cache) in caches(archive)? {
        // A push can hang for good, so it is not waited for. The next one cleans its folder's catalog.
        let Some(_unused) = cache.try_lock(Duty::Upkeep)? else { continue };
        for mirror in folders_in(&folder)?.into_iter().filter(|path| path != cache.path()) {
            if names_any(&mirror, &forgotten).unwrap_or(true) {
                fs::remove_dir_all(&mirror).cannot("remove", &mirror)?;
            }
        }
    }
    Ok(())
}
