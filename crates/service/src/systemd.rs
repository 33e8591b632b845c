//! The systemd user unit.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use crate::{Error, Service, definition, unit_file};

const UNIT: &str = "xscriptd.service";

/// The manager starts before any shell profile is read, so it often ignores the shell's `XDG_CONFIG_HOME`.
/// The unit is therefore in one of two folders, which are the same when that variable is unset.
fn folders(service: &Service) -> [PathBuf; 2] {
    [service.config_home.join("systemd/user"), service.home.join(".config/systemd/user")]
}

pub(crate) fn path(service: &Service) -> PathBuf {
    let [configured, usual] = folders(service).map(|folder| folder.join(UNIT));
    if usual.is_file() && !configured.is_file() { usual } else { configured }
}

pub(crate) fn install(service: &Service, program: &Path, arguments: &[OsString]) -> Result<(), Error> {
    let [configured, usual] = folders(service);
    let is_searched = service.probe()?.contains(&*configured.to_string_lossy());
    let path = if is_searched { configured } else { usual }.join(UNIT);
    definition::write(&path, unit_file::render(program, arguments).as_bytes())?;
    service.run(&[&"daemon-reload"])?;
    // Given a path, systemd links the unit into its own folder if it searches neither of ours.
    service.run(&[&"enable", &"--force", &path])?;
    service.run(&[&"restart", &UNIT]).map(drop)
}

pub(crate) fn uninstall(service: &Service) -> Result<(), Error> {
    let is_reachable = service.probe().is_ok();
    if is_reachable {
        // Stopping a unit that the manager has not loaded fails, but leaves nothing running.
        if let Err(error) = service.run(&[&"stop", &UNIT])
            && service.run(&[&"is-active", &UNIT]).is_ok()
        {
            return Err(error);
        }
        // This fails for a unit that was never enabled or no longer parses; the links go below.
        let _ = service.run(&[&"disable", &UNIT]);
    }
    for folder in folders(service) {
        definition::remove(&folder.join("default.target.wants").join(UNIT))?;
        definition::remove(&folder.join(UNIT))?;
    }
    if is_reachable { service.run(&[&"daemon-reload"]).map(drop) } else { Ok(()) }
}
