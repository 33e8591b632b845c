//! What an agent's module must say if its client would delete an exact copy of an old transcript again.

use std::io::{self, BufRead, Write};
use std::path::{Path, PathBuf};

/// How a transcript is put back so that it stays.
pub trait Renewal: Sync {
    /// The project's folder within `root`, for the project `cwd`, or else for a transcript that lay at `archived`.
    fn project_folder(&self, root: &Path, cwd: Option<&Path>, archived: &Path) -> Option<PathBuf>;

    /// The path that a transcript gets in place of this one.
    fn path(&self, archived: &Path) -> PathBuf;

    /// Writes the transcript as the client is to find it, and says how that differs.
    fn renew(&self, archived: &mut dyn BufRead, output: &mut dyn Write) -> io::Result<String>;
}
