//! The pieces of a distillate.

use std::fmt;

use serde::{Serialize, Serializer};
use xscript_query::{Citation, Outcome, Relay, Source, Via};

/// A line, written `[L12]`, or with its file if that is not the one being distilled.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Place {
    pub line: u64,
    #[serde(skip_serializing_if = "Option::is_none", serialize_with = "typed_if_any")]
    pub source: Option<Source>,
}

/// For `serialize_with`: a source or a citation as it is typed.
pub(crate) fn typed<S: Serializer>(value: &impl fmt::Display, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_str(value)
}

pub(crate) fn typed_if_any<S: Serializer>(
    value: &Option<impl ToString>,
    serializer: S,
) -> Result<S::Ok, S::Error> {
    value.as_ref().map(ToString::to_string).serialize(serializer)
}

impl Place {
    pub(crate) fn of(citation: &Citation, own: &Source) -> Place {
        Place { line: citation.line, source: (citation.source != *own).then(|| citation.source.clone()) }
    }

    pub fn within(&self, own: &Source) -> Citation {
        self.source.as_ref().unwrap_or(own).at(self.line)
    }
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
pub struct Item {
    #[serde(flatten)]
    pub place: Place,
    /// Whether it was rewound or edited away.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub abandoned: bool,
    #[serde(flatten)]
    pub content: Content,
}

#[derive(Clone, Debug, Serialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum Content {
    Human {
        text: String,
        via: Via,
        pivot: bool,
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
        /// Whether a rule refused it, and not the person.
        automatic: bool,
    },
    Injected {
        kinds: Vec<String>,
    },
    Subagent {
        #[serde(serialize_with = "typed")]
        transcript: Source,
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
    /// What the client reported of the last time.
    #[serde(skip)]
    pub(crate) outcome: Outcome,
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

impl Deed {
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
