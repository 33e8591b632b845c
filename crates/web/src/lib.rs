//! A view of an archive, rendered on the server and served on loopback. All that it can change is notes.
//!
//! Templates escape what they are given. The only HTML that goes in unescaped comes from `xscript_render::html`.

mod chart;
mod corrections;
mod failure;
mod files;
mod filters;
mod frame;
mod guard;
mod home;
mod host;
mod links;
mod marks;
mod notes;
mod project;
mod search;
mod server;
mod session;
mod sessions;
mod verdict;
mod written;

pub use host::{Commands, Host, Noting};
pub use server::Server;
