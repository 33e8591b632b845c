//! The layout of a pack: a `.tar.zst` of chunks, then an index in a frame that `zstd` skips. Parity follows.

use std::io::{self, Cursor, Write};
use std::ops::Range;

use zstd::zstd_safe::CParameter;

use crate::{Chunk, Hash, PACK_BYTES};

const LEVEL: i32 = 6;
const WINDOW_LOG: u32 = PACK_BYTES.ilog2();
const TAR_BLOCK: usize = 512;
const SKIPPABLE_FRAME: u32 = 0x184D_2A5C;
const INDEX_ENTRY: usize = 32 + 4;
/// The number of entries, then the start of their hash.
const INDEX_FOOTER: usize = 4 + 8;

/// Writes one pack.
pub(crate) struct PackWriter<W: Write> {
    tar: tar::Builder<zstd::Encoder<'static, W>>,
    members: Vec<Chunk>,
    plain_bytes: usize,
    limit: usize,
}

fn space_for(bytes: usize) -> usize {
    TAR_BLOCK + bytes.next_multiple_of(TAR_BLOCK)
}

impl<W: Write> PackWriter<W> {
    /// A pack of at most `limit` bytes before compression. It takes one chunk whatever the limit.
    pub(crate) fn new(output: W, limit: u64) -> io::Result<PackWriter<W>> {
        let mut encoder = zstd::Encoder::new(output, LEVEL)?;
        encoder.window_log(WINDOW_LOG)?;
        // The level's own table forgets most of the window. This saves 5% for a tenth more time.
        encoder.set_parameter(CParameter::HashLog(20))?;
        encoder.set_parameter(CParameter::MinMatch(6))?;
        encoder.include_checksum(true)?;
        // A tar file ends with two empty blocks.
        Ok(PackWriter {
            tar: tar::Builder::new(encoder),
            members: Vec::new(),
            plain_bytes: 2 * TAR_BLOCK,
            limit: limit.min(PACK_BYTES as u64) as usize,
        })
    }

    pub(crate) fn fits(&self, bytes: usize) -> bool {
        self.plain_bytes + space_for(bytes) <= self.limit
    }

    pub(crate) fn add(&mut self, chunk: Chunk, bytes: &[u8]) -> io::Result<()> {
        let mut header = tar::Header::new_ustar();
        header.set_size(chunk.length.into());
        header.set_mode(0o600);
        header.set_uid(0);
        header.set_gid(0);
        self.tar.append_data(&mut header, chunk.hash.to_string(), bytes)?;
        self.members.push(chunk);
        self.plain_bytes += space_for(bytes.len());
        Ok(())
    }

    pub(crate) fn finish(self) -> io::Result<(W, Vec<Chunk>)> {
        let mut output = self.tar.into_inner()?.finish()?;
        let entries: Vec<u8> = self
            .members
            .iter()
            .flat_map(|chunk| chunk.hash.0.into_iter().chain(chunk.length.to_le_bytes()))
            .collect();
        let number = |value: usize| u32::try_from(value).map(u32::to_le_bytes).map_err(io::Error::other);
        let frame: [&[u8]; 5] = [
            &SKIPPABLE_FRAME.to_le_bytes(),
            &number(entries.len() + INDEX_FOOTER)?,
            &entries,
            &number(self.members.len())?,
            &Hash::of(&entries).0[..8],
        ];
        output.write_all(&frame.concat())?;
        Ok((output, self.members))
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
