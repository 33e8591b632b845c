//! Reads a client's own settings, which are never archived.

use std::io::Read;
use std::path::Path;

use json_comments::StripComments;
use serde::de::DeserializeOwned;

use crate::open::first_bytes;
use crate::{open_regular, path_in};

const LONGEST_FILE: u64 = 4 << 20;

pub(crate) fn parse<T: DeserializeOwned>(json: &[u8]) -> Option<T> {
    serde_json::from_slice(json.strip_prefix("\u{feff}".as_bytes()).unwrap_or(json)).ok()
}

pub(crate) fn read<T: DeserializeOwned>(path: &Path) -> Option<T> {
    parse(&first_bytes(path, LONGEST_FILE)?)
}

/// For a client that allows comments.
pub(crate) fn read_commented<T: DeserializeOwned>(path: &Path) -> Option<T> {
    let mut commented = first_bytes(path, LONGEST_FILE)?;
    // A comment on the last line needs its end.
    commented.push(b'\n');
    let mut json = Vec::new();
    StripComments::new(&commented[..]).read_to_end(&mut json).ok()?;
    parse(&json)
}

pub(crate) fn read_path(file: &Path) -> Option<String> {
    path_in(open_regular(file).ok()?)
}
