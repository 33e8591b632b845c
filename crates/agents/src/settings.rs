//! Reads a client's own settings, which are never archived.

use std::io::Read;
use std::path::Path;

use serde::de::DeserializeOwned;

use crate::open_regular;

const LONGEST_FILE: u64 = 4 << 20;

pub(crate) fn parse<T: DeserializeOwned>(json: &[u8]) -> Option<T> {
    serde_json::from_slice(json.strip_prefix("\u{feff}".as_bytes()).unwrap_or(json)).ok()
}

pub(crate) fn read<T: DeserializeOwned>(path: &Path) -> Option<T> {
    let mut json = Vec::new();
    open_regular(path).ok()?.take(LONGEST_FILE).read_to_end(&mut json).ok()?;
    parse(&json)
}
