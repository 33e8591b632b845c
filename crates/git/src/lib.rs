//! Reads a repository through `git`. It writes nothing, and runs nothing that the repository configures.

mod blame;
mod command;
mod diff;
mod error;
mod log;
mod program;
mod quoting;
mod repository;

pub use blame::Blamed;
pub use diff::FileDiff;
pub use error::Error;
pub use log::{Commit, History};
pub use repository::{Remotes, Repository};
