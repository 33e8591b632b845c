//! Hands one alert to a process of its own, so that whatever that does holds up nothing.

use std::io::Write;
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, anyhow};
use rustix::process::{Pid, Signal, kill_process_group};
use serde::{Deserialize, Serialize};

use crate::config::Alerts;
use crate::problem::Problem;

/// What an alert's command reads on stdin.
#[derive(Serialize, Deserialize)]
pub struct Alert {
    pub kind: String,
    pub what: String,
    pub fix: String,
}

impl Alert {
    pub fn of(problem: &Problem) -> Alert {
        Alert { kind: problem.kind.into(), what: problem.what.clone(), fix: problem.first_step().into() }
    }
}

pub struct Delivery {
    child: Child,
    /// What to call it in the log.
    name: String,
    deadline: Instant,
}

impl Delivery {
    /// `None` if alerts are turned off. `program` is xscriptd, which shows the desktop notification.
    pub fn start(
        program: &Path,
        alerts: &Alerts,
        alert: &Alert,
        patience: Duration,
    ) -> Result<Option<Delivery>> {
        let (mut command, name) = match alerts.command.as_deref() {
            _ if alerts.enabled == Some(false) => return Ok(None),
            Some([]) => return Ok(None),
            Some([first, arguments @ ..]) => {
                let mut command = Command::new(first);
                command.args(arguments);
                (command, format!("the command {first:?} of [alerts]"))
            }
            None => {
                let mut command = Command::new(program);
                command.args(["run", "--notify"]);
                (command, "the desktop notification".to_owned())
            }
        };
        command.stdin(Stdio::piped()).stdout(Stdio::null()).env_remove("NOTIFY_SOCKET").process_group(0);
        let mut child = command.spawn().with_context(|| format!("cannot start {name}"))?;
        let mut line = serde_json::to_vec(alert)?;
        line.push(b'\n');
        // An empty pipe takes this much without waiting, and a command need not read it.
        child.stdin.take().map(|mut stdin| stdin.write_all(&line));
        Ok(Some(Delivery { child, name, deadline: Instant::now() + patience }))
    }

    /// `None` while it is still at work.
    pub fn result(&mut self) -> Option<Result<()>> {
        let is_late = Instant::now() >= self.deadline;
        match self.child.try_wait() {
            Ok(None) => {
                if is_late {
                    _ = kill_process_group(Pid::from_child(&self.child), Signal::KILL);
                }
                None
            }
            Ok(Some(status)) if status.success() => Some(Ok(())),
            Ok(Some(_)) if is_late => Some(Err(anyhow!("{} took too long", self.name))),
            Ok(Some(status)) => Some(Err(anyhow!("{} failed ({status})", self.name))),
            Err(error) => Some(Err(error.into())),
        }
    }
}

impl Drop for Delivery {
    fn drop(&mut self) {
        if let Ok(None) = self.child.try_wait() {
            _ = kill_process_group(Pid::from_child(&self.child), Signal::KILL);
        }
    }
}
