//! Gets more out of the files in `damaged/`, and erases those that may hold something forgotten.

use std::collections::HashSet;
use std::path::PathBuf;

use xscript_store::{Chunk, Hash, Lock, Packing, Remains, SetAside, Stage, Store, Unpacker};

use crate::{Archive, Error};

/// The damaged files that may hold something forgotten, and that other sessions still need.
pub fn left_to_erase(store: &Store) -> Result<Vec<PathBuf>, Error> {
    Ok(store.set_aside_files()?.into_iter().filter(SetAside::is_to_erase).map(|file| file.path).collect())
}

/// Whether a version uses the chunk, and no object in use gives it back.
fn is_wanting(archive: &Archive, hash: Hash, unpacker: &mut Unpacker) -> Result<bool, Error> {
    if !archive.catalog.is_referenced(hash)? {
        return Ok(false);
    }
    for object in archive.catalog.objects_holding(hash)? {
        if unpacker.read(object, hash)?.is_some() {
            return Ok(false);
        }
    }
    Ok(true)
}

/// Stores again the sound chunks that are wanting. Returns whether the file may have others that are.
fn retrieve(archive: &Archive, remains: &Remains) -> Result<bool, Error> {
    let mut unpacker = Unpacker::new(&archive.store);
    let mut stage = Stage::new(&archive.store);
    let mut sound = HashSet::new();
    for (hash, bytes) in remains.sound() {
        sound.insert(hash);
        if is_wanting(archive, hash, &mut unpacker)? {
            stage.add(Chunk::of(bytes), bytes, Packing::Packed)?;
        }
    }
    let staged = stage.finish_checked()?;
    if !staged.is_empty() {
        archive.commit()?.add(staged, &[])?;
        archive.catalog.write(|writer| writer.assess_damage())?;
    }
    let Some(members) = &remains.members else { return Ok(!archive.catalog.damaged_versions()?.is_empty()) };
    for &hash in members.iter().filter(|hash| !sound.contains(hash)) {
        if is_wanting(archive, hash, &mut unpacker)? {
            return Ok(true);
        }
    }
    Ok(false)
}

/// Tries every set-aside file again: a disk can give today what it would not give yesterday.
pub(super) fn mend_from_set_aside(archive: &Archive, _upkeep: &Lock) -> Result<(), Error> {
    for file in archive.store.set_aside_files()? {
        if archive.catalog.damaged_versions()?.is_empty() {
            break;
        }
        let retry = || file.remains()?.map(|remains| retrieve(archive, &remains)).transpose();
        match retry() {
            Err(error) if error.is_unreadable() => tracing::warn!("{error}"),
            result => _ = result?,
        }
    }
    Ok(())
}

/// Removes the set-aside files that may hold something forgotten, or marks those that other sessions still need.
pub(super) fn erase_set_aside(archive: &Archive, _upkeep: &Lock) -> Result<(), Error> {
    archive.store.set_aside_files()?.into_iter().try_for_each(|file| erase_unless_needed(archive, file))
}

/// Removes the files that were marked, once nothing needs them.
pub(crate) fn erase_what_waited(archive: &Archive, _upkeep: &Lock) -> Result<(), Error> {
    let mut marked = archive.store.set_aside_files()?.into_iter().filter(SetAside::is_to_erase);
    marked.try_for_each(|file| erase_unless_needed(archive, file))
}

fn erase_unless_needed(archive: &Archive, file: SetAside) -> Result<(), Error> {
    let remains = match file.remains() {
        Ok(Some(remains)) => remains,
        // An old file of the journal, which has the paths of what is forgotten.
        Ok(None) => return Ok(file.remove()?),
        Err(_) => return Ok(file.mark_to_erase()?),
    };
    let mut is_clean = remains.members.is_some();
    for &hash in remains.members.iter().flatten() {
        is_clean &= archive.catalog.is_referenced(hash)?;
    }
    if is_clean && !file.is_to_erase() {
        return Ok(());
    }
    let is_needed = retrieve(archive, &remains)?;
    Ok(if is_needed { file.mark_to_erase() } else { file.remove() }?)
}
