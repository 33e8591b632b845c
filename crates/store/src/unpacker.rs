//! Reads chunks out of objects. No chunk leaves here without its hash being checked.

use std::collections::{HashMap, VecDeque};
use std::ops::Range;
use std::path::Path;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError, Weak};

use crate::decoded::Decoded;
use crate::spill::{Spill, Spilled};
use crate::stored::Stored;
use crate::{Condition, Error, Hash, Members, ObjectId, Store, Unreadable};

/// A file often straddles two packs. Each one kept costs up to [`PACK_BYTES`] of memory.
const PACKS_KEPT: usize = 2;

/// Reads chunks, and keeps the last packs that it decoded.
///
/// Sessions that grew side by side each lie in the same many packs, so no order of reading them avoids coming back
/// to those. A pack that will be wanted again and again is therefore spilled to a scratch file, and read from there on.
pub struct Unpacker {
    store: Store,
    packs: VecDeque<Kept>,
    shared: Arc<Shared>,
    loose: Decoded,
    spilled_chunk: Vec<u8>,
    /// So that a failing disk is not asked again for every chunk.
    unreadable: HashMap<ObjectId, Unreadable>,
}

#[derive(Default)]
pub(crate) struct Shared {
    packs: Mutex<HashMap<ObjectId, Arc<Mutex<Copies>>>>,
    spill: Spill,
}

impl Shared {
    fn copies_of(&self, pack: ObjectId) -> Arc<Mutex<Copies>> {
        Arc::clone(lock(&self.packs).entry(pack).or_default())
    }
}

/// Where the plain bytes of a pack are to be had, and how much they have been wanted.
#[derive(Default)]
struct Copies {
    in_memory: Weak<Decoded>,
    spilled: Option<Spilled>,
    decodes: usize,
    bytes_read: usize,
}

impl Copies {
    /// A spill costs as much as decoding. One return to a pack that is all but read is only for a shared chunk.
    fn deserves_spill(&self, pack: &Decoded) -> bool {
        let bytes: usize = pack.members.values().map(Range::len).sum();
        let has_much_left = self.bytes_read < bytes - bytes / 8;
        self.spilled.is_none() && (self.decodes > 2 || (self.decodes == 2 && has_much_left))
    }
}

