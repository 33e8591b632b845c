//! Shares ordered work among threads, in runs that keep neighbours, and so their packs, together.

use std::num::NonZero;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use crate::unpacker::Shared;
use crate::{PACK_BYTES, Store, Unpacker};

const LONGEST_RUN: u64 = 4 * PACK_BYTES as u64;

/// The number of cores, but no more than `memory_allows`.
pub fn workers(memory_allows: usize) -> usize {
    std::thread::available_parallelism().map_or(1, NonZero::get).min(memory_allows)
}

pub struct Runs<'a, T> {
    runs: Vec<&'a [T]>,
    next: AtomicUsize,
    workers: usize,
    busy: AtomicUsize,
    decoded: Arc<Shared>,
}

impl<'a, T: Sync> Runs<'a, T> {
    pub fn new(items: &'a [T], workers: usize, bytes: impl Fn(&T) -> u64) -> Runs<'a, T> {
        let workers = workers.max(1);
        let total: u64 = items.iter().map(&bytes).sum();
        // Equal shares let the workers finish together, and none gets less than about a pack to compress.
        let even_count = total.div_ceil(LONGEST_RUN).next_multiple_of(workers as u64);
        let count = even_count.min(total.div_ceil(PACK_BYTES as u64));
        let share = total / count.max(1);
        let mut filled = 0;
        let runs = items.split_inclusive(|item| {
            filled += bytes(item);
            let is_full = count > 1 && filled >= share;
            filled %= share.max(1);
            is_full
        });
        let runs: Vec<_> = runs.collect();
        let busy = AtomicUsize::new(workers.min(runs.len()).max(1));
        Runs { runs, next: AtomicUsize::new(0), workers, busy, decoded: Arc::default() }
    }

    /// The items that fall to the worker that calls this.
    pub fn items(&self) -> impl Iterator<Item = &'a T> {
        std::iter::from_fn(|| self.runs.get(self.next.fetch_add(1, Ordering::Relaxed)).copied()).flatten()
    }

    /// A reader that need not decode what those of the other workers have.
    pub fn unpacker(&self, store: &Store) -> Unpacker {
        Unpacker::sharing(store, self.decoded.clone())
    }

    /// How many threads a worker may use now. It grows as the others run out of work.
    pub fn threads_each(&self) -> usize {
        self.workers / self.busy.load(Ordering::Relaxed).max(1)
    }

    /// Runs `work` here with `own`, and on other threads with what `open_again` gives. Returns what each gave.
    pub fn share<H: Send, R: Send, E: Send>(
        &self,
        own: &H,
        open_again: impl Fn(&H) -> Result<H, E>,
        work: impl Fn(&H, &Self) -> Result<R, E> + Sync,
    ) -> Result<Vec<R>, E> {
        let count = self.busy.load(Ordering::Relaxed);
        let others: Vec<H> = (1..count).map(|_| open_again(own)).collect::<Result<_, _>>()?;
        let run = &|handle: &H| {
            let result = work(handle, self);
            self.busy.fetch_sub(1, Ordering::Relaxed);
            result
        };
        std::thread::scope(|scope| {
            // A thread that cannot be started leaves its share to the others.
            let start = |handle| std::thread::Builder::new().spawn_scoped(scope, move || run(&handle)).ok();
            let threads: Vec<_> = others.into_iter().filter_map(start).collect();
            let mut results = vec![run(own)];
            for thread in threads {
                results.push(thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)));
            }
            results.into_iter().collect()
        })
    }
}
