//! For a desktop app that runs the client in a root for each task, and keeps files of its own beside that root.

use std::io::Read;
use std::path::{Path, PathBuf};

use crate::Found;

/// Gives what may be archived of a file; `None` if it is not what its name says.
pub type Sieve = fn(file: &mut dyn Read, found: &Found) -> Option<Vec<u8>>;

/// What is known of a task, which can go on from one session to another.
#[derive(Clone, Debug, Default)]
pub struct Task {
    /// The session that the app now names for it.
    pub current: Option<String>,
    /// All that it has had. Those in its root come first, from the one written last.
    pub sessions: Vec<String>,
    /// The folders that the person attached to it. `None` if its record cannot be read.
    pub folders: Option<Vec<String>>,
}

/// What such an app keeps. The path of one of its files does not say whose that is, so its identity is abbreviated to
/// nothing.
pub trait App: Sync {
    /// Where it may have its folder, relative to the home folder. Each is a root.
    fn folders(&self) -> &'static [&'static str];

    /// The only entry of such a folder that is opened.
    fn top(&self) -> &'static str;

    /// Whether a session's file of this name is one of the app's.
    fn keeps(&self, name: &str) -> bool {
        self.task_named_in(name).is_some()
    }

    /// For a file of this name that holds more than may be archived.
    fn sieve(&self, name: &str) -> Option<Sieve>;

    /// The client's root for the task that `path` is of. Both are relative to the app's folder.
    fn task_root(&self, path: &Path) -> Option<PathBuf>;

    /// The name of the task that one of the app's files is of, from the name of that.
    fn task_named_in<'a>(&self, name: &'a str) -> Option<&'a str>;

    /// The name and the folder of the task that the file at this absolute path is of.
    fn task_around(&self, path: &Path) -> Option<(String, PathBuf)>;

    /// Reads a task from its folder and the record beside that.
    fn task_at(&self, folder: &Path) -> Task;

    /// Reads a task from its record alone.
    fn task_in(&self, record: &mut dyn Read) -> Task;
}
