//! A running process with a deadline.

use std::io::{self, Write};
use std::os::unix::process::ExitStatusExt as _;
use std::process::ExitStatus;
use std::time::{Duration, Instant};

use signal_hook::consts::SIGKILL;
use subprocess::unix::{ExitStatusExt, JobExt};
use subprocess::{Exec, ExecExt, Job};

/// A process that is stuck on a dead mount does not end even when killed.
const TIME_TO_DIE: Duration = Duration::from_secs(1);

/// A process that is killed, with all that it started, at its deadline or when this is dropped.
pub struct Child {
    job: Job,
    since: Instant,
    limit: Duration,
    /// Whether [`Child::wait`] has killed it.
    pub(crate) has_timed_out: bool,
}

impl Child {
    /// Starts it as the leader of a process group.
    pub fn start(command: Exec, limit: Duration) -> io::Result<Child> {
        Child::start_in_our_group(command.setpgid(), limit)
    }

    /// For a program that starts no others. Whatever kills our group, as launchd does, then ends it too.
    pub fn start_in_our_group(command: Exec, limit: Duration) -> io::Result<Child> {
        Ok(Child { job: command.detached().start()?, since: Instant::now(), limit, has_timed_out: false })
    }

    /// Writes all of its piped input, which must be short enough for an empty pipe. It need not read that.
    pub fn send(&mut self, input: &[u8]) {
        if let Some(mut stdin) = self.job.stdin.take() {
            _ = stdin.write_all(input);
        }
    }

    /// Its piped stdout and stderr, to their ends or to `most_bytes`.
    pub(crate) fn read_output(&mut self, most_bytes: usize) -> io::Result<(String, String)> {
        let time_left = self.time_left();
        self.job.communicate()?.limit_time(time_left).limit_size(most_bytes).read_string()
    }

    /// Sets the deadline to `limit` from now.
    pub fn allow(&mut self, limit: Duration) {
        self.since = Instant::now();
        self.limit = limit;
    }

    /// Zero once the deadline has passed.
    pub fn time_left(&self) -> Duration {
        self.limit.saturating_sub(self.since.elapsed())
    }

    /// Waits for at most `patience`, and kills it if the deadline has come. `None` if it was still running.
    pub fn wait(&mut self, patience: Duration) -> io::Result<Option<ExitStatus>> {
        let Some(status) = self.job.wait_timeout(patience.min(self.time_left()))? else {
            if self.time_left().is_zero() {
                self.has_timed_out = true;
                self.kill();
            }
            return Ok(None);
        };
        let status = status.into_raw().ok_or_else(|| io::Error::other("its exit status was lost"))?;
        Ok(Some(ExitStatus::from_raw(status)))
    }

    /// Neither call signals a process that has been reaped, whose id may be another's by now.
    fn kill(&self) {
        _ = self.job.send_signal_group(SIGKILL);
        _ = self.job.kill();
    }
}

impl Drop for Child {
    fn drop(&mut self) {
        self.kill();
        _ = self.job.wait_timeout(TIME_TO_DIE);
    }
}
