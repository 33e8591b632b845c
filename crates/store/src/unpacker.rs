//! Reads chunks out of objects. No chunk leaves here without its hash being checked.

use std::collections::{HashMap, VecDeque};
use std::fs::File;
use std::io::{self, Read};
use std::ops::Range;
use std::path::Path;

use crate::{Chunk, Context, Error, Hash, LARGEST_CHUNK, ObjectId, PACK_BYTES, Store, pack};

/// A file often straddles two packs. Each one kept costs up to [`PACK_BYTES`] of memory.
const PACKS_KEPT: usize = 2;

/// What a full read of an object found.
#[derive(Debug)]
pub struct Inspection {
    /// The chunks that match their hash, in order.
    pub sound: Vec<Chunk>,
    /// What is wrong with the object, if anything.
    pub fault: Option<String>,
}

/// Reads chunks, and keeps the last packs that it decoded.
pub struct Unpacker {
    store: Store,
    packs: VecDeque<(ObjectId, Decoded)>,
    loose: Decoded,
}

#[derive(Default)]
struct Decoded {
    plain: Vec<u8>,
    members: HashMap<Hash, Range<usize>>,
}

impl Unpacker {
    /// A reader with nothing decoded yet.
    pub fn new(store: &Store) -> Unpacker {
        Unpacker { store: store.clone(), packs: VecDeque::new(), loose: Decoded::default() }
    }

    /// Whether a read from this object needs no decoding.
    pub fn has_decoded(&self, object: ObjectId) -> bool {
        self.packs.iter().any(|(kept, _)| *kept == object)
    }

    /// The bytes of a chunk, or `None` if this object is gone or does not hold them undamaged.
    pub fn read(&mut self, object: ObjectId, hash: Hash) -> Result<Option<&[u8]>, Error> {
        let decoded = match self.packs.iter().position(|(kept, _)| *kept == object) {
            Some(index) => {
                self.packs.make_contiguous()[..=index].rotate_right(1);
                &self.packs[0].1
            }
            None => match read_file(&self.store.object_path(object)) {
                Ok(stored) => self.decode(object, &stored),
                Err(error) if error.is_not_found() || is_bad_sector(&error) => return Ok(None),
                Err(error) => return Err(error),
            },
        };
        let bytes = decoded.members.get(&hash).and_then(|range| decoded.plain.get(range.clone()));
        Ok(bytes.filter(|bytes| Hash::of(bytes) == hash))
    }

    /// Decodes a pack that was fetched from elsewhere, so that [`Unpacker::read`] finds its chunks under `name`.
    pub fn load(&mut self, name: Hash, stored: &[u8]) {
        self.decode(ObjectId::Pack(name), stored);
    }

    /// Reads a whole object from the disk and checks every byte of it.
    pub fn inspect(&mut self, object: ObjectId) -> Result<Inspection, Error> {
        self.inspect_file(object, &self.store.object_path(object))
    }

    pub(crate) fn inspect_file(&mut self, object: ObjectId, path: &Path) -> Result<Inspection, Error> {
        let stored = match read_file(path) {
            Ok(stored) => stored,
            Err(error) if error.is_not_found() || is_bad_sector(&error) => {
                return Ok(Inspection { sound: Vec::new(), fault: Some(error.to_string()) });
            }
            Err(error) => return Err(error),
        };
        self.packs.truncate(1);
        let decoded = self.decode(object, &stored);
        let mut members: Vec<_> = decoded.members.iter().collect();
        members.sort_by_key(|(_, range)| range.start);
        let check = |(hash, range): &(&Hash, &Range<usize>)| {
            decoded.plain.get((*range).clone()).map(Chunk::of).filter(|chunk| chunk.hash == **hash)
        };
        let sound: Vec<Chunk> = members.iter().filter_map(check).collect();
        let is_whole = match object {
            ObjectId::Pack(name) => {
                Hash::of(&stored) == name && sound.len() == members.len() && !sound.is_empty()
            }
            // Stock zstd must be able to read it too, which a damaged checksum would prevent.
            ObjectId::Loose(_) => !sound.is_empty() && zstd::bulk::decompress(&stored, LARGEST_CHUNK).is_ok(),
        };
        Ok(Inspection {
            sound,
            fault: (!is_whole).then(|| format!("{} does not match its hash", path.display())),
        })
    }

    fn decode(&mut self, object: ObjectId, stored: &[u8]) -> &Decoded {
        if let ObjectId::Loose(hash) = object {
            decompress(stored, &mut self.loose.plain, LARGEST_CHUNK);
            self.loose.members = HashMap::from([(hash, 0..self.loose.plain.len())]);
            return &self.loose;
        }
        self.packs.retain(|(kept, _)| *kept != object);
        let oldest = (self.packs.len() >= PACKS_KEPT).then(|| self.packs.pop_back()).flatten();
        let mut plain = oldest.map(|(_, decoded)| decoded.plain).unwrap_or_default();
        decompress(stored, &mut plain, PACK_BYTES);
        let members = pack::members(&plain).into_iter().collect();
        self.packs.push_front((object, Decoded { plain, members }));
        &self.packs[0].1
    }
}

fn read_file(path: &Path) -> Result<Vec<u8>, Error> {
    // No object is near this size, so a foreign file cannot exhaust the memory.
    const LIMIT: u64 = 2 * PACK_BYTES as u64;
    let read = |file: File| {
        let mut stored = Vec::with_capacity(file.metadata()?.len().min(LIMIT) as usize);
        file.take(LIMIT).read_to_end(&mut stored).map(|_| stored)
    };
    File::open(path).and_then(read).cannot("read", path)
}

fn is_bad_sector(error: &Error) -> bool {
    matches!(error, Error::Io { cause, .. } if rustix::io::Errno::from_io_error(cause) == Some(rustix::io::Errno::IO))
}

/// Decodes as much of `stored` as can be decoded.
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
