//! Reads a transcript of any agent as one stream of events.

use std::io::{self, BufRead, Read};

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::Agent;

/// Raised whenever the same bytes would give other events or another summary, so that indexes are rebuilt.
pub const PARSER_VERSION: u32 = 1;

/// Longer lines are counted and not parsed.
pub const LONGEST_LINE: usize = 64 << 20;

/// One thing that happened.
#[derive(Clone, Debug)]
pub struct Event {
    /// The 1-based physical line.
    pub line: u64,
}

impl Event {
    /// Identifies a turn of the conversation by its content, in whatever format it is written.
    pub fn turn_digest(&self) -> Option<u64> {
        None
    }
}

/// How a session came from another.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Relation {
    /// It continues from a point in the other.
    Fork,
    /// The other started it as a subagent.
    Subagent,
}

/// The session that another came from.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Parent {
    /// Its id.
    pub id: String,
    /// How.
    pub relation: Relation,
}

/// The start of another file, without which a Codex rollout cannot be read or resumed.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Base {
    /// The id of that rollout.
    pub rollout: String,
    /// How many of its decoded bytes are inherited.
    pub bytes: u64,
    /// The ordinal of the first record that is not inherited.
    pub ordinal: Option<u64>,
}

/// What a transcript says about its session.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Summary {
    /// The title that the person gave.
    pub given_title: Option<String>,
    /// The title that the client made up, else the start of the first prompt.
    pub title: Option<String>,
    /// The project folder.
    pub cwd: Option<String>,
    /// The last git branch.
    pub branch: Option<String>,
    /// The models that answered, in order of first use.
    pub models: Vec<String>,
    /// The version of the client that wrote last.
    pub client_version: Option<String>,
    /// The earliest time.
    pub started: Option<Timestamp>,
    /// The time of the latest conversation record. Bookkeeping does not count.
    pub last_turn: Option<Timestamp>,
    /// Turns typed by the person.
    pub human_turns: u64,
    /// Prose replies.
    pub assistant_turns: u64,
    /// Tool calls.
    pub tool_calls: u64,
    /// The session that this one came from.
    pub parent: Option<Parent>,
    /// The file that this one continues.
    pub base: Option<Base>,
    /// Files of no session that this one uses, relative to the root.
    pub links: Vec<String>,
    /// Records of a kind that is not known.
    pub unknown_records: u64,
    /// Lines that hold no readable record.
    pub unreadable_lines: u64,
    /// Lines over [`LONGEST_LINE`].
    pub overlong_lines: u64,
}

impl Summary {
    /// Reads only as far as the first record that names the project folder.
    pub fn of_head(_agent: Agent, _input: impl Read) -> io::Result<Summary> {
        Ok(Summary::default())
    }
}

/// Reads a transcript in any number of sittings.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Parser {
    offset: u64,
    summary: Summary,
}

impl Parser {
    /// A parser at the start of a transcript.
    pub fn new(_agent: Agent) -> Parser {
        Parser { offset: 0, summary: Summary::default() }
    }

    /// Where the next [`Parser::feed`] must start.
    pub fn offset(&self) -> u64 {
        self.offset
    }

    /// What the records so far say.
    pub fn summary(&self) -> &Summary {
        &self.summary
    }

    /// Reads to the end of `input`, or to the end of the line that passes the offset `until`.
    pub fn feed(&mut self, mut input: impl BufRead, _until: u64, _emit: &mut dyn FnMut(Event)) -> io::Result<()> {
        self.offset += io::copy(&mut input, &mut io::sink())?;
        Ok(())
    }
}
