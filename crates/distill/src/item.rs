//! The pieces of a distillate.

use std::fmt;

use serde::Serialize;
use xscript_query::Via;

/// A line, written `[L12]`, or with its file if that is not the one being distilled.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub(crate) struct Place {
    pub(crate) line: u64,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) source: Option<String>,
}

impl fmt::Display for Place {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.source {
            Some(source) => write!(formatter, "[{source}:{}]", self.line),
            None => write!(formatter, "[L{}]", self.line),
        }
    }
}

#[derive(Clone, Debug, Serialize)]
pub(crate) struct Item {
    #[serde(flatten)]
    pub(crate) place: Place,
    /// Whether it was rewound or edited away.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub(crate) abandoned: bool,
    #[serde(flatten)]
    pub(crate) content: Content,
}

#[derive(Clone, Debug, Serialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub(crate) enum Content {
    Human {
        text: String,
        via: Via,
        pivot: bool,
    },
    Assistant {
        text: String,
    },
    /// A plan or a to-do list.
    Plan {
        text: String,
    },
    /// A question put to the person through a tool.
    Question {
        text: String,
    },
    /// Tool calls in a row.
    Actions {
        last_line: u64,
        actions: Vec<Deed>,
    },
    /// A call that was not allowed to run. A reason that the person typed follows as their turn.
    Refused {
        tool: String,
        text: String,
    },
    Injected {
        kinds: Vec<String>,
    },
    Subagent {
        transcript: String,
    },
    Grind(Grind),
}

/// The same tool call, one or more times.
#[derive(Clone, Debug, Serialize)]
pub(crate) struct Deed {
    pub(crate) verb: Verb,
    /// A path, a command, a query, an address, or the name of a tool.
    pub(crate) target: String,
    pub(crate) times: u64,
    pub(crate) failed: u64,
    /// The addresses that a search found, or the commits that a command made.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(crate) results: Vec<String>,
    /// How the last time went.
    #[serde(skip)]
    pub(crate) ending: Ending,
    /// The line of the last time.
    #[serde(skip)]
    pub(crate) place: Place,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Verb {
    Ran,
    Read,
    Edited,
    Wrote,
    Searched,
    SearchedWeb,
    Fetched,
    Delegated,
    Used,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Ending {
    Worked,
    Failed,
    Unknown,
}

impl Deed {
    pub(crate) fn is_change(&self) -> bool {
        matches!(self.verb, Verb::Edited | Verb::Wrote) && self.failed < self.times
    }
}

/// A long run of error, edit, error over the same files.
#[derive(Clone, Debug, Serialize)]
pub(crate) struct Grind {
    pub(crate) last_line: u64,
    pub(crate) rounds: usize,
    pub(crate) files: Vec<String>,
    /// What the person said meanwhile.
    pub(crate) turns: Vec<Item>,
    pub(crate) ended: String,
}
