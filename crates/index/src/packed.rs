//! Lists that are kept as one compressed value.

use std::cell::RefCell;
use std::io;
use std::ops::Range;

use rusqlite::Row;
use rusqlite::types::Type;
use serde::Serialize;
use serde::de::DeserializeOwned;
use zstd::bulk::{Compressor, Decompressor};

thread_local! {
    // Making either costs more than a small list does.
    static COMPRESSOR: RefCell<Compressor<'static>> = RefCell::default();
    static DECOMPRESSOR: RefCell<Decompressor<'static>> = RefCell::default();
}

/// No UTF-8 has this byte.
const END_OF_TEXT: u8 = 0xff;

fn compress(plain: &[u8]) -> io::Result<Vec<u8>> {
    COMPRESSOR.with_borrow_mut(|compressor| {
        compressor.include_checksum(true)?;
        compressor.compress(plain)
    })
}

pub(crate) fn pack<T: Serialize>(items: &[T]) -> io::Result<Vec<u8>> {
    if items.is_empty() { Ok(Vec::new()) } else { compress(&serde_json::to_vec(items)?) }
}

/// Not as JSON, so that one can be had without decoding the others.
pub(crate) fn pack_texts<'a>(texts: impl Iterator<Item = &'a str>) -> io::Result<Vec<u8>> {
    let mut plain = Vec::new();
    for text in texts {
        plain.extend_from_slice(text.as_bytes());
        plain.push(END_OF_TEXT);
    }
    if plain.is_empty() { Ok(plain) } else { compress(&plain) }
}

/// In one call, which needs no window of its own. The limit only keeps a corrupt size from being believed.
fn decompress(packed: &[u8]) -> io::Result<Vec<u8>> {
    let size = zstd::zstd_safe::get_frame_content_size(packed).ok().flatten().unwrap_or(0);
    DECOMPRESSOR.with_borrow_mut(|decompressor| decompressor.decompress(packed, size.min(256 << 20) as usize))
}

fn corrupt(column: usize, cause: io::Error) -> rusqlite::Error {
    rusqlite::Error::FromSqlConversionFailure(column, Type::Blob, cause.into())
}

pub(crate) fn unpack<T: DeserializeOwned>(row: &Row<'_>, column: usize) -> rusqlite::Result<Vec<T>> {
    let packed = row.get_ref(column)?.as_blob()?;
    if packed.is_empty() {
        return Ok(Vec::new());
    }
    let items = decompress(packed).and_then(|json| Ok(serde_json::from_slice(&json)?));
    items.map_err(|cause| corrupt(column, cause))
}

/// The texts at these places in the list.
pub(crate) fn unpack_texts(
    row: &Row<'_>,
    column: usize,
    places: Range<usize>,
) -> rusqlite::Result<Vec<String>> {
    let packed = row.get_ref(column)?.as_blob()?;
    if packed.is_empty() {
        return Ok(Vec::new());
    }
    let plain = decompress(packed).map_err(|cause| corrupt(column, cause))?;
    let mut texts = Vec::new();
    let mut start = 0;
    for (place, end) in memchr::memchr_iter(END_OF_TEXT, &plain).enumerate() {
        if places.contains(&place) {
            texts.push(String::from_utf8_lossy(&plain[start..end]).into_owned());
        }
        start = end + 1;
    }
    Ok(texts)
}
