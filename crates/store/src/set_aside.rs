//! `damaged/`: files that were taken out of use, and kept in case more can be got from them.

use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use crate::decoded::Decoded;
use crate::stored::Stored;
use crate::{Condition, Context, Error, Hash, ObjectId, Store, disk, durable};

pub(crate) const FOLDER: &str = "damaged";
const TO_ERASE: &str = "to-erase";

#[derive(Clone, Debug)]
pub struct SetAside {
    pub path: PathBuf,
}

pub struct Remains {
    /// Every chunk that it was written with; `None` if that is no longer known.
    pub members: Option<Vec<Hash>>,
    decoded: Decoded,
}

impl Remains {
    /// The chunks that are sound, in order.
    pub fn sound(&self) -> impl Iterator<Item = (Hash, &[u8])> {
        self.decoded.sound()
    }
}

impl SetAside {
    /// The object that it was. Endings that were added to its name do not count.
    fn object(&self) -> Option<ObjectId> {
        let name = self.path.file_name()?.to_str()?;
        let (stem, _) = name.split_once(".zst")?;
        ObjectId::from_file_name(&format!("{stem}.zst"))
    }

    /// Reads it again. `None` for a file that was no object, such as one of the journal.
    pub fn remains(&self) -> Result<Option<Remains>, Error> {
        let Some(object) = self.object() else { return Ok(None) };
        let stored = Stored::salvage(object, &self.path)?;
        let members = match object {
            _ if stored.condition == Condition::Absent => Some(Vec::new()),
            ObjectId::Loose(hash) => Some(vec![hash]),
            ObjectId::Pack(_) => stored.index().map(|index| index.iter().map(|chunk| chunk.hash).collect()),
        };
        let decoded = Decoded::new(object, &stored.bytes, Vec::new());
        Ok(Some(Remains { members, decoded }))
    }

    /// Whether it may hold something forgotten, and stays only until no other session needs it.
    pub fn is_to_erase(&self) -> bool {
        self.path.extension().is_some_and(|extension| extension == TO_ERASE)
    }

    pub fn mark_to_erase(&self) -> Result<(), Error> {
        if !self.is_to_erase() {
            fs::rename(&self.path, self.path.with_added_extension(TO_ERASE)).cannot("rename", &self.path)?;
        }
        self.sync_folder()
    }

    pub fn remove(self) -> Result<(), Error> {
        durable::remove(&self.path)?;
        self.sync_folder()
    }

    fn sync_folder(&self) -> Result<(), Error> {
        self.path.parent().map_or(Ok(()), durable::sync_folder)
    }
}

impl Store {
    /// Keeps a file of the store in `damaged/` too, so that it may be removed from its place.
    pub fn set_aside(&self, path: &Path) -> Result<(), Error> {
        let Some(original) = disk::look_at(path)? else { return Ok(()) };
        let folder = self.folder(FOLDER)?;
        let first_choice = folder.join(path.file_name().unwrap_or_default());
        let mut target = first_choice.clone();
        // An earlier file of this name may be damaged in another place.
        for number in 2_u32.. {
            match disk::look_at(&target)? {
                None => break,
                Some(earlier) if earlier.ino() == original.ino() => return Ok(()),
                Some(_) => target = first_choice.with_added_extension(number.to_string()),
            }
        }
        // Not every file system has hard links.
        if fs::hard_link(path, &target).is_err() {
            fs::copy(path, &target).cannot("set aside", path)?;
        }
        durable::sync(&fs::File::open(&target).cannot("open", &target)?, &target)?;
        durable::sync_folder(&folder)
    }

    pub fn set_aside_files(&self) -> Result<Vec<SetAside>, Error> {
        Ok(self.list(FOLDER)?.into_iter().map(|path| SetAside { path }).collect())
    }
}
