//! The answer to who wrote some code.

use jiff::Timestamp;
use xscript_index::Done;

use crate::{Citation, Session};

/// A session that has to do with some code.
#[derive(Clone, Debug)]
pub struct Author {
    /// Which.
    pub session: Session,
    /// The edit or the commit.
    pub citation: Citation,
    /// When that was.
    pub time: Option<Timestamp>,
    /// What ties it to the code, in words.
    pub evidence: Vec<String>,
    /// Whether its edits wrote any of the lines.
    pub has_written: bool,
    pub(super) strength: f64,
    pub(super) done: Done,
}
