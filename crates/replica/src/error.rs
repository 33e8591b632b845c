//! What can go wrong with a remote.

use std::path::PathBuf;

/// A failure that ends a push or a pull. Trouble with a single object is reported in the result instead.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Archive(#[from] xscript_archive::Error),
    #[error("cannot {operation} {place}: {cause}; {advice}")]
    Transfer {
        operation: &'static str,
        place: String,
        /// The answer, with no credential in it.
        cause: String,
        advice: String,
    },
    /// The object has been moved to a storage class that cannot be read at once.
    #[error(
        "cannot read {0}: it is in a cold storage class; restore it with your provider's tools, and keep the remote \
         out of lifecycle rules that archive objects"
    )]
    Cold(String),
    #[error(
        "there is no remote at {0}; if it is on a disk, mount that; to start a new one, run `xscriptd remote add` again"
    )]
    Absent(String),
    #[error("the identity {} does not open the remote {place}; give the one that it was made with, with --identity", identity.display())]
    WrongIdentity { identity: PathBuf, place: String },
    #[error("cannot use the remote {0}: it has a newer format than this xscriptd; upgrade xscriptd")]
    NewerFormat(String),
    #[error("cannot use {}: {cause}", path.display())]
    SecretFile {
        path: PathBuf,
        /// Why, and what to do.
        cause: String,
    },
    #[error(
        "cannot reach {0}: there are no S3 credentials; set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or give \
         `xscriptd remote add` a private file with --credentials, which the service can use too"
    )]
    NoCredentials(String),
}

impl From<xscript_store::Error> for Error {
    fn from(error: xscript_store::Error) -> Error {
        Error::Archive(error.into())
    }
}

impl From<xscript_catalog::Error> for Error {
    fn from(error: xscript_catalog::Error) -> Error {
        Error::Archive(error.into())
    }
}
