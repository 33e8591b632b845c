//! Has the daemon push. Each push is a process of its own, so that a remote that hangs holds up nothing, and the
//! daemon neither opens a connection nor keeps a push's memory.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant, SystemTime};

use jiff::{SignedDuration, Timestamp};
use xscript_catalog::Catalog;
use xscript_process::{Failure, Supervisor};
use xscript_replica::Remote;
use xscript_setup::{Setup, remotes};
use xscript_store::{Store, VersionId};

use crate::{Options, errand};

const LOOK_INTERVAL: Duration = Duration::from_secs(3);
/// The service's push also pulls, where the remote is set to. With nothing to push, it does so more rarely.
const PUSHES_PER_PULL: u32 = 3;
/// A push with nothing new still notices a remote that has lost something.
const LONGEST_REST: SignedDuration = SignedDuration::from_hours(12);

struct Attempt {
    started: Instant,
    activity: Option<SystemTime>,
    /// Dropping it kills the push, which later resumes where it was.
    running: Supervisor,
    has_failed: bool,
}

impl Attempt {
    /// How it ended, if it just has. A push can wait for ever on a dead mount, or on a macOS prompt that nobody sees,
    /// so it is stopped after `limit` without progress.
    fn outcome(&mut self, remote: &Remote, archive: &Path, limit: Duration) -> Option<Result<(), Failure>> {
        if !self.running.is_busy() {
            return None;
        }
        let activity = remote.last_activity(archive);
        if activity != self.activity {
            self.activity = activity;
            self.running.allow(limit);
        }
        let outcome = self.running.outcome(Duration::ZERO);
        if let Some(Err(Failure::TimedOut)) = outcome {
            let cause = format!(
                "the push to {} was stopped after {} minutes without progress; check that its disk or server answers, \
                 and on macOS look for a prompt that asks to allow xscriptd",
                remote.location,
                limit.as_secs() / 60
            );
            let started =
                Timestamp::now().checked_sub(self.started.elapsed()).unwrap_or_else(|_| Timestamp::now());
            if let Err(error) = remote.note_stopped_push(archive, started, cause) {
                tracing::error!("{error}");
            }
        }
        outcome
    }
}

pub struct Pusher {
    program: PathBuf,
    interval: Duration,
    longest_stall: Duration,
    looked: Instant,
    looked_for_damage: Instant,
    damaged: Vec<VersionId>,
    attempts: HashMap<String, Attempt>,
}

impl Pusher {
    pub fn new(options: &Options) -> Pusher {
        Pusher {
            program: options.program.clone(),
            interval: options.push_interval,
            longest_stall: options.longest_stall,
            looked: Instant::now(),
            looked_for_damage: Instant::now(),
            damaged: Vec::new(),
            attempts: HashMap::new(),
        }
    }

    pub fn tick(&mut self, setup: &Setup) {
        let archive = &setup.settings.archive;
        if self.looked.elapsed() < LOOK_INTERVAL.min(self.interval) {
            return;
        }
        self.looked = Instant::now();
        // `status` reports a file that cannot be read.
        let remotes = remotes::recorded(&setup.config_path).unwrap_or_default();
        let has_new_damage = !remotes.is_empty() && self.has_new_damage(archive);
        for (name, remote) in remotes {
            let pull_interval = self.interval.saturating_mul(PUSHES_PER_PULL);
            let is_pull_due = remote.pull
                && self.attempts.get(&name).is_none_or(|last| last.started.elapsed() >= pull_interval);
            let remote = Remote::from(remote);
            if self.has_rested(&name, &remote, archive)
                && (has_new_damage || is_pull_due || is_due(&remote, archive))
            {
                let command = errand::command(&self.program, setup).args(["push", "--service", "--", &name]);
                let running = errand::start("a push", command, self.longest_stall);
                let has_failed = self.attempts.get(&name).is_some_and(|last| last.has_failed);
                self.attempts
                    .insert(name, Attempt { started: Instant::now(), activity: None, running, has_failed });
            }
        }
    }

    /// A push also mends the archive from its remote, which the daemon itself never reaches for.
    fn has_new_damage(&mut self, archive: &Path) -> bool {
        let is_resting = |attempt: &Attempt| attempt.started.elapsed() < self.interval;
        if self.looked_for_damage.elapsed() < self.interval || self.attempts.values().any(is_resting) {
            return false;
        }
        self.looked_for_damage = Instant::now();
        let damaged = Catalog::open_read_only(archive).and_then(|catalog| catalog.damaged_versions());
        let damaged = damaged.unwrap_or_default();
        let is_news = damaged.iter().any(|version| !self.damaged.contains(version));
        self.damaged = damaged;
        is_news
    }

    fn has_rested(&mut self, name: &str, remote: &Remote, archive: &Path) -> bool {
        let Some(attempt) = self.attempts.get_mut(name) else { return true };
        match attempt.outcome(remote, archive, self.longest_stall) {
            Some(Ok(())) if attempt.has_failed => {
                tracing::info!("pushing to {name} works again");
                attempt.has_failed = false;
            }
            Some(Err(failure)) if !attempt.has_failed => {
                let cause = remote.standing(archive).trouble.unwrap_or_else(|| failure.to_string());
                tracing::error!("cannot push to {name}, and will keep trying: {cause}");
                attempt.has_failed = true;
            }
            _ => {}
        }
        let since_start = attempt.started.elapsed();
        // Somebody who has mended the remote and pushed by hand should not go on hearing of the service's failure.
        let has_worked_since = || {
            let standing = remote.standing(archive);
            standing.trouble.is_none()
                && standing
                    .pushed
                    .is_some_and(|time| Timestamp::now().duration_since(time).unsigned_abs() < since_start)
        };
        !attempt.running.is_busy()
            && (since_start >= self.interval || (attempt.has_failed && has_worked_since()))
    }
}

fn is_due(remote: &Remote, archive: &Path) -> bool {
    let standing = remote.standing(archive);
    let journal = Store::open(archive).and_then(|store| store.journal().sizes());
    standing.trouble.is_some()
        || standing.service_failure.is_some()
        || journal.is_ok_and(|sizes| sizes != standing.mark.journal)
        || standing.pushed.is_none_or(|time| Timestamp::now().duration_since(time).abs() > LONGEST_REST)
}
