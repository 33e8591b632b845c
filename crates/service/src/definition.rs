//! Puts a service definition on disk, and takes it away.

use std::fs::{self, DirBuilder, File, Permissions};
use std::io::{ErrorKind, Write};
use std::os::unix::fs::{DirBuilderExt, PermissionsExt};
use std::path::Path;

use crate::Error;

/// Replaces `path` in one step, so that the manager never reads half a definition.
pub(crate) fn write(path: &Path, content: &[u8]) -> Result<(), Error> {
    let folder = path.parent().unwrap_or(path);
    create_folder(folder)?;
    // launchd refuses a definition that others can write.
    let staged = tempfile::Builder::new().permissions(Permissions::from_mode(0o644)).tempfile_in(folder);
    let written = staged.and_then(|mut staged| {
        staged.write_all(content)?;
        staged.as_file().sync_all()?;
        Ok(staged.persist(path)?)
    });
    written.map_err(|cause| Error::File { operation: "write", path: path.to_owned(), cause })?;
    // Some file systems cannot sync a folder, and the definition is in place either way.
    let _ = File::open(folder).and_then(|folder| folder.sync_all());
    Ok(())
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
