//! The list of agents.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

use crate::{Layout, claude, codex, pi};

/// A coding agent whose transcripts are archived.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Agent {
    /// Claude Code.
    Claude,
    /// The Codex CLI.
    Codex,
    /// Pi.
    Pi,
}

impl Agent {
    /// Every agent.
    pub const ALL: &[Agent] = &[Agent::Claude, Agent::Codex, Agent::Pi];

    /// Where this agent keeps its files.
    #[doc(hidden)]
    pub fn layout(self) -> &'static dyn Layout {
        match self {
            Agent::Claude => &claude::files::Files,
            Agent::Codex => &codex::files::Files,
            Agent::Pi => &pi::files::Files,
        }
    }

    /// The name used on the command line and in the archive, such as `claude`.
    pub fn name(self) -> &'static str {
        self.layout().name()
    }
}

impl fmt::Display for Agent {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.pad(self.name())
    }
}

/// A name that belongs to no [`Agent`].
#[derive(Debug, thiserror::Error)]
#[error("unknown agent {0:?}; use one of {names}", names = names())]
pub struct UnknownAgent(String);

fn names() -> String {
    Agent::ALL.iter().map(|agent| agent.name()).collect::<Vec<_>>().join(", ")
}

impl FromStr for Agent {
    type Err = UnknownAgent;

    fn from_str(name: &str) -> Result<Agent, UnknownAgent> {
        Agent::ALL.iter().copied().find(|agent| agent.name() == name).ok_or_else(|| UnknownAgent(name.into()))
    }
}
