//! What the caller has worked out from flags, environment and configuration.

use std::path::{Path, PathBuf};

use xscript_agents::Root;
use xscript_store::Reserve;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Settings {
    pub archive: PathBuf,
    /// The agents' folders. Each agent's first is where its sessions are restored to by default.
    pub roots: Vec<Root>,
    /// Project folders whose sessions are left alone, with everything below them.
    pub excluded: Vec<PathBuf>,
    /// The remotes of the repositories in those folders, as `host/owner/name`.
    pub excluded_repositories: Vec<String>,
    /// The file that notes which sessions have been in those projects.
    pub excluded_sessions: Option<PathBuf>,
    /// For a process that opens no project's folder: a command that prints `excluded` as it is now, each ended by NUL.
    pub worktree_command: Vec<std::ffi::OsString>,
    pub reserve: Reserve,
    /// This machine's name, recorded with each version.
    pub machine: String,
}

impl Settings {
    pub fn roots_of<'a>(&'a self, path: &'a Path) -> impl Iterator<Item = (&'a Root, &'a Path)> {
        self.roots.iter().filter_map(move |root| Some((root, path.strip_prefix(&root.path).ok()?)))
    }
}
