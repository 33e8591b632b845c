//! The layout of a pack: a `.tar.zst` of chunks, then an index in a frame that `zstd` skips. Parity follows.

use std::io::{self, Cursor};
use std::ops::Range;

use zstd::bulk::Compressor;
use zstd::zstd_safe::CParameter;

use crate::{Chunk, Hash, PACK_BYTES};

const WINDOW_LOG: u32 = PACK_BYTES.ilog2();
const TAR_BLOCK: usize = 512;
const SKIPPABLE_FRAME: u32 = 0x184D_2A5C;
const INDEX_ENTRY: usize = 32 + 4;
/// The number of entries, then the start of their hash.
const INDEX_FOOTER: usize = 4 + 8;
/// A tar file ends with two empty blocks.
const TAR_END: usize = 2 * TAR_BLOCK;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Effort {
    /// Several times as fast, and an eighth larger until compaction writes it again.
    Quick,
    /// For good.
    Tight,
}

impl Effort {
    /// From the first bytes of a pack: only a tight one has zstd's own checksum, which no reader needs.
    pub(crate) fn of_pack(start: [u8; 5]) -> Effort {
        const HAS_CHECKSUM: u8 = 1 << 2;
        if start[4] & HAS_CHECKSUM == 0 { Effort::Quick } else { Effort::Tight }
    }

    fn compressor(self) -> io::Result<Compressor<'static>> {
        // A level's own hash table forgets most of the window.
        let (level, hash_log, shortest_match) = match self {
            Effort::Quick => (1, 17, 7),
            Effort::Tight => (8, 21, 6),
        };
        let mut compressor = Compressor::new(level)?;
        compressor.window_log(WINDOW_LOG)?;
        compressor.set_parameter(CParameter::HashLog(hash_log))?;
        compressor.set_parameter(CParameter::MinMatch(shortest_match))?;
        compressor.include_checksum(self == Effort::Tight)?;
        Ok(compressor)
    }
}

/// Makes one pack after another in the same memory. Each is compressed in one call, so zstd needs no window of its own.
pub(crate) struct PackWriter {
    compressor: Compressor<'static>,
    tar: Vec<u8>,
    members: Vec<Chunk>,
    /// The most bytes before compression. It takes one chunk whatever this is.
    pub(crate) limit: usize,
}

impl PackWriter {
    pub(crate) fn new(effort: Effort) -> io::Result<PackWriter> {
        let tar = Vec::with_capacity(PACK_BYTES);
        Ok(PackWriter { compressor: effort.compressor()?, tar, members: Vec::new(), limit: PACK_BYTES })
    }

    pub(crate) fn fits(&self, bytes: usize) -> bool {
        self.tar.len() + TAR_BLOCK + bytes.next_multiple_of(TAR_BLOCK) + TAR_END <= self.limit
    }

    pub(crate) fn add(&mut self, chunk: Chunk, bytes: &[u8]) -> io::Result<()> {
        let mut header = tar::Header::new_ustar();
        header.set_path(chunk.hash.to_string())?;
        header.set_size(chunk.length.into());
        header.set_mode(0o600);
        header.set_uid(0);
        header.set_gid(0);
        header.set_cksum();
        self.tar.extend_from_slice(header.as_bytes());
        self.tar.extend_from_slice(bytes);
        self.tar.resize(self.tar.len().next_multiple_of(TAR_BLOCK), 0);
        self.members.push(chunk);
        Ok(())
    }

    /// The pack without parity, and its members. The writer is then empty.
    pub(crate) fn finish(&mut self) -> io::Result<(Vec<u8>, Vec<Chunk>)> {
        self.tar.extend_from_slice(&[0; TAR_END]);
        let mut pack = self.compressor.compress(&self.tar)?;
        self.tar.clear();
        let members = std::mem::take(&mut self.members);
        let mut entries = Vec::new();
        for chunk in &members {
            entries.extend(chunk.hash.0);
            entries.extend(chunk.length.to_le_bytes());
        }
        let number = |value: usize| u32::try_from(value).map(u32::to_le_bytes).map_err(io::Error::other);
        pack.extend(SKIPPABLE_FRAME.to_le_bytes());
        pack.extend(number(entries.len() + INDEX_FOOTER)?);
        pack.extend(&entries);
        pack.extend(number(members.len())?);
        pack.extend(&Hash::of(&entries).0[..8]);
        Ok((pack, members))
    }
}

/// The index with which these bytes end, if it is whole.
pub(crate) fn index(pack: &[u8]) -> Option<Vec<Chunk>> {
    let (before, footer) = pack.split_last_chunk::<INDEX_FOOTER>()?;
    let (count, checksum) = footer.split_first_chunk()?;
    let length = usize::try_from(u32::from_le_bytes(*count)).ok()?.checked_mul(INDEX_ENTRY)?;
    let entries = &before[before.len().checked_sub(length)?..];
    let entry = |entry: &[u8]| {
        let (hash, length) = entry.split_first_chunk()?;
        Some(Chunk { hash: Hash(*hash), length: u32::from_le_bytes(length.try_into().ok()?) })
    };
    Hash::of(entries).0.starts_with(checksum).then(|| entries.chunks(INDEX_ENTRY).map(entry).collect())?
}

/// Where each member lies in a decoded pack, up to the first damage.
pub(crate) fn members(plain: &[u8]) -> Vec<(Hash, Range<usize>)> {
    let mut tar = tar::Archive::new(Cursor::new(plain));
    let Ok(entries) = tar.entries_with_seek() else { return Vec::new() };
    let member = |entry: tar::Entry<'_, _>| {
        let hash = str::from_utf8(&entry.path_bytes()).ok()?.parse().ok()?;
        let start = usize::try_from(entry.raw_file_position()).ok()?;
        let end = start.checked_add(usize::try_from(entry.size()).ok()?)?;
        (end <= plain.len()).then_some((hash, start..end))
    };
    entries.raw(true).map_while(Result::ok).filter_map(member).collect()
}
