//! What an agent's module must say if its client keeps sessions as rows and not as files.
//!
//! Each session is then archived as a stream: a file that exists only in the archive, and that gains a line for each
//! row that appears, changes or goes. [`Ledger`] describes those lines.

use std::io::{self, BufRead, Write};
use std::path::{Path, PathBuf};

use crate::Ledger;

/// The folder of a root in which streams are said to lie. There is no such folder.
pub const STREAMS: &str = "rows";

/// A session in a database.
#[derive(Clone, Debug)]
pub struct Stream {
    /// The session's id.
    pub id: String,
    /// Where it is said to lie, within the root.
    pub relative: PathBuf,
    /// Its project's folder.
    pub folder: Option<String>,
    /// When the client last noted a change, in milliseconds. Its rows may be newer.
    pub updated: i64,
    /// Changes with nearly every change of the session, and is quick to get.
    pub quick_mark: i64,
    /// What holds its rows, the newest form last. Never empty.
    pub holders: Vec<PathBuf>,
}

/// The sessions of a root.
#[derive(Debug, Default)]
pub struct Listing {
    /// Those that could be listed.
    pub streams: Vec<Stream>,
    /// The databases that could not be read. Any session may be in one of these.
    pub unreadable: Vec<(PathBuf, io::Error)>,
}

/// What reading a session's rows came to.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Changes {
    /// The stream is up to date with this [`Database::close_marks`].
    Written(i64),
    /// A row that is still being written was left for later.
    Partly,
    /// The session was made anew or set back, so it does not continue this stream. What was written is of no use.
    Discontinued,
}

/// A session to give back to its client.
pub struct PutBack<'a> {
    /// Its id.
    pub id: &'a str,
    /// Its stream.
    pub stream: &'a mut dyn BufRead,
    /// The folder that its project has moved to.
    pub moved_to: Option<&'a Path>,
    /// Whether a session that differs may be replaced. It has been archived.
    pub force: bool,
    /// Whether only to say what would happen.
    pub dry_run: bool,
}

/// What became of a [`PutBack`].
#[derive(Debug)]
pub enum Returned {
    /// The client has taken it, and was found to hold every message.
    Imported {
        /// Whether it had a session of that id.
        replaced: bool,
        /// What the client's import leaves out.
        lost: Vec<&'static str>,
    },
    /// The client has every message already.
    There,
    /// The client has a session of that id that lacks some.
    Differs,
    /// The person has to import it.
    ByHand {
        /// What the client's import takes.
        document: Vec<u8>,
        /// Why, and what to do.
        advice: String,
    },
}

/// Gives sessions back to one root's client, through its own commands.
pub trait Importer {
    /// A subagent must come after its parent.
    fn put_back(&mut self, session: PutBack<'_>) -> io::Result<Returned>;
}

/// Reads a client's databases, and never writes to them.
pub trait Database: Sync {
    /// The databases in a root.
    fn holders(&self, root: &Path) -> Vec<PathBuf>;

    /// The files and folders whose length or mtime changes when a session in `holder` does.
    fn signals(&self, holder: &Path) -> Vec<PathBuf>;

    /// Every session, without reading its rows.
    fn list(&self, root: &Path) -> Listing;

    /// For each stream, a number that changes with any of its rows. It is near their newest time, in nanoseconds.
    fn close_marks(&self, streams: &[&Stream]) -> io::Result<Vec<i64>>;

    /// Writes the lines that `ledger` lacks, and adds them to it.
    fn write_changes(
        &self,
        stream: &Stream,
        ledger: &mut Ledger,
        may_wait: bool,
        output: &mut dyn Write,
    ) -> io::Result<Changes>;

    /// What the client's import takes for a stream.
    fn document(&self, stream: &mut dyn BufRead) -> io::Result<Vec<u8>>;

    /// `program` is the client, if it is installed.
    fn importer(&self, root: &Path, program: Option<&Path>) -> Box<dyn Importer>;
}
