//! The parameters of the tools. Their names are a compatibility promise, and their comments are what a model reads.

use std::num::NonZero;

use rmcp::schemars::{self, JsonSchema};
use serde::Deserialize;
use xscript_ledger::Kind;
use xscript_query::{Condition, Error, Filter};

/// What `list` takes, and `search` too.
#[derive(Deserialize, JsonSchema)]
pub(crate) struct List {
    /// Only this project: a folder (`.` for the current one) with its whole repository, or part of its name
    project: Option<String>,
    #[schemars(description = format!("Only this agent's sessions: {}", xscript_query::Agent::names()))]
    agent: Option<String>,
    /// Only from then on: a span (12h, 7d), a local date (2026-03-01) or an RFC 3339 time
    since: Option<String>,
    /// Only up to then, given as for since; a date includes its whole day
    until: Option<String>,
    /// The most results
    pub(crate) limit: Option<NonZero<usize>>,
    /// To go on: the offset that the last reply ended with
    #[serde(default)]
    pub(crate) offset: u64,
}

#[derive(Deserialize, JsonSchema)]
pub(crate) struct Search {
    /// Words, any of which may match; "quoted words" must occur as a phrase
    pub(crate) query: String,
    /// Take query as a regular expression and search everything, tool output included
    #[serde(default)]
    pub(crate) raw: bool,
    /// Search only the briefs' notes of this kind: intent, decided, rejected, open or outcome
    pub(crate) kind: Option<String>,
    #[serde(flatten)]
    pub(crate) list: List,
}

#[derive(Deserialize, JsonSchema)]
pub(crate) struct Briefed {
    /// A session's id or a unique prefix of it, or a citation. Leave it out for one page on many sessions
    pub(crate) session: Option<String>,
    /// The project: a folder, or part of its name. With no session and no time, it is the current one
    project: Option<String>,
    /// Only from then on: a span (12h, 7d) or a local date (2026-03-01)
    since: Option<String>,
    /// Only up to then, given as for since
    until: Option<String>,
    /// To go on: the offset that the last reply ended with
    #[serde(default)]
    pub(crate) offset: u64,
}

impl Briefed {
    pub(crate) fn filter(&self) -> Result<Filter, Error> {
        if self.project.is_none() && self.since.is_none() && self.until.is_none() {
            return Filter::default().here();
        }
        let conditions = [
            (Condition::Project, self.project.as_deref()),
            (Condition::Since, self.since.as_deref()),
            (Condition::Until, self.until.as_deref()),
        ];
        Filter::parse(conditions.into_iter().filter_map(|(condition, text)| Some((condition, text?))))
    }
}

#[derive(Deserialize, JsonSchema)]
pub(crate) struct Code {
    /// A commit, A..B, a folder, or PATH[:LINE[-LINE]] of a file in the current repository
    pub(crate) code: String,
    /// The most sessions
    pub(crate) limit: Option<NonZero<usize>>,
    /// To go on: the offset that the last reply ended with
    #[serde(default)]
    pub(crate) offset: u64,
}

/// What `distill` takes, and `read` too.
#[derive(Deserialize, JsonSchema)]
pub(crate) struct Open {
    #[schemars(
        description = "A session's id or a unique prefix of it, or a citation: ID[/PART][@VERSION][:LINE]"
    )]
    pub(crate) session: String,
    /// To go on: the offset that the last reply ended with
    #[serde(default)]
    pub(crate) offset: u64,
}

#[derive(Deserialize, JsonSchema)]
pub(crate) struct Read {
    #[serde(flatten)]
    pub(crate) open: Open,
    /// The first line, counted from 1
    pub(crate) from: Option<u64>,
    /// The last line
    pub(crate) to: Option<u64>,
}

#[derive(Deserialize, JsonSchema)]
pub(crate) struct Note {
    /// done, reopen or add
    action: String,
    /// For done and reopen: the note's id as `brief` gives it, such as n4k7x2qa
    id: Option<String>,
    /// For add: open, rejected, decided, intent or outcome
    kind: Option<String>,
    /// For add: one sentence that can be understood alone, with the reason
    text: Option<String>,
}

/// What an agent asks of the ledger.
pub enum Noting {
    Done { id: String },
    Reopen { id: String },
    Add { kind: Kind, text: String },
}

impl Note {
    pub(crate) fn noting(self) -> Result<Noting, &'static str> {
        match (self.action.as_str(), self.id, self.kind, self.text) {
            ("done", Some(id), ..) => Ok(Noting::Done { id }),
            ("reopen", Some(id), ..) => Ok(Noting::Reopen { id }),
            ("add", _, Some(kind), Some(text)) => match Kind::named(&kind) {
                Some(kind) => Ok(Noting::Add { kind, text }),
                None => Err("kind must be open, rejected, decided, intent or outcome"),
            },
            _ => Err("give the action done or reopen with an id, or add with a kind and a text"),
        }
    }
}

impl List {
    pub(crate) fn filter(&self) -> Result<Filter, Error> {
        let conditions = [
            (Condition::Project, &self.project),
            (Condition::Agent, &self.agent),
            (Condition::Since, &self.since),
            (Condition::Until, &self.until),
        ];
        Filter::parse(
            conditions.into_iter().filter_map(|(condition, text)| Some((condition, text.as_deref()?))),
        )
    }
}
