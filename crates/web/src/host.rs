//! What the pages need from the program that knows the machine.

use std::collections::{HashMap, HashSet};

use anyhow::Result;
use xscript_query::{Agent, Archive, File, Filter, Session, State};

/// The machine that the archive is on.
pub trait Host: Send + Sync + 'static {
    /// Runs `work`, perhaps twice. Returns false if there is no archive.
    fn read(&self, work: &mut dyn FnMut(&Archive) -> Result<()>) -> Result<bool>;

    /// Compares the archive with the agents' folders.
    fn health(&self) -> Result<Health>;

    /// What can be run for a session.
    fn commands(&self, session: &Session, transcript: &File) -> Result<Commands>;
}

pub struct Health {
    /// Whether everything is safe, in a sentence or two.
    pub verdict: String,
    pub tone: Tone,
    /// The command that installs the service, if nothing is archiving.
    pub install: Option<String>,
    /// The service, the archive and the remotes.
    pub facts: Vec<Fact>,
    /// The agents' folders, with what is due for cleanup.
    pub roots: Vec<Fact>,
    /// The problems, worst first.
    pub troubles: Vec<Trouble>,
    /// The sessions with bytes that are not archived.
    pub waiting: HashSet<(Agent, String)>,
    /// The state of each session at this moment.
    pub states: HashMap<(Agent, String), State>,
}

/// The colour of a verdict.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Tone {
    /// Everything is archived, and will go on being so.
    Safe,
    /// Nothing is lost so far.
    Caution,
    /// Something has to be done.
    Alarm,
}

pub struct Fact {
    pub label: String,
    /// What there is to say.
    pub text: String,
}

pub struct Trouble {
    /// As in the JSON of `status`.
    pub kind: &'static str,
    pub what: String,
    pub examples: Vec<String>,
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
    /// The session as a page shows it: in the state that it is in now, and with no secret in its folder's name.
    pub(crate) fn shown(&self, archive: &Archive, mut session: Session) -> Session {
        session.state =
            self.states.get(&(session.agent, session.id.clone())).copied().unwrap_or(session.state);
        session.with_masked_folders(archive.secrets())
    }

    /// Every session, newest first.
    pub(crate) fn sessions(&self, archive: &Archive) -> Result<Vec<Session>> {
        let all = archive.sessions(&Filter::default())?.into_iter();
        Ok(all.map(|session| self.shown(archive, session)).collect())
    }
}
