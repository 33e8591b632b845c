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
mod options;
mod poll;
mod pusher;
mod scheduler;
mod setbacks;
mod upgrade;
mod upkeep;
mod watch;

use std::time::Duration;

use anyhow::{Context, Result, bail};
pub use options::{Ending, Options};
pub use upgrade::try_out;
use xscript_archive::Settings;
use xscript_health::heartbeat::Heartbeat;
use xscript_store::{Duty, Lock, Store};

/// `status` holds the lock for an instant when it probes, so one refusal means nothing.
fn become_the_daemon(store: &Store, settings: &Settings) -> Result<Lock> {
    for _ in 0..20 {
        if let Some(lock) = store.try_lock(Duty::Daemon)? {
            return Ok(lock);
        }
        std::thread::sleep(Duration::from_millis(25));
    }
    let process = Heartbeat::read(&settings.archive).map(|heartbeat| format!(" (process {})", heartbeat.pid));
    bail!(
        "another xscriptd is already running on {}{}; one is enough, and `xscriptd status` shows how it is doing",
        settings.archive.display(),
        process.unwrap_or_default()
    )
}

/// Archives until a signal or an upgrade, then saves what is pending.
pub fn run(options: Options) -> Result<Ending> {
    let chores = chores::Chores::new(options)?;
    let settings = chores.settings();
    // A thread holds its compressor and its share of the allocator until it ends.
    let runtime = tokio::runtime::Builder::new_current_thread()
        .enable_all()
        .thread_keep_alive(Duration::from_secs(1))
        .build();
    let runtime = runtime.context("cannot start the daemon")?;
    let result = runtime.block_on(async {
        // Listening begins before anyone can see the lock, so that no signal finds the daemon unready.
        let signals = scheduler::Signals::listen().context("cannot start the daemon")?;
        let store = Store::create(&settings.archive)?;
        let lock = become_the_daemon(&store, &settings)?;
        scheduler::Scheduler::new(chores, store, lock).run(signals).await
    });
    // A job that is still waiting for a lock or a disk is safe to abandon, as a crash would.
    runtime.shutdown_background();
    result
}
