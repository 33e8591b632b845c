//! Checking, mending and shrinking the store. All of it runs under the upkeep lock, beside live capture.

mod audit;
mod caches;
mod collect;
mod compact;
mod erase;
mod forget;
mod from_sources;
mod mend;
mod recover;
mod repair;
mod replay;
mod set_aside;
mod tails;
mod verify;

pub use compact::{Compacted, Compaction};
pub use forget::{Doomed, Forgetting};
pub use mend::Copies;
pub use recover::Recovered;
pub use repair::Repair;
pub(crate) use replay::ScratchFile;
pub(crate) use set_aside::left_to_erase;
pub use verify::Verdict;
pub(crate) use verify::{fault_of, known_damage};
