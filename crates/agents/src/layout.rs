//! What an agent's module must say about its files.

use std::borrow::Cow;
use std::ffi::OsStr;
use std::io::Read;
use std::os::unix::ffi::OsStrExt;
use std::path::{Component, Path, PathBuf};

use percent_encoding::{AsciiSet, CONTROLS, percent_encode};

use crate::{Cleanup, Found, Reach, Summary};

/// The name of a session's own transcript, and how those of its subagents begin, unless an agent has others.
pub(crate) const TRANSCRIPT: &str = "transcript";
pub(crate) const SUBAGENT: &str = "subagent/";

/// Which file this is, wherever it lies: a move keeps the identity.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Identity {
    /// The session's id; empty for a file of no session.
    pub session: String,
    /// The file's name within the session.
    pub name: String,
    /// Whether the file is a zstd stream, to be stored decoded.
    pub compressed: bool,
    /// Whether `session` is only the start of the id, which is all that the path has.
    pub is_abbreviated: bool,
    /// The id that the session gets if another project has one of the same name.
    pub namesake: Option<String>,
    /// What release 0.1.0 took the file for, if that was something else. Its archives and tombstones still say so.
    pub formerly: Option<Box<Identity>>,
}

impl Identity {
    pub(crate) fn new(session: &str, name: impl Into<String>) -> Identity {
        Identity { session: session.to_owned(), name: name.into(), ..Identity::default() }
    }

    pub(crate) fn formerly(self, former: Option<Identity>) -> Identity {
        let former = former.filter(|it| it.session != self.session || it.name != self.name);
        Identity { formerly: former.map(Box::new), ..self }
    }

    /// Whether a file that was archived under this session and name is this one.
    pub fn was_archived_as(&self, session: &str, name: &str) -> bool {
        // Release 0.1.0 wrote names that are not UTF-8 without the slash, and left `%` alone.
        let is_same = |now: &str, then: &str| {
            now == then || now.trim_start_matches('/').replace("//", "/").replace("%25", "%") == then
        };
        let is_its_start = self.is_abbreviated && session.starts_with(&self.session);
        let is_namesake = self.namesake.as_deref() == Some(session);
        ((is_its_start || is_namesake || is_same(&self.session, session)) && is_same(&self.name, name))
            || self.formerly.as_ref().is_some_and(|former| former.was_archived_as(session, name))
    }
}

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
    pub name: String,
}

/// What a file's path says about whether it belongs to a project.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Project {
    Inside,
    Outside,
    /// Only the session that uses the file can tell.
    Unknown,
}

/// A folder that a client's own settings send its sessions to.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum SessionFolder {
    /// The same one for every project.
    Fixed(PathBuf),
    /// This one within each project.
    InProject(PathBuf),
}

/// The transcript that a single record says it is from.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Recognised {
    /// Where that belongs within a root.
    pub path: PathBuf,
    /// Whether the record is the one that such a transcript begins with.
    pub is_first: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Descent {
    /// Nothing in it is on the allow-list.
    Never,
    /// Everything in it is taken, so a symbolic link here could lead to credentials.
    UnlessLinked,
    /// Only names that look like transcripts are taken, so a link is safe to follow.
    Always,
}

/// What the person has to know about a restored session. It is empty for one from a terminal.
#[derive(Debug, Default)]
pub struct Reopening {
    /// What to do to see it there again, as a sentence.
    pub step: Option<String>,
    /// A file by which the app has given the session up to the client's cleanup.
    pub release_marker: Option<PathBuf>,
}

/// Where one agent keeps its files. Paths called `parts` are relative to the root and split at slashes.
pub trait Layout: Sync {
    /// The same, from the settings in `root`.
    fn session_folder(&self, _root: &Path, _home: &Path) -> Option<SessionFolder> {
        None
    }

    /// Whether the folder at `parts`, which lies at `path`, can hold files to archive.
    fn descent(&self, parts: &[&str], path: &Path) -> Descent;

    /// The allow-list: the identity of the file at `parts`, if it is to be archived.
    fn identify(&self, parts: &[&str]) -> Option<Identity>;

