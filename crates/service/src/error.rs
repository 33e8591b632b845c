//! What can go wrong, and what to do about it.

use std::ffi::OsString;
use std::io;
use std::path::PathBuf;

use crate::Manager;

/// A failure to install or remove the service. Each message is complete, with its cause and its fix.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// The manager is not installed, is not running, or cannot be reached from this login.
    #[error("cannot reach the {manager} service manager: {cause}\n{}", how_to_reach(*.manager))]
    NoManager {
        /// The manager that was asked.
        manager: Manager,
        /// Why its control program failed.
        cause: String,
    },
    /// The manager refused a request.
    #[error("`{command}` failed: {cause}\n{advice}")]
    Refused {
        /// The command line that failed.
        command: String,
        /// What it printed, or how it ended.
        cause: String,
        advice: String,
    },
    /// A file or folder could not be changed.
    #[error(
        "cannot {operation} {}: {cause}\nCheck that its folder is writable and that the disk has room.",
        path.display()
    )]
    File {
        /// What was being done, as a verb.
        operation: &'static str,
        path: PathBuf,
        cause: io::Error,
    },
    /// The program or an argument cannot be written in a service definition.
    #[error("cannot put {word:?} in the service definition: {reason}\nUse another path.")]
    Unrepresentable {
        /// The program or argument.
        word: OsString,
        /// The rule that it breaks.
        reason: &'static str,
    },
    /// The launchd template that this build embeds is not a valid property list.
    #[error("cannot fill in the launchd template: {cause}\nRebuild xscriptd with an intact launchd/ folder.")]
    Template {
        /// What is wrong with it.
        cause: String,
    },
}

fn how_to_reach(manager: Manager) -> &'static str {
    match manager {
        Manager::Systemd => {
            "After su or sudo, log in directly or set XDG_RUNTIME_DIR=/run/user/$(id -u).\n\
             Without systemd, keep `xscriptd run` going some other way, or run `xscriptd sync` from cron."
        }
        Manager::Launchd => {
            "A launchd agent needs a desktop login on macOS; SSH alone is not enough.\n\
             Without one, keep `xscriptd run` going some other way, or run `xscriptd sync` from cron."
        }
    }
}
