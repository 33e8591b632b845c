//! Finds a client that holds a file open without saying so, as older releases of Codex do.

use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::process::{Command, Stdio};

/// Whether another process has the file open for writing. With neither `/proc` nor `lsof`, this cannot tell.
pub(super) fn is_being_written(path: &Path) -> bool {
    let Ok(path) = path.canonicalize() else { return false };
    if Path::new("/proc/self/fd").is_dir() { has_writer_in_proc(&path) } else { has_writer_in_lsof(&path) }
}

/// macOS has no `/proc`, but always has `lsof`.
fn has_writer_in_lsof(path: &Path) -> bool {
    let mut command = Command::new("/usr/sbin/lsof");
    command.args(["-n", "-P", "-w", "-F", "fa", "--"]).arg(path).stdin(Stdio::null());
    let Ok(output) = command.output() else { return false };
    // Each descriptor has a line with its access: read, write or update.
    String::from_utf8_lossy(&output.stdout).lines().any(|line| matches!(line, "aw" | "au"))
}

fn has_writer_in_proc(path: &Path) -> bool {
    let list = |folder: &Path| fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path());
    let processes =
        list(Path::new("/proc")).filter(|process| process.file_name().is_some_and(|name| name != "self"));
    processes.flat_map(|process| list(&process.join("fd"))).any(|descriptor| {
        // The link's own mode says how the file was opened.
        fs::read_link(&descriptor).is_ok_and(|target| target == path)
            && descriptor.symlink_metadata().is_ok_and(|link| link.mode() & 0o200 != 0)
    })
}
