//! The systemd user unit.

use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};

use crate::control::Control;
use crate::{Error, Manager, definition, unit_file};

const UNIT: &str = "xscriptd.service";
pub(crate) const RESTART_COMMAND: &str = "systemctl --user restart xscriptd";
pub(crate) const LOGS_COMMAND: &str = "journalctl --user -u xscriptd";

/// The manager starts before any shell profile is read, so it often ignores the shell's `XDG_CONFIG_HOME`.
/// The unit is therefore in one of two folders, which are the same when that variable is unset.
#[derive(Clone, Debug)]
pub(crate) struct Unit {
    configured_folder: PathBuf,
    default_folder: PathBuf,
}

impl Unit {
    pub(crate) fn new(home: &Path, config_home: &Path) -> Self {
        Self {
            configured_folder: config_home.join("systemd/user"),
            default_folder: home.join(".config/systemd/user"),
        }
    }

    pub(crate) fn path(&self) -> PathBuf {
        let installed = self.folders().into_iter().find(|folder| folder.join(UNIT).is_file());
        installed.unwrap_or(&self.configured_folder).join(UNIT)
    }

    pub(crate) fn install(
        &self,
        control: &Control,
        program: &Path,
        arguments: &[OsString],
    ) -> Result<(), Error> {
        let is_searched = search_path(control)?.contains(&*self.configured_folder.to_string_lossy());
        let path = if is_searched { &self.configured_folder } else { &self.default_folder }.join(UNIT);
        definition::write(&path, unit_file::render(program, arguments).as_bytes())?;
        request(control, &[&"daemon-reload"])?;
        // Given a path, systemd links the unit into its own folder if it searches neither of ours.
        request(control, &[&"enable", &"--force", &path])?;
        request(control, &[&"restart", &UNIT])
    }

    pub(crate) fn uninstall(&self, control: &Control) -> Result<(), Error> {
        let is_reachable = check_manager(control).is_ok();
        if is_reachable {
            stop(control)?;
            // This fails for a unit that was never enabled or no longer parses; the links go below.
            let _ = control.run(&[&"disable", &UNIT]);
        }
        for folder in self.folders() {
            definition::remove(&folder.join("default.target.wants").join(UNIT))?;
            definition::remove(&folder.join(UNIT))?;
        }
        if is_reachable { request(control, &[&"daemon-reload"]) } else { Ok(()) }
    }

    fn folders(&self) -> [&PathBuf; 2] {
        [&self.configured_folder, &self.default_folder]
    }
}

pub(crate) fn check_manager(control: &Control) -> Result<(), Error> {
    search_path(control).map(drop)
}

fn search_path(control: &Control) -> Result<String, Error> {
    let folders = control.run(&[&"show", &"--property=UnitPath", &"--value"]);
    folders.map_err(|failure| failure.into_no_manager(Manager::Systemd))
}

fn stop(control: &Control) -> Result<(), Error> {
    // Stopping a unit that the manager has not loaded fails, but leaves nothing running.
    request(control, &[&"stop", &UNIT])
        .or_else(|error| if control.run(&[&"is-active", &UNIT]).is_ok() { Err(error) } else { Ok(()) })
}

fn request(control: &Control, arguments: &[&dyn AsRef<OsStr>]) -> Result<(), Error> {
    let advice = format!("Look for the reason with `{LOGS_COMMAND}`, then try again.");
    control.run(arguments).map(drop).map_err(|failure| failure.into_refusal(advice))
}
