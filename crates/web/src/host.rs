//! What the pages need from the program that knows the machine.

use std::collections::HashMap;
use std::path::PathBuf;

use anyhow::Result;
use xscript_query::{Agent, Archive, File, Session, State};

/// The machine that the archive is on.
pub trait Host: Send + Sync + 'static {
    /// Runs `work`, perhaps twice. Returns false if there is no archive.
    fn read(&self, work: &mut dyn FnMut(&Archive) -> Result<()>) -> Result<bool>;

    /// Compares the archive with the agents' folders.
    fn health(&self) -> Result<Health>;

    /// What can be run for a session.
    fn commands(&self, session: &Session, transcript: &File) -> Commands;
}

/// What `status` says.
pub struct Health {
    /// Whether everything is safe, in a sentence or two.
    pub verdict: String,
    /// Whether something has to be done.
    pub needs_attention: bool,
    /// The service, the archive and the remotes, each with its label.
    pub facts: Vec<(&'static str, String)>,
    /// The problems, worst first.
    pub troubles: Vec<Trouble>,
    /// The files with bytes that are not archived.
    pub waiting: Vec<PathBuf>,
    /// The state of each session at this moment.
    pub states: HashMap<(Agent, String), State>,
}

/// A problem.
pub struct Trouble {
    /// What is wrong.
    pub what: String,
    /// With what.
    pub examples: Vec<String>,
    /// What to do.
    pub fix: String,
}

/// Shell lines. One that cannot be written safely is missing.
pub struct Commands {
    /// Brings the session back.
    pub restore: Option<String>,
    /// Continues it.
    pub resume: Option<String>,
    /// Starts a new session from it.
    pub handoff: Option<String>,
}

impl Health {
    /// The session in the state that it is in now, rather than at the last capture.
    pub(crate) fn update(&self, mut session: Session) -> Session {
        session.state =
            self.states.get(&(session.agent, session.id.clone())).copied().unwrap_or(session.state);
        session
    }
}
