//! Notices that the program's file was replaced, and tries the new one before the daemon gives way to it.

use std::ffi::OsString;
use std::path::PathBuf;
use std::time::{Duration, Instant};

use anyhow::anyhow;
use xscript_agents::Root;
use xscript_process::{Child, Supervisor};
use xscript_setup::{Flags, Setup};
use xscript_store::{Stamp, Store};

use crate::chores::stamp;
use crate::errand;

const LONGEST_TRIAL: Duration = Duration::from_secs(30);
/// A trial can fail for a reason that passes, such as a library that is installed next.
const RETRY_AFTER: Duration = Duration::from_secs(5 * 60);

/// The new program's side of the trial: it fails for whatever would keep it from starting, and writes nothing.
pub fn try_out(flags: &Flags, given_roots: &[Root]) -> anyhow::Result<()> {
    Store::open(&Setup::for_service(flags, given_roots)?.settings.archive)?;
    Ok(())
}

pub(crate) struct Upgrade {
    program: PathBuf,
    arguments: Vec<OsString>,
    running: Option<Stamp>,
    last_seen: Option<Stamp>,
    trial: Supervisor,
    next_trial: Instant,
}

impl Upgrade {
    pub(crate) fn awaited_at(program: PathBuf, arguments: Vec<OsString>) -> Upgrade {
        let running = stamp(&program);
        Upgrade {
            program,
            arguments,
            running,
            last_seen: running,
            trial: Supervisor::default(),
            next_trial: Instant::now(),
        }
    }

    /// Called every second. Until it says yes, the old daemon goes on archiving.
    pub(crate) fn is_ready(&mut self) -> bool {
        let seen = stamp(&self.program);
        // A file that is still being written changes from one look to the next.
        if std::mem::replace(&mut self.last_seen, seen) != seen {
            self.trial = Supervisor::default();
            self.next_trial = Instant::now();
            return false;
        }
        if seen.is_none() || seen == self.running {
            return false;
        }
        self.advance_trial().unwrap_or_else(|error| {
            tracing::warn!("the new {} does not run, so the old one stays: {error}", self.program.display());
            self.next_trial = Instant::now() + RETRY_AFTER;
            false
        })
    }

    /// Whether the new program has run to a good end.
    fn advance_trial(&mut self) -> anyhow::Result<bool> {
        if let Some(outcome) = self.trial.outcome(Duration::ZERO) {
            outcome.map_err(|failure| anyhow!("its trial ended with {failure}"))?;
            return Ok(true);
        }
        if !self.trial.is_busy() && Instant::now() >= self.next_trial {
            let command = errand::silent(&self.program).args(&self.arguments);
            self.trial = Supervisor::of(Child::start_in_our_group(command, LONGEST_TRIAL)?);
        }
        Ok(false)
    }
}
