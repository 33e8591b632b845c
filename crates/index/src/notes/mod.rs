//! The table that all notes come from: what happened in each transcript, and the entries of each ledger.

mod moment;
mod rules;
mod table;
mod todos;
mod watcher;

pub(crate) use self::moment::Moment;
pub use self::moment::Seen;
pub use self::rules::by_the_rules;
pub use self::watcher::Watcher;
