//! For a client that keeps sessions as rows and not as files.
//!
//! Each session is then archived as a stream: a file that exists only in the archive, and that gains a line for each
//! row that appears, changes or goes. [`Inventory`](crate::Inventory) describes those lines.

use std::io;
use std::path::PathBuf;

/// The folder of a root in which streams are said to lie. There is no such folder.
pub const STREAMS: &str = "rows";

#[derive(Clone, Debug, Default)]
pub struct Stream {
    pub id: String,
    /// Where it is said to lie, within the root.
    pub relative: PathBuf,
    pub folder: Option<String>,
    /// The session that started it as a subagent.
    pub parent: Option<String>,
    /// When the client last noted a change, in milliseconds. Its rows may be newer.
    pub updated: i64,
    /// Changes with nearly every change of the session, and is quick to get.
    pub quick_mark: i64,
    /// What holds its rows, the newest form last. Never empty.
    pub holders: Vec<PathBuf>,
    /// Where the same session is said to lie in the root's other databases.
    pub others: Vec<PathBuf>,
}

#[derive(Debug, Default)]
pub struct Listing {
    pub streams: Vec<Stream>,
    /// The databases that could not be read. Any session may be in one of these.
    pub unreadable: Vec<(PathBuf, io::Error)>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Changes {
    /// The stream is up to date with this [`close mark`](crate::Database::close_marks).
    Written(i64),
    /// A row that is still being written was left for later.
    Partly,
}

#[derive(Clone, Copy, Debug)]
pub struct Circumstances {
    /// Whether it will read them again in a moment.
    pub may_wait: bool,
    /// Whether the session has been in this very database since its stream was last written.
    pub is_same_holder: bool,
}

/// How a session that its client lacks, or has in another folder, is given back.
pub struct Handover {
    /// What the client has under that id, and what it deletes along with that.
    pub replaces: Vec<Stream>,
    /// Whether the client has some of its turns and not all.
    pub differs: bool,
    /// Whether what it has goes, and is not added to.
    pub deletes: bool,
    pub way: Way,
}

/// Who imports a session.
pub enum Way {
    Import {
        /// Has it do so, and checks that it then holds every message.
        run: Box<dyn FnOnce() -> io::Result<()>>,
        /// What its import leaves out.
        lost: Vec<&'static str>,
    },
    ByHand {
        /// What the client's import takes.
        document: Vec<u8>,
        /// Why, and what to do.
        advice: String,
    },
}
