//! The steps that change a disk so that the change outlives a power cut.

use std::fs::{self, DirBuilder, File};
use std::io;
use std::os::unix::fs::DirBuilderExt;
use std::path::Path;

use rustix::io::Errno;

use crate::{Context, Error};

/// Marks a point at which a crash must do no harm.
///
/// With the `crash-hook` feature, the process is killed at the step whose number, from 1, is in
/// `XSCRIPTD_CRASH_AT`. Without it this does nothing.
#[inline]
pub fn step() {
    #[cfg(feature = "crash-hook")]
    {
        use std::sync::atomic::{AtomicU64, Ordering};
        static STEPS: AtomicU64 = AtomicU64::new(1);
        let step = STEPS.fetch_add(1, Ordering::SeqCst).to_string();
        if std::env::var_os("XSCRIPTD_CRASH_AT").is_some_and(|wanted| wanted == *step) {
            _ = rustix::process::kill_process(rustix::process::getpid(), rustix::process::Signal::KILL);
        }
    }
}

/// Flushes a file or folder to the disk.
pub fn sync(file: &File, path: &Path) -> Result<(), Error> {
    step();
    let unsupported = |error: &io::Error| {
        matches!(Errno::from_io_error(error), Some(Errno::NOTSUP | Errno::NOTTY | Errno::INVAL))
    };
    // Network shares refuse the full flush of macOS, and some refuse any flush of a folder.
    file.sync_all()
        .or_else(
            |error| {
                if unsupported(&error) { rustix::fs::fsync(file).map_err(Into::into) } else { Err(error) }
            },
        )
        .or_else(|error| if unsupported(&error) { Ok(()) } else { Err(error) })
        .cannot("sync", path)?;
    step();
    Ok(())
}

/// Flushes the names in a folder.
pub fn sync_folder(path: &Path) -> Result<(), Error> {
    sync(&File::open(path).cannot("open", path)?, path)
}

/// Makes a private folder, and any missing ones above it.
pub fn create_folder(path: &Path) -> Result<(), Error> {
    let Some(parent) = path.parent().filter(|_| !path.is_dir()) else { return Ok(()) };
    let parent = if parent.as_os_str().is_empty() { Path::new(".") } else { parent };
    create_folder(parent)?;
    DirBuilder::new().recursive(true).mode(0o700).create(path).cannot("create", path)?;
    sync_folder(parent)
}

/// Removes a file that may be gone already.
pub fn remove(path: &Path) -> Result<(), Error> {
    step();
    match fs::remove_file(path) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(()),
        result => result.cannot("remove", path),
    }
}
