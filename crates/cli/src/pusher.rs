//! Has the daemon push. Each push is a process of its own, so that a remote that hangs holds up nothing, and the
//! daemon neither opens a connection nor keeps a push's memory.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant, SystemTime};

use jiff::{SignedDuration, Timestamp};
use xscript_catalog::Catalog;
use xscript_replica::Remote;
use xscript_store::{Store, VersionId};

use crate::remotes;

const LOOK_INTERVAL: Duration = Duration::from_secs(3);
/// A push with nothing new still notices a remote that has lost something.
const LONGEST_REST: SignedDuration = SignedDuration::from_hours(12);
/// A push has no limit as a whole, since a first one can take hours. One pack on the slowest line takes half of this.
const LONGEST_STALL: Duration = Duration::from_secs(60 * 60);
/// Lets tests see a stall without waiting for it.
const STALL_VARIABLE: &str = "XSCRIPTD_PUSH_STALL_SECONDS";

struct Attempt {
    started: Instant,
    /// The remote's last sign of activity, and when that was first seen.
    activity: Option<SystemTime>,
    quiet_since: Instant,
    was_stopped: bool,
    running: Option<Child>,
    has_failed: bool,
}

impl Attempt {
    fn new(running: Option<Child>, has_failed: bool) -> Attempt {
        let now = Instant::now();
        Attempt { started: now, activity: None, quiet_since: now, was_stopped: false, running, has_failed }
    }

    /// A push can wait for ever on a dead mount, or on a macOS prompt that nobody sees.
    fn stop_if_stalled(&mut self, remote: &Remote, archive: &Path, limit: Duration) {
        let Some(child) = &mut self.running else { return };
        let activity = remote.last_activity(archive);
        if activity != self.activity {
            self.activity = activity;
            self.quiet_since = Instant::now();
        }
        if self.was_stopped || self.quiet_since.elapsed() < limit || !matches!(child.try_wait(), Ok(None)) {
            return;
        }
        _ = child.kill();
        self.was_stopped = true;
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
}

impl Drop for Attempt {
    fn drop(&mut self) {
        // A push resumes where it was killed.
        self.running.iter_mut().for_each(|child| _ = child.kill());
    }
}

pub struct Pusher {
    program: PathBuf,
    archive: PathBuf,
    config_path: PathBuf,
    interval: Duration,
    longest_stall: Duration,
    looked: Instant,
    looked_for_damage: Instant,
    damaged: Vec<VersionId>,
    attempts: HashMap<String, Attempt>,
}

impl Pusher {
    pub fn new(program: PathBuf, archive: &Path, config_path: &Path, interval: Duration) -> Pusher {
        let (archive, config_path) = (archive.to_owned(), config_path.to_owned());
        let stall_seconds = std::env::var(STALL_VARIABLE).ok().and_then(|text| text.parse().ok());
        Pusher {
            program,
            archive,
            config_path,
            interval,
            longest_stall: stall_seconds.map_or(LONGEST_STALL, Duration::from_secs),
            looked: Instant::now(),
            looked_for_damage: Instant::now(),
            damaged: Vec::new(),
            attempts: HashMap::new(),
        }
    }

    pub fn tick(&mut self) {
        if self.looked.elapsed() < LOOK_INTERVAL.min(self.interval) {
            return;
        }
        self.looked = Instant::now();
        // `status` reports a file that cannot be read.
        let remotes = remotes::recorded(&self.config_path).unwrap_or_default();
        let has_new_damage = !remotes.is_empty() && self.has_new_damage();
        for (name, remote) in remotes {
            let remote = Remote::from(remote);
            if self.has_rested(&name, &remote) && (has_new_damage || self.is_due(&remote)) {
                let running = self
                    .start(&name)
                    .inspect_err(|error| tracing::error!("cannot start a push: {error}"))
                    .ok();
                let has_failed = self.attempts.get(&name).is_some_and(|last| last.has_failed);
                self.attempts.insert(name, Attempt::new(running, has_failed));
            }
        }
    }

    /// A push also mends the archive from its remote, which the daemon itself never reaches for.
    fn has_new_damage(&mut self) -> bool {
        let is_resting = |attempt: &Attempt| attempt.started.elapsed() < self.interval;
        if self.looked_for_damage.elapsed() < self.interval || self.attempts.values().any(is_resting) {
            return false;
        }
        self.looked_for_damage = Instant::now();
        let damaged = Catalog::open_read_only(&self.archive).and_then(|catalog| catalog.damaged_versions());
        let damaged = damaged.unwrap_or_default();
        let is_news = damaged.iter().any(|version| !self.damaged.contains(version));
        self.damaged = damaged;
        is_news
    }

    fn has_rested(&mut self, name: &str, remote: &Remote) -> bool {
        let Some(attempt) = self.attempts.get_mut(name) else { return true };
        attempt.stop_if_stalled(remote, &self.archive, self.longest_stall);
        if let Some(status) = attempt.running.as_mut().and_then(|child| child.try_wait().ok()?) {
            attempt.running = None;
            match (std::mem::replace(&mut attempt.has_failed, !status.success()), status.success()) {
                (false, false) => {
                    let cause = remote.standing(&self.archive).trouble.unwrap_or_else(|| status.to_string());
                    tracing::error!("cannot push to {name}, and will keep trying: {cause}");
                }
                (true, true) => tracing::info!("pushing to {name} works again"),
                _ => {}
            }
        }
        let since_start = attempt.started.elapsed();
        // Somebody who has mended the remote and pushed by hand should not go on hearing of the service's failure.
        let has_worked_since = || {
            let standing = remote.standing(&self.archive);
            standing.trouble.is_none()
                && standing
                    .pushed
                    .is_some_and(|time| Timestamp::now().duration_since(time).unsigned_abs() < since_start)
        };
        attempt.running.is_none()
            && (since_start >= self.interval || (attempt.has_failed && has_worked_since()))
    }

    fn is_due(&self, remote: &Remote) -> bool {
        let standing = remote.standing(&self.archive);
        let journal = Store::open(&self.archive).and_then(|store| store.journal().sizes());
        standing.trouble.is_some()
            || standing.service_failure.is_some()
            || journal.is_ok_and(|sizes| sizes != standing.mark.journal)
            || standing.pushed.is_none_or(|time| Timestamp::now().duration_since(time).abs() > LONGEST_REST)
    }

    fn start(&self, name: &str) -> std::io::Result<Child> {
        let mut command = Command::new(&self.program);
        command.arg("--archive").arg(&self.archive).env(crate::context::SERVICE_CONFIG, &self.config_path);
        command.args(["push", "--service", "--", name]).env_remove("NOTIFY_SOCKET");
        command.stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null()).spawn()
    }
}
