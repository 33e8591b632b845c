//! Names this archive's folder on the remotes.

use std::os::unix::fs::MetadataExt;
use std::path::Path;

use xscript_store::{Context, Hash, Store, disk};

use crate::Error;

/// A random token, bound to what a copy does not keep: its file's inode and birth time, and the system's id.
/// So a copied archive gets a folder of its own, and a moved one keeps its folder.
pub(crate) fn folder_name(store: &Store) -> Result<String, Error> {
    let token = store.make_token()?;
    let file = store.token_path().metadata().cannot("look at", &store.token_path())?;
    let born = file.created().ok().and_then(|time| time.duration_since(std::time::UNIX_EPOCH).ok());
    let place = format!("{} {}", file.ino(), born.unwrap_or_default().as_nanos());
    let system = Path::new("/etc/machine-id");
    let system = disk::if_present(system, std::fs::read(system))?.unwrap_or_default();
    Ok(format!("{:.16}", Hash::of(&[&token, place.as_bytes(), &system].concat())))
}
