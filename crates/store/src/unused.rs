//! `unused/`: for a pack, the chunks that no version uses for a known reason.
//!
//! A crash before the journal was written leaves such chunks, and so does a merge once a checkpoint has dropped its
//! history. So does a journal that has lost lines, and these notes are what tells the two apart.

use std::collections::HashMap;
use std::fs;
use std::path::PathBuf;

use crate::{CommitLock, Error, Hash, ObjectId, Store, VersionId, disk, durable};

const FOLDER: &str = "unused";

/// Unused chunks, each with a version that has the same bytes in other chunks, if one is known.
pub type Unused = HashMap<Hash, Option<VersionId>>;

impl Store {
    /// The chunks of a pack that are noted. A damaged line only makes its chunk look needed.
    pub fn noted_unused(&self, pack: ObjectId) -> Result<Unused, Error> {
        let Some(path) = self.note_path(pack) else { return Ok(Unused::new()) };
        let text = disk::if_present(&path, fs::read(&path))?.unwrap_or_default();
        let mut chunks = Unused::new();
        for line in String::from_utf8_lossy(&text).lines() {
            let (hash, owner) = line.split_once(' ').unwrap_or((line, ""));
            if let Ok(hash) = hash.parse() {
                chunks.insert(hash, VersionId::parse(owner));
            }
        }
        Ok(chunks)
    }

    pub fn note_unused(&self, _lock: &CommitLock, pack: ObjectId, chunks: &Unused) -> Result<(), Error> {
        let Some(path) = self.note_path(pack) else { return Ok(()) };
        if chunks.is_empty() {
            return durable::remove(&path);
        }
        self.folder(FOLDER)?;
        // Format 1 has each hash on a line by itself.
        let lines = chunks.iter().map(|(hash, owner)| match owner {
            Some(owner) => format!("{hash}\n{hash} {owner}\n"),
            None => format!("{hash}\n"),
        });
        self.put(&path, lines.collect::<String>().as_bytes())
    }

    /// The packs that have a note. A crash can leave one whose pack never came.
    pub fn packs_with_notes(&self) -> Result<Vec<ObjectId>, Error> {
        let paths = self.list(FOLDER)?;
        let names = paths.iter().filter_map(|path| path.file_name()?.to_str()?.parse().ok());
        Ok(names.map(ObjectId::Pack).collect())
    }

    fn note_path(&self, object: ObjectId) -> Option<PathBuf> {
        let ObjectId::Pack(name) = object else { return None };
        Some(self.path().join(FOLDER).join(name.to_string()))
    }
}
