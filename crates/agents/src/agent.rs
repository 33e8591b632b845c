//! The list of agents.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

use crate::description::Description;
use crate::layout::Layout;
use crate::transcript::format::Format;

/// Makes an [`Agent`] of each module that has a `DESCRIPTION` and `Records`.
macro_rules! agents {
    ($($variant:ident in $module:ident: $doc:literal,)+) => {
        /// A coding agent whose transcripts are archived.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
        #[serde(rename_all = "lowercase")]
        #[non_exhaustive]
        pub enum Agent {
            $(#[doc = $doc] $variant,)+
        }

        impl Agent {
            pub const ALL: &[Agent] = &[$(Agent::$variant),+];

            #[doc(hidden)]
            pub fn description(self) -> &'static Description {
                match self {
                    $(Agent::$variant => &crate::$module::DESCRIPTION,)+
                }
            }
        }

        /// The state of any agent's [`Format`]. Unlike a trait object, it can be saved and loaded.
        #[derive(Clone, Debug, Serialize, Deserialize)]
        pub(crate) enum AnyFormat {
            $($variant(Box<crate::$module::Records>),)+
        }

        impl AnyFormat {
            pub(crate) fn new(agent: Agent) -> AnyFormat {
                match agent {
                    $(Agent::$variant => AnyFormat::$variant(Box::default()),)+
                }
            }

            pub(crate) fn get(&mut self) -> &mut dyn Format {
                match self {
                    $(AnyFormat::$variant(records) => &mut **records,)+
                }
            }
        }
    };
}

// Of two agents that both take a stray file for theirs, the later one gets it.
agents! {
    Claude in claude: "Claude Code.",
    Codex in codex: "The Codex CLI.",
    Pi in pi: "Pi.",
    Gemini in gemini: "Gemini CLI.",
    OpenCode in opencode: "OpenCode.",
    Copilot in copilot: "GitHub Copilot CLI.",
}

impl Agent {
    /// The name used on the command line and in the archive, such as `claude`.
    pub fn name(self) -> &'static str {
        self.description().name
    }

    #[doc(hidden)]
    pub fn layout(self) -> &'static dyn Layout {
        self.description().layout
    }

    #[doc(hidden)]
    pub fn descriptions() -> impl Iterator<Item = &'static Description> {
        Agent::ALL.iter().map(|agent| agent.description())
    }

    /// `a, b or c`, of every agent's name.
    #[doc(hidden)]
    pub fn names() -> String {
        listed(Agent::descriptions().map(|agent| agent.name).collect(), "or")
    }

    /// `A, B and C`, of every agent's title.
    #[doc(hidden)]
    pub fn titles(conjunction: &str) -> String {
        listed(Agent::descriptions().map(|agent| agent.title).collect(), conjunction)
    }
}

fn listed(mut words: Vec<&str>, conjunction: &str) -> String {
    let last = words.pop().unwrap_or_default();
    format!("{} {conjunction} {last}", words.join(", "))
}

impl fmt::Display for Agent {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.pad(self.name())
    }
}

#[derive(Debug, thiserror::Error)]
#[error("unknown agent {0:?}; use {names}", names = Agent::names())]
pub struct UnknownAgent(String);

impl FromStr for Agent {
    type Err = UnknownAgent;

    fn from_str(name: &str) -> Result<Agent, UnknownAgent> {
        Agent::ALL.iter().copied().find(|agent| agent.name() == name).ok_or_else(|| UnknownAgent(name.into()))
    }
}
