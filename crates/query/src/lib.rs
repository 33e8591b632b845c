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
//! Titles, paths and all other text come from transcripts. Treat them as untrusted when you display them.

mod archive;
mod error;
mod file;
mod filter;
mod lookup;
mod session;

pub use archive::Archive;
pub use error::Error;
pub use file::{Cause, Departure, File, Version};
pub use filter::Filter;
pub use jiff::Timestamp;
pub use session::Session;
pub use xscript_agents::{Agent, Parent, Relation};
pub use xscript_catalog::State;
