//! The resumable parser.

use std::collections::BTreeSet;
use std::io::{self, BufRead, BufReader, Read};

use serde::{Deserialize, Serialize};

use super::lines::Cursor;
use super::recorder::{Detail, Recorder, Session};
use super::{Event, Saved, Standing, Summary};
use crate::Agent;
use crate::agent::AnyFormat;

/// Raised whenever the same bytes would give other events or another summary, or a saved [`Parser`] would
/// no longer load, or more is kept of the events, so that indexes are rebuilt.
pub const PARSER_VERSION: u32 = 13;

/// Room for a first prompt with a few screenshots, since its record may be the first to name the folder.
const LONGEST_HEAD: u64 = 8 << 20;

/// Reads a transcript in any number of sittings.
///
/// Its state is a few kilobytes, and holds no text of the transcript but the titles and what waits in Claude Code's
/// queue. Serialise it to go on later, or keep clones as checkpoints from which to page through a large file.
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
    session: Session,
    format: AnyFormat,
}

impl Parser {
    /// A parser at the start of a transcript, which may be a subagent's.
    pub fn new(agent: Agent) -> Parser {
        Parser::for_file(agent, crate::layout::TRANSCRIPT)
    }

    /// A parser for the file that is archived under `name`. For some agents only that tells a subagent from a session.
    pub fn for_file(agent: Agent, name: &str) -> Parser {
        let mut format = AnyFormat::new(agent);
        format.get().start(agent.layout().role(name));
        let cursor = Cursor::new(agent.description().may_be_indented);
        Parser { cursor, session: Session::default(), format }
    }

    /// Gives the project's folder for a transcript that may not name it.
    #[must_use]
    pub fn in_folder(mut self, cwd: Option<String>) -> Parser {
        self.session.visited.extend(cwd.clone());
        self.session.summary.cwd = cwd;
        self
    }

    /// Sets how much is decoded from here on.
    #[must_use]
    pub fn with_detail(mut self, detail: Detail) -> Parser {
        self.session.detail = detail;
        self
    }

    /// Where the next [`Parser::feed`] must start.
    pub fn offset(&self) -> u64 {
        self.cursor.offset
    }

    /// The 1-based line that [`Parser::offset`] lies in.
    pub fn line(&self) -> u64 {
        self.cursor.line()
    }

    /// How many lines have been read. A last one without a newline counts too.
    pub fn lines_read(&self) -> u64 {
        self.cursor.lines_read()
    }

    pub fn summary(&self) -> &Summary {
        &self.session.summary
    }

    /// Whether the client would resume what the records so far hold.
    pub fn standing(&self) -> Standing {
        let Session { standing, summary, .. } = &self.session;
        // A document has its time at the top, and so has one that was torn while it was written.
        let saved = if self.cursor.is_after_document { standing.saved } else { None };
        Standing { saved: saved.map(|saved| Saved { last_turn: summary.last_turn, ..saved }), ..*standing }
    }

    /// The last line that may have taken earlier ones back, or 0.
    pub fn last_branching(&self) -> u64 {
        self.session.last_branching
    }

    /// The folders that the session has gone into since this was last asked.
    pub fn take_folders(&mut self) -> BTreeSet<String> {
        std::mem::take(&mut self.session.visited)
    }

    /// Reads to the end of `input`, or to the end of the line that passes the offset `until`.
    ///
    /// `input` starts at [`Parser::offset`]. A last line with no newline is left for the next sitting, unless
    /// it is complete JSON or already too long. After an error the parser can go on from its offset.
    ///
    /// Sittings change nothing, except that a message which is queued where `input` ends is told as
    /// [`Relay::Untaken`](crate::Relay::Untaken), though a later sitting may see it taken.
    ///
    /// Only one thread at a time handles a line of over 4 MiB, so neither `input` nor `emit` may wait for
    /// another thread that is parsing.
    pub fn feed(
        &mut self,
        mut input: impl BufRead,
        until: u64,
        emit: &mut dyn FnMut(Event),
    ) -> io::Result<()> {
        let Parser { cursor, session, format } = self;
        let format = format.get();
        let mut last_record = None;
        let result = cursor.advance(&mut input, until, &mut |line, record| {
            let time = format.time(record);
            last_record = Some((line, time));
            if format.may_branch(record) {
                session.last_branching = line;
            }
            let mut recorder = Recorder::new(session, line, time, emit);
            format.read(record, &mut recorder);
            !recorder.is_unknown
        });
        if let Some((line, time)) = last_record
            && result.is_ok()
            && (cursor.offset < until || input.fill_buf().is_ok_and(<[u8]>::is_empty))
        {
            format.at_end(&mut Recorder::new(session, line, time, emit));
        }
        session.summary.unknown_records = cursor.unknown_records;
        session.summary.unreadable_lines = cursor.unreadable_lines;
        session.summary.overlong_lines = cursor.overlong_lines;
        let cwd = session.summary.cwd.as_deref().unwrap_or_default();
        session.summary.background = session.signs.is_background(cwd);
        result
    }
}

impl Summary {
    /// Reads only as far as the first record that names the project folder, and at most 8 MiB.
    pub fn of_head(agent: Agent, input: impl Read) -> io::Result<Summary> {
        let mut input = BufReader::new(input.take(LONGEST_HEAD));
        let mut parser = Parser::new(agent).with_detail(Detail::Conversation);
        loop {
            let start = parser.offset();
            parser.feed(&mut input, start + 1, &mut drop)?;
            if parser.summary().cwd.is_some() || parser.offset() == start {
                return Ok(parser.summary().clone());
            }
        }
    }
}
