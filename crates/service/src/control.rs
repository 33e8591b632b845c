//! Runs a manager's control program.

use std::ffi::OsStr;
use std::path::PathBuf;
use std::time::Duration;

use xscript_process::Exec;

use crate::{Error, Manager};

/// Well over the time that a manager gives a daemon to stop.
const PATIENCE: Duration = Duration::from_secs(5 * 60);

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
        let mut words: Vec<&OsStr> = vec![self.program.as_ref()];
        words.extend(self.leading_arguments.iter().map(OsStr::new));
        words.extend(arguments.iter().map(|argument| argument.as_ref()));
        let (cause, exit_code) =
            match xscript_process::capture(Exec::cmd(words[0]).args(&words[1..]), PATIENCE) {
                Ok(output) if output.status.success() => return Ok(output.stdout),
                Ok(output) => match output.stderr.trim() {
                    "" => (output.status.to_string(), output.status.code()),
                    message => (message.to_owned(), output.status.code()),
                },
                Err(error) => (format!("cannot run {}: {error}", self.program.display()), None),
            };
        let command = words.join(OsStr::new(" ")).to_string_lossy().into_owned();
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
