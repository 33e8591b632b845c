//! What to restore, and how.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use xscript_agents::Agent;
use xscript_index::SessionKey;

#[derive(Clone, Debug)]
pub enum Selection {
    /// These sessions, with the files of their projects that are missing.
    Sessions(Vec<SessionKey>),
    /// One session, as it was when its transcript was this version, counted from 1.
    Version(SessionKey, usize),
    All,
}

#[derive(Clone, Debug)]
pub struct Restore {
    pub selection: Selection,
    /// A folder to lay the files out in as in a home; `None` to put them back in place.
    pub to: Option<PathBuf>,
    /// The folder that each session's project has moved to.
    pub folders: HashMap<SessionKey, PathBuf>,
    /// The clients that are installed, for the sessions that only they can take back or must be told of.
    pub programs: HashMap<Agent, PathBuf>,
    pub force: bool,
    /// Whether the session that a client would continue in each project must stay that one.
    pub keep_newest: bool,
    pub dry_run: bool,
}

impl Restore {
    pub(super) fn folder_for(&self, session: Option<&SessionKey>) -> Option<&Path> {
        self.folders.get(session?).map(PathBuf::as_path)
    }
}
