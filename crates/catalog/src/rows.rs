//! The store's types as SQL values.

use std::ffi::OsString;
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::{Path, PathBuf};

use rusqlite::types::{FromSqlError, Type};
use rusqlite::{Error, Result, Row};
use xscript_agents::{Agent, Role};
use xscript_store::{FileKey, Hash, Millis, ObjectId, VersionId};

use crate::ModelBrief;

pub(crate) fn blob(path: &Path) -> &[u8] {
    path.as_os_str().as_bytes()
}

/// The role of a file. One from an agent that this build does not know is kept and not parsed.
pub(crate) fn role_of(file: &FileKey) -> Role {
    if ModelBrief::is_in(file) {
        return Role::Other;
    }
    file.agent.parse::<Agent>().map_or(Role::Other, |agent| agent.layout().role(&file.name))
}

/// A condition on the column `agent`. A later release may have left rows of agents that this one does not know.
pub(crate) fn of_known_agent() -> String {
    let names: Vec<String> = Agent::ALL.iter().map(|agent| format!("'{agent}'")).collect();
    format!("+agent IN ({})", names.join(", "))
}

pub(crate) fn role_word(file: &FileKey) -> &'static str {
    match role_of(file) {
        Role::Transcript => "transcript",
        Role::Subagent => "subagent",
        Role::Names => "names",
        Role::Other if ModelBrief::is_in(file) => "brief",
        Role::Other => "other",
    }
}

pub(crate) trait Columns {
    fn word<T>(&self, column: usize, parse: impl FnOnce(&str) -> Option<T>) -> Result<T>;
    fn path(&self, column: usize) -> Result<PathBuf>;
    fn time(&self, column: usize) -> Result<Millis>;
    fn version(&self, column: usize) -> Result<VersionId>;
    fn hash(&self, column: usize) -> Result<Hash>;
    /// Agent, session and name, in three columns.
    fn file_key(&self, first: usize) -> Result<FileKey>;

    fn object(&self, column: usize) -> Result<ObjectId> {
        self.word(column, ObjectId::from_file_name)
    }
}

impl Columns for Row<'_> {
    fn word<T>(&self, column: usize, parse: impl FnOnce(&str) -> Option<T>) -> Result<T> {
        let unknown =
            || Error::FromSqlConversionFailure(column, Type::Text, Box::new(FromSqlError::InvalidType));
        self.get_ref(column)?.as_str().ok().and_then(parse).ok_or_else(unknown)
    }

    fn path(&self, column: usize) -> Result<PathBuf> {
        Ok(OsString::from_vec(self.get(column)?).into())
    }

    fn time(&self, column: usize) -> Result<Millis> {
        self.get(column).map(Millis)
    }

    fn version(&self, column: usize) -> Result<VersionId> {
        self.get(column).map(VersionId)
    }

    fn hash(&self, column: usize) -> Result<Hash> {
        self.get(column).map(Hash)
    }

    fn file_key(&self, first: usize) -> Result<FileKey> {
        Ok(FileKey { agent: self.get(first)?, session: self.get(first + 1)?, name: self.get(first + 2)? })
    }
}
