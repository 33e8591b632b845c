//! The pieces of a distillate.

use std::collections::HashMap;
use std::fmt;

use serde::{Deserialize, Serialize};
use xscript_agents::{Answer, Question, Todo};
use xscript_query::{Relay, Via};

use crate::cues::CHECK;

/// A line, written `[L12]`, or with its file if that is not the one being distilled.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Place {
    pub line: u64,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub source: Option<String>,
}

impl fmt::Display for Place {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.source {
            Some(source) => write!(formatter, "[{source}:{}]", self.line),
            None => write!(formatter, "[L{}]", self.line),
        }
    }
}

/// `[03ce845f:12]`, for a citation that begins with one of the ids.
pub(crate) fn short_label(citation: &str, short_ids: &HashMap<String, String>) -> String {
    let (id, rest) = citation.split_at(citation.find([':', '/', '@']).unwrap_or(0));
    format!("[{}{rest}]", short_ids.get(id).map_or(id, String::as_str))
}

#[derive(Clone, Debug, Serialize)]
pub struct Item {
    #[serde(flatten)]
    pub place: Place,
    /// Whether it was rewound or edited away.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub abandoned: bool,
    #[serde(flatten)]
    pub content: Content,
}

impl Item {
    pub(crate) fn is_human(&self) -> bool {
        matches!(self.content, Content::Human { .. })
    }
}

#[derive(Clone, Debug, Serialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum Content {
    Human {
        text: String,
        via: Via,
        pivot: bool,
        #[serde(skip)]
        answers: Vec<Answer>,
    },
    Assistant {
        text: String,
    },
    /// A request that was not typed into the session.
    Relayed {
        relay: Relay,
        text: String,
    },
    /// A plan or a to-do list.
    Plan {
        text: String,
        #[serde(skip)]
        todos: Vec<Todo>,
    },
    /// A question put to the person through a tool.
    Question {
        text: String,
        #[serde(skip)]
        questions: Vec<Question>,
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
        /// Whether a rule refused it, and not the person.
        automatic: bool,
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
pub struct Deed {
    pub verb: Verb,
    /// A path, a command, a query, an address, or the name of a tool.
    pub target: String,
    pub times: u64,
    pub failed: u64,
    /// The addresses that a search found, or the commits that a command made.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub results: Vec<String>,
    /// How the last time went.
    #[serde(skip)]
    pub(crate) ending: Ending,
    /// The line of the last time.
    #[serde(skip)]
    pub place: Place,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Verb {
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
    pub(crate) fn is_check(&self) -> bool {
        self.verb == Verb::Ran && CHECK.is_in(&self.target)
    }

    pub(crate) fn is_change(&self) -> bool {
        matches!(self.verb, Verb::Edited | Verb::Wrote) && self.failed < self.times
    }
}

/// A long run of error, edit, error over the same files.
#[derive(Clone, Debug, Serialize)]
pub struct Grind {
    pub last_line: u64,
    pub rounds: usize,
    pub files: Vec<String>,
    /// What the person said meanwhile.
    pub turns: Vec<Item>,
    pub ended: String,
}
