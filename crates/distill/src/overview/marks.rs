//! What became of something that a session meant to do.

use jiff::Timestamp;
use serde::{Serialize, Serializer};
use xscript_query::Citation;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Fate {
    /// It was written, and reached no commit.
    Uncommitted,
    /// It was committed, and later reverted.
    Reverted,
}

/// There is none without evidence.
#[derive(Clone, Debug, Serialize)]
pub struct Mark {
    pub kind: Fate,
    /// The thing, and the evidence.
    pub text: String,
    /// The session that meant to do it.
    pub session: String,
    pub time: Timestamp,
    #[serde(serialize_with = "all_typed")]
    pub citations: Vec<Citation>,
}

fn all_typed<S: Serializer>(citations: &[Citation], serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_seq(citations.iter().map(Citation::to_string))
}