    /// The whole id of the session whose transcript is at `path`, for an identity that is abbreviated.
    fn whole_id(&self, _path: &Path) -> Option<String> {
        None
    }

    /// Whether a file of no session is left alone until an archived session uses it, so that `forget` can find it.
    fn is_kept_only_in_use(&self, _name: &str) -> bool {
        false
    }

    /// Where the client would look for the file at `parts`, if that is not where it lies.
    fn proper_place(&self, _parts: &[&str]) -> Option<Vec<String>> {
        None
    }

    /// The role of the file that [`Layout::identify`] called `name`.
    fn role(&self, name: &str) -> Role {
        match name {
            TRANSCRIPT => Role::Transcript,
            _ if name.starts_with(SUBAGENT) => Role::Subagent,
            _ => Role::Other,
        }
    }

    /// Whether a session's file holds a conversation's records, which say where they were written.
    fn has_records(&self, name: &str) -> bool {
        matches!(self.role(name), Role::Transcript | Role::Subagent)
    }

    /// Whether the file at `path`, relative to the root, belongs to the project folder `cwd` or one below it. This counts
    /// only where no record says.
    fn project(&self, _path: &Path, _cwd: &Path) -> Project {
        Project::Unknown
    }

    /// The project of a file at `path`, where a list in `root` says so and no marker does.
    fn listed_project(&self, _root: &Path, _path: &Path) -> Option<String> {
        None
    }

    /// For a file of no session that is a copy of a conversation, what gives the digests of its turns.
    fn saved_chat(&self, _name: &str) -> Option<fn(&mut dyn Read) -> Vec<u64>> {
        None
    }

    /// Where in a root a stray transcript belongs, if its name and first records are this agent's.
    fn adopt(&self, file: &Path, head: &Summary) -> Option<PathBuf>;

    /// Where a line belongs, for text whose file names have been lost.
    fn recognise(&self, line: &[u8]) -> Option<Recognised>;

    /// What lies beside a file that was adopted, and goes with it.
    fn companions(&self, _file: &Path) -> Vec<String> {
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

    /// The id of the subagent whose transcript this is, where the client files what that leaves under an id of its own.
    fn id_of_subagent<'a>(&self, _name: &'a str) -> Option<&'a str> {
        None
    }

    /// What a fork calls this file of a session, where forks point into their original and do not copy it.
    fn id_for_forks<'a>(&self, _session: &'a str, _name: &'a str) -> Option<&'a str> {
        None
    }

    /// Reads one line of a [`Role::Names`] file, or all of one that belongs to a session.
    fn read_name(&self, _line: &[u8]) -> Option<SessionName> {
        None
    }

    /// What the client's own cleanup will do to these transcripts under `root`.
    fn cleanup(&self, _root: &Path, _transcripts: &[&Found], _reach: Reach) -> Cleanup {
        Cleanup::default()
    }

    /// Whether a running client says that it has the session open.
    fn is_open(&self, _root: &Path, _session: &str) -> bool {
        false
    }

    /// The commands, as words, that continue the session whose transcript is at `path` within `root`.
    fn resume(&self, session: &str, root: &Path, path: &Path) -> Vec<Vec<String>>;

    /// What it takes to see that session again in the app or extension that it came from, which has a list of its own.
    fn reopening(&self, _session: &str, _root: &Path, _path: &Path) -> Reopening {
        Reopening::default()
    }
}

impl dyn Layout {
    /// [`Layout::identify`] for a path within the root. One that could lead out of the root has no identity.
    pub fn identify_path(&self, path: &Path) -> Option<Identity> {
        let names = names_in(path)?;
        self.identify(&names.iter().map(AsRef::as_ref).collect::<Vec<_>>())
    }

    pub fn proper_path(&self, path: &Path) -> Option<PathBuf> {
        let names: Vec<&str> = path.to_str()?.split('/').collect();
        Some(self.proper_place(&names)?.iter().collect())
    }
}

fn names_in(path: &Path) -> Option<Vec<Cow<'_, str>>> {
    let plain = |part| if let Component::Normal(name) = part { Some(name_text(name)) } else { None };
    path.components().map(plain).collect()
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
