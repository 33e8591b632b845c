//! Shares ordered work among threads, in runs that keep neighbours, and so their packs, together.

use std::num::NonZero;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use crate::unpacker::Shared;
use crate::{PACK_BYTES, Store, Unpacker};

const LONGEST_RUN: u64 = 4 * PACK_BYTES as u64;

/// What one job may hold. The program and its databases take the rest of the 200 MB that any command keeps to.
const MEMORY_BUDGET: u64 = 170_000_000;

/// What decides how many workers a job gets.
#[derive(Clone, Copy)]
pub struct Crew {
    pub most: usize,
    /// The memory that each may need.
    pub bytes_each: u64,
    /// What only one at a time holds besides.
    pub bytes_once: u64,
    /// What the job knows of each of its items, such as a session, from start to end.
    pub bytes_per_item: u64,
}

impl Crew {
    /// Each holds two decoded packs, one as it is stored, and what it takes out of them. That is most with images,
    /// which hardly compress.
    pub const READERS: Crew =
        Crew { most: usize::MAX, bytes_each: 60_000_000, bytes_once: 0, bytes_per_item: 400 };
    /// Each holds a pack as it is, compressed, and once more for its parity.
    pub const WRITERS: Crew = Crew { bytes_each: 42_000_000, bytes_per_item: 1200, ..Crew::READERS };

    fn size(self, items: usize) -> usize {
        let room = MEMORY_BUDGET.saturating_sub(self.bytes_once + items as u64 * self.bytes_per_item);
        let cores = std::thread::available_parallelism().map_or(1, NonZero::get);
        // At any moment one of them is likely to be waiting for the disk or a lock.
        let useful = self.most.min(cores + 1);
        useful.min((room / self.bytes_each) as usize).max(1)
    }
}

pub struct Runs<'a, T> {
    runs: Vec<&'a [T]>,
    next: AtomicUsize,
    workers: usize,
    busy: AtomicUsize,
    decoded: Arc<Shared>,
}

impl<'a, T: Sync> Runs<'a, T> {
    pub fn new(items: &'a [T], crew: Crew, bytes: impl Fn(&T) -> u64) -> Runs<'a, T> {
        let workers = crew.size(items.len());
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
