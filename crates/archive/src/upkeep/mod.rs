//! Checking, mending and shrinking the store. All of it runs under the upkeep lock, beside live capture.

mod collect;
mod compact;
mod forget;
mod repair;
mod replay;
mod tails;
mod verify;

pub use compact::{Compacted, Compaction};
pub use forget::Forgetting;
pub use repair::Repair;
pub use verify::Verdict;
pub(crate) use verify::known_damage;
