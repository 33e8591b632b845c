//! Runs this program for the daemon, so that work which may hang or take memory does neither in the daemon.

use std::path::Path;

use xscript_process::{Exec, Redirection};
use xscript_setup::SERVICE_CONFIG;

/// The command and its arguments are still to be added.
pub(crate) fn command(program: &Path, archive: &Path, config: &Path) -> Exec {
    let command = Exec::cmd(program).env(SERVICE_CONFIG, config).env_remove("NOTIFY_SOCKET");
    command
        .arg("--archive")
        .arg(archive)
        .stdin(Redirection::Null)
        .stdout(Redirection::Null)
        .stderr(Redirection::Null)
}
