//! Lists that are kept as one compressed value, because they are only ever read whole.

use std::cell::RefCell;
use std::io;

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

pub(crate) fn pack<T: Serialize>(items: &[T]) -> io::Result<Vec<u8>> {
    if items.is_empty() {
        return Ok(Vec::new());
    }
    let json = serde_json::to_vec(items)?;
    COMPRESSOR.with_borrow_mut(|compressor| {
        compressor.include_checksum(true)?;
        compressor.compress(&json)
    })
}

/// In one call, which needs no window of its own. The limit only keeps a corrupt size from being believed.
fn decompress(packed: &[u8]) -> io::Result<Vec<u8>> {
    let size = zstd::zstd_safe::get_frame_content_size(packed).ok().flatten().unwrap_or(0);
    DECOMPRESSOR.with_borrow_mut(|decompressor| decompressor.decompress(packed, size.min(256 << 20) as usize))
}

pub(crate) fn unpack<T: DeserializeOwned>(row: &Row<'_>, column: usize) -> rusqlite::Result<Vec<T>> {
    let packed = row.get_ref(column)?.as_blob()?;
    if packed.is_empty() {
        return Ok(Vec::new());
    }
    let items = decompress(packed).and_then(|json| Ok(serde_json::from_slice(&json)?));
    items.map_err(|cause| rusqlite::Error::FromSqlConversionFailure(column, Type::Blob, cause.into()))
}
