//! Streams the bytes of a version out of the store.

use std::borrow::BorrowMut;
use std::fs::File;
use std::io::{self, BufRead, Read};
use std::ops::Range;
use std::os::unix::fs::FileExt;

use rusqlite::Row;
use xscript_store::{CHUNKS_PER_LINE, Chunk, ObjectId, Record, Unpacker, VersionId};

use crate::rows::Columns;
use crate::{Catalog, Error};

/// Chunks are fetched this much at a time, pack by pack, so that a file that keeps returning to earlier packs
/// does not have them decoded again for each chunk.
const WINDOW_BYTES: u64 = 4 << 20;
const WINDOW_CHUNKS: usize = 256;
/// Readers take no lock, so compaction can move a chunk between the look-up and the read.
const ATTEMPTS: usize = 4;

/// A chunk at its place in a version.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Extent {
    /// The offset just after it.
    pub stop: u64,
    pub chunk: Chunk,
}

impl Extent {
    pub fn start(&self) -> u64 {
        self.stop.saturating_sub(self.chunk.length.into())
    }

    fn read(row: &Row<'_>) -> rusqlite::Result<Extent> {
        Ok(Extent { stop: row.get(0)?, chunk: Chunk { length: row.get(1)?, hash: row.hash(2)? } })
    }
}

/// The records that say where these chunks of a version lie.
pub fn extent_records(version: VersionId, extents: &[Extent]) -> impl DoubleEndedIterator<Item = Record> {
    let runs = extents.chunk_by(|before, next| before.stop == next.start());
    runs.flat_map(|run| run.chunks(CHUNKS_PER_LINE)).map(move |line| {
        let chunks = line.iter().map(|extent| extent.chunk).collect();
        Record::Chunks { version, offset: line[0].start(), chunks }
    })
}

impl Catalog {
    /// The first chunks of a version that end after the offset `after`.
    pub fn extents(&self, version: VersionId, after: u64, limit: usize) -> Result<Vec<Extent>, Error> {
        let sql =
            "SELECT stop, length, hash FROM extents WHERE version = ? AND stop > ? ORDER BY stop LIMIT ?";
        self.db.collect(sql, (version.0, after, limit), Extent::read)
    }

    /// The last chunks of a version that end at or before the offset `until`, in order.
    pub fn extents_until(&self, version: VersionId, until: u64, limit: usize) -> Result<Vec<Extent>, Error> {
        let sql = "SELECT stop, length, hash FROM extents WHERE version = ? AND stop <= ? ORDER BY stop DESC LIMIT ?";
        let mut extents: Vec<_> = self.db.collect(sql, (version.0, until, limit), Extent::read)?;
        extents.reverse();
        Ok(extents)
    }
}

/// The bytes of part of a version. Errors from its `Read` methods wrap an [`Error`].
pub struct Content<'a, U> {
    catalog: &'a Catalog,
    unpacker: U,
    version: VersionId,
    /// What has not been fetched yet.
    rest: Range<u64>,
    /// It keeps its length from one fetch to the next, so that it need not be cleared again.
    window: Vec<u8>,
    /// The part of it that is fetched and not yet consumed.
    ready: Range<usize>,
    /// Counts the bytes filled in for damage; `None` makes damage an error.
    lost: Option<u64>,
    /// A file that may have the same bytes at the same offsets. It serves for as long as its chunks have the right hashes.
    pub original: Option<File>,
}

impl<'a, U: BorrowMut<Unpacker>> Content<'a, U> {
    /// Reads `range`, and fails at the first byte that is damaged.
    pub fn new(catalog: &'a Catalog, unpacker: U, version: VersionId, range: Range<u64>) -> Self {
        Content {
            catalog,
            unpacker,
            version,
            rest: range,
            window: Vec::new(),
            ready: 0..0,
            lost: None,
            original: None,
        }
    }

    /// Goes on past damage, but not past a file that cannot be read, and gives a line of NUL bytes for it. That keeps every offset, and the clients
    /// skip such a line.
    #[must_use]
    pub fn salvaging(self) -> Self {
        Content { lost: Some(0), ..self }
    }

    pub fn lost(&self) -> u64 {
        self.lost.unwrap_or(0)
    }

    /// The next bytes, which are empty at the end.
    pub fn next_bytes(&mut self) -> Result<&[u8], Error> {
        self.refill()?;
        Ok(&self.window[std::mem::take(&mut self.ready)])
    }

