//! The store's types as SQL values.

use std::ffi::OsString;
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::{Path, PathBuf};

use rusqlite::types::{FromSqlError, Type};
use rusqlite::{Error, Result, Row, RowIndex};
use xscript_agents::{Agent, Role};
use xscript_store::{FileKey, Hash, Millis, ObjectId, VersionId};

pub(crate) fn blob(path: &Path) -> &[u8] {
    path.as_os_str().as_bytes()
}

/// The role of a file. One from an agent that this build does not know is kept and not parsed.
pub(crate) fn role_of(file: &FileKey) -> Role {
    if file.is_own() {
        return Role::Other;
    }
    file.agent.parse::<Agent>().map_or(Role::Other, |agent| agent.layout().role(&file.name))
}

pub(crate) fn role_word(file: &FileKey) -> &'static str {
    match role_of(file) {
        Role::Transcript => "transcript",
        Role::Subagent => "subagent",
        Role::Names => "names",
        Role::Other if file.is_own() => "brief",
        Role::Other => "other",
    }
}

pub trait Columns {
    /// A text that `parse` must understand.
    fn word<T>(&self, column: impl RowIndex, parse: impl FnOnce(&str) -> Option<T>) -> Result<T>;
    fn path(&self, column: impl RowIndex) -> Result<PathBuf>;
    fn time(&self, column: impl RowIndex) -> Result<Millis>;
    fn version(&self, column: impl RowIndex) -> Result<VersionId>;
    fn hash(&self, column: impl RowIndex) -> Result<Hash>;
    /// Agent, session and name, in three columns.
    fn file_key(&self, first: usize) -> Result<FileKey>;

    /// An object, from its file's name.
    fn object(&self, column: impl RowIndex) -> Result<ObjectId> {
        self.word(column, ObjectId::from_file_name)
    }
}

impl Columns for Row<'_> {
    fn word<T>(&self, column: impl RowIndex, parse: impl FnOnce(&str) -> Option<T>) -> Result<T> {
        let column = column.idx(self.as_ref())?;
        let unknown =
            || Error::FromSqlConversionFailure(column, Type::Text, Box::new(FromSqlError::InvalidType));
        self.get_ref(column)?.as_str().ok().and_then(parse).ok_or_else(unknown)
    }

    fn path(&self, column: impl RowIndex) -> Result<PathBuf> {
        Ok(OsString::from_vec(self.get(column)?).into())
    }

    fn time(&self, column: impl RowIndex) -> Result<Millis> {
        self.get(column).map(Millis)
    }

    fn version(&self, column: impl RowIndex) -> Result<VersionId> {
        self.get(column).map(VersionId)
    }

    fn hash(&self, column: impl RowIndex) -> Result<Hash> {
        self.get(column).map(Hash)
    }

    fn file_key(&self, first: usize) -> Result<FileKey> {
        Ok(FileKey { agent: self.get(first)?, session: self.get(first + 1)?, name: self.get(first + 2)? })
    }
}
