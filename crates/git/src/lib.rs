//! Reads a repository through `git`. It writes nothing, and runs nothing that the repository configures.

mod blame;
mod log;
mod repository;

pub use blame::Blamed;
pub use log::{Commit, FileDiff, History};
pub use repository::{Error, Repository};
