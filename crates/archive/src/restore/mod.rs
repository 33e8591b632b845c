//! Writes archived files back. This is the only code that writes in an agent's folder.

mod announce;
mod app;
mod decide;
mod destination;
mod group;
mod job;
mod live;
mod moves;
mod open_files;
mod outcome;
mod request;
mod run;
mod select;
mod shared;
mod step;
mod unfinished;
mod unsynced;
mod write;

pub use announce::{Untold, announce};
pub use moves::remember_moves;
pub use outcome::{Action, Refusal, RestoredFile, RestoredSession};
pub use request::{Restore, Selection};
pub use run::restore;
pub use unfinished::Unfinished;
