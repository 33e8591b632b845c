//! How the notetaker gets at the archive.

use anyhow::Result;
use xscript_archive::Addition;
use xscript_query::Archive;

pub trait Desk: Sync {
    /// Secrets must be masked in what `read` is given. It may be run again after the index has been rebuilt.
    fn read<T>(&self, read: impl FnMut(&Archive) -> Result<T>) -> Result<T>;

    /// Returns false if one of the sessions was forgotten meanwhile.
    fn keep(&self, additions: &[Addition]) -> Result<bool>;
}
