//! Gets more out of the files in `damaged/`, and erases those that may hold something forgotten.

use std::collections::HashSet;
use std::path::PathBuf;

use xscript_store::{Chunk, Hash, Lock, Packing, Remains, SetAside, Stage, Store, Unpacker};

use crate::{Archive, Error};

/// The set-aside files that `forget` had to leave.
pub(crate) fn left_to_erase(store: &Store) -> Result<Vec<PathBuf>, Error> {
    Ok(store.set_aside_files()?.into_iter().filter(SetAside::is_to_erase).map(|file| file.path).collect())
}

impl Archive {
    /// The damaged files that may hold something forgotten, and that other sessions still need.
    pub fn left_to_erase(&self) -> Result<Vec<PathBuf>, Error> {
        left_to_erase(&self.store)
    }

    /// Whether a version uses the chunk, and no object in use gives it back.
    fn is_wanting(&self, hash: Hash, unpacker: &mut Unpacker) -> Result<bool, Error> {
        if !self.catalog.is_referenced(hash)? {
            return Ok(false);
        }
        for object in self.catalog.objects_holding(hash)? {
            if unpacker.read(object, hash)?.found().is_some() {
                return Ok(false);
            }
        }
        Ok(true)
    }

    /// Stores again the sound chunks that are wanting. Returns whether the file may have others that are.
    fn retrieve(&self, remains: &Remains) -> Result<bool, Error> {
        let mut unpacker = Unpacker::new(&self.store);
        let mut stage = Stage::new(&self.store);
        let mut sound = HashSet::new();
        for (hash, bytes) in remains.sound() {
            sound.insert(hash);
            if self.is_wanting(hash, &mut unpacker)? {
                stage.add(Chunk::of(bytes), bytes, Packing::Packed)?;
            }
        }
        let staged = stage.finish_checked()?;
        if !staged.is_empty() {
            self.commit()?.add(staged, &[])?;
            self.catalog.write(|writer| writer.assess_damage())?;
        }
        let Some(members) = &remains.members else { return Ok(!self.catalog.damaged_versions()?.is_empty()) };
        for &hash in members.iter().filter(|hash| !sound.contains(hash)) {
            if self.is_wanting(hash, &mut unpacker)? {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// Tries every set-aside file again: a disk can give today what it would not give yesterday.
    pub(super) fn mend_from_set_aside(&self, _upkeep: &Lock) -> Result<(), Error> {
        for file in self.store.set_aside_files()? {
            if self.catalog.damaged_versions()?.is_empty() {
                break;
            }
            match file
                .remains()
                .map_err(Error::from)
                .and_then(|it| it.map(|it| self.retrieve(&it)).transpose())
            {
                Err(error) if error.is_unreadable() => tracing::warn!("{error}"),
                result => _ = result?,
            }
        }
        Ok(())
    }

    /// Removes the set-aside files that may hold something forgotten, or marks those that other sessions still need.
    pub(super) fn erase_set_aside(&self, _upkeep: &Lock) -> Result<(), Error> {
        self.store.set_aside_files()?.into_iter().try_for_each(|file| self.erase_unless_needed(file))
    }

    /// Removes the files that were marked, once nothing needs them.
    pub(crate) fn erase_what_waited(&self, _upkeep: &Lock) -> Result<(), Error> {
        let mut marked = self.store.set_aside_files()?.into_iter().filter(SetAside::is_to_erase);
        marked.try_for_each(|file| self.erase_unless_needed(file))
    }

    fn erase_unless_needed(&self, file: SetAside) -> Result<(), Error> {
        let remains = match file.remains() {
            Ok(Some(remains)) => remains,
            // An old file of the journal, which has the paths of what is forgotten.
            Ok(None) => return Ok(file.remove()?),
            Err(_) => return Ok(file.mark_to_erase()?),
        };
        let mut is_clean = remains.members.is_some();
        for &hash in remains.members.iter().flatten() {
            is_clean &= self.catalog.is_referenced(hash)?;
        }
        if is_clean && !file.is_to_erase() {
            return Ok(());
        }
        let is_needed = self.retrieve(&remains)?;
        Ok(if is_needed { file.mark_to_erase() } else { file.remove() }?)
    }
}
