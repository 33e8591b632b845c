//! The steps that change a disk so that the change outlives a power cut.

use std::collections::BTreeMap;
use std::fs::{self, DirBuilder, File};
use std::io;
use std::os::unix::fs::{DirBuilderExt, MetadataExt};
use std::path::{Path, PathBuf};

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

/// Network shares refuse the full flush of macOS, and some refuse any flush of a folder.
fn is_unsupported(error: &io::Error) -> bool {
    // The first two differ on macOS.
    let refusals = [Errno::NOTSUP, Errno::OPNOTSUPP, Errno::NOTTY, Errno::INVAL];
    Errno::from_io_error(error).is_some_and(|errno| refusals.contains(&errno))
}

fn plain_flush(file: &File) -> io::Result<()> {
    // On macOS, `sync_data` is the full flush too.
    let flushed = match cfg!(target_os = "macos") {
        true => rustix::fs::fsync(file).map_err(io::Error::from),
        false => file.sync_data(),
    };
    flushed.or_else(|error| if is_unsupported(&error) { Ok(()) } else { Err(error) })
}

/// As [`sync`], for a caller that describes a failure itself.
pub fn flush(file: &File) -> io::Result<()> {
    match file.sync_all() {
        Err(error) if is_unsupported(&error) => plain_flush(file),
        result => result,
    }
}

/// Flushes a file or folder to the disk, together with all that [`write_out`] has given the same disk.
pub fn sync(file: &File, path: &Path) -> Result<(), Error> {
    step();
    flush(file).cannot("sync", path)?;
    step();
    Ok(())
}

/// Gives a file's content to its disk, where it is durable after the next [`sync`] on that disk.
///
/// On macOS, emptying the disk's own cache takes 5 to 18 ms, so a batch of files does that only once.
pub fn write_out(file: &File, path: &Path) -> Result<(), Error> {
    step();
    plain_flush(file).cannot("sync", path)?;
    step();
    Ok(())
}

pub fn sync_folder(path: &Path) -> Result<(), Error> {
    sync(&File::open(path).cannot("open", path)?, path)
}

/// Flushes the names in several folders, with one [`sync`] for each disk.
pub fn sync_folders(paths: impl IntoIterator<Item = PathBuf>) -> Result<(), Error> {
    let mut last_on_device = BTreeMap::new();
    for path in paths {
        let device = path.metadata().cannot("open", &path)?.dev();
        if let Some(earlier) = last_on_device.insert(device, path) {
            write_out(&File::open(&earlier).cannot("open", &earlier)?, &earlier)?;
        }
    }
    last_on_device.values().try_for_each(|path| sync_folder(path))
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
