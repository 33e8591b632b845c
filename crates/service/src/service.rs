//! One interface over both managers.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use rustix::process::getuid;

use crate::{Error, Manager, launchd, linger, systemd};

/// xscriptd as a service of the current user, whether or not it is installed.
#[derive(Clone, Debug)]
pub struct Service {
    pub(crate) manager: Manager,
    pub(crate) home: PathBuf,
    pub(crate) config_home: PathBuf,
    /// `systemctl` or `launchctl`.
    pub(crate) control: PathBuf,
}

impl Service {
    /// Describes the service and changes nothing. `config_home` is `XDG_CONFIG_HOME` or `~/.config`.
    pub fn new(manager: Manager, home: &Path, config_home: &Path) -> Self {
        let control = match manager {
            Manager::Systemd => "systemctl",
            Manager::Launchd => "launchctl",
        };
        Self { manager, home: home.to_owned(), config_home: config_home.to_owned(), control: control.into() }
    }

    /// Uses `program` instead of the `systemctl` or `launchctl` on `PATH`.
    #[must_use]
    pub fn with_control_program(mut self, program: &Path) -> Self {
        self.control = program.to_owned();
        self
    }

    /// The unit file or property list. Ask after installing: systemd has a say in where it goes.
    pub fn definition_path(&self) -> PathBuf {
        match self.manager {
            Manager::Systemd => systemd::path(self),
            Manager::Launchd => launchd::path(self),
        }
    }

    /// Whether the definition exists. This starts no process.
    pub fn is_installed(&self) -> bool {
        self.definition_path().is_file()
    }

    /// The file that the daemon should log to, if the manager keeps no log for it.
    pub fn log_file(&self) -> Option<PathBuf> {
        (self.manager == Manager::Launchd).then(|| self.home.join(launchd::LOG_FILE))
    }

    /// Fails with [`Error::NoManager`] unless the manager answers.
    pub fn check_manager(&self) -> Result<(), Error> {
        self.probe().map(drop)
    }

    /// Writes the definition, enables the service, and starts or restarts it.
    ///
    /// `program` must be absolute. Nothing is written unless the manager answers.
    pub fn install(&self, program: &Path, arguments: &[OsString]) -> Result<(), Error> {
        if !program.is_absolute() {
            let reason = "the program's path must be absolute";
            return Err(Error::Unrepresentable { word: program.into(), reason });
        }
        match self.manager {
            Manager::Systemd => systemd::install(self, program, arguments),
            Manager::Launchd => launchd::install(self, program, arguments),
        }
    }

    /// Stops the service and removes its definition; returns false if there was none.
    ///
    /// If the manager does not answer, the definition still goes, and a daemon that runs is left running.
    pub fn uninstall(&self) -> Result<bool, Error> {
        if !self.is_installed() {
            return Ok(false);
        }
        match self.manager {
            Manager::Systemd => systemd::uninstall(self)?,
            Manager::Launchd => launchd::uninstall(self)?,
        }
        Ok(true)
    }

    pub fn restart_command(&self) -> String {
        match self.manager {
            Manager::Systemd => "systemctl --user restart xscriptd".to_owned(),
            // Not `launchctl kickstart`, which fails for a job that is not loaded.
            Manager::Launchd => "xscriptd install".to_owned(),
        }
    }

    /// What else has to be so for the restart command to work.
    pub fn restart_advice(&self) -> Option<String> {
        (self.manager == Manager::Launchd)
            .then(|| format!("xscriptd must be switched on in {}.", launchd::LOGIN_ITEMS))
    }

    pub fn logs_command(&self) -> String {
        match self.manager {
            Manager::Systemd => "journalctl --user -u xscriptd".to_owned(),
            Manager::Launchd => format!("tail ~/{}", launchd::LOG_FILE),
        }
    }

    /// Whether `loginctl enable-linger` is needed to keep the service running after logout; false if unknown.
    pub fn stops_at_logout(&self) -> bool {
        self.manager == Manager::Systemd && linger::is_off(Path::new("/"), getuid().as_raw())
    }
}
