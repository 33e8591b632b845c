//! Decodes an object, and finds its chunks.

use std::collections::HashMap;
use std::io::{self, Read};
use std::ops::Range;

use crate::{Chunk, Hash, LARGEST_CHUNK, ObjectId, PACK_BYTES, pack};

/// The plain bytes of an object, up to any damage.
#[derive(Default)]
pub(crate) struct Decoded {
    pub(crate) plain: Vec<u8>,
    pub(crate) members: HashMap<Hash, Range<usize>>,
}

impl Decoded {
    /// Decodes into `plain`, whose memory is used again.
    pub(crate) fn new(object: ObjectId, stored: &[u8], mut plain: Vec<u8>) -> Decoded {
        let members = match object {
            ObjectId::Loose(hash) => {
                decompress(stored, &mut plain, LARGEST_CHUNK);
                HashMap::from([(hash, 0..plain.len())])
            }
            ObjectId::Pack(_) => {
                // For the tests that count this.
                #[cfg(feature = "crash-hook")]
                if std::env::var_os("XSCRIPTD_TELL_DECODES").is_some() {
                    eprintln!("decoded a pack");
                }
                decompress(stored, &mut plain, PACK_BYTES);
                pack::members(&plain).into_iter().collect()
            }
        };
        Decoded { plain, members }
    }

    pub(crate) fn get(&self, hash: Hash) -> Option<&[u8]> {
        let bytes = self.plain.get(self.members.get(&hash)?.clone())?;
        (Hash::of(bytes) == hash).then_some(bytes)
    }

    pub(crate) fn sound(&self) -> impl Iterator<Item = (Hash, &[u8])> {
        let mut members: Vec<_> = self.members.iter().collect();
        members.sort_by_key(|(_, range)| range.start);
        members.into_iter().filter_map(|(&hash, _)| Some((hash, self.get(hash)?)))
    }

    pub(crate) fn sound_chunks(&self) -> Vec<Chunk> {
        self.sound().map(|(hash, bytes)| Chunk { hash, length: bytes.len() as u32 }).collect()
    }
}

fn decompress(stored: &[u8], plain: &mut Vec<u8>, limit: usize) {
    plain.clear();
    plain.reserve_exact(limit);
    let whole =
        zstd::bulk::Decompressor::new().and_then(|mut decoder| decoder.decompress_to_buffer(stored, plain));
    if whole.is_err() {
        plain.clear();
        // The error is the damage itself; what came before it is still in `plain`.
        _ = salvage(stored, plain, limit);
    }
}

fn salvage(stored: &[u8], plain: &mut Vec<u8>, limit: usize) -> io::Result<usize> {
    // zstd drops all the output of a call that fails, so each call gets little input.
    let mut decoder = zstd::Decoder::with_buffer(io::BufReader::with_capacity(1, stored))?;
    decoder.window_log_max(PACK_BYTES.ilog2())?;
    decoder.take(limit as u64).read_to_end(plain)
}
