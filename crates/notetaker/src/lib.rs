//! The only code that calls a model, or adds to a ledger.
//!
//! A model takes [notes](Request) on each session, and then reviews those of a project against its commits.
//! A person or an agent [corrects](correct) them. All of it is kept as entries, so nothing is paid for twice.

mod batch;
mod budget;
mod caller;
mod check;
mod client;
mod corrections;
mod desk;
mod notes;
mod plan;
mod prompts;
mod review;
mod service;
mod trial;
mod verdicts;

pub use batch::{Due, Survey, Tally};
pub use caller::Caller;
pub use client::{Failure, Model};
pub use corrections::{Correction, add_note, correct};
pub use desk::Desk;
pub use notes::Request;
pub use plan::Plan;
pub use service::run_for_service;
pub use trial::{try_as_service, try_model};
