//! How a long operation reports progress and learns that it should stop.

/// A stage of a long operation. All are measured in bytes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Task {
    Archiving,
    Indexing,
    Verifying,
    Compacting,
    Restoring,
    Pushing,
    Pulling,
}

/// Watches an operation, from any of its threads.
pub trait Monitor: Sync {
    /// A sync has every byte on disk, and only indexing is left.
    fn all_durable(&self) {}

    fn begin(&self, _task: Task, _bytes: u64) {}

    fn advance(&self, _bytes: u64) {}

    fn should_stop(&self) -> bool {
        false
    }
}

pub struct Silent;

impl Monitor for Silent {}
