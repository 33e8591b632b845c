//! The resumable parser.

use std::io::{self, BufRead};

use serde::{Deserialize, Serialize};

use super::lines::Cursor;
use super::recorder::{Recorder, Session};
use super::{Event, Summary};
use crate::pi::records::Asker;
use crate::{Agent, Role, claude, codex, pi};

/// Raised whenever the same bytes would give other events or another summary, or a saved [`Parser`] would
/// no longer load, or more is kept of the events, so that indexes are rebuilt.
pub const PARSER_VERSION: u32 = 5;

/// How much text is decoded. The events, the summary and the digests are otherwise the same.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Detail {
    /// All of it.
    #[default]
    Full,
    /// Human turns, assistant prose and tool calls. Other events have empty text.
    Conversation,
}

/// What each format has to remember from one record to the next.
#[derive(Clone, Debug, Serialize, Deserialize)]
enum Format {
    Claude(claude::records::Records),
    Codex(Box<codex::records::Records>),
    Pi,
    PiSubagent,
}

/// Reads a transcript in any number of sittings.
///
/// Its state is a few kilobytes at most and holds no text of the transcript but the titles. Serialise it to
/// go on later, or keep clones as checkpoints from which to page through a large file.
///
/// ```
/// use xscript_agents::{Agent, Parser};
///
/// let transcript = br#"{"type":"user","cwd":"/shop","message":{"content":"Add a total."}}"#;
/// let mut parser = Parser::new(Agent::Claude);
/// let mut events = Vec::new();
/// parser.feed(&transcript[..], u64::MAX, &mut |event| events.push(event))?;
///
/// assert_eq!(events[0].body.role(), Some("human"));
/// assert_eq!(parser.summary().title.as_deref(), Some("Add a total."));
/// # Ok::<(), std::io::Error>(())
/// ```
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Parser {
    cursor: Cursor,
    detail: Detail,
    session: Session,
    format: Format,
}

impl Parser {
    /// A parser at the start of a transcript, which may be a subagent's.
    pub fn new(agent: Agent) -> Parser {
        let format = match agent {
            Agent::Claude => Format::Claude(Default::default()),
            Agent::Codex => Format::Codex(Default::default()),
            Agent::Pi => Format::Pi,
        };
        Parser { cursor: Cursor::default(), detail: Detail::Full, session: Session::default(), format }
    }

    /// A parser for the file that is archived under `name`. Only that tells a Pi subagent from a session.
    pub fn for_file(agent: Agent, name: &str) -> Parser {
        match (agent, agent.layout().role(name)) {
            (Agent::Pi, Role::Subagent) => Parser { format: Format::PiSubagent, ..Parser::new(agent) },
            _ => Parser::new(agent),
        }
    }

    /// Sets how much is decoded from here on.
    #[must_use]
    pub fn with_detail(self, detail: Detail) -> Parser {
        Parser { detail, ..self }
    }

    /// Where the next [`Parser::feed`] must start.
    pub fn offset(&self) -> u64 {
        self.cursor.offset
    }

    /// The 1-based line that [`Parser::offset`] lies in.
    pub fn line(&self) -> u64 {
        self.cursor.line()
    }

    /// What the records so far say.
    pub fn summary(&self) -> &Summary {
        &self.session.summary
    }

    /// Reads to the end of `input`, or to the end of the line that passes the offset `until`.
    ///
    /// `input` starts at [`Parser::offset`]. A last line with no newline is left for the next sitting, unless
    /// it is complete JSON or already too long. After an error the parser can go on from its offset.
    ///
    /// Only one thread at a time handles a line of over 4 MiB, so neither `input` nor `emit` may wait for
    /// another thread that is parsing.
    pub fn feed(
        &mut self,
        mut input: impl BufRead,
        until: u64,
        emit: &mut dyn FnMut(Event),
    ) -> io::Result<()> {
        let Parser { cursor, detail, session, format } = self;
        let result = cursor.advance(&mut input, until, &mut |line, record| {
            let mut recorder = Recorder::new(session, *detail, line, record.get("timestamp").time(), emit);
            match format {
                Format::Claude(records) => records.read(record, &mut recorder),
                Format::Codex(records) => records.read(record, &mut recorder),
                Format::Pi => pi::records::read(record, Asker::Person, &mut recorder),
                Format::PiSubagent => pi::records::read(record, Asker::ParentAgent, &mut recorder),
            }
        });
        session.summary.unknown_records = cursor.skipped.unknown_records;
        session.summary.unreadable_lines = cursor.skipped.unreadable_lines;
        session.summary.overlong_lines = cursor.skipped.overlong_lines;
        result
    }
}
