//! Runs a manager's control program.

use std::ffi::OsStr;
use std::path::PathBuf;
use std::process::{Command, Stdio};

use crate::{Error, Manager};

/// `systemctl --user` or `launchctl`.
#[derive(Clone, Debug)]
pub(crate) struct Control {
    pub(crate) program: PathBuf,
    leading_arguments: &'static [&'static str],
}

/// A run of the control program that did not succeed.
pub(crate) struct Failure {
    command: String,
    cause: String,
    pub(crate) exit_code: Option<i32>,
}

impl Control {
    pub(crate) fn of(manager: Manager) -> Self {
        match manager {
            Manager::Systemd => Self { program: "systemctl".into(), leading_arguments: &["--user"] },
            Manager::Launchd => Self { program: "launchctl".into(), leading_arguments: &[] },
        }
    }

    /// Runs the program to its end and returns what it printed.
    pub(crate) fn run(&self, arguments: &[&dyn AsRef<OsStr>]) -> Result<String, Failure> {
        let mut command = Command::new(&self.program);
        command.args(self.leading_arguments).args(arguments).stdin(Stdio::null());
        let (cause, exit_code) = match command.output() {
            Ok(output) if output.status.success() => {
                return Ok(String::from_utf8_lossy(&output.stdout).into_owned());
            }
            Ok(output) => match String::from_utf8_lossy(&output.stderr).trim() {
                "" => (output.status.to_string(), output.status.code()),
                message => (message.to_owned(), output.status.code()),
            },
            Err(error) => (format!("cannot run {}: {error}", self.program.display()), None),
        };
        let words = [command.get_program()].into_iter().chain(command.get_args());
        let command = words.map(OsStr::to_string_lossy).collect::<Vec<_>>().join(" ");
        Err(Failure { command, cause, exit_code })
    }
}

impl Failure {
    pub(crate) fn into_no_manager(self, manager: Manager) -> Error {
        Error::NoManager { manager, cause: self.cause }
    }

    pub(crate) fn into_refusal(self, advice: impl Into<String>) -> Error {
        Error::Refused { command: self.command, cause: self.cause, advice: advice.into() }
    }
}
