//! The only writer of an xscriptd archive. Everything here is synchronous and reads no environment.
//!
//! An [`Archive`] is a small handle, and each job is a function that borrows it. [`reconcile()`] brings the archive up
//! to date with the agents' folders, for start-up, events, timers and `sync` alike; [`index_all`] then parses what
//! was stored. [`Census`] makes the same comparison and changes nothing. [`restore()`], [`import()`], [`verify`],
//! [`compact`] and [`forget`] are the others, and any number of them may run at once, in any processes.

mod accounting;
mod archive;
mod attend;
mod capture;
mod catch_up;
mod census;
mod commit;
mod damage;
mod entries;
mod error;
mod gate;
mod identity;
mod import;
mod indexer;
mod intake;
mod inventories;
mod monitor;
mod on_disk;
mod parallel;
mod pending;
mod reconcile;
mod restore;
mod settings;
mod streams;
mod survey;
mod unarchived;
mod upkeep;
mod view;

pub use archive::{Archive, Copies};
pub use attend::{Attended, attend_to, make_readable, run_attended};
pub use capture::Captured;
pub use census::{
    Census, ExcludedSession, RootCensus, Waiting, changed_states, excluded_sessions, has_unarchived,
};
pub use damage::Verdict;
pub use entries::{Addition, append_entries};
pub use error::{Error, Problem};
pub use gate::Distant;
pub use import::import;
pub use indexer::{index_all, index_if_possible, index_if_room, index_with};
pub use intake::{Intake, Wanted};
pub use monitor::{Monitor, Silent, Task};
pub use on_disk::open_transcript;
pub use parallel::beside;
pub use pending::Pending;
pub use reconcile::{Everything, Policy, Report, reconcile, sync, unconfirmed};
pub use restore::{
    Action, Refusal, Restore, RestoredFile, RestoredSession, Selection, Unfinished, Untold, announce,
    remember_moves, restore,
};
pub use settings::Settings;
pub use streams::Signature;
pub use survey::Scope;
pub use upkeep::{
    Compacted, Compaction, Doomed, Forgetting, Recovered, Repair, attend_to_incidents, compact,
    finish_forgetting, forget, forget_too, has_compaction_to_do, left_to_erase, mend, plan_forgetting,
    recover, reindex, repair, verify, verify_daily_share,
};
pub use view::{View, corrupt_file, is_archive_missing};
pub use xscript_index::{Displaced, SessionKey};
pub use xscript_store::{FileKey, Incidents, Store};
