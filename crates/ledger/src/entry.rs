//! The changes that a ledger is made of. Each is stored as one line of JSON.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::brief::{Basis, BriefLine};
use crate::id::NoteId;
use crate::statement::Statement;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Author {
    Rules,
    Model(String),
    Agent,
    Person,
}

impl Author {
    pub fn name(&self) -> &str {
        match self {
            Author::Rules => "rules",
            Author::Model(name) => name,
            Author::Agent => "agent",
            Author::Person => "person",
        }
    }

    pub fn is_model(&self) -> bool {
        matches!(self, Author::Model(_))
    }

    /// Nobody overrides what somebody of a higher rank has said of a note.
    pub(crate) fn rank(&self) -> u8 {
        match self {
            Author::Rules | Author::Model(_) => 0,
            Author::Agent => 1,
            Author::Person => 2,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Closing {
    Done,
    Superseded,
    /// It is wrong, or of no interest.
    Dropped,
}

impl Closing {
    pub fn name(self) -> &'static str {
        match self {
            Closing::Done => "done",
            Closing::Superseded => "superseded",
            Closing::Dropped => "dropped",
        }
    }
}

/// It may be of another session, so it is named and never quoted: `forget` must leave no text of that.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Proof {
    Commit(String),
    Note(NoteId),
}

/// How much of a conversation there was, in terms that hold for any copy of it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Reach {
    pub turns: u64,
    pub until: Timestamp,
}

/// A model has read a transcript.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Reading {
    pub title: Option<String>,
    pub basis: Option<Basis>,
    pub reach: Option<Reach>,
    /// The length that it was asked to keep to.
    pub max_bytes: usize,
    /// Whether its notes take the place of those that models took before, and are not added to them.
    pub is_afresh: bool,
    /// What it wrote that failed its check.
    pub failed: Vec<BriefLine>,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(tag = "change", rename_all = "snake_case")]
pub enum Change {
    Add(Statement),
    Weigh {
        note: NoteId,
        is_major: bool,
    },
    /// Another note says the same.
    Join {
        note: NoteId,
        to: NoteId,
    },
    Close {
        note: NoteId,
        state: Closing,
        proof: Option<Proof>,
    },
    /// Takes back a closing or a joining.
    Reopen {
        note: NoteId,
    },
    /// Its author's earlier closings of the note no longer count, so that it is as it was before them.
    Undo {
        note: NoteId,
    },
    Read(Reading),
    /// A review has seen the project's notes and commits up to this time.
    Reviewed {
        until: Timestamp,
        /// Where the main branch was. A commit that is pulled later can be older than `until`.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        tip: Option<String>,
    },
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Entry {
    pub at: Timestamp,
    pub by: Author,
    /// The subagent or earlier rollout that a model read, unless that was the main transcript.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub part: Option<String>,
    #[serde(flatten)]
    pub change: Change,
}

/// A line that damage or a crash has spoilt costs that line alone.
pub fn read_entries(lines: &[u8]) -> Vec<Entry> {
    lines.split(|byte| *byte == b'\n').filter_map(|line| serde_json::from_slice(line).ok()).collect()
}

pub fn write_entries(entries: &[Entry]) -> serde_json::Result<Vec<u8>> {
    let mut lines = Vec::new();
    for entry in entries {
        serde_json::to_writer(&mut lines, entry)?;
        lines.push(b'\n');
    }
    Ok(lines)
}
