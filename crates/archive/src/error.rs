//! What can go wrong in an operation on the archive.

use std::path::PathBuf;
use std::{fmt, io};

/// A failure that ends an operation. Trouble with a single source file is a [`Problem`] instead.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Store(#[from] xscript_store::Error),
    #[error(transparent)]
    Catalog(xscript_catalog::Error),
    #[error("cannot read {}: {cause}", path.display())]
    Source { path: PathBuf, cause: io::Error },
    /// Collecting could destroy what the damaged lines referred to.
    #[error("cannot remove anything while the journal is damaged: {0}; run `xscriptd verify --repair` first")]
    JournalDamaged(String),
    #[error(
        "cannot forget {session}: its fork {fork} cannot be resumed without it; forget both together, or neither"
    )]
    NeededByFork { session: String, fork: String },
    /// Collecting could destroy text that only a lost journal named.
    #[error(
        "cannot erase anything while the store holds text that its journal does not account for; get that back \
         first with `xscriptd verify --recover DIR`"
    )]
    Unaccounted,
    #[error(
        "session {session} has no version {wanted}: its versions are 1 to {count}; see `xscriptd versions {session}`"
    )]
    NoSuchVersion { session: String, wanted: usize, count: usize },
}

impl From<xscript_catalog::Error> for Error {
    fn from(error: xscript_catalog::Error) -> Error {
        match error {
            xscript_catalog::Error::Store(error) => Error::Store(error),
            error => Error::Catalog(error),
        }
    }
}

impl Error {
    /// An error from reading `path`, which may be one of the archive's own, passed through `Read`.
    pub(crate) fn reading(path: impl Into<PathBuf>, cause: io::Error) -> Error {
        cause
            .downcast::<xscript_catalog::Error>()
            .map_or_else(|cause| Error::Source { path: path.into(), cause }, Error::from)
    }

    pub fn needs_rebuild(&self) -> bool {
        matches!(self, Error::Catalog(xscript_catalog::Error::NeedsRebuild { .. }))
    }

    pub fn is_damage(&self) -> bool {
        matches!(self, Error::Catalog(xscript_catalog::Error::Damaged { .. }))
    }

    pub fn is_unreadable(&self) -> bool {
        matches!(self, Error::Store(xscript_store::Error::Unreadable(_)))
    }

    pub fn is_newer(&self) -> bool {
        matches!(self, Error::Catalog(xscript_catalog::Error::Newer(_)))
    }

    pub fn is_no_room(&self) -> bool {
        matches!(self, Error::Catalog(xscript_catalog::Error::Full(_)))
            || matches!(self, Error::Store(error) if error.is_no_room())
    }
}

/// A source that could not be read. It holds up nothing else.
#[derive(Debug)]
pub struct Problem {
    pub path: PathBuf,
    pub cause: io::Error,
}

impl fmt::Display for Problem {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "cannot read {}: {}", self.path.display(), self.cause)
    }
}
