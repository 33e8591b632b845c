//! A scratch home in which the real binary runs with an empty environment.
#![allow(dead_code, unused_imports, reason = "each test binary uses its own part")]

mod daemon;
mod home;
mod model;
pub mod records;
pub mod repository;
pub mod site;

pub use daemon::{Daemon, wait_until};
pub use home::{Home, Ran, append, contains, set_age, tree};
