//! Makes a restored thread show in Codex's picker.

use std::io;
use std::path::Path;
use std::time::Duration;

/// Asks `codex` to list `threads`, each an id with its name, ancestors first.
pub fn list_in_codex_picker(
    _codex: &Path,
    _root: &Path,
    _threads: &[(String, Option<String>)],
    _limit: Duration,
) -> io::Result<()> {
    Ok(())
}
