//! What a note says, and what it rests on.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::id::NoteId;

/// What a note is about.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Kind {
    Intent,
    Rejected,
    Open,
    Decided,
    Outcome,
}

impl Kind {
    /// In the order of a session's page.
    pub const ALL: [Kind; 5] = [Kind::Intent, Kind::Rejected, Kind::Open, Kind::Decided, Kind::Outcome];

    pub fn heading(self) -> &'static str {
        match self {
            Kind::Intent => "Intent",
            Kind::Rejected => "Rejected",
            Kind::Open => "Open",
            Kind::Decided => "Decided",
            Kind::Outcome => "Outcome",
        }
    }

    /// As it is in JSON.
    pub fn name(self) -> &'static str {
        match self {
            Kind::Intent => "intent",
            Kind::Rejected => "rejected",
            Kind::Open => "open",
            Kind::Decided => "decided",
            Kind::Outcome => "outcome",
        }
    }

    /// The kind with this name, in any case.
    pub fn named(name: &str) -> Option<Kind> {
        Kind::ALL.into_iter().find(|kind| kind.name().eq_ignore_ascii_case(name))
    }

    /// Whether later work can finish or overturn it. What was wanted or done stays so.
    pub fn can_change(self) -> bool {
        matches!(self, Kind::Rejected | Kind::Open | Kind::Decided)
    }
}

/// What happened, for a note that only states that.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Form {
    Request,
    Answer,
    /// A refusal, an interruption or a rewind.
    Stop,
    /// A to-do that was not ticked off, a plan with no work after it, or a question with no answer.
    LooseEnd,
    Cancelled,
    Ending,
    Commit,
}

impl Form {
    pub fn kind(self) -> Kind {
        match self {
            Form::Request => Kind::Intent,
            Form::Answer => Kind::Decided,
            Form::Stop | Form::Cancelled => Kind::Rejected,
            Form::LooseEnd => Kind::Open,
            Form::Ending | Form::Commit => Kind::Outcome,
        }
    }
}

/// Words of a transcript.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Quote {
    /// The id of the version, as the journal writes it; `None` for a file that is not archived.
    pub version: Option<String>,
    pub line: u64,
    pub speaker: String,
    pub text: String,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Statement {
    pub id: NoteId,
    pub kind: Kind,
    /// One line that can be understood alone.
    pub text: String,
    /// When it was said; `None` in a kept brief, which has no times.
    pub time: Option<Timestamp>,
    pub quotes: Vec<Quote>,
    /// Notes that have one are worked out from the transcript, and never stored.
    #[serde(skip)]
    pub form: Option<Form>,
    /// The options that an answer passed over.
    #[serde(skip)]
    pub other_options: Vec<String>,
}

impl Statement {
    /// What a model or a person says of a session. The same words give the same note.
    pub fn new(session: &str, kind: Kind, text: String, time: Option<Timestamp>, quotes: Vec<Quote>) -> Self {
        let id = NoteId::of(&[session, kind.name(), &text]);
        Statement { id, kind, text, time, quotes, form: None, other_options: Vec::new() }
    }
}
