//! An MCP server over an xscriptd archive.
//!
//! [`serve`] speaks the protocol and hands each [`Call`] to its caller, which opens the archive for it. So the
//! server starts without an archive, and every call sees the archive as it is then. The server writes
//! nothing itself: a [`Noting`] is for its caller to keep.

mod arguments;
mod batches;
mod listing;
mod page;
mod project;
mod reading;
mod reply;
mod schema;
mod server;
mod sessions;
mod stdio;
mod tools;

pub use arguments::Noting;
pub use reply::Reply;
pub use server::{Error, serve};
pub use tools::Call;
