//! Reed-Solomon parity for a run of bytes, as a frame that `zstd` skips.
//!
//! The frame's shape follows from the length of what it protects, so there is no header whose loss would matter.

use std::io::{self, Read};

use reed_solomon_simd::engine::{DefaultEngine, Engine, Naive};
use reed_solomon_simd::rate::{DefaultRateDecoder, DefaultRateEncoder, RateDecoder, RateEncoder};

use crate::Hash;

/// What a disk loses at once.
pub(crate) const BLOCK: usize = 4096;
pub(crate) const DATA_BLOCKS_PER_PARITY_BLOCK: usize = 50;
const SKIPPABLE_FRAME: u32 = 0x184D_2A5D;
const HEADER: usize = 8;
const CHECKSUM: usize = 4;
/// One lost block can touch the last two blocks of data and the first of parity.
const FEWEST_PARITY_BLOCKS: usize = 3;

#[derive(Clone, Copy)]
pub(crate) struct Shape {
    pub(crate) payload: usize,
    data_blocks: usize,
    parity_blocks: usize,
}

fn checksum(block: &[u8]) -> [u8; CHECKSUM] {
    let [a, b, c, d, ..] = Hash::of(block).0;
    [a, b, c, d]
}

fn padded(bytes: &[u8]) -> Vec<u8> {
    let mut block = bytes.to_vec();
    block.resize(BLOCK, 0);
    block
}

impl Shape {
    pub(crate) fn of_payload(payload: usize) -> Shape {
        let data_blocks = payload.div_ceil(BLOCK).max(1);
        let parity_blocks = data_blocks.div_ceil(DATA_BLOCKS_PER_PARITY_BLOCK).max(FEWEST_PARITY_BLOCKS);
        Shape { payload, data_blocks, parity_blocks }
    }

    /// The shape of a file that ends with its own frame, if any shape gives this length.
    pub(crate) fn of_file(length: usize) -> Option<Shape> {
        let total = |payload| payload + Shape::of_payload(payload).frame_length();
        let mut candidates = 0..length;
        while !candidates.is_empty() {
            let middle = candidates.start.midpoint(candidates.end);
            if total(middle) < length {
                candidates.start = middle + 1;
            } else {
                candidates.end = middle;
            }
        }
        (total(candidates.start) == length).then(|| Shape::of_payload(candidates.start))
    }

    pub(crate) fn frame_length(self) -> usize {
        HEADER + self.parity_blocks * BLOCK + (self.data_blocks + self.parity_blocks) * CHECKSUM
    }

    pub(crate) fn header(self) -> [u8; HEADER] {
        let rest = (self.frame_length() - HEADER) as u64;
        (u64::from(SKIPPABLE_FRAME) | rest << 32).to_le_bytes()
    }

    /// The frame for a payload of this shape: the header, the parity blocks, and a checksum of every block.
    pub(crate) fn frame(self, payload: impl Read) -> io::Result<Vec<u8>> {
        self.frame_by(Naive::new(), payload)
    }

    /// The same, with a table of 8 MiB that stays for the life of the process. An idle daemon cannot afford that.
    pub(crate) fn frame_fast(self, payload: impl Read) -> io::Result<Vec<u8>> {
        self.frame_by(DefaultEngine::new(), payload)
    }

    fn frame_by(self, engine: impl Engine, payload: impl Read) -> io::Result<Vec<u8>> {
        let mut encoder = DefaultRateEncoder::new(self.data_blocks, self.parity_blocks, BLOCK, engine, None)
            .map_err(io::Error::other)?;
        let mut payload = payload.take(self.payload as u64).chain(io::repeat(0));
        let mut block = [0; BLOCK];
        let mut checksums = Vec::new();
        for _ in 0..self.data_blocks {
            payload.read_exact(&mut block)?;
            checksums.extend(checksum(&block));
            encoder.add_original_shard(block).map_err(io::Error::other)?;
        }
        let mut frame = self.header().to_vec();
        for block in encoder.encode().map_err(io::Error::other)?.recovery_iter() {
            frame.extend(block);
            checksums.extend(checksum(block));
        }
        frame.extend(checksums);
        Ok(frame)
    }

    /// Puts right the blocks of `payload` that fail their checksums, if enough others pass. The frame may be damaged
    /// too, so the caller checks the result.
    pub(crate) fn heal(self, payload: &mut [u8], frame: &[u8]) -> Option<()> {
        let (parity, checksums) = frame.get(HEADER..)?.split_at_checked(self.parity_blocks * BLOCK)?;
        let (of_data, of_parity) = checksums.split_at_checked(self.data_blocks * CHECKSUM)?;
        let mut decoder =
            DefaultRateDecoder::new(self.data_blocks, self.parity_blocks, BLOCK, Naive::new(), None).ok()?;
        for (index, (bytes, expected)) in payload.chunks(BLOCK).zip(of_data.chunks(CHECKSUM)).enumerate() {
            let block = padded(bytes);
            if checksum(&block) == expected {
                decoder.add_original_shard(index, block).ok()?;
            }
        }
        for (index, (block, expected)) in parity.chunks(BLOCK).zip(of_parity.chunks(CHECKSUM)).enumerate() {
            if checksum(block) == expected {
                decoder.add_recovery_shard(index, block).ok()?;
            }
        }
        let restored = decoder.decode().ok()?;
        for (index, bytes) in payload.chunks_mut(BLOCK).enumerate() {
            if let Some(block) = restored.restored_original(index) {
                bytes.copy_from_slice(&block[..bytes.len()]);
            }
        }
        Some(())
    }
}
