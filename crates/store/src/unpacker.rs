//! Reads chunks out of objects. No chunk leaves here without its hash being checked.

use std::collections::{HashMap, HashSet, VecDeque};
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
/// to those. A pack that it has to decode a second time is therefore spilled to a scratch file, and read from there on.
pub struct Unpacker {
    store: Store,
    packs: VecDeque<(ObjectId, Arc<Decoded>)>,
    /// The packs that it has had in memory.
    met: HashSet<ObjectId>,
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

/// Where the plain bytes of a pack are to be had.
#[derive(Default)]
struct Copies {
    in_memory: Weak<Decoded>,
    spilled: Option<Spilled>,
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
            met: HashSet::new(),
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
        self.packs.iter().any(|(kept, _)| *kept == object)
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
        match self.packs.iter().position(|(kept, _)| *kept == object) {
            Some(index) => self.packs.make_contiguous()[..=index].rotate_right(1),
            None => {
                let copies = Arc::clone(lock(&self.shared.packs).entry(object).or_default());
                // Another worker that wants this pack waits here, and then need not decode it.
                let mut copies = lock(&copies);
                let spilled = copies.spilled.as_ref();
                if spilled.is_some_and(|pack| pack.read(hash, &mut self.spilled_chunk)) {
                    return Ok(Some(&self.spilled_chunk));
                }
                if !self.bring_in(object, &mut copies)? {
                    return Ok(None);
                }
            }
        }
        Ok(self.packs[0].1.get(hash))
    }

    /// Makes a pack the first of those in memory. False if it is absent.
    fn bring_in(&mut self, pack: ObjectId, copies: &mut Copies) -> Result<bool, Error> {
        let is_return = !self.met.insert(pack);
        if let Some(decoded) = copies.in_memory.upgrade() {
            self.make_room();
            self.packs.push_front((pack, decoded));
            return Ok(true);
        }
        let Some(stored) = self.fetch(pack)? else { return Ok(false) };
        self.decode(pack, &stored);
        let (_, decoded) = &self.packs[0];
        copies.in_memory = Arc::downgrade(decoded);
        if is_return && copies.spilled.is_none() {
            copies.spilled = self.shared.spill.add(&self.store, decoded);
        }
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
        self.packs.retain(|(kept, _)| *kept != object);
        let plain = self.make_room();
        self.packs.push_front((object, Arc::new(Decoded::new(object, stored, plain))));
        &self.packs[0].1
    }

    /// Drops the oldest pack if need be, and returns its memory unless another worker still reads it.
    fn make_room(&mut self) -> Vec<u8> {
        if self.packs.len() < PACKS_KEPT {
            return Vec::new();
        }
        let oldest = self.packs.pop_back().and_then(|(_, decoded)| Arc::into_inner(decoded));
        oldest.map(|decoded| decoded.plain).unwrap_or_default()
    }
}
