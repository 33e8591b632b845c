//! A read-only view of an archive, rendered on the server and served on loopback.
//!
//! Templates escape what they are given. The only HTML that goes in unescaped comes from `xscript_render::html`.

mod chart;
mod failure;
mod files;
mod filters;
mod frame;
mod guard;
mod home;
mod host;
mod links;
mod notes;
mod project;
mod search;
mod server;
mod session;
mod sessions;
mod verdict;

pub use host::{Commands, Host};
pub use server::Server;
