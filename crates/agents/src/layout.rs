//! What an agent's module must say about its files.

use std::borrow::Cow;
use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Component, Path, PathBuf};

use percent_encoding::{AsciiSet, CONTROLS, percent_encode};

use crate::Summary;

/// Which file this is, wherever it lies: a move keeps the identity.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Identity {
    /// The session's id; empty for a file of no session.
    pub session: String,
    /// The file's name within the session.
    pub name: String,
    /// Whether the file is a zstd stream, to be stored decoded.
    pub compressed: bool,
}

impl Identity {
    pub(crate) fn new(session: &str, name: impl Into<String>) -> Identity {
        Identity { session: session.to_owned(), name: name.into(), compressed: false }
    }

    /// Whether a file that was archived under this session and name is this one.
    pub fn was_archived_as(&self, session: &str, name: &str) -> bool {
        // Release 0.1.0 wrote names that are not UTF-8 without the slash, and left `%` alone.
        let is_same = |now: &str, then: &str| {
            now == then || now.trim_start_matches('/').replace("//", "/").replace("%25", "%") == then
        };
        is_same(&self.session, session) && is_same(&self.name, name)
    }
}

/// What a file is for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    /// The session's own transcript. Of several, the one whose name sorts last is the one that is continued.
    Transcript,
    /// The transcript of a subagent, kept within its parent's session.
    Subagent,
    /// Names that people gave to sessions, one on each line.
    Names,
    /// Anything else. It is kept and never parsed.
    Other,
}

/// A name given to a session outside its transcript.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct SessionName {
    /// The session named; `None` for the session that the file belongs to.
    pub session: Option<String>,
    /// The name.
    pub name: String,
}

/// What a file's path says about whether it belongs to a project.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Project {
    /// It does.
    Inside,
    /// It does not.
    Outside,
    /// The `cwd` in the first records of this transcript, given relative to the root, decides.
    AsRecordedIn(PathBuf),
    /// Only the session that uses the file can tell.
    Unknown,
}

/// The transcript that a single record says it is from.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Recognised {
    /// Where that belongs within a root.
    pub path: PathBuf,
    /// Whether the record is the one that such a transcript begins with.
    pub is_first: bool,
}

/// Whether a walk goes into a folder.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Descent {
    /// Nothing in it is on the allow-list.
    Never,
    /// Everything in it is taken, so a symbolic link here could lead to credentials.
    UnlessLinked,
    /// Only names that look like transcripts are taken, so a link is safe to follow.
    Always,
}

/// Where one agent keeps its files. Paths called `parts` are relative to the root and split at slashes.
pub trait Layout: Sync {
    /// The agent's name in the archive.
    fn name(&self) -> &'static str;

    /// The default root, relative to the home folder.
    fn home_folder(&self) -> &'static str;

    /// The environment variable that moves the root.
    fn root_variable(&self) -> &'static str;

    /// The only entries of the root that are ever opened. The rest of it holds credentials.
    fn tops(&self) -> &'static [&'static str];

    /// Whether the folder at `parts`, which lies at `path`, can hold files to archive.
    fn descent(&self, parts: &[&str], path: &Path) -> Descent;

    /// The allow-list: the identity of the file at `parts`, if it is to be archived.
    fn identify(&self, parts: &[&str]) -> Option<Identity>;

    /// The role of the file that [`Layout::identify`] called `name`.
    fn role(&self, name: &str) -> Role;

    /// Whether the file at `path`, relative to the root, belongs to the project folder `cwd` or one below it.
    fn project(&self, path: &Path, _cwd: &Path) -> Project {
        Project::AsRecordedIn(path.to_owned())
    }

    /// Where in a root a stray transcript belongs, if its name and first records are this agent's.
    fn adopt(&self, file: &Path, head: &Summary) -> Option<PathBuf>;

    /// Where a line belongs, for text whose file names have been lost.
    fn recognise(&self, line: &[u8]) -> Option<Recognised>;

    /// Names of the folders beside a transcript that go with it.
    fn companions(&self, _session: &str) -> Vec<String> {
        Vec::new()
    }

    /// The project's folder within the root that holds the file at `path`, if the agent finds sessions that way.
    fn project_folder_of(&self, _path: &Path) -> Option<PathBuf> {
        None
    }

    /// The folder within the root in which the agent looks for the sessions of the project `cwd`.
    fn project_folder_for(&self, _cwd: &Path) -> Option<PathBuf> {
        None
    }

    /// Reads one line of a [`Role::Names`] file.
    fn read_name(&self, _line: &[u8]) -> Option<SessionName> {
        None
    }

    /// After how many days without a write the client deletes a transcript under `root`, if it ever does.
    fn retention_days(&self, _root: &Path) -> Option<u32> {
        None
    }

    /// Whether a running client says that it has the session open.
    fn is_open(&self, _root: &Path, _session: &str) -> bool {
        false
    }

    /// The commands, as words, that continue the session whose transcript is at `path` within the root.
    fn resume(&self, session: &str, path: &Path) -> Vec<Vec<String>>;
}

impl dyn Layout {
    /// [`Layout::identify`] for a path within the root. One that could lead out of the root has no identity.
    pub fn identify_path(&self, path: &Path) -> Option<Identity> {
        let plain = |part| if let Component::Normal(name) = part { Some(name_text(name)) } else { None };
        let names: Vec<_> = path.components().map(plain).collect::<Option<_>>()?;
        self.identify(&names.iter().map(AsRef::as_ref).collect::<Vec<_>>())
    }
}

/// A file name as text. One that is not UTF-8 is written with `%XX` after a slash, which no real name has, so that all
/// names stay distinct.
pub(crate) fn name_text(name: &OsStr) -> Cow<'_, str> {
    const ESCAPED: &AsciiSet = &CONTROLS.add(b'%');
    match name.to_str() {
        Some(text) => Cow::Borrowed(text),
        None => format!("/{}", percent_encode(name.as_bytes(), ESCAPED)).into(),
    }
}

pub(crate) fn is_uuid(text: &str) -> bool {
    has_shape(text, "xxxxxxxx-xxxx-xxxx-xxxx-xxxxxxxxxxxx")
}

/// Whether `text` is `shape` with a hex digit for each `x`.
pub(crate) fn has_shape(text: &str, shape: &str) -> bool {
    text.len() == shape.len()
        && text.bytes().zip(shape.bytes()).all(|(byte, wanted)| match wanted {
            b'x' => byte.is_ascii_hexdigit(),
            _ => byte == wanted,
        })
}

pub(crate) fn words<const N: usize>(words: [&str; N]) -> Vec<String> {
    words.map(str::to_owned).into()
}
