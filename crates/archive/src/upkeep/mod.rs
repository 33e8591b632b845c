//! Checking, mending and shrinking the store. All of it runs under the upkeep lock, beside live capture.

mod audit;
mod caches;
mod collect;
mod compact;
mod erase;
mod forget;
mod from_sources;
mod leftovers;
mod mend;
mod recover;
mod reindex;
mod repair;
mod replay;
mod set_aside;
mod tails;
mod vacuum;
mod verify;

pub(crate) use audit::audit_lengths;
pub use compact::{Compacted, Compaction, compact, has_compaction_to_do};
pub use erase::finish_forgetting;
pub(crate) use forget::with_subagents;
pub use forget::{Doomed, Forgetting, forget, forget_too, plan_forgetting};
pub(crate) use from_sources::mend_file;
pub use mend::{attend_to_incidents, mend};
pub use recover::{Recovered, recover};
pub use reindex::reindex;
pub use repair::{Repair, repair};
pub(crate) use set_aside::erase_what_waited;
pub use set_aside::left_to_erase;
pub use verify::{verify, verify_daily_share};
