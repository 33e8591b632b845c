//! The notes that rules have taken of a transcript. Their form is the business of whoever takes them.

use serde::Serialize;
use serde::de::DeserializeOwned;
use xscript_store::{Hash, VersionId};

use crate::packed::{pack, unpack};
use crate::{Error, Index};

/// What notes were taken of, and how.
#[derive(Clone, Copy, Debug)]
pub struct NotesKey {
    pub version: VersionId,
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

    /// The notes of this version by these rules, however much of it they cover.
    pub fn notes_so_far<T: DeserializeOwned>(&self, key: NotesKey) -> Result<Option<T>, Error> {
        let size = self.db.value("SELECT size FROM notes WHERE version = ?", [key.version.0])?;
        size.map_or(Ok(None), |size| self.notes(NotesKey { size, ..key }))
    }

    /// What a model answered to this prompt lately.
    pub fn answer_to(&self, prompt: &str) -> Result<Option<String>, Error> {
        self.db.value("SELECT answer FROM answers WHERE prompt = ?", [Hash::of(prompt.as_bytes()).0])
    }

    /// Keeps an answer, unless one of the transcripts that it is about has been forgotten meanwhile.
    pub fn put_answer(&self, prompt: &str, answer: &str, about: &[VersionId]) -> Result<(), Error> {
        const MOST_KEPT: u32 = 50;
        self.write(|writer| {
            for version in about {
                if !writer.db.exists("SELECT 1 FROM parses WHERE version = ?", [version.0])? {
                    return Ok(());
                }
            }
            writer.db.execute(
                "REPLACE INTO answers VALUES (NULL, ?, ?)",
                (Hash::of(prompt.as_bytes()).0, answer),
            )?;
            writer
                .db
                .execute("DELETE FROM answers WHERE id <= last_insert_rowid() - ?", [MOST_KEPT])
                .map(drop)
        })
    }

    /// Keeps notes, unless their version is damaged or has been forgotten meanwhile, or later rules have been at it.
    pub fn put_notes(&self, key: NotesKey, notes: &impl Serialize) -> Result<(), Error> {
        let notes = pack(&[notes]).map_err(|cause| Error::reading(self.db.path(), cause))?;
        let sql = "REPLACE INTO notes SELECT version, ?2, ?3, ?4 FROM parses WHERE version = ?1
                   AND NOT EXISTS (SELECT 1 FROM notes WHERE version = ?1 AND rules > ?3)";
        self.write(|writer| {
            if !writer.catalog.is_damaged(key.version)? {
                writer.db.execute(sql, (key.version.0, key.size, key.rules, &notes))?;
            }
            Ok(())
        })
    }
}
