//! What became of something that a session meant to do.

use jiff::Timestamp;
use serde::Serialize;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Fate {
    /// It was written, and reached no commit.
    Uncommitted,
    /// It was committed, and later reverted.
    Reverted,
    /// It was left open, and a later session or commit took it up.
    TakenUp,
}

impl Fate {
    /// In the order of a page.
    pub const ALL: [Fate; 3] = [Fate::Uncommitted, Fate::Reverted, Fate::TakenUp];

    /// What stands above its marks.
    pub fn heading(self) -> &'static str {
        match self {
            Fate::Uncommitted => "Written, and in no commit",
            Fate::Reverted => "Committed, and later reverted",
            Fate::TakenUp => "Left open, and taken up later",
        }
    }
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
    /// The lines that it rests on, each as `SOURCE:LINE`.
    pub citations: Vec<String>,
}
