//! Hands one alert to a process of its own, so that whatever that does holds up nothing.

use std::path::Path;
use std::time::Duration;

use anyhow::{Context, Result, anyhow};
use serde::{Deserialize, Serialize};
use xscript_process::{Child, Exec, Failure, Redirection, Supervisor};
use xscript_setup::config::Alerts;

/// What an alert's command reads on stdin.
#[derive(Serialize, Deserialize)]
pub struct Alert {
    pub kind: String,
    pub what: String,
    pub fix: String,
}

pub struct Delivery {
    supervisor: Supervisor,
    name: String,
}

impl Delivery {
    /// `None` if alerts are turned off. `program` is xscriptd, which shows the desktop notification.
    pub fn start(
        program: &Path,
        alerts: &Alerts,
        alert: &Alert,
        patience: Duration,
    ) -> Result<Option<Delivery>> {
        let (command, name) = match alerts.command.as_deref() {
            _ if alerts.enabled == Some(false) => return Ok(None),
            Some([]) => return Ok(None),
            Some([first, arguments @ ..]) => {
                (Exec::cmd(first).args(arguments), format!("the command {first:?} of [alerts]"))
            }
            None => (Exec::cmd(program).args(["run", "--notify"]), "the desktop notification".to_owned()),
        };
        let command = command.stdin(Redirection::Pipe).stdout(Redirection::Null).env_remove("NOTIFY_SOCKET");
        let mut child = Child::start(command, patience).with_context(|| format!("cannot start {name}"))?;
        child.send(format!("{}\n", serde_json::to_string(alert)?).as_bytes());
        Ok(Some(Delivery { supervisor: Supervisor::of(child), name }))
    }

    /// `None` if it is still at work after `patience`.
    pub fn result(&mut self, patience: Duration) -> Option<Result<()>> {
        Some(self.supervisor.outcome(patience)?.map_err(|failure| match failure {
            Failure::TimedOut => anyhow!("{} took too long", self.name),
            failure => anyhow!("{} failed ({failure})", self.name),
        }))
    }
}
