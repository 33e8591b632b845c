//! Shares ordered work among threads, in runs that keep neighbours together.

use std::num::NonZero;
use std::sync::atomic::{AtomicUsize, Ordering};

use xscript_index::Index;
use xscript_store::PACK_BYTES;

use crate::{Archive, Error};

const LONGEST_RUN: u64 = 4 * PACK_BYTES as u64;

/// The number of cores, but no more than `memory_allows`.
pub(crate) fn workers(memory_allows: usize) -> usize {
    std::thread::available_parallelism().map_or(1, NonZero::get).min(memory_allows)
}

/// Reads the index on a second thread while `work` runs on this one, or else afterwards.
pub fn beside<R: Send, W>(
    index: &Index,
    read: impl Fn(&Index) -> Result<R, Error> + Sync,
    work: impl FnOnce() -> W,
) -> (Result<R, Error>, W) {
    let (folder, read) = (index.database().folder(), &read);
    std::thread::scope(|scope| {
        let reading = move || Index::open_read_only(folder?).ok().map(|index| read(&index));
        let (thread, worked) = (std::thread::Builder::new().spawn_scoped(scope, reading), work());
        (thread.ok().and_then(|thread| thread.join().ok()?).unwrap_or_else(|| read(index)), worked)
    })
}

/// Runs of a few packs' worth of items, for workers to take one at a time.
pub(crate) struct Runs<'a, T> {
    runs: Vec<&'a [T]>,
    next: AtomicUsize,
}

impl<'a, T> Runs<'a, T> {
    fn new(items: &'a [T], workers: usize, bytes: impl Fn(&T) -> u64) -> Runs<'a, T> {
        let total: u64 = items.iter().map(&bytes).sum();
        // Equal shares let the workers finish together, and none gets less than about a pack to compress.
        let count = total
            .div_ceil(LONGEST_RUN)
            .next_multiple_of(workers as u64)
            .min(total.div_ceil(PACK_BYTES as u64));
        let share = total / count.max(1);
        let mut filled = 0;
        let runs = items.split_inclusive(|item| {
            filled += bytes(item);
            let is_full = count > 1 && filled >= share;
            filled %= share.max(1);
            is_full
        });
        Runs { runs: runs.collect(), next: AtomicUsize::new(0) }
    }

    pub(crate) fn take(&self) -> Option<&'a [T]> {
        self.runs.get(self.next.fetch_add(1, Ordering::Relaxed)).copied()
    }
}

impl Archive {
    /// Runs `work` on up to `workers` threads, each with its own connection, and returns what each gave.
    pub(crate) fn share<'a, T: Sync, R: Send>(
        &self,
        items: &'a [T],
        workers: usize,
        bytes: impl Fn(&T) -> u64,
        work: impl Fn(&Archive, &Runs<'a, T>) -> Result<R, Error> + Sync,
    ) -> Result<Vec<R>, Error> {
        let (runs, work) = (&Runs::new(items, workers.max(1), bytes), &work);
        let others: Vec<_> =
            (1..workers.min(runs.runs.len())).map(|_| self.open_again()).collect::<Result<_, _>>()?;
        std::thread::scope(|scope| {
            // A thread that cannot be started leaves its share to the others.
            let start =
                |archive| std::thread::Builder::new().spawn_scoped(scope, move || work(&archive, runs)).ok();
            let threads: Vec<_> = others.into_iter().filter_map(start).collect();
            let own = work(self, runs);
            let joined = threads
                .into_iter()
                .map(|thread| thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)));
            std::iter::once(own).chain(joined).collect()
        })
    }
}
