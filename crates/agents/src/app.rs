//! For a desktop app that runs the client in a root for each task, and keeps files of its own beside that root.

use std::io::Read;
use std::path::{Path, PathBuf};

use crate::Found;

/// Gives what may be archived of a file of this session; `None` if it is not what its name says.
pub type Sieve = fn(file: &mut dyn Read, session: &str) -> Option<Vec<u8>>;

/// What such an app keeps. The path of one of its files does not say whose that is, so its identity is abbreviated to
/// nothing.
pub trait App: Sync {
    /// Where it may have its folder, relative to the home folder. Each is a root.
    fn folders(&self) -> &'static [&'static str];

    /// The only entry of such a folder that is opened.
    fn top(&self) -> &'static str;

    /// Whether a session's file of this name is one of the app's.
    fn keeps(&self, name: &str) -> bool;

    /// For a file of this name that holds more than may be archived.
    fn sieve(&self, name: &str) -> Option<Sieve>;

    /// The client's root for the task that `path` is of. Both are relative to the app's folder.
    fn task_root(&self, path: &Path) -> Option<PathBuf>;

    /// The session that the app now names for the task of one of its files.
    fn named_session(&self, found: &Found) -> Option<String>;

    /// The sessions in that task's root, the one written last first.
    fn sessions_of_task(&self, found: &Found) -> Vec<String>;
}
