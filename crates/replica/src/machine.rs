//! Names this archive's folder on the remotes.

use std::io;
use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::process::{Command, Stdio};

use xscript_store::{Context, Hash, Store, disk};

use crate::Error;

/// A random token, bound to what a copy does not keep: its file's inode and birth time, and the system's id.
/// So a copied archive gets a folder of its own, and a moved one keeps its folder.
pub(crate) fn folder_name(store: &Store) -> Result<String, Error> {
    let token = store.make_token()?;
    let file = store.token_path().metadata().cannot("look at", &store.token_path())?;
    let born = file.created().ok().and_then(|time| time.duration_since(std::time::UNIX_EPOCH).ok());
    let place = format!("{} {}", file.ino(), born.unwrap_or_default().as_nanos());
    let system = system_id(store)?;
    Ok(format!("{:.16}", Hash::of(&[&token, place.as_bytes(), &system].concat())))
}

fn system_id(store: &Store) -> Result<Vec<u8>, Error> {
    let path = Path::new("/etc/machine-id");
    let id = disk::if_present(path, std::fs::read(path))?.unwrap_or_default();
    if !id.is_empty() {
        return Ok(id);
    }
    // On its first Mac a store has no id, and so keeps the folder that release 0.1.0 gave it.
    match mac_hardware_id()? {
        Some(hardware) if !store.began_on(hardware)? => Ok(hardware.to_string().into_bytes()),
        _ => Ok(Vec::new()),
    }
}

/// `None` on any other system. A failure is an error, since a guess could send a clone to the original's folder.
fn mac_hardware_id() -> Result<Option<Hash>, Error> {
    let program = Path::new("/usr/sbin/ioreg");
    let mut command = Command::new(program);
    command.args(["-rd1", "-c", "IOPlatformExpertDevice"]).stdin(Stdio::null());
    let output = match command.output() {
        Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(None),
        Ok(output) if !output.status.success() => {
            Err(io::Error::other(format!("{}; try again", output.status)))
        }
        output => output,
    };
    let output = output.cannot("get this machine's id from", program)?;
    let text = String::from_utf8_lossy(&output.stdout);
    let id = text.lines().find_map(|line| line.trim().strip_prefix("\"IOPlatformUUID\" = "));
    Ok(id.map(|id| Hash::of(id.as_bytes())))
}
