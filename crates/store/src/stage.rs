//! Writes new chunks to temporary files, with no lock held.

use std::collections::HashSet;
use std::io::{self, Read, Write};
use std::path::Path;
use std::sync::Mutex;
use std::thread::JoinHandle;

use tempfile::NamedTempFile;

use crate::chunker::Packing;
use crate::pack::{Effort, PackWriter};
use crate::parity::Shape;
use crate::stored::Stored;
use crate::{
    Chunk, Chunker, Condition, Context, Error, Hash, ObjectId, PACK_BYTES, Store, Unpacker, durable,
};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Choice {
    Add,
    /// Only list it, since the store has it.
    Reuse,
    /// Return. The next call begins with this chunk.
    Pause,
}

#[derive(Debug)]
pub enum Filled {
    Whole,
    Paused,
    /// The input failed. What came before is staged and listed.
    Cut(io::Error),
}

/// An object that is durable but has no name yet. Dropping it removes it.
#[derive(Debug)]
pub struct Staged {
    /// The name that it will have.
    pub id: ObjectId,
    pub bytes: u64,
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
        Ok(found.condition == Condition::Sound && found.chunks == self.members)
    }
}

#[derive(Clone, Copy)]
enum Parity {
    None,
    Frugal,
    Fast,
}

/// Collects the chunks of one commit.
pub struct Stage {
    store: Store,
    parity: Parity,
    effort: Effort,
    /// How many packs it may work on at once.
    threads: usize,
    held: HashSet<Hash>,
    open: Option<PackWriter>,
    closing: Vec<JoinHandle<Closed>>,
    /// Kept for their memory.
    spare: Vec<PackWriter>,
    staged: Vec<Staged>,
}

struct Closed {
    staged: Result<Staged, Error>,
    writer: PackWriter,
}

impl Stage {
    pub fn new(store: &Store) -> Stage {
        Stage::with_effort(store, Effort::Tight)
    }

    pub fn with_effort(store: &Store, effort: Effort) -> Stage {
        Stage {
            store: store.clone(),
            parity: Parity::Frugal,
            effort,
            threads: 1,
            held: HashSet::new(),
            open: None,
            closing: Vec::new(),
            spare: Vec::new(),
            staged: Vec::new(),
        }
    }

    /// An empty stage for packs that will be encrypted. Those cannot be opened once damaged, so parity is of no use.
    pub fn without_parity(store: &Store) -> Stage {
        Stage { parity: Parity::None, ..Stage::new(store) }
    }

    /// For a command that imports much and then ends, so that the memory which it keeps does not matter.
    pub fn in_bulk(store: &Store) -> Stage {
        Stage { parity: Parity::Fast, ..Stage::with_effort(store, Effort::Quick) }
    }

    /// Whether the chunk has been added since the last [`Stage::finish`].
    pub fn holds(&self, hash: &Hash) -> bool {
        self.held.contains(hash)
    }

    /// Lets one commit have this many packs, each compressed while the next is filled.
    pub fn use_threads(&mut self, threads: usize) {
        self.threads = threads.max(1);
    }

    /// Whether it can take `bytes` more. If not, this is a good moment to commit.
    pub fn fits(&self, bytes: usize) -> bool {
        self.has_free_thread() || self.open.as_ref().is_none_or(|pack| pack.fits(bytes))
    }

    fn has_free_thread(&self) -> bool {
        self.closing.len() + 1 < self.threads
    }

    /// Adds a chunk, unless it is here already. After an error the stage must be dropped.
    pub fn add(&mut self, chunk: Chunk, bytes: &[u8], packing: Packing) -> Result<(), Error> {
        if !self.held.insert(chunk.hash) {
            return Ok(());
        }
        if packing == Packing::Loose {
            let frame = compress_loose(bytes).cannot("write to", self.store.path())?;
            self.staged.push(self.store.stage_file(ObjectId::Loose(chunk.hash), &frame, vec![chunk])?);
            return Ok(());
        }
        if let Some(full) = self.open.take_if(|pack| !pack.fits(bytes.len())) {
            self.close(full, self.has_free_thread())?;
        }
        let pack = match self.open.take() {
            Some(pack) => pack,
            None => self.empty_pack()?,
        };
        self.open.insert(pack).add(chunk, bytes).cannot("write to", self.store.path())
    }

    /// Adds the chunks of a stream, and lists them in `chunks`. `choose` is also told whether each [`Stage::fits`].
    pub fn fill<E: From<Error>>(
        &mut self,
        chunker: &mut Chunker<impl Read>,
        chunks: &mut Vec<Chunk>,
        mut choose: impl FnMut(Chunk, bool) -> Result<Choice, E>,
    ) -> Result<Filled, E> {
        let packing = chunker.packing;
        loop {
            let bytes = match chunker.peek() {
                Ok([]) => return Ok(Filled::Whole),
                Ok(bytes) => bytes,
                Err(cause) => return Ok(Filled::Cut(cause)),
            };
            let chunk = Chunk::of(bytes);
            match choose(chunk, self.fits(bytes.len()))? {
                Choice::Add => self.add(chunk, bytes, packing)?,
                Choice::Reuse => {}
                Choice::Pause => return Ok(Filled::Paused),
            }
            chunker.pass(chunk);
            chunks.push(chunk);
        }
    }

