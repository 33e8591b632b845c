//! Finding a `git` that can be run.

use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;
use std::time::Duration;

use xscript_process::{Exec, capture};

use crate::error::Cause;

/// The major and minor version.
pub(crate) const OLDEST: [u32; 2] = [2, 30];
const PATIENCE: Duration = Duration::from_secs(10);

/// A failure is not remembered, so that a server notices when git has been installed.
pub(crate) fn find() -> Result<&'static Path, Cause> {
    static FOUND: OnceLock<PathBuf> = OnceLock::new();
    if let Some(git) = FOUND.get() {
        return Ok(git);
    }
    let path = std::env::var_os("PATH").unwrap_or("/usr/bin:/bin".into());
    // A relative folder would be one of the repository's.
    let folders = std::env::split_paths(&path).filter(|folder| folder.is_absolute());
    let git = folders.map(|folder| folder.join("git")).find(|git| is_program(git)).ok_or(Cause::NoGit)?;
    if is_apple_stub(&git) {
        return Err(Cause::AppleStub);
    }
    Ok(FOUND.get_or_init(|| git))
}

fn is_program(path: &Path) -> bool {
    path.metadata().is_ok_and(|file| file.is_file() && file.permissions().mode() & 0o111 != 0)
}

/// Without Apple's tools, the `git` beside `xcode-select` only opens a dialog that offers to install them.
fn is_apple_stub(git: &Path) -> bool {
    let Ok(git) = git.canonicalize() else { return false };
    let selector = git.with_file_name("xcode-select");
    if !is_program(&selector) {
        return false;
    }
    let answer = capture(Exec::cmd(selector).arg("-p"), PATIENCE);
    !answer.is_ok_and(|tools| tools.status.success() && Path::new(tools.stdout.trim()).is_dir())
}

/// Its version, if that is before [`OLDEST`].
pub(crate) fn outdated_version(git: &Path) -> Option<String> {
    let answer = capture(Exec::cmd(git).arg("--version"), PATIENCE).ok()?;
    let version = answer.stdout.strip_prefix("git version ")?.split_whitespace().next()?;
    let mut numbers = version.split('.').map(str::parse::<u32>);
    let release = [numbers.next()?.ok()?, numbers.next()?.ok()?];
    (release < OLDEST).then(|| version.to_owned())
}
