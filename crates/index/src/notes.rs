//! The notes that rules have taken of a transcript. Their form is the business of whoever takes them.

use serde::Serialize;
use serde::de::DeserializeOwned;
use xscript_store::VersionId;

use crate::packed::{pack, unpack};
use crate::{Error, Index};

/// What notes were taken of, and how.
#[derive(Clone, Copy, Debug)]
pub struct NotesKey {
    /// The transcript.
    pub version: VersionId,
    /// How much of it.
    pub size: u64,
    /// The version of the rules.
    pub rules: u32,
}

impl Index {
    /// The notes with exactly this key.
    pub fn notes<T: DeserializeOwned>(&self, key: NotesKey) -> Result<Option<T>, Error> {
        let sql = "SELECT notes FROM notes WHERE version = ? AND size = ? AND rules = ?";
        let notes = self.db.first(sql, (key.version.0, key.size, key.rules), |row| unpack(row, 0))?;
        Ok(notes.and_then(|mut notes| notes.pop()))
    }

    /// Keeps notes, unless their version is damaged or has been forgotten meanwhile, or later rules have been at it.
    pub fn put_notes(&self, key: NotesKey, notes: &impl Serialize) -> Result<(), Error> {
        let notes = pack(&[notes]).map_err(|cause| Error::reading(self.db.path(), cause))?;
        let sql = "REPLACE INTO notes SELECT version, ?2, ?3, ?4 FROM parses WHERE version = ?1
                   AND NOT EXISTS (SELECT 1 FROM notes WHERE version = ?1 AND rules > ?3)";
        self.write(|writer| {
            if !writer.catalog.is_damaged(key.version)? && !writer.is_newer()? {
                writer.db.execute(sql, (key.version.0, key.size, key.rules, &notes))?;
            }
            Ok(())
        })
    }
}
