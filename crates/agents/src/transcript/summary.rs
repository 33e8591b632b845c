//! What a transcript says about its session as a whole.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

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
    pub id: String,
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

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Summary {
    /// The title that the person gave.
    pub given_title: Option<String>,
    /// The title that the client made up, else the start of the first prompt.
    pub title: Option<String>,
    /// The project folder, from which the session resumes.
    pub cwd: Option<String>,
    /// The folder of the latest record, if that is another.
    pub last_cwd: Option<String>,
    /// The repository, as `host/owner/name`.
    pub repository: Option<String>,
    /// The top of the working tree that the project folder is in.
    pub top: Option<String>,
    /// The client's id for the repository, after which it names the folder of its worktrees.
    pub client_project: Option<String>,
    /// The last git branch.
    pub branch: Option<String>,
    /// The git commit that it started on, perhaps abbreviated.
    pub commit: Option<String>,
    /// The models that answered, in order of first use.
    pub models: Vec<String>,
    /// The version of the client that wrote last.
    pub client_version: Option<String>,
    /// The earliest time.
    pub started: Option<Timestamp>,
    /// The time of the latest conversation record. Bookkeeping does not count.
    pub last_turn: Option<Timestamp>,
    /// Turns typed by the person. No count includes inherited events.
    pub human_turns: u64,
    pub assistant_turns: u64,
    pub tool_calls: u64,
    /// Whether a program ran it for itself, by all signs.
    pub background: bool,
    pub parent: Option<Parent>,
    /// The id of the first conversation record, which a full copy shares with its parent even where no
    /// link is written.
    pub lineage: Option<String>,
    pub base: Option<Base>,
    /// Files of no session that this one uses, relative to the root. One that ends in `/` stands for a folder.
    pub links: Vec<String>,
    pub unknown_records: u64,
    pub unreadable_lines: u64,
    /// Lines over [`LONGEST_LINE`](crate::LONGEST_LINE).
    pub overlong_lines: u64,
}
