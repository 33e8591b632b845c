//! Finding things: ranked search over the index, and a regular expression over every byte.

mod candidates;
mod direct;
mod notes;
mod ranked;
mod raw;
mod snippet;
mod spelling;

use std::ops::Range;

use jiff::Timestamp;
use serde::Serialize;

pub use self::spelling::UnknownWord;
use crate::notes::Note;
use crate::{Citation, Session};

/// A place that matches a search.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Hit {
    /// The session; `None` for a raw match in a file of no session.
    pub session: Option<Session>,
    /// The line.
    pub citation: Citation,
    /// When it was written, if that is known.
    pub time: Option<Timestamp>,
    /// The text that matches.
    pub excerpt: Excerpt,
    /// For a turn of the person: what it answers.
    pub proposal: Option<Excerpt>,
    /// For a proposal: the person's answer.
    pub reply: Option<Excerpt>,
    #[doc(hidden)]
    pub note: Option<Box<Note>>,
}

impl Hit {
    fn plain(session: Option<Session>, citation: Citation, time: Option<Timestamp>, excerpt: Excerpt) -> Hit {
        Hit { session, citation, time, excerpt, proposal: None, reply: None, note: None }
    }
}

/// A short piece of one line's text.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Excerpt {
    /// The physical line.
    pub line: u64,
    /// `human`, `assistant`, `tool_call`, `title`, `brief`, or `raw`.
    pub role: &'static str,
    /// The text, on one line, with `…` where it is cut.
    pub snippet: String,
    /// The byte ranges of the snippet that match.
    pub highlights: Vec<Range<usize>>,
}
