//! Writes new chunks to temporary files, with no lock held.

use std::collections::HashSet;
use std::io::{self, BufReader, Seek, Write};
use std::path::Path;

use sha2::{Digest, Sha256};
use tempfile::NamedTempFile;

use crate::pack::PackWriter;
use crate::parity::Shape;
use crate::stored::Stored;
use crate::{Chunk, Condition, Context, Error, Hash, ObjectId, Store, Unpacker, durable};

/// How new chunks are kept.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Packing {
    /// Each in a file of its own: quick, for a few small appends.
    Loose,
    /// Together in solid packs: small.
    Packed,
}

/// An object that is durable but has no name yet. Dropping it removes it.
#[derive(Debug)]
pub struct Staged {
    /// The name that it will have.
    pub id: ObjectId,
    /// Its size on disk.
    pub bytes: u64,
    /// What it holds.
    pub members: Vec<Chunk>,
    pub(crate) file: Option<NamedTempFile>,
}

impl Staged {
    fn path(&self) -> &Path {
        self.file.as_ref().map_or(Path::new(""), NamedTempFile::path)
    }

    /// Its bytes, for an object that is sent elsewhere rather than published.
    pub fn read(&self) -> Result<Vec<u8>, Error> {
        std::fs::read(self.path()).cannot("read", self.path())
    }

    fn is_sound(&self, unpacker: &mut Unpacker) -> Result<bool, Error> {
        let found = unpacker.inspect_file(self.id, self.path())?;
        Ok(found.condition == Condition::Sound && found.sound == self.members)
    }

    fn read_back(&self, unpacker: &mut Unpacker) -> Result<(), Error> {
        if self.is_sound(unpacker)? { Ok(()) } else { Err(Error::Miswritten(self.path().to_owned())) }
    }
}

/// Collects the chunks of one commit.
pub struct Stage {
    store: Store,
    has_parity: bool,
    held: HashSet<Hash>,
    pack: Option<PackWriter<Output>>,
    staged: Vec<Staged>,
}

impl Stage {
    /// An empty stage.
    pub fn new(store: &Store) -> Stage {
        Stage { store: store.clone(), has_parity: true, held: HashSet::new(), pack: None, staged: Vec::new() }
    }

    /// An empty stage for packs that will be encrypted. Those cannot be opened once damaged, so parity is of no use.
    pub fn without_parity(store: &Store) -> Stage {
        Stage { has_parity: false, ..Stage::new(store) }
    }

    /// Whether the chunk has been added since the last [`Stage::finish`].
    pub fn holds(&self, hash: &Hash) -> bool {
        self.held.contains(hash)
    }

    /// Whether the open pack can take `bytes` more. If not, this is a good moment to commit.
    pub fn fits(&self, bytes: usize) -> bool {
        self.pack.as_ref().is_none_or(|pack| pack.fits(bytes))
    }

    /// Adds a chunk, unless it is here already. After an error the stage must be dropped.
    pub fn add(&mut self, chunk: Chunk, bytes: &[u8], packing: Packing) -> Result<(), Error> {
        if !self.held.insert(chunk.hash) {
            return Ok(());
        }
        if packing == Packing::Loose {
            let mut output = Output::new(&self.store)?;
            write_loose(&mut output, bytes).cannot("write to", self.store.path())?;
            self.staged.push(output.finish(|_| ObjectId::Loose(chunk.hash), vec![chunk]));
            return Ok(());
        }
        if !self.fits(bytes.len()) {
            self.close_pack()?;
        }
        let pack = match self.pack.take() {
            Some(pack) => pack,
            // On a disk that is filling up, smaller packs save what still fits.
            None => PackWriter::new(Output::new(&self.store)?, self.store.room()?.usable() / 2)
                .cannot("write to", self.store.path())?,
        };
        self.pack.insert(pack).add(chunk, bytes).cannot("write to", self.store.path())
    }

