//! What xscriptd knows about each coding agent.
//!
//! - [`Agent`] names a client. Its [`Layout`] says where the client keeps files, which of them may be read
//!   and which belong together; [`Root::walk`] finds them.
//! - [`Parser`] turns the records of a transcript into [`Event`]s and a [`Summary`].
//!
//! Each agent has one module, which gives its [`Description`], with `files.rs` for its layout and `records.rs` for
//! its format. `agent.rs` lists the modules.

mod agent;
mod backup;
mod claude;
mod cleanup;
mod codex;
mod continuation;
mod copies;
mod copilot;
mod database;
mod description;
mod gemini;
mod layout;
mod open;
mod opencode;
mod pi;
pub mod prompting;
mod renewal;
mod settings;
mod transcript;
mod walk;

pub use agent::{Agent, UnknownAgent};
pub use backup::{looks_like_transcript, walk_backup};
pub use claude::{App, Sieve, Task};
pub use cleanup::{Cleanup, Reach};
pub use continuation::Continuation;
pub use database::{Changes, Circumstances, Handover, Listing, STREAMS, Stream, Way};
pub use description::{
    Announce, Announced, BRIEF_FOLDER, BRIEF_FOLDER_RANDOM, Connecting, Description, Plugins, Removal,
    Showing,
};
pub use layout::{
    Descent, Identity, Layout, Project, Recognised, Reopening, Role, SessionFolder, SessionName,
};
pub use open::{open_regular, path_in};
pub use opencode::{Database, Importer, Inventory};
pub use renewal::Renewal;
pub use transcript::*;
pub use walk::{Entry, Found, Root};
