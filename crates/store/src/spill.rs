//! Decoded packs in a scratch file, where a chunk costs one small read.
//!
//! The file has no name, so nothing is left of it when the process ends in any way. Nothing depends on it: where it
//! cannot be written or read, the pack is decoded again.

use std::collections::HashMap;
use std::fs::File;
use std::ops::Range;
use std::os::unix::fs::FileExt;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, OnceLock};

use crate::decoded::Decoded;
use crate::{Hash, Store};

/// Also bounds the memory that the lists of members take.
const MOST_BYTES: u64 = 8 << 30;
/// It leaves this many times its size free, since a restore may be writing to the same disk.
const ROOM_LEFT: u64 = 3;

#[derive(Default)]
pub(crate) struct Spill {
    file: OnceLock<Option<Arc<File>>>,
    length: AtomicU64,
}

pub(crate) struct Spilled {
    file: Arc<File>,
    offset: u64,
    members: HashMap<Hash, Range<usize>>,
}

impl Spill {
    pub(crate) fn add(&self, store: &Store, pack: &Decoded) -> Option<Spilled> {
        let length = pack.plain.len() as u64;
        let offset = self.length.fetch_add(length, Ordering::Relaxed);
        let end = offset + length;
        if end > MOST_BYTES || store.need_room(end * ROOM_LEFT).is_err() {
            return None;
        }
        let create = || tempfile::tempfile_in(store.path().join("tmp")).ok().map(Arc::new);
        let file = self.file.get_or_init(create).clone()?;
        file.write_all_at(&pack.plain, offset).ok()?;
        Some(Spilled { file, offset, members: pack.members.clone() })
    }
}

impl Spilled {
    /// Whether `bytes` now holds the chunk, checked against its hash.
    pub(crate) fn read(&self, hash: Hash, bytes: &mut Vec<u8>) -> bool {
        let Some(range) = self.members.get(&hash) else { return false };
        bytes.resize(range.len(), 0);
        self.file.read_exact_at(bytes, self.offset + range.start as u64).is_ok() && Hash::of(bytes) == hash
    }
}
