//! What can go wrong in a query.

use crate::Session;

type Cause = Box<dyn std::error::Error + Send + Sync>;

/// A failed query.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The folder holds no archive.
    #[error(transparent)]
    NoArchive(Cause),
    /// The catalog is missing, corrupt or outdated. Any `xscriptd` command builds it again.
    #[error(transparent)]
    NeedsReindex(Cause),
    /// No session has this id or prefix.
    #[error("no archived session matches {wanted:?}")]
    UnknownSession {
        /// What was asked for.
        wanted: String,
        /// Sessions with a similar id, or with it in their title.
        similar: Vec<Session>,
    },
    /// Several sessions have this prefix.
    #[error("{} sessions match {wanted:?}; give more of the id", candidates.len())]
    AmbiguousSession {
        /// What was asked for.
        wanted: String,
        /// The sessions that match, newest first.
        candidates: Vec<Session>,
    },
    /// The session has no such part or version.
    #[error("there is no {wanted}: {choices}")]
    NotInSession {
        /// What was asked for.
        wanted: String,
        /// What there is.
        choices: String,
    },
    /// The regular expression is not valid.
    #[error(transparent)]
    BadPattern(Cause),
    /// The value of a filter is not valid.
    #[error("{0}")]
    BadFilter(String),
    /// An export could not be written.
    #[error(transparent)]
    Output(std::io::Error),
    /// The archive or a file cannot be read.
    #[error(transparent)]
    Unreadable(Cause),
}

// Hidden, so that the inner crates' errors are no part of the public API.
#[doc(hidden)]
impl From<xscript_catalog::Error> for Error {
    fn from(error: xscript_catalog::Error) -> Error {
        match error {
            xscript_catalog::Error::NeedsRebuild { .. } => Error::NeedsReindex(error.into()),
            error => Error::Unreadable(error.into()),
        }
    }
}

impl Error {
    pub(crate) fn reading(what: &dyn std::fmt::Display, cause: std::io::Error) -> Error {
        match cause.downcast::<xscript_catalog::Error>() {
            Ok(error) => error.into(),
            Err(cause) => Error::Unreadable(format!("cannot read {what}: {cause}").into()),
        }
    }

    pub(crate) fn store(error: xscript_store::Error) -> Error {
        match error {
            xscript_store::Error::Missing(_) => Error::NoArchive(error.into()),
            error => Error::Unreadable(error.into()),
        }
    }
}
