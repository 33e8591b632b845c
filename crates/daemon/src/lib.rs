//! The daemon decides when to look; `xscript-archive` does the rest.
//!
//! Scans give correctness, and events only shorten the wait. Work runs in lanes that do not wait for each
//! other: small changes, larger files, huge files, parsing and upkeep. There is no RPC: a lock says that a
//! daemon runs, and a [`Heartbeat`] file says how it is doing.

mod backlog;
mod briefer;
mod chores;
mod errand;
mod job;
mod note_taker;
mod poll;
mod pusher;
mod scheduler;
mod setbacks;
mod upgrade;
mod upkeep;
mod watch;

use std::ffi::OsString;
use std::path::PathBuf;
use std::time::Duration;

pub use chores::Chores;
pub use upgrade::try_out;
use xscript_archive::Settings;
use xscript_health::heartbeat::{self, Heartbeat, Watching};
use xscript_store::{Duty, Lock, Store};

pub struct Options {
    /// Whether to ask the system for file events.
    pub events: bool,
    /// How long after the start upkeep may begin, and how often it is considered.
    pub upkeep_interval: Duration,
    /// Called every second. Gives new settings when the configuration has changed.
    pub reload: Box<dyn FnMut() -> Option<Settings>>,
    /// The path that this process was started by.
    pub program: PathBuf,
    /// The arguments with which a new program there succeeds only if it could take this daemon's place.
    pub trial: Vec<OsString>,
}

/// Why a daemon has ended without an error.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Ending {
    Stopped,
    /// A new program that runs is at [`Options::program`], and should take this one's place.
    Upgraded,
}

/// Why a daemon cannot run.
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

/// `status` holds the lock for an instant when it probes, so one refusal means nothing.
fn become_the_daemon(store: &Store, settings: &Settings) -> Result<Lock, Error> {
    for _ in 0..20 {
        if let Some(lock) = store.try_lock(Duty::Daemon)? {
            return Ok(lock);
        }
        std::thread::sleep(Duration::from_millis(25));
    }
    let pid = Heartbeat::read(&settings.archive).map(|heartbeat| heartbeat.pid);
    Err(Error::AlreadyRunning { archive: settings.archive.clone(), pid })
}

/// Archives until a signal or an upgrade, then saves what is pending.
pub fn run(settings: Settings, options: Options) -> Result<Ending, Error> {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    let result = runtime.block_on(async {
        // Listening begins before anyone can see the lock, so that no signal finds the daemon unready.
        let signals = scheduler::Signals::listen()?;
        let store = Store::create(&settings.archive)?;
        let lock = become_the_daemon(&store, &settings)?;
        scheduler::Scheduler::new(settings, options, store, lock).run(signals).await
    });
    // A job that is still waiting for a lock or a disk is safe to abandon, as a crash would.
    runtime.shutdown_background();
    result
}