    pub fn add_all(&mut self, bytes: &[u8]) -> Result<Vec<Chunk>, Error> {
        let mut chunks = Vec::new();
        let add = |_, _| Ok::<_, Error>(Choice::Add);
        self.fill(&mut Chunker::new(bytes, Packing::Packed), &mut chunks, add)?;
        Ok(chunks)
    }

    fn empty_pack(&mut self) -> Result<PackWriter, Error> {
        let mut pack = match self.spare.pop() {
            Some(pack) => pack,
            None => PackWriter::new(self.effort).cannot("write to", self.store.path())?,
        };
        // On a disk that is filling up, smaller packs save what still fits.
        let share_of_room = self.store.room()?.usable() / 2 / self.threads as u64;
        pack.limit = share_of_room.min(PACK_BYTES as u64) as usize;
        Ok(pack)
    }

    fn close(&mut self, mut writer: PackWriter, in_background: bool) -> Result<(), Error> {
        let store = self.store.clone();
        let parity = self.parity;
        let close = move || {
            let finished = writer.finish().cannot("write to", store.path());
            let staged = finished.and_then(|(bytes, members)| store.stage_pack(bytes, members, parity));
            Closed { staged, writer }
        };
        if !in_background {
            return self.collect(close());
        }
        let thread = std::thread::Builder::new().spawn(close);
        self.closing.push(thread.cannot("start a thread to write to", self.store.path())?);
        Ok(())
    }

    fn collect(&mut self, closed: Closed) -> Result<(), Error> {
        self.staged.push(closed.staged?);
        self.spare.push(closed.writer);
        Ok(())
    }

    /// Hands over the objects and leaves the stage empty.
    pub fn finish(&mut self) -> Result<Vec<Staged>, Error> {
        if let Some(last) = self.open.take() {
            self.close(last, false)?;
        }
        for thread in std::mem::take(&mut self.closing) {
            self.collect(thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)))?;
        }
        sync(&self.staged)?;
        self.held.clear();
        Ok(std::mem::take(&mut self.staged))
    }

    /// As [`Stage::finish`], for objects that will replace others: each is first read back and checked.
    pub fn finish_checked(&mut self) -> Result<Vec<Staged>, Error> {
        let objects = self.finish()?;
        self.spare.clear();
        let mut unpacker = Unpacker::new(&self.store);
        for object in &objects {
            if !object.is_sound(&mut unpacker)? {
                return Err(Error::Miswritten(object.path().to_owned()));
            }
        }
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
        let add_parity = stored.condition == Condition::Sound && self.lacks_parity(pack)?;
        let parity = if add_parity { Parity::Frugal } else { Parity::None };
        let staged = self.stage_pack(stored.bytes, members, parity)?;
        sync(std::slice::from_ref(&staged))?;
        // Every replacement is read back. Here a failure may be as old as the pack, so it is no error.
        Ok(staged.is_sound(&mut Unpacker::new(self))?.then_some(staged))
    }

    fn stage_pack(&self, mut bytes: Vec<u8>, members: Vec<Chunk>, parity: Parity) -> Result<Staged, Error> {
        let shape = Shape::of_payload(bytes.len());
        let frame = match parity {
            Parity::None => Ok(Vec::new()),
            Parity::Frugal => shape.frame(&bytes[..]),
            Parity::Fast => shape.frame_fast(&bytes[..]),
        };
        bytes.extend(frame.cannot("write to", self.path())?);
        self.stage_file(ObjectId::Pack(Hash::of(&bytes)), &bytes, members)
    }

    fn stage_file(&self, id: ObjectId, bytes: &[u8], members: Vec<Chunk>) -> Result<Staged, Error> {
        // Otherwise several threads would each count on the same free space.
        static WRITING: Mutex<()> = Mutex::new(());
        let mut file = self.temporary()?;
        let _turn = WRITING.lock();
        self.need_room(bytes.len() as u64)?;
        file.as_file_mut().write_all(bytes).cannot("write to", self.path())?;
        Ok(Staged { id, bytes: bytes.len() as u64, members, file: Some(file) })
    }
}

/// This cannot wait for the sync of their folder: an object may take the name of a sound one.
fn sync(objects: &[Staged]) -> Result<(), Error> {
    let mut files = objects.iter().filter_map(|object| object.file.as_ref());
    let Some(last) = files.next_back() else { return Ok(()) };
    files.try_for_each(|file| durable::write_out(file.as_file(), file.path()))?;
    durable::sync(last.as_file(), last.path())
}

fn compress_loose(bytes: &[u8]) -> io::Result<Vec<u8>> {
    let mut compressor = zstd::bulk::Compressor::new(zstd::DEFAULT_COMPRESSION_LEVEL)?;
    compressor.include_checksum(true)?;
    compressor.compress(bytes)
}
