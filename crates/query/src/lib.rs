//! Read-only access to an xscriptd archive.
//!
//! An [`Archive`] lists [`Session`]s, and reads any [`Version`] of any of their [`File`]s, whether or not the
//! agent still has them and whether or not the daemon runs. It takes no lock and changes nothing.
//!
//! ```no_run
//! use xscript_query::{Archive, Filter};
//!
//! # fn main() -> Result<(), Box<dyn std::error::Error>> {
//! let archive = Archive::open("/home/dev/.local/share/xscriptd")?;
//! for session in archive.sessions(&Filter::default().pruned())? {
//!     let transcript = archive.transcript(&session)?;
//!     let bytes = std::io::copy(&mut archive.read(transcript.best()), &mut std::io::sink())?;
//!     println!("{} {bytes}", session.id);
//! }
//! # Ok(())
//! # }
//! ```
//!
//! A [`Conversation`] is a transcript as one stream of [`Event`]s, whichever agent wrote it. Each [`Entry`] of it
//! and each [`Hit`] of a search has a [`Citation`] of the physical line in the original.
//!
//! ```no_run
//! # use xscript_query::{Archive, Filter};
//! # fn main() -> Result<(), xscript_query::Error> {
//! # let archive = Archive::open("archive")?;
//! for hit in archive.search("where did I reject Redis", &Filter::default(), 5)? {
//!     for entry in archive.conversation(&hit.citation.source)?.entries() {
//!         let entry = entry?;
//!         if entry.citation() == hit.citation {
//!             println!("{}: {}", hit.citation, entry.text());
//!         }
//!     }
//! }
//! # Ok(())
//! # }
//! ```
//!
//! Credentials are masked in everything but [`Archive::read`], unless [`Archive::with_secrets`] says otherwise.
//! Items that this documentation does not show are for xscriptd's own crates, and may change.
//! Titles, paths and all other text come from transcripts. Treat them as untrusted when you display them.
#![warn(missing_docs)]

mod archive;
#[doc(hidden)]
pub mod authors;
mod citation;
mod conversation;
mod entry;
mod error;
mod export;
mod family;
mod file;
mod filter;
mod image;
mod listed;
mod lookup;
#[doc(hidden)]
pub mod moves;
#[doc(hidden)]
pub mod notes;
mod outline;
mod part;
mod projects;
mod reference;
mod scrub;
mod search;
mod secrets;
mod session;
mod short_ids;
mod stats;
mod trace;
mod turns;
mod window;

pub use archive::Archive;
pub use citation::{Citation, Reference, Source};
pub use conversation::Conversation;
pub use entry::Entry;
pub use error::Error;
pub use export::Format;
pub use file::{Cause, Departure, File, Version};
pub use filter::{Condition, Filter};
pub use image::Image;
pub use jiff::Timestamp;
pub use listed::worth_listing;
pub use notes::KeptBrief;
pub use outline::{Outline, Step};
pub use projects::Project;
#[doc(hidden)]
pub use projects::{Checkout, Folder, Move, Nearest, Said};
pub use scrub::{Scrubbed, Scrubber};
pub use search::{Excerpt, Hit, UnknownWord};
pub use secrets::Secrets;
pub use session::Session;
#[doc(hidden)]
pub use session::States;
#[doc(hidden)]
pub use short_ids::short_ids;
pub use stats::{Counts, Grouping, Stats};
pub use trace::{Call, Trace};
#[doc(hidden)]
pub use turns::Turn;
pub use window::Window;
pub use xscript_agents::{
    Action, Agent, Body, Event, Outcome, Parent, Relation, Relay, Tokens, ToolCall, ToolResult, Usage, Via,
};
pub use xscript_index::State;
pub use xscript_ledger::{Basis, BriefLine, Evidence, ModelBrief, Support};
