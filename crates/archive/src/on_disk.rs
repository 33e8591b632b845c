//! A file in an agent's folder: whether it is there, whether it has come to rest, and how it is opened.

use std::io::{self, Read};
use std::path::Path;
use std::time::{Duration, SystemTime};

use xscript_agents::open_regular;
use xscript_store::Millis;

/// How long a writer may take to say which project it is in.
const GRACE: Duration = Duration::from_secs(10);

/// How long a file must rest before it is hashed again for an edit that hid behind an append.
const QUIET: Duration = Duration::from_secs(5 * 60);

/// A frame that needs a window of more than 32 MiB is stored undecoded, which keeps the memory bounded.
const LARGEST_WINDOW_LOG: u32 = 25;

pub(crate) fn is_past_grace(written: SystemTime) -> bool {
    written.elapsed().unwrap_or_else(|ahead| ahead.duration()) >= GRACE
}

/// The ctime before which a file counts as quiet.
pub(crate) fn quiet_since() -> i64 {
    (Millis::now().0 - QUIET.as_millis() as i64).saturating_mul(1_000_000)
}

/// Only "no such file" counts: a file in a folder that cannot be read may well be there.
pub(crate) fn is_missing(path: &Path) -> bool {
    match path.metadata() {
        Ok(metadata) => !metadata.is_file(),
        Err(error) => matches!(error.kind(), io::ErrorKind::NotFound | io::ErrorKind::NotADirectory),
    }
}

pub(crate) fn decoder<'a>(input: impl Read + 'a) -> io::Result<Box<dyn Read + 'a>> {
    let mut decoder = zstd::Decoder::new(input)?;
    decoder.window_log_max(LARGEST_WINDOW_LOG)?;
    Ok(Box::new(decoder))
}

/// Opens a transcript that need not be archived, decoding it if it is a `.zst`.
pub fn open_transcript(path: &Path) -> io::Result<Box<dyn Read>> {
    let file = open_regular(path)?;
    if path.extension().is_some_and(|extension| extension == "zst") {
        decoder(file)
    } else {
        Ok(Box::new(file))
    }
}
