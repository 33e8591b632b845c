//! Finds a client that holds a file open without saying so, as older releases of Codex do.

use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::Path;

/// Whether another process has the file open for writing. Where there is no `/proc`, this cannot tell.
pub(super) fn is_being_written(path: &Path) -> bool {
    let Ok(path) = path.canonicalize() else { return false };
    let list = |folder: &Path| fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path());
    let processes =
        list(Path::new("/proc")).filter(|process| process.file_name().is_some_and(|name| name != "self"));
    processes.flat_map(|process| list(&process.join("fd"))).any(|descriptor| {
        // The link's own mode says how the file was opened.
        fs::read_link(&descriptor).is_ok_and(|target| target == path)
            && descriptor.symlink_metadata().is_ok_and(|link| link.mode() & 0o200 != 0)
    })
}
