//! Notices that the program's file was replaced, and tries the new one before the daemon gives way to it.

use std::path::Path;
use std::time::{Duration, Instant};

use anyhow::anyhow;
use xscript_agents::Root;
use xscript_process::{Child, Supervisor};
use xscript_setup::{Flags, Setup};
use xscript_store::{Stamp, Store};

use crate::chores::stamp;
use crate::{Options, errand};

const LONGEST_TRIAL: Duration = Duration::from_secs(30);
/// A trial can fail for a reason that passes, such as a library that is installed next.
const RETRY_AFTER: Duration = Duration::from_secs(5 * 60);

/// The new program's side of the trial: it fails for whatever would keep it from starting, and writes nothing.
pub fn try_out(flags: &Flags, given_roots: &[Root]) -> anyhow::Result<()> {
    Store::open(&Setup::for_service(flags, given_roots)?.settings.archive)?;
    Ok(())
}

pub(crate) struct Upgrade {
    running: Option<Stamp>,
    last_seen: Option<Stamp>,
    trial: Supervisor,
    next_trial: Instant,
}

impl Upgrade {
    pub(crate) fn awaited_at(program: &Path) -> Upgrade {
        let running = stamp(program);
        Upgrade { running, last_seen: running, trial: Supervisor::default(), next_trial: Instant::now() }
    }

    /// Called every second. Until it says yes, the old daemon goes on archiving.
    pub(crate) fn is_ready(&mut self, options: &Options) -> bool {
        let seen = stamp(&options.program);
        // A file that is still being written changes from one look to the next.
        if std::mem::replace(&mut self.last_seen, seen) != seen {
            self.trial = Supervisor::default();
            self.next_trial = Instant::now();
            return false;
        }
        if seen.is_none() || seen == self.running {
            return false;
        }
        self.advance_trial(options).unwrap_or_else(|error| {
            tracing::warn!(
                "the new {} does not run, so the old one stays: {error}",
                options.program.display()
            );
            self.next_trial = Instant::now() + RETRY_AFTER;
            false
        })
    }

    /// Whether the new program has run to a good end.
    fn advance_trial(&mut self, options: &Options) -> anyhow::Result<bool> {
        if let Some(outcome) = self.trial.outcome(Duration::ZERO) {
            outcome.map_err(|failure| anyhow!("its trial ended with {failure}"))?;
            return Ok(true);
        }
        if !self.trial.is_busy() && Instant::now() >= self.next_trial {
            let command = errand::silent(&options.program).args(&options.arguments).arg("--trial");
            self.trial = Supervisor::of(Child::start_in_our_group(command, LONGEST_TRIAL)?);
        }
        Ok(false)
    }
}
