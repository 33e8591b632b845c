//! One interface over both managers.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use crate::control::Control;
use crate::{Error, Manager, launchd, linger, systemd};

/// xscriptd as a service of the current user, whether or not it is installed.
#[derive(Clone, Debug)]
pub struct Service {
    job: Job,
    control: Control,
}

#[derive(Clone, Debug)]
enum Job {
    Systemd(systemd::Unit),
    Launchd(launchd::Agent),
}

impl Service {
    /// Describes the service and changes nothing. `config_home` is `XDG_CONFIG_HOME` or `~/.config`.
    pub fn new(manager: Manager, home: &Path, config_home: &Path) -> Self {
        let job = match manager {
            Manager::Systemd => Job::Systemd(systemd::Unit::new(home, config_home)),
            Manager::Launchd => Job::Launchd(launchd::Agent::new(home, user_id())),
        };
        Self { job, control: Control::of(manager) }
    }

    /// Uses `program` instead of the `systemctl` or `launchctl` on `PATH`.
    #[must_use]
    pub fn with_control_program(mut self, program: &Path) -> Self {
        self.control.program = program.to_owned();
        self
    }

    /// The manager that runs this service.
    pub fn manager(&self) -> Manager {
        match self.job {
            Job::Systemd(_) => Manager::Systemd,
            Job::Launchd(_) => Manager::Launchd,
        }
    }

    /// The unit file or property list. Ask after installing: systemd has a say in where it goes.
    pub fn definition_path(&self) -> PathBuf {
        match &self.job {
            Job::Systemd(unit) => unit.path(),
            Job::Launchd(agent) => agent.path(),
        }
    }

    /// Whether the definition exists. This starts no process.
    pub fn is_installed(&self) -> bool {
        self.definition_path().is_file()
    }

    /// The file that the daemon should log to, if the manager keeps no log for it.
    pub fn log_file(&self) -> Option<PathBuf> {
        match &self.job {
            Job::Systemd(_) => None,
            Job::Launchd(agent) => Some(agent.log_file()),
        }
    }

    /// Fails with [`Error::NoManager`] unless the manager answers.
    pub fn check_manager(&self) -> Result<(), Error> {
        match &self.job {
            Job::Systemd(_) => systemd::check_manager(&self.control),
            Job::Launchd(agent) => agent.check_manager(&self.control),
        }
    }

    /// Writes the definition, enables the service, and starts or restarts it.
    ///
    /// `program` must be absolute. Nothing is written unless the manager answers.
    pub fn install(&self, program: &Path, arguments: &[OsString]) -> Result<(), Error> {
        if !program.is_absolute() {
            let reason = "the program's path must be absolute";
            return Err(Error::Unrepresentable { word: program.into(), reason });
        }
        match &self.job {
            Job::Systemd(unit) => unit.install(&self.control, program, arguments),
            Job::Launchd(agent) => agent.install(&self.control, program, arguments),
        }
    }

    /// Stops the service and removes its definition; returns false if there was none.
    ///
    /// If the manager does not answer, the definition still goes, and a daemon that runs is left running.
    pub fn uninstall(&self) -> Result<bool, Error> {
        if !self.is_installed() {
            return Ok(false);
        }
        match &self.job {
            Job::Systemd(unit) => unit.uninstall(&self.control)?,
            Job::Launchd(agent) => agent.uninstall(&self.control)?,
        }
        Ok(true)
    }

    /// A shell command that starts the service again.
    pub fn restart_command(&self) -> String {
        match &self.job {
            Job::Systemd(_) => systemd::RESTART_COMMAND.to_owned(),
            // Not `launchctl kickstart`, which fails for a job that is not loaded.
            Job::Launchd(_) => "xscriptd install".to_owned(),
        }
    }

    /// What else has to be so for that to work.
    pub fn restart_advice(&self) -> Option<String> {
        match &self.job {
            Job::Systemd(_) => None,
            Job::Launchd(agent) => Some(agent.restart_advice()),
        }
    }

    /// A shell command that shows the daemon's log.
    pub fn logs_command(&self) -> String {
        match &self.job {
            Job::Systemd(_) => systemd::LOGS_COMMAND.to_owned(),
            Job::Launchd(agent) => agent.logs_command(),
        }
    }

    /// Whether `loginctl enable-linger` is needed to keep the service running after logout; false if unknown.
    pub fn stops_at_logout(&self) -> bool {
        self.manager() == Manager::Systemd && linger::is_off(Path::new("/"), user_id())
    }
}

fn user_id() -> u32 {
    rustix::process::getuid().as_raw()
}
