//! What a document is made of, in any format.

use std::io;

use jiff::Timestamp;
use serde::Serialize;
use xscript_agents::{Body, Event, Outcome, Via};

/// The label of a prompt that a fork or a subagent has from its parent.
pub const INHERITED_PROMPT: &str = "Prompt to the parent session";

/// What a document says of its session.
pub struct Heading {
    /// The session's id. Lines of its main transcript need no name in front of their numbers.
    pub id: String,
    pub title: String,
    /// Its agent, project, times and so on, each with a label.
    pub facts: Vec<(&'static str, String)>,
    pub notes: Vec<NoteList>,
}

#[derive(Serialize)]
pub struct NoteList {
    pub heading: String,
    pub lines: Vec<String>,
}

pub struct Item<'a> {
    pub event: &'a Event,
    /// How its file is cited.
    pub source: String,
    /// Whether that file is not its session's main transcript.
    pub is_in_part: bool,
    /// Whether it was rewound or edited away.
    pub abandoned: bool,
    /// The gist on one line.
    pub headline: String,
    pub text: String,
}

/// What one format has to write.
pub trait Document {
    fn begin(&mut self, heading: &Heading) -> io::Result<()>;
    /// An event, and for a tool call its result.
    fn item(&mut self, item: &Item<'_>, result: Option<&Item<'_>>) -> io::Result<()>;
    /// The items up to the matching [`Document::end_subagent`] are this subagent's.
    fn begin_subagent(&mut self, task: &str) -> io::Result<()>;
    fn end_subagent(&mut self) -> io::Result<()>;
    fn end(&mut self) -> io::Result<()>;
}

/// For a document that may be read anywhere.
pub(crate) fn in_utc(time: Timestamp) -> String {
    time.strftime("%Y-%m-%d %H:%M UTC").to_string()
}

impl Item<'_> {
    pub(crate) fn citation(&self) -> String {
        format!("{}:{}", self.source, self.event.line)
    }

    /// Who speaks, and how.
    pub(crate) fn speaker(&self) -> &'static str {
        match self.event.body {
            Body::Human { .. } if self.event.inherited => INHERITED_PROMPT,
            Body::Human { via: Via::Queued, .. } => "Human, mid-turn",
            Body::Human { via: Via::Answer, .. } => "Human, answering",
            Body::Human { via: Via::Refusal, .. } => "Human, refusing",
            Body::Human { .. } => "Human",
            _ => "Assistant",
        }
    }

    /// The time, and what else sets a turn apart.
    pub(crate) fn remarks(&self, time: impl Fn(Timestamp) -> String) -> Vec<String> {
        let mut remarks = Vec::new();
        remarks.extend(self.event.time.map(time));
        remarks.extend(self.abandoned.then(|| "abandoned branch".into()));
        remarks.extend(self.event.inherited.then(|| "inherited".into()));
        remarks
    }

    /// For the result of a call that went wrong, the word for that.
    pub(crate) fn failure(&self) -> Option<&'static str> {
        match &self.event.body {
            Body::ToolResult(result) if result.outcome == Outcome::Error => Some("failed"),
            Body::ToolResult(result) if result.outcome == Outcome::Refused => Some("refused"),
            _ => None,
        }
    }
}
