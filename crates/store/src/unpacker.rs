//! Reads chunks out of objects. No chunk leaves here without its hash being checked.

use std::collections::{HashMap, VecDeque};
use std::io::{self, Read};
use std::ops::Range;
use std::path::Path;

use crate::stored::Stored;
use crate::{Chunk, Condition, Error, Hash, LARGEST_CHUNK, ObjectId, PACK_BYTES, Store, Unreadable, pack};

/// A file often straddles two packs. Each one kept costs up to [`PACK_BYTES`] of memory.
const PACKS_KEPT: usize = 2;

/// What an object that could be read has to offer of a chunk.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Lookup<'a> {
    /// Its bytes, which match its hash.
    Found(&'a [u8]),
    /// The object is not there. Compaction may have just replaced it.
    Absent,
    /// The object is there, and does not hold those bytes.
    Damaged,
}

impl<'a> Lookup<'a> {
    /// The bytes, if they were found.
    pub fn found(self) -> Option<&'a [u8]> {
        if let Lookup::Found(bytes) = self { Some(bytes) } else { None }
    }
}

/// What a full read of an object found.
#[derive(Debug)]
pub struct Inspection {
    /// The chunks that match their hash, in order.
    pub sound: Vec<Chunk>,
    /// The state of its file.
    pub condition: Condition,
}

/// Reads chunks, and keeps the last packs that it decoded.
pub struct Unpacker {
    store: Store,
    packs: VecDeque<(ObjectId, Decoded)>,
    loose: Decoded,
    /// So that a failing disk is not asked again for every chunk.
    unreadable: HashMap<ObjectId, Unreadable>,
}

/// The plain bytes of an object, up to any damage.
#[derive(Default)]
pub(crate) struct Decoded {
    plain: Vec<u8>,
    members: HashMap<Hash, Range<usize>>,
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
                decompress(stored, &mut plain, PACK_BYTES);
                pack::members(&plain).into_iter().collect()
            }
        };
        Decoded { plain, members }
    }

    fn get(&self, hash: Hash) -> Option<&[u8]> {
        let bytes = self.plain.get(self.members.get(&hash)?.clone())?;
        (Hash::of(bytes) == hash).then_some(bytes)
    }

    pub(crate) fn sound(&self) -> impl Iterator<Item = (Hash, &[u8])> {
        let mut members: Vec<_> = self.members.iter().collect();
        members.sort_by_key(|(_, range)| range.start);
        members.into_iter().filter_map(|(&hash, _)| Some((hash, self.get(hash)?)))
    }
}

impl Unpacker {
    /// A reader with nothing decoded yet.
    pub fn new(store: &Store) -> Unpacker {
        Unpacker {
            store: store.clone(),
            packs: VecDeque::new(),
            loose: Decoded::default(),
            unreadable: HashMap::new(),
        }
    }

    /// The store that it reads.
    pub fn store(&self) -> &Store {
        &self.store
    }

    /// Whether a read from this object needs no decoding.
    pub fn has_decoded(&self, object: ObjectId) -> bool {
        self.packs.iter().any(|(kept, _)| *kept == object)
    }

    /// Looks for a chunk in an object. An error says nothing about the chunk.
    pub fn read(&mut self, object: ObjectId, hash: Hash) -> Result<Lookup<'_>, Error> {
        if let Some(failure) = self.unreadable.get(&object) {
            return Err(failure.clone().into());
        }
        let decoded = match self.packs.iter().position(|(kept, _)| *kept == object) {
            Some(index) => {
                self.packs.make_contiguous()[..=index].rotate_right(1);
                &self.packs[0].1
            }
            None => match self.store.load(object) {
                Ok(stored) if stored.condition == Condition::Absent => return Ok(Lookup::Absent),
                Ok(stored) => self.decode(object, &stored.bytes),
                Err(Error::Unreadable(failure)) => {
                    self.unreadable.insert(object, failure.clone());
                    return Err(failure.into());
                }
                Err(error) => return Err(error),
            },
        };
        Ok(decoded.get(hash).map_or(Lookup::Damaged, Lookup::Found))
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
        let stored = Stored::read(object, path)?;
        self.packs.truncate(1);
        let decoded = self.decode(object, &stored.bytes);
        let chunk = |(hash, bytes): (Hash, &[u8])| Chunk { hash, length: bytes.len() as u32 };
        let sound: Vec<Chunk> = decoded.sound().map(chunk).collect();
        // Faulty memory can spoil a chunk before the file is named.
        let lacks_some = sound.is_empty() || sound.len() < decoded.members.len();
        let condition = match stored.condition {
            Condition::Sound | Condition::Healed if lacks_some => Condition::Damaged,
            condition => condition,
        };
        Ok(Inspection { sound, condition })
    }

    fn decode(&mut self, object: ObjectId, stored: &[u8]) -> &Decoded {
        if let ObjectId::Loose(_) = object {
            self.loose = Decoded::new(object, stored, std::mem::take(&mut self.loose.plain));
            return &self.loose;
        }
        self.packs.retain(|(kept, _)| *kept != object);
        let oldest = (self.packs.len() >= PACKS_KEPT).then(|| self.packs.pop_back()).flatten();
        let plain = oldest.map(|(_, decoded)| decoded.plain).unwrap_or_default();
        self.packs.push_front((object, Decoded::new(object, stored, plain)));
        &self.packs[0].1
    }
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
