//! What an agent's module must say if its client would delete an exact copy of an old transcript again, or refuse it.

use std::io::{self, BufRead, Write};
use std::path::{Path, PathBuf};

use crate::Found;

/// How a transcript is put back so that it stays and is resumed.
pub trait Renewal: Sync {
    /// The project's folder within `root`, for the project `cwd`, or else for a transcript that lay at `archived`.
    /// It is the root itself for a client that has no such folders.
    fn project_folder(&self, _root: &Path, _cwd: Option<&Path>, _archived: &Path) -> Option<PathBuf> {
        Some(PathBuf::new())
    }

    /// Whether only an older release would resume this transcript.
    fn is_outmoded(&self, _transcript: &Found) -> bool {
        false
    }

    /// The path that a transcript gets in place of this one.
    fn path(&self, archived: &Path) -> PathBuf;

    /// Writes the transcript as the client is to find it, and says how that differs.
    fn renew(&self, archived: &mut dyn BufRead, output: &mut dyn Write) -> io::Result<String>;
}