    fn close_pack(&mut self) -> Result<(), Error> {
        if let Some(pack) = self.pack.take() {
            let (mut output, members) = pack.finish().cannot("write to", self.store.path())?;
            if self.has_parity {
                output.append_parity().cannot("write to", self.store.path())?;
            }
            self.staged.push(output.finish(ObjectId::Pack, members));
        }
        Ok(())
    }

    /// Hands over the objects and leaves the stage empty.
    pub fn finish(&mut self) -> Result<Vec<Staged>, Error> {
        self.close_pack()?;
        sync(&self.staged)?;
        self.held.clear();
        Ok(std::mem::take(&mut self.staged))
    }

    /// As [`Stage::finish`], for objects that will replace others: each is first read back and checked.
    pub fn finish_checked(&mut self) -> Result<Vec<Staged>, Error> {
        let objects = self.finish()?;
        let mut unpacker = Unpacker::new(&self.store);
        objects.iter().try_for_each(|object| object.read_back(&mut unpacker))?;
        Ok(objects)
    }
}

impl Store {
    /// A pack as it would be written now: healed if its parity can do that, and with parity if it has none. `None`
    /// if it is absent or damaged for good.
    pub fn stage_renewed(&self, pack: ObjectId) -> Result<Option<Staged>, Error> {
        let stored = Stored::read(pack, &self.object_path(pack))?;
        let (Condition::Sound | Condition::Healed, Some(members)) = (stored.condition, stored.index()) else {
            return Ok(None);
        };
        let mut output = Output::new(self)?;
        output.write_all(&stored.bytes).cannot("write to", self.path())?;
        if stored.condition == Condition::Sound && self.lacks_parity(pack)? {
            output.append_parity().cannot("write to", self.path())?;
        }
        let staged = output.finish(ObjectId::Pack, members);
        sync(std::slice::from_ref(&staged))?;
        // Every replacement is read back. Here a failure may be as old as the pack, so it is no error.
        Ok(staged.is_sound(&mut Unpacker::new(self))?.then_some(staged))
    }
}

/// This cannot wait for the sync of their folder: an object may take the name of a sound one.
fn sync(objects: &[Staged]) -> Result<(), Error> {
    let mut files = objects.iter().filter_map(|object| object.file.as_ref());
    let Some(last) = files.next_back() else { return Ok(()) };
    files.try_for_each(|file| durable::write_out(file.as_file(), file.path()))?;
    durable::sync(last.as_file(), last.path())
}

fn write_loose(output: &mut Output, bytes: &[u8]) -> io::Result<()> {
    let mut compressor = zstd::bulk::Compressor::new(zstd::DEFAULT_COMPRESSION_LEVEL)?;
    compressor.include_checksum(true)?;
    output.write_all(&compressor.compress(bytes)?)
}

/// A temporary file that is hashed as it is written, and stops short of the reserve.
struct Output {
    store: Store,
    file: NamedTempFile,
    hasher: Sha256,
    bytes: u64,
}

impl Output {
    fn new(store: &Store) -> Result<Output, Error> {
        Ok(Output { store: store.clone(), file: store.temporary()?, hasher: Sha256::new(), bytes: 0 })
    }

    fn append_parity(&mut self) -> io::Result<()> {
        let mut file = self.file.as_file();
        file.rewind()?;
        let frame =
            Shape::of_payload(self.bytes as usize).frame(BufReader::with_capacity(256 << 10, file))?;
        file.seek(io::SeekFrom::End(0))?;
        self.write_all(&frame)
    }

    fn finish(self, name: impl FnOnce(Hash) -> ObjectId, members: Vec<Chunk>) -> Staged {
        Staged {
            id: name(Hash(self.hasher.finalize().into())),
            bytes: self.bytes,
            members,
            file: Some(self.file),
        }
    }
}

impl Write for Output {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.store.need_room(bytes.len() as u64).map_err(io::Error::other)?;
        self.file.as_file_mut().write_all(bytes)?;
        self.hasher.update(bytes);
        self.bytes += bytes.len() as u64;
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
