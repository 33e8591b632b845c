//! Blocking access to a folder or a bucket.

use crate::Error;

/// Twice the largest pack. Anything larger is not ours, and is not read.
pub(crate) const LARGEST_OBJECT: u64 = 32 << 20;

pub(crate) trait Bucket {
    /// The name and size of everything below `folder`.
    fn list(&self, folder: &str) -> Result<Vec<(String, u64)>, Error>;

    /// `None` if it is not there, or far too large.
    fn get(&self, name: &str) -> Result<Option<Vec<u8>>, Error>;

    /// The object appears whole or not at all, and is durable on return.
    fn put(&self, name: &str, bytes: Vec<u8>) -> Result<(), Error>;

    /// It may be gone already.
    fn delete(&self, name: &str) -> Result<(), Error>;

    /// Removes what killed writes have left in `folder`.
    fn sweep(&self, _folder: &str) -> Result<(), Error> {
        Ok(())
    }
}
