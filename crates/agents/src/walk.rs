//! Finds the allow-listed files under a root.

use std::ffi::{OsStr, OsString};
use std::fs::{self, Metadata};
use std::io;
use std::path::{Path, PathBuf};

use crate::copies::may_be_transcript;
use crate::layout::{Descent, name_text};
use crate::settings::read_path;
use crate::{Agent, Identity, Role, Stream};

/// Far deeper than any client nests, and shallow enough for the stack and the journal's line limit.
const DEEPEST: usize = 64;

/// A folder in which an agent keeps its state, such as `~/.claude`.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Root {
    pub agent: Agent,
    /// An absolute path. It need not exist.
    pub path: PathBuf,
}

/// A file on the allow-list.
#[derive(Clone, Debug)]
pub struct Found {
    pub agent: Agent,
    /// Where it can be opened.
    pub path: PathBuf,
    /// Where it belongs within a root.
    pub relative: PathBuf,
    pub identity: Identity,
    /// Its metadata at the time of the walk; of a stream, its database's.
    pub metadata: Metadata,
    /// The session in a database that it stands for. Nothing is at `path` then.
    pub stream: Option<Box<Stream>>,
}

impl Found {
    /// The file that a session in one of the root's databases is archived as.
    pub fn of_stream(root: &Root, stream: Stream) -> Option<Found> {
        Some(Found {
            agent: root.agent,
            path: root.path.join(&stream.relative),
            relative: stream.relative.clone(),
            identity: root.agent.layout().identify_path(&stream.relative)?,
            metadata: stream.holders.last()?.metadata().ok()?,
            stream: Some(Box::new(stream)),
        })
    }

    /// The folder that it lies in as in a root.
    pub fn root(&self) -> Option<&Path> {
        self.path.ancestors().nth(self.relative.iter().count())
    }

    /// Its project's folder, where the client states that outside the transcript.
    pub fn stated_folder(&self) -> Option<String> {
        if let Some(stream) = &self.stream {
            return stream.folder.clone();
        }
        let about = self.agent.description();
        let marker = about.marker_for(&self.relative)?;
        let root = self.root()?;
        read_path(&root.join(marker)).or_else(|| about.layout.listed_project(root, &self.relative))
    }
}

#[derive(Debug)]
pub enum Entry {
    File(Box<Found>),
    /// A folder, with its metadata from before it was listed.
    Folder(PathBuf, Box<Metadata>),
    /// Something that may be or hold a file to archive, but cannot be looked at.
    Unreadable(PathBuf, io::Error),
    /// A FIFO, a device, or a symbolic link that is not safe to follow.
    Skipped(PathBuf),
    /// A file that is named somewhat like a transcript, and is not on the allow-list.
    Unrecognised(PathBuf),
}

impl Root {
    /// Visits what lies at or below `below`, which is relative to the root and empty for all of it.
    pub fn walk(&self, below: &Path, visit: &mut dyn FnMut(Entry)) {
        let only: Vec<&OsStr> = below.iter().collect();
        for top in self.tops_towards(only.first().copied()) {
            let mut walk = Walk { agent: self.agent, visit, followed: Vec::new() };
            let path = self.path.join(top);
            // People move whole folders to another disk and link to them.
            let metadata = fs::metadata(&path);
            if path.is_symlink() && metadata.as_ref().is_ok_and(|target| !self.may_follow(&path, target)) {
                (walk.visit)(Entry::Skipped(path));
                continue;
            }
            walk.entry(path, Path::new(top).to_owned(), metadata, only.get(1..).unwrap_or_default());
        }
        if self.agent.description().has_sessions_in_root {
            self.walk_beside_tops(&only, visit);
        }
    }

    /// Only the allow-list keeps the rest of the root out of this, so nothing else is even mentioned.
    fn walk_beside_tops(&self, only: &[&OsStr], visit: &mut dyn FnMut(Entry)) {
        let about = self.agent.description();
        let mut walk = Walk { agent: self.agent, visit, followed: Vec::new() };
        let names: io::Result<Vec<OsString>> = match only.first() {
            Some(name) => Ok(vec![name.into()]),
            None => {
                fs::read_dir(&self.path).and_then(|entries| entries.map(|it| Ok(it?.file_name())).collect())
            }
        };
        let names = match names {
            Ok(names) => names,
            Err(error) => return walk.failed(self.path.clone(), error),
        };
        for name in names {
            let (text, path) = (name_text(&name), self.path.join(&name));
            let is_wanted = about.layout.identify(&[&text]).is_some()
                || about.layout.descent(&[&text], &path) != Descent::Never;
            if is_wanted && !about.tops.contains(&&*text) {
                let stat = fs::symlink_metadata(&path);
                walk.entry(path, PathBuf::from(&name), stat, only.get(1..).unwrap_or_default());
            }
        }
    }

    /// A linked top must not lead to the rest of the root, which holds credentials.
    fn may_follow(&self, link: &Path, target: &Metadata) -> bool {
        if !target.is_dir() {
            return leads_to_transcript(link);
        }
        let Ok(target) = link.canonicalize() else { return false };
        !self.path.ancestors().any(|above| above.canonicalize().is_ok_and(|above| above.starts_with(&target)))
    }

