//! Opens files in folders that others write to.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read, Seek, SeekFrom};
use std::os::unix::fs::OpenOptionsExt;
use std::path::Path;

use rustix::fs::OFlags;

use crate::transcript::recorder::LONGEST_FOLDER;

/// Opens a file for reading, without hanging if a FIFO has taken its place.
pub fn open_regular(path: &Path) -> io::Result<File> {
    let file = File::options().read(true).custom_flags(OFlags::NONBLOCK.bits().cast_signed()).open(path)?;
    match file.metadata()?.is_file() {
        true => Ok(file),
        false => Err(io::Error::new(io::ErrorKind::NotFound, "it is no longer a regular file")),
    }
}

pub(crate) fn first_bytes(path: &Path, most: u64) -> Option<Vec<u8>> {
    let mut bytes = Vec::new();
    open_regular(path).ok()?.take(most).read_to_end(&mut bytes).ok()?;
    Some(bytes)
}

pub(crate) fn last_bytes(path: &Path, most: u64) -> Option<Vec<u8>> {
    let (mut file, mut bytes) = (open_regular(path).ok()?, Vec::new());
    file.seek(SeekFrom::Start(file.metadata().ok()?.len().saturating_sub(most))).ok()?;
    file.take(most).read_to_end(&mut bytes).ok()?;
    Some(bytes)
}

/// A transcript's header, which may hold the model's whole instructions.
pub(crate) fn first_line(path: &Path) -> Option<Vec<u8>> {
    let mut line = Vec::new();
    BufReader::new(open_regular(path).ok()?.take(4 << 20)).read_until(b'\n', &mut line).ok()?;
    Some(line)
}

/// The path that a file holds, and nothing else.
pub fn path_in(file: impl Read) -> Option<String> {
    let mut text = String::new();
    file.take(LONGEST_FOLDER as u64).read_to_string(&mut text).ok()?;
    Some(text.trim_start_matches('\u{feff}').trim().to_owned()).filter(|path| !path.is_empty())
}
