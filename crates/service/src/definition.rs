//! Puts a service definition on disk, and takes it away.

use std::fs::{self, DirBuilder, File, OpenOptions};
use std::io::{self, ErrorKind, Write};
use std::os::unix::fs::{DirBuilderExt, OpenOptionsExt};
use std::path::Path;

use crate::Error;

/// Replaces `path` in one step, so that the manager never reads half a definition.
pub(crate) fn write(path: &Path, content: &[u8]) -> Result<(), Error> {
    let folder = path.parent().unwrap_or(path);
    create_folder(folder)?;
    let staged = path.with_extension("new");
    remove(&staged)?;
    if let Err(cause) = write_synced(&staged, content).and_then(|()| fs::rename(&staged, path)) {
        let _ = fs::remove_file(&staged);
        return Err(Error::File { operation: "write", path: path.to_owned(), cause });
    }
    // Some file systems cannot sync a folder, and the definition is in place either way.
    let _ = File::open(folder).and_then(|folder| folder.sync_all());
    Ok(())
}

fn write_synced(path: &Path, content: &[u8]) -> io::Result<()> {
    // launchd refuses a definition that others can write.
    let mut file = OpenOptions::new().write(true).create_new(true).mode(0o644).open(path)?;
    file.write_all(content)?;
    file.sync_all()
}

/// Creates `folder` and its missing parents, for their owner alone.
pub(crate) fn create_folder(folder: &Path) -> Result<(), Error> {
    let created = DirBuilder::new().recursive(true).mode(0o700).create(folder);
    created.map_err(|cause| Error::File { operation: "create", path: folder.to_owned(), cause })
}

/// Removes a file or link, if there is one.
pub(crate) fn remove(path: &Path) -> Result<(), Error> {
    match fs::remove_file(path) {
        Err(cause) if !matches!(cause.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => {
            Err(Error::File { operation: "remove", path: path.to_owned(), cause })
        }
        _ => Ok(()),
    }
}
