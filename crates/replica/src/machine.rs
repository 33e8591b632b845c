//! Names this archive's folder on the remotes.

use std::io::Write;
use std::os::unix::fs::MetadataExt;

use xscript_store::{Context, Hash, Store, VersionId, durable};

use crate::Error;

/// A random token, bound to what a copy does not keep: its file's inode and birth time, and the system's id.
/// So a copied archive gets a folder of its own, and a moved one keeps its folder.
pub(crate) fn folder_name(store: &Store) -> Result<String, Error> {
    let path = store.path().join("machine");
    let _lock = store.lock_commits()?;
    if !path.exists() {
        let mut file = store.temporary()?;
        writeln!(file, "{}", VersionId::random()).cannot("write", &path)?;
        durable::sync(file.as_file(), &path)?;
        file.persist(&path).cannot("create", &path)?;
        durable::sync_folder(store.path())?;
    }
    let (token, file) =
        (std::fs::read(&path).cannot("read", &path)?, path.metadata().cannot("look at", &path)?);
    let born = file.created().ok().and_then(|time| time.duration_since(std::time::UNIX_EPOCH).ok());
    let place = format!("{} {}", file.ino(), born.unwrap_or_default().as_nanos());
    let system = std::fs::read("/etc/machine-id").unwrap_or_default();
    Ok(format!("{:.16}", Hash::of(&[&token, place.as_bytes(), &system].concat())))
}
