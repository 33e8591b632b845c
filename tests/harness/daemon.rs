//! A daemon that ends with the test, and waiting on conditions.

use std::process::{Child, ExitStatus};
use std::time::{Duration, Instant};

use rustix::process::{Pid, Signal, kill_process};

use super::Home;

/// Generous, because tests share the machine. It stays below the daemon's periodic scan, which would hide a
/// change that was missed.
const PATIENCE: Duration = Duration::from_secs(20);

#[track_caller]
pub fn wait_until(claim: &str, mut holds: impl FnMut() -> bool) {
    let started = Instant::now();
    while !holds() {
        assert!(started.elapsed() < PATIENCE, "still not true after {PATIENCE:?}: {claim}");
        std::thread::sleep(Duration::from_millis(50));
    }
}

/// Dropping it is `kill -9`.
pub struct Daemon(pub Child);

impl Home {
    /// Starts `run` with these flags and waits until it holds its lock. It logs to `daemon.log` in the home.
    #[track_caller]
    pub fn daemon(&self, flags: &[&str]) -> Daemon {
        let log =
            std::fs::File::options().append(true).create(true).open(self.path.join("daemon.log")).unwrap();
        let daemon = Daemon(self.command(&[&["run"], flags].concat()).stderr(log).spawn().unwrap());
        wait_until("the daemon runs", || self.json(&["status"])["daemon"]["pid"] == daemon.0.id());
        daemon
    }
}

impl Daemon {
    pub fn signal(&self, signal: Signal) {
        kill_process(Pid::from_child(&self.0), signal).unwrap();
    }

    pub fn terminate(mut self) -> ExitStatus {
        self.signal(Signal::TERM);
        self.0.wait().unwrap()
    }
}

impl Drop for Daemon {
    fn drop(&mut self) {
        _ = self.0.kill();
        _ = self.0.wait();
    }
}
