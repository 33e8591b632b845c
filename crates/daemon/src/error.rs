//! Why a daemon cannot run.

use std::path::PathBuf;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(
        "another xscriptd is already running on {}{}; one is enough, and `xscriptd status` shows how it is doing",
        archive.display(), pid.map_or(String::new(), |pid| format!(" (process {pid})"))
    )]
    AlreadyRunning {
        archive: PathBuf,
        /// The other daemon's process id.
        pid: Option<u32>,
    },
    /// The archive was deleted or unmounted under it.
    #[error("the archive {} was removed while in use; start xscriptd again to make a new one", .0.display())]
    ArchiveRemoved(PathBuf),
    /// The store cannot be opened.
    #[error(transparent)]
    Store(#[from] xscript_store::Error),
    /// The system refused a signal handler or a timer.
    #[error("cannot start the daemon: {0}")]
    Runtime(#[from] std::io::Error),
}
