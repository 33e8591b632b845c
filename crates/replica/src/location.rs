//! Where a remote is.

use std::fmt;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(untagged)]
pub enum Location {
    /// A folder: on an external disk, a NAS or a synced drive.
    Folder {
        /// Its absolute path.
        folder: PathBuf,
    },
    S3 {
        bucket: String,
        /// Where within it, with no slash at either end.
        prefix: String,
        endpoint: Option<String>,
        region: String,
    },
}

impl fmt::Display for Location {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Location::Folder { folder } => folder.display().fmt(formatter),
            Location::S3 { bucket, prefix, .. } if prefix.is_empty() => write!(formatter, "s3://{bucket}"),
            Location::S3 { bucket, prefix, .. } => write!(formatter, "s3://{bucket}/{prefix}"),
        }
    }
}
