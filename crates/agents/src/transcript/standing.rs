//! What a transcript's records say about whether its client would resume all that it holds.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

/// Most of this means something only beside the other versions of the same transcript.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Standing {
    /// Whether it has the record that a client begins with, and resumes nothing without. Some clients have none.
    pub has_header: bool,
    /// Whether it holds turns that nobody took back, and that the client would not resume all the same.
    pub hides_turns: bool,
    /// When the person last undid turns, where the client then writes the file anew without them.
    pub rewound: Option<Timestamp>,
    /// For a whole document, which the client writes anew with no record of an undo.
    pub saved: Option<Saved>,
    /// When it began, where the client has given one id to several conversations.
    pub began: Option<Timestamp>,
    /// Whether its header leaves open that it is a subagent's, under the id of its parent.
    pub may_be_subagent: bool,
}

/// When a client wrote a document, and how far its conversation went then.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Saved {
    pub time: Timestamp,
    pub last_turn: Option<Timestamp>,
}
