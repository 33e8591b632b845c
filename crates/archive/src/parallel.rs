//! Work on several threads, each with its own connection to the catalog.

use xscript_index::Index;
use xscript_store::{Crew, Runs};

use crate::{Archive, Error};

/// Reads the index on a second thread while `work` runs on this one, or else afterwards.
pub fn beside<R: Send, W>(
    index: &Index,
    read: impl Fn(&Index) -> Result<R, Error> + Sync,
    work: impl FnOnce() -> W,
) -> (Result<R, Error>, W) {
    let folder = index.database().folder();
    let read_own_copy = || Index::open_read_only(folder?).ok().map(|index| read(&index));
    std::thread::scope(|scope| {
        let thread = std::thread::Builder::new().spawn_scoped(scope, read_own_copy);
        let worked = work();
        let result = thread.ok().and_then(|thread| thread.join().ok()?);
        (result.unwrap_or_else(|| read(index)), worked)
    })
}

impl Archive {
    /// Runs `work` on several threads, each with its own connection, and returns what each gave.
    pub(crate) fn share<'a, T: Sync, R: Send>(
        &self,
        items: &'a [T],
        crew: Crew,
        bytes: impl Fn(&T) -> u64,
        work: impl Fn(&Archive, &Runs<'a, T>) -> Result<R, Error> + Sync,
    ) -> Result<Vec<R>, Error> {
        Runs::new(items, crew, bytes).share(self, Archive::open_again, work)
    }
}
