//! The only writer of an xscriptd archive. Everything here is synchronous and reads no environment.
//!
//! [`Archive::reconcile`] brings the archive up to date with the agents' folders, for start-up, events,
//! timers and `sync` alike; [`Archive::index_all`] then parses what was stored. [`Census`] makes the same
//! comparison and changes nothing. Restoring, importing, verifying, compacting and forgetting are methods of
//! [`Archive`] too, and any number of them may run at once, in any processes.

mod accounting;
mod archive;
mod briefs;
mod capture;
mod census;
mod commit;
mod error;
mod gate;
mod identity;
mod import;
mod index_file;
mod indexer;
mod intake;
mod monitor;
mod parallel;
mod reconcile;
mod restore;
mod settings;
mod streams;
mod survey;
mod unarchived;
mod upkeep;
mod view;

pub use archive::Archive;
pub use capture::{Captured, Problem, chunk_records, open_transcript};
pub use census::{Census, ExcludedSession, RootCensus, Waiting, changed_states, has_unarchived};
pub use error::Error;
pub use gate::Distant;
pub use intake::{Intake, Wanted};
pub use monitor::{Monitor, Silent, Task};
pub use parallel::beside;
pub use reconcile::{Everything, Policy, Report};
pub use restore::{Action, Refusal, Restore, RestoredFile, RestoredSession, Selection};
pub use settings::Settings;
pub use streams::Signature;
pub use survey::{Pending, Scope};
pub use upkeep::{Compacted, Compaction, Copies, Doomed, Forgetting, Recovered, Repair, Verdict};
pub use view::{View, corrupt_file, is_archive_missing};
pub use xscript_index::{Displaced, SessionKey};
pub use xscript_store::{FileKey, Incidents, Store};