    fn tops_towards(&self, only: Option<&OsStr>) -> impl Iterator<Item = &'static str> {
        let about = self.agent.description();
        // In an app's folder, the names of the other tops could mean anything.
        let app = about.app.filter(|app| app.folders().iter().any(|folder| self.path.ends_with(folder)));
        let tops = about.tops.iter().copied().filter(move |top| app.is_none_or(|app| app.top() == *top));
        tops.filter(move |top| only.is_none_or(|only| only == *top))
    }
}

pub(crate) struct Walk<'a> {
    pub(crate) agent: Agent,
    pub(crate) visit: &'a mut dyn FnMut(Entry),
    pub(crate) followed: Vec<PathBuf>,
}

impl Walk<'_> {
    /// Visits `path` as if it lay at `relative` in a root. While `only` has names, just that branch is taken.
    pub(crate) fn entry(
        &mut self,
        path: PathBuf,
        relative: PathBuf,
        stat: io::Result<Metadata>,
        only: &[&OsStr],
    ) {
        let metadata = match stat {
            Ok(metadata) => metadata,
            Err(error) => return self.failed(path, error),
        };
        let layout = self.agent.layout();
        let names: Vec<_> = relative.iter().map(name_text).collect();
        let parts: Vec<&str> = names.iter().map(AsRef::as_ref).collect();
        let linked = metadata.is_symlink();
        let metadata = match linked.then(|| fs::metadata(&path)) {
            None => metadata,
            Some(Ok(target)) => target,
            Some(Err(_)) => return (self.visit)(Entry::Skipped(path)),
        };
        if metadata.is_dir() {
            match layout.descent(&parts, &path) {
                Descent::Never => {}
                Descent::UnlessLinked if linked => (self.visit)(Entry::Skipped(path)),
                _ if linked && !self.leads_somewhere_new(&path, parts.len()) => {}
                _ if parts.len() > DEEPEST => {
                    self.failed(path, io::Error::other(format!("it is more than {DEEPEST} folders deep")));
                }
                _ => self.folder(&path, &relative, metadata, only),
            }
        } else if let Some(identity) = layout.identify(&parts).filter(|_| only.is_empty()) {
            let safe =
                !linked || (layout.role(&identity.name) == Role::Transcript && leads_to_transcript(&path));
            (self.visit)(match metadata.is_file() && safe {
                true => {
                    let identity = with_whole_id(self.agent, identity, &path);
                    let agent = self.agent;
                    Entry::File(Box::new(Found { agent, path, relative, identity, metadata, stream: None }))
                }
                false => Entry::Skipped(path),
            });
        } else if only.is_empty() && !linked && parts.last().is_some_and(|name| may_be_transcript(name)) {
            (self.visit)(Entry::Unrecognised(path));
        }
    }

    fn folder(&mut self, path: &Path, relative: &Path, metadata: Metadata, only: &[&OsStr]) {
        if let [name, rest @ ..] = only {
            let child = path.join(name);
            let stat = fs::symlink_metadata(&child);
            return self.entry(child, relative.join(name), stat, rest);
        }
        (self.visit)(Entry::Folder(path.to_owned(), Box::new(metadata)));
        let entries = match fs::read_dir(path) {
            Ok(entries) => entries,
            Err(error) => return self.failed(path.to_owned(), error),
        };
        for entry in entries {
            match entry {
                Ok(entry) => {
                    self.entry(entry.path(), relative.join(entry.file_name()), entry.metadata(), &[])
                }
                Err(error) => return self.failed(path.to_owned(), error),
            }
        }
    }

    /// False for a loop, and for a second name of a folder that is walked anyway.
    fn leads_somewhere_new(&mut self, link: &Path, depth: usize) -> bool {
        let top = link.ancestors().nth(depth.saturating_sub(1)).and_then(|top| top.canonicalize().ok());
        let (Some(top), Ok(target)) = (top, link.canonicalize()) else { return false };
        let overlaps = |other: &PathBuf| target.starts_with(other) || other.starts_with(&target);
        let is_new = !overlaps(&top) && !self.followed.iter().any(overlaps);
        if is_new {
            self.followed.push(target);
        }
        is_new
    }

    fn failed(&mut self, path: PathBuf, error: io::Error) {
        if !matches!(error.kind(), io::ErrorKind::NotFound | io::ErrorKind::NotADirectory) {
            (self.visit)(Entry::Unreadable(path, error));
        }
    }
}

fn with_whole_id(agent: Agent, identity: Identity, path: &Path) -> Identity {
    let whole = identity.is_abbreviated.then(|| agent.layout().whole_id(path)).flatten();
    match whole.filter(|whole| whole.starts_with(&identity.session)) {
        Some(session) => Identity { session, is_abbreviated: false, ..identity },
        None => identity,
    }
}

/// A link named like a transcript could lead to credentials, or to the prompt history that `forget` must not
/// be defeated by.
fn leads_to_transcript(link: &Path) -> bool {
    link.canonicalize()
        .is_ok_and(|target| target.extension() == link.extension() && !target.ends_with("history.jsonl"))
}
