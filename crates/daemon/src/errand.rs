//! Runs this program for the daemon, so that work which may hang or take memory does neither in the daemon.

use std::path::Path;
use std::time::Duration;

use xscript_process::{Child, Exec, Redirection, Supervisor};
use xscript_setup::{SERVICE_CONFIG, Setup};

pub(crate) fn silent(program: &Path) -> Exec {
    let command = Exec::cmd(program).env_remove("NOTIFY_SOCKET");
    command.stdin(Redirection::Null).stdout(Redirection::Null).stderr(Redirection::Null)
}

/// The command and its arguments are still to be added.
pub(crate) fn command(program: &Path, setup: &Setup) -> Exec {
    silent(program).env(SERVICE_CONFIG, &setup.config_path).arg("--archive").arg(&setup.settings.archive)
}

/// If it cannot be started, the log says so and the supervisor is idle.
pub(crate) fn start(what: &str, command: Exec, limit: Duration) -> Supervisor {
    match Child::start_in_our_group(command, limit) {
        Ok(child) => Supervisor::of(child),
        Err(error) => {
            tracing::error!("cannot start {what}: {error}");
            Supervisor::default()
        }
    }
}
