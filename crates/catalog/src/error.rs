//! What can go wrong in the catalog or the index.

use std::io;
use std::path::{Path, PathBuf};

use rusqlite::ErrorCode;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// It is missing, corrupt or from an earlier release. The store has all that it takes to build it again.
    #[error("cannot use {}: {cause}; `xscriptd reindex` builds it again", path.display())]
    NeedsRebuild { path: PathBuf, cause: String },
    #[error(
        "cannot use {}: a newer xscriptd wrote it; upgrade xscriptd, or restart the program that runs this \
         older one; to go back to this release for good, delete that file",
        .0.display()
    )]
    Newer(PathBuf),
    #[error("cannot write to {}: the disk is full; free some space", .0.display())]
    Full(PathBuf),
    #[error("cannot use {}: {cause}", path.display())]
    Sqlite { path: PathBuf, cause: rusqlite::Error },
    #[error("the archive is damaged from byte {offset} of this file; run `xscriptd verify --repair`")]
    Damaged { offset: u64 },
    #[error("it was forgotten just now")]
    Forgotten,
    #[error(transparent)]
    Store(#[from] xscript_store::Error),
}

impl Error {
    pub fn is_unreadable(&self) -> bool {
        matches!(self, Error::Store(xscript_store::Error::Unreadable(_)))
    }

    /// An error from reading a [`crate::Content`] of the store at `path`.
    pub fn reading(path: &Path, cause: io::Error) -> Error {
        let other = |cause| xscript_store::Error::Io { operation: "read from", path: path.to_owned(), cause };
        cause.downcast().unwrap_or_else(|cause| other(cause).into())
    }

    /// Tells a corrupt file and a full disk from SQLite's other failures.
    pub fn from_sqlite(path: PathBuf, cause: rusqlite::Error) -> Error {
        use rusqlite::Error::{
            FromSqlConversionFailure, IntegralValueOutOfRange, InvalidColumnType, Utf8Error,
        };
        let is_bad_value = matches!(
            cause,
            FromSqlConversionFailure(..)
                | IntegralValueOutOfRange(..)
                | InvalidColumnType(..)
                | Utf8Error(..)
        );
        let code = cause.sqlite_error_code();
        let is_corrupt = matches!(code, Some(ErrorCode::DatabaseCorrupt | ErrorCode::NotADatabase));
        let is_misshapen = ["no such table", "no such column", "unsupported file format"];
        let message = cause.to_string();
        if is_bad_value || is_corrupt || is_misshapen.iter().any(|start| message.starts_with(start)) {
            Error::NeedsRebuild { path, cause: message }
        } else if code == Some(ErrorCode::DiskFull) {
            Error::Full(path)
        } else {
            Error::Sqlite { path, cause }
        }
    }
}

impl From<Error> for io::Error {
    fn from(error: Error) -> io::Error {
        io::Error::other(error)
    }
}
