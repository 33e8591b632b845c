//! What can go wrong, and what to do about it.

use std::ffi::OsString;
use std::io;
use std::path::PathBuf;

use crate::Manager;

/// A failure to install or remove the service. Each message is complete, with its cause and its fix.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("cannot reach the {manager} service manager: {cause}\n{}", how_to_reach(*.manager))]
    NoManager { manager: Manager, cause: String },
    #[error("`{command}` failed: {cause}\n{advice}")]
    Refused { command: String, cause: String, advice: String, exit_code: Option<i32> },
    #[error(
        "cannot {operation} {}: {cause}\nCheck that its folder is writable and that the disk has room.",
        path.display()
    )]
    File { operation: &'static str, path: PathBuf, cause: io::Error },
    #[error("cannot put {word:?} in the service definition: {reason}\nUse another path.")]
    Unrepresentable { word: OsString, reason: &'static str },
    #[error("cannot fill in the launchd template: {cause}\nRebuild xscriptd with an intact launchd/ folder.")]
    Template { cause: String },
}

fn how_to_reach(manager: Manager) -> &'static str {
    match manager {
        Manager::Systemd => {
            "After su or sudo, log in directly or set XDG_RUNTIME_DIR=/run/user/$(id -u).\n\
             Without systemd, keep `xscriptd run` going, or have cron run `xscriptd sync`."
        }
        Manager::Launchd => {
            "A launchd agent needs a desktop login on macOS; SSH alone is not enough.\n\
             Without one, keep `xscriptd run` going, or have cron run `xscriptd sync`."
        }
    }
}