    fn refill(&mut self) -> Result<(), Error> {
        if !self.ready.is_empty() || self.rest.is_empty() {
            return Ok(());
        }
        let mut damaged_until = self.rest.end;
        for _ in 0..ATTEMPTS {
            damaged_until = self.fetch()?;
            if !self.ready.is_empty() {
                self.rest.start += self.ready.len() as u64;
                return Ok(());
            }
        }
        if self.catalog.owner_of(self.version)?.is_none() {
            return Err(Error::Forgotten);
        }
        if !self.catalog.is_damaged(self.version)? {
            self.unpacker.borrow().store().incidents().lost_bytes = true;
        }
        let Some(lost) = &mut self.lost else { return Err(Error::Damaged { offset: self.rest.start }) };
        let length = (damaged_until.min(self.rest.end) - self.rest.start).min(WINDOW_BYTES);
        self.window = vec![0; length as usize];
        self.ready = 0..self.window.len();
        self.window[0] = b'\n';
        self.window[length as usize - 1] = b'\n';
        *lost += length;
        self.rest.start += length;
        Ok(())
    }

    /// Fills the window with what can be read from here on. If that is nothing, says where the damage ends.
    fn fetch(&mut self) -> Result<u64, Error> {
        let start = self.rest.start;
        let mut pieces: Vec<(Vec<ObjectId>, Range<u64>, Extent)> = Vec::new();
        let snapshot = self.catalog.snapshot()?;
        let mut reach = start;
        for extent in self.catalog.extents(self.version, start, WINDOW_CHUNKS)? {
            if extent.start() > reach && pieces.is_empty() {
                return Ok(extent.start());
            }
            if extent.start() > reach || reach >= self.rest.end.min(start + WINDOW_BYTES) {
                break;
            }
            let stop = extent.stop.min(self.rest.end);
            let mut holders = self.catalog.objects_holding(extent.chunk.hash)?;
            if holders.is_empty() {
                holders = self.catalog.unread_objects()?;
            }
            pieces.push((holders, reach..stop, extent));
            reach = stop;
        }
        drop(snapshot);
        let first_stop = pieces.first().map_or(self.rest.end, |(_, range, _)| range.end);
        // Nothing after a chunk known to be lost is of use yet.
        pieces.truncate(pieces.iter().take_while(|(objects, ..)| !objects.is_empty()).count());
        let mut sound_until = pieces.last().map_or(start, |(_, range, _)| range.end);
        let length = (sound_until - start) as usize;
        if self.window.len() < length {
            self.window = vec![0; length];
        }
        pieces.sort_by_key(|(objects, ..)| {
            objects.first().map(|&object| (!self.unpacker.borrow().has_decoded(object), object))
        });
        for (objects, range, extent) in pieces {
            if range.start >= sound_until {
                continue;
            }
            match self.copy(&objects, &range, extent) {
                Ok(true) => {}
                Ok(false) => sound_until = range.start,
                // What comes before it is given first.
                Err(error) if error.is_unreadable() && range.start > start => sound_until = range.start,
                Err(error) => return Err(error),
            }
        }
        self.ready = 0..(sound_until - start) as usize;
        Ok(first_stop)
    }

    fn copy(&mut self, objects: &[ObjectId], range: &Range<u64>, extent: Extent) -> Result<bool, Error> {
        let from = |origin: u64| (range.start - origin) as usize..(range.end - origin) as usize;
        if let Some(file) = &self.original
            && *range == (extent.start()..extent.stop)
        {
            let bytes = &mut self.window[from(self.rest.start)];
            if file.read_exact_at(bytes, range.start).is_ok() && Chunk::of(bytes) == extent.chunk {
                return Ok(true);
            }
            self.original = None;
        }
        let mut failure = None;
        for &object in objects {
            match self.unpacker.borrow_mut().read(object, extent.chunk.hash) {
                Ok(found) => {
                    if let Some(bytes) = found.and_then(|bytes| bytes.get(from(extent.start()))) {
                        self.window[from(self.rest.start)].copy_from_slice(bytes);
                        return Ok(true);
                    }
                }
                Err(error) => failure = Some(error),
            }
        }
        // While one of its holders cannot be read, a chunk is not known to be lost.
        failure.map_or(Ok(false), |error| Err(error.into()))
    }
}

impl<U: BorrowMut<Unpacker>> BufRead for Content<'_, U> {
    fn fill_buf(&mut self) -> io::Result<&[u8]> {
        self.refill()?;
        Ok(&self.window[self.ready.clone()])
    }

    fn consume(&mut self, amount: usize) {
        self.ready.start = (self.ready.start + amount).min(self.ready.end);
    }
}

impl<U: BorrowMut<Unpacker>> Read for Content<'_, U> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let length = self.fill_buf()?.read(buffer)?;
        self.consume(length);
        Ok(length)
    }
}
