//! The lowest reads. They tell a file that is not there from one that cannot be read.

use std::fs::{File, Metadata};
use std::io::{self, Read};
use std::os::unix::fs::FileExt;
use std::path::Path;

use crate::parity::BLOCK;
use crate::{Error, Unreadable};

/// More than any parity makes up for. Each can take a failing disk seconds.
const MOST_BAD_BLOCKS: usize = 128;

pub(crate) struct Fetched {
    /// With zeros for the blocks that could not be read.
    pub(crate) bytes: Vec<u8>,
    /// Why there are such blocks.
    pub(crate) failure: Option<Unreadable>,
}

/// `None` only if the system says that there is no such file.
pub fn if_present<T>(path: &Path, result: io::Result<T>) -> Result<Option<T>, Error> {
    match result {
        Ok(value) => Ok(Some(value)),
        Err(cause) if cause.kind() == io::ErrorKind::NotFound => Ok(None),
        Err(cause) => Err(Unreadable::new(path, cause).into()),
    }
}

pub fn look_at(path: &Path) -> Result<Option<Metadata>, Error> {
    if_present(path, path.metadata())
}

/// Reads up to `limit` bytes, and goes around blocks that the disk has lost.
pub(crate) fn fetch(path: &Path, limit: usize) -> Result<Option<Fetched>, Error> {
    let Some(file) = if_present(path, File::open(path))? else { return Ok(None) };
    let metadata = file.metadata().map_err(|cause| Unreadable::new(path, cause))?;
    let length = metadata.len().min(limit as u64);
    let mut bytes = Vec::with_capacity(length as usize);
    if (&file).take(length).read_to_end(&mut bytes).is_ok() {
        return Ok(Some(Fetched { bytes, failure: None }));
    }
    bytes.clear();
    bytes.resize(length as usize, 0);
    let mut causes = Vec::new();
    for (index, block) in bytes.chunks_mut(BLOCK).enumerate() {
        causes.extend(file.read_exact_at(block, (index * BLOCK) as u64).err());
        if causes.len() > MOST_BAD_BLOCKS {
            break;
        }
    }
    let failure = causes.pop().map(|cause| Unreadable::new(path, cause));
    Ok(Some(Fetched { bytes, failure }))
}
