//! Runs a manager's control program.

use std::ffi::OsStr;
use std::time::Duration;

use xscript_process::Exec;

use crate::{Error, Manager, Service, launchd};

/// Well over the time that a manager gives a daemon to stop.
const PATIENCE: Duration = Duration::from_secs(5 * 60);

impl Service {
    /// Returns what the control program printed.
    pub(crate) fn run(&self, arguments: &[&dyn AsRef<OsStr>]) -> Result<String, Error> {
        let mut words: Vec<&OsStr> = vec![self.control.as_ref()];
        if self.manager == Manager::Systemd {
            words.push("--user".as_ref());
        }
        words.extend(arguments.iter().map(|argument| argument.as_ref()));
        let (cause, exit_code) =
            match xscript_process::capture(Exec::cmd(words[0]).args(&words[1..]), PATIENCE) {
                Ok(output) if output.status.success() => return Ok(output.stdout),
                Ok(output) => match output.stderr.trim() {
                    "" => (output.status.to_string(), output.status.code()),
                    message => (message.to_owned(), output.status.code()),
                },
                Err(error) => (format!("cannot run {}: {error}", self.control.display()), None),
            };
        let command = words.join(OsStr::new(" ")).to_string_lossy().into_owned();
        let advice = match self.manager {
            Manager::Systemd => {
                format!("Look for the reason with `{}`, then try again.", self.logs_command())
            }
            Manager::Launchd => launchd::advice(),
        };
        Err(Error::Refused { command, cause, advice, exit_code })
    }

    /// Asks what any manager that can be reached will answer: of systemd, the folders that it searches.
    pub(crate) fn probe(&self) -> Result<String, Error> {
        let answer = match self.manager {
            Manager::Systemd => self.run(&[&"show", &"--property=UnitPath", &"--value"]),
            Manager::Launchd => self.run(&[&"print", &launchd::domain()]),
        };
        match answer {
            Err(Error::Refused { cause, .. }) => Err(Error::NoManager { manager: self.manager, cause }),
            answer => answer,
        }
    }
}
