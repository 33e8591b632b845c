//! The bytes of an object's file, checked against its name and healed where its parity allows.

use std::path::Path;

use crate::parity::Shape;
use crate::{Chunk, Error, Hash, LARGEST_CHUNK, ObjectId, PACK_BYTES, Store, Unreadable, disk, pack};

/// No object is near this size, so a foreign file cannot exhaust the memory.
const LARGEST_FILE: usize = 2 * PACK_BYTES;

/// What a complete read has shown of an object. One that could not be read is an [`Unreadable`] instead.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Condition {
    Sound,
    /// Its file is damaged, and parity has made up for that.
    Healed,
    /// Its file is damaged. Some chunks may still be sound.
    Damaged,
    Absent,
}

pub(crate) struct Stored {
    pub(crate) bytes: Vec<u8>,
    pub(crate) condition: Condition,
    /// Set if the damage is, at least in part, blocks that could not be read.
    pub(crate) failure: Option<Unreadable>,
}

fn is_whole(object: ObjectId, bytes: &[u8]) -> bool {
    match object {
        ObjectId::Pack(name) => Hash::of(bytes) == name,
        ObjectId::Loose(name) => {
            zstd::bulk::decompress(bytes, LARGEST_CHUNK).is_ok_and(|plain| Hash::of(&plain) == name)
        }
    }
}

fn healed(object: ObjectId, bytes: &[u8]) -> Option<Vec<u8>> {
    let shape = Shape::of_file(bytes.len())?;
    let (payload, frame) = bytes.split_at_checked(shape.payload)?;
    let mut healed = payload.to_vec();
    // This fails when the damage is to the checksums, and then the payload may need no healing.
    _ = shape.heal(&mut healed, frame);
    healed.extend(shape.frame(&healed[..]).ok()?);
    is_whole(object, &healed).then_some(healed)
}

impl Stored {
    /// Whatever the disk gives of `object` from the file at `path`.
    pub(crate) fn salvage(object: ObjectId, path: &Path) -> Result<Stored, Error> {
        let Some(disk::Fetched { bytes, failure }) = disk::fetch(path, LARGEST_FILE)? else {
            return Ok(Stored { bytes: Vec::new(), condition: Condition::Absent, failure: None });
        };
        if failure.is_none() && is_whole(object, &bytes) {
            return Ok(Stored { bytes, condition: Condition::Sound, failure });
        }
        Ok(match healed(object, &bytes) {
            Some(bytes) => Stored { bytes, condition: Condition::Healed, failure: None },
            None => Stored { bytes, condition: Condition::Damaged, failure },
        })
    }

    /// As [`Stored::salvage`], but blocks that could not be read, and that parity does not replace, are an error.
    pub(crate) fn read(object: ObjectId, path: &Path) -> Result<Stored, Error> {
        let mut stored = Stored::salvage(object, path)?;
        stored.failure.take().map_or(Ok(stored), |failure| Err(failure.into()))
    }

    /// What a pack's index lists, damaged or not. `None` if that is lost.
    pub(crate) fn index(&self) -> Option<Vec<Chunk>> {
        let without_parity = Shape::of_file(self.bytes.len()).map(|shape| &self.bytes[..shape.payload]);
        without_parity.and_then(pack::index).or_else(|| pack::index(&self.bytes))
    }
}

impl Store {
    /// Reads an object for the sake of its content, and notes anything amiss.
    pub(crate) fn load(&self, object: ObjectId) -> Result<Stored, Error> {
        let stored = Stored::read(object, &self.object_path(object));
        if !stored.as_ref().is_ok_and(|stored| stored.condition == Condition::Sound) {
            self.incidents().objects.insert(object);
        }
        stored
    }

    /// Checks an object's file against its name. No pack is decoded.
    pub fn condition(&self, object: ObjectId) -> Result<Condition, Error> {
        Ok(self.load(object)?.condition)
    }
}