struct Kept {
    object: ObjectId,
    decoded: Arc<Decoded>,
    bytes_read: usize,
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Unpacker {
    pub fn new(store: &Store) -> Unpacker {
        Unpacker::sharing(store, Arc::default())
    }

    pub(crate) fn sharing(store: &Store, shared: Arc<Shared>) -> Unpacker {
        Unpacker {
            store: store.clone(),
            packs: VecDeque::new(),
            shared,
            loose: Decoded::default(),
            spilled_chunk: Vec::new(),
            unreadable: HashMap::new(),
        }
    }

    pub fn store(&self) -> &Store {
        &self.store
    }

    pub fn has_decoded(&self, object: ObjectId) -> bool {
        self.packs.iter().any(|kept| kept.object == object)
    }

    /// `None` if the object is absent, or does not hold those bytes. An error says nothing about the chunk.
    pub fn read(&mut self, object: ObjectId, hash: Hash) -> Result<Option<&[u8]>, Error> {
        if let Some(failure) = self.unreadable.get(&object) {
            return Err(failure.clone().into());
        }
        if let ObjectId::Loose(_) = object {
            let Some(stored) = self.fetch(object)? else { return Ok(None) };
            return Ok(self.decode(object, &stored).get(hash));
        }
        match self.packs.iter().position(|kept| kept.object == object) {
            Some(index) => self.packs.make_contiguous()[..=index].rotate_right(1),
            None => {
                let copies = self.shared.copies_of(object);
                if lock(&copies).spilled.as_ref().is_some_and(|pack| pack.read(hash, &mut self.spilled_chunk))
                {
                    return Ok(Some(&self.spilled_chunk));
                }
                if !self.bring_in(object, &copies)? {
                    return Ok(None);
                }
            }
        }
        let kept = &mut self.packs[0];
        let bytes = kept.decoded.get(hash);
        kept.bytes_read += bytes.map_or(0, <[u8]>::len);
        Ok(bytes)
    }

    /// Makes a pack the first of those in memory. False if it is absent.
    fn bring_in(&mut self, object: ObjectId, copies: &Mutex<Copies>) -> Result<bool, Error> {
        // This locks another pack's copies, so it comes first.
        let plain = self.make_room();
        // Another worker that wants this pack waits here, and then need not decode it.
        let mut copies = lock(copies);
        let decoded = match copies.in_memory.upgrade() {
            Some(decoded) => decoded,
            None => {
                let Some(stored) = self.fetch(object)? else { return Ok(false) };
                copies.decodes += 1;
                Arc::new(Decoded::new(object, &stored, plain))
            }
        };
        copies.in_memory = Arc::downgrade(&decoded);
        self.packs.push_front(Kept { object, decoded, bytes_read: 0 });
        Ok(true)
    }

    /// The bytes of an object's file; `None` if it is absent.
    fn fetch(&mut self, object: ObjectId) -> Result<Option<Vec<u8>>, Error> {
        let stored = self.store.load(object);
        if let Err(Error::Unreadable(failure)) = &stored {
            self.unreadable.insert(object, failure.clone());
        }
        let Stored { bytes, condition, .. } = stored?;
        Ok((condition != Condition::Absent).then_some(bytes))
    }

    /// Decodes a pack that was fetched from elsewhere, so that [`Unpacker::read`] finds its chunks under `name`.
    pub fn load(&mut self, name: Hash, stored: &[u8]) {
        self.decode(ObjectId::Pack(name), stored);
    }

    /// Reads a whole object from the disk and checks every byte of it. Only the sound chunks are listed.
    pub fn inspect(&mut self, object: ObjectId) -> Result<Members, Error> {
        self.inspect_file(object, &self.store.object_path(object))
    }

    pub(crate) fn inspect_file(&mut self, object: ObjectId, path: &Path) -> Result<Members, Error> {
        let stored = Stored::read(object, path)?;
        self.packs.truncate(1);
        let decoded = self.decode(object, &stored.bytes);
        let sound = decoded.sound_chunks();
        // Faulty memory can spoil a chunk before the file is named.
        let lacks_some = sound.is_empty() || sound.len() < decoded.members.len();
        let condition = match stored.condition {
            Condition::Sound | Condition::Healed if lacks_some => Condition::Damaged,
            condition => condition,
        };
        Ok(Members { chunks: sound, condition })
    }

    fn decode(&mut self, object: ObjectId, stored: &[u8]) -> &Decoded {
        if let ObjectId::Loose(_) = object {
            self.loose = Decoded::new(object, stored, std::mem::take(&mut self.loose.plain));
            return &self.loose;
        }
        self.packs.retain(|kept| kept.object != object);
        let decoded = Arc::new(Decoded::new(object, stored, self.make_room()));
        self.packs.push_front(Kept { object, decoded, bytes_read: 0 });
        &self.packs[0].decoded
    }

    /// Drops the oldest pack if need be, and returns its memory unless another worker still reads it.
    fn make_room(&mut self) -> Vec<u8> {
        let is_full = self.packs.len() >= PACKS_KEPT;
        let Some(oldest) = self.packs.pop_back_if(|_| is_full) else { return Vec::new() };
        let copies = self.shared.copies_of(oldest.object);
        let mut copies = lock(&copies);
        copies.bytes_read += oldest.bytes_read;
        if copies.deserves_spill(&oldest.decoded) {
            copies.spilled = self.shared.spill.add(&self.store, &oldest.decoded);
        }
        Arc::into_inner(oldest.decoded).map(|decoded| decoded.plain).unwrap_or_default()
    }
}
