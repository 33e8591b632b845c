//! The journal: numbered segments of checksummed lines, after at most one checkpoint.
//!
//! Only the last segment grows. The next one is created before a segment is sealed, so a sealed segment
//! with no successor means that a file was lost.

mod checkpoint;
mod line;
mod lines;
mod protect;
mod read;
pub(crate) mod record;

use std::fs::File;
use std::io::{self, Write};
use std::os::unix::fs::{FileExt, OpenOptionsExt};
use std::path::PathBuf;

pub use checkpoint::Checkpoint;
pub use lines::{Damage, Entry};

use crate::{CommitLock, Context, Error, Hash, Record, Store, Unreadable, disk, durable};

const SEGMENT_BYTES: u64 = 8 << 20;
const FINGERPRINTED_BYTES: u64 = 256;

#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub struct Position {
    pub segment: u64,
    /// Bytes from its start.
    pub offset: u64,
    /// From the bytes just before, to tell this journal from another of the same length.
    pub fingerprint: i64,
}

#[derive(Debug)]
pub struct Journal {
    store: Store,
    folder: PathBuf,
}

struct Listing {
    /// The newest checkpoint, which supersedes every segment up to its number.
    checkpoint: Option<u64>,
    /// The segments after it, in order.
    segments: Vec<u64>,
    superseded: Vec<PathBuf>,
}

impl Journal {
    pub(crate) fn new(store: Store) -> Journal {
        Journal { folder: store.path().join("journal"), store }
    }

    fn segment_path(&self, number: u64) -> PathBuf {
        self.folder.join(format!("{number:010}.log"))
    }

    fn checkpoint_path(&self, number: u64) -> PathBuf {
        self.folder.join(format!("{number:010}.checkpoint"))
    }

    fn list(&self) -> Result<Listing, Error> {
        let paths = self.store.list("journal")?;
        let numbers = |path_of: fn(&Journal, u64) -> PathBuf| {
            let number = |path: &PathBuf| {
                let number: u32 = path.file_stem()?.to_str()?.parse().ok()?;
                (path_of(self, number.into()) == *path).then_some(u64::from(number))
            };
            let mut numbers: Vec<u64> = paths.iter().filter_map(number).collect();
            numbers.sort_unstable();
            numbers
        };
        let (mut checkpoints, mut old) = (numbers(Journal::checkpoint_path), numbers(Journal::segment_path));
        let checkpoint = checkpoints.pop();
        let segments = old.split_off(old.partition_point(|&number| Some(number) <= checkpoint));
        let old_checkpoints = checkpoints.into_iter().map(|number| self.checkpoint_path(number));
        let superseded =
            old.into_iter().map(|number| self.segment_path(number)).chain(old_checkpoints).collect();
        Ok(Listing { checkpoint, segments, superseded })
    }

    fn open_segment(&self, number: u64) -> Result<(File, PathBuf), Error> {
        let path = self.segment_path(number);
        let is_new = disk::look_at(&path)?.is_none();
        if is_new {
            // A journal that was lost may have used this number.
            durable::remove(&self.parity_path(&path))?;
            self.store.folder("journal")?;
        }
        durable::step();
        let file = File::options()
            .read(true)
            .append(true)
            .create(true)
            .mode(0o600)
            .open(&path)
            .cannot("open", &path)?;
        if is_new {
            durable::sync_folder(&self.folder)?;
        }
        Ok((file, path))
    }

    pub(crate) fn begin(&self, _lock: &CommitLock) -> Result<(), Error> {
        self.open_segment(1).map(drop)
    }

    /// `None` if the segment is not there, or is shorter.
    fn find_position(&self, segment: u64, offset: u64) -> Result<Option<Position>, Error> {
        let path = self.segment_path(segment);
        let mut before = vec![0; offset.min(FINGERPRINTED_BYTES) as usize];
        let start = offset - before.len() as u64;
        let read = File::open(&path).and_then(|file| file.read_exact_at(&mut before, start));
        let is_shorter = read.as_ref().is_err_and(|error| error.kind() == io::ErrorKind::UnexpectedEof);
        if is_shorter || disk::if_present(&path, read)?.is_none() {
            return Ok(None);
        }
        let [a, b, c, d, e, f, g, h, ..] = Hash::of(&before).0;
        Ok(Some(Position { segment, offset, fingerprint: i64::from_le_bytes([a, b, c, d, e, f, g, h]) }))
    }

    fn position(&self, segment: u64, offset: u64) -> Result<Position, Error> {
        let vanished = || Unreadable::new(&self.segment_path(segment), io::ErrorKind::UnexpectedEof.into());
        Ok(self.find_position(segment, offset)?.ok_or_else(vanished)?)
    }

    /// Whether `position` is a place in this journal, so that reading can go on from it.
    pub fn holds(&self, position: Position) -> Result<bool, Error> {
        let is_current = self.list()?.segments.contains(&position.segment);
        Ok(is_current && self.find_position(position.segment, position.offset)? == Some(position))
    }

    /// Whether the segment of `position` is still that long, whatever it holds.
    pub fn reaches(&self, position: Position) -> Result<bool, Error> {
        Ok(self.find_position(position.segment, position.offset)?.is_some())
    }

    pub fn supersedes(&self, position: Position) -> Result<bool, Error> {
        Ok(Some(position.segment) <= self.list()?.checkpoint)
    }

    fn write(&self, segment: u64, text: &str) -> Result<Position, Error> {
        let (mut file, path) = self.open_segment(segment)?;
        // Two writes let the crash tests tear a line, as a power cut would.
        let halves = if cfg!(feature = "crash-hook") { 2 } else { 1 };
        for part in text.as_bytes().chunks(text.len().div_ceil(halves).max(1)) {
            durable::step();
            file.write_all(part).cannot("append to", &path)?;
        }
        durable::sync(&file, &path)?;
        self.position(segment, file.metadata().cannot("look at", &path)?.len())
    }

    /// Adds records, durably, at `end`, which [`Journal::recover`] or an earlier append gave under this lock.
    pub fn append(&self, lock: &CommitLock, end: Position, records: &[Record]) -> Result<Position, Error> {
        if records.is_empty() {
            return Ok(end);
        }
        let lines: Vec<String> = records.iter().map(Record::to_line).collect();
        if lines.iter().any(|text| text.len() > line::LONGEST) {
            return Err(Error::LineTooLong(self.segment_path(end.segment)));
        }
        let end = if end.offset >= SEGMENT_BYTES { self.seal(lock, end)? } else { end };
        self.write(end.segment, &lines.concat())
    }

    /// Notes that lines were lost, so that nothing is collected until a repair.
    pub fn mark_gap(&self, _lock: &CommitLock, end: Position) -> Result<Position, Error> {
        self.write(end.segment, &line::gap())
    }

    /// Closes the last segment, which ends at `end`, and starts the next.
    pub fn seal(&self, _lock: &CommitLock, end: Position) -> Result<Position, Error> {
        self.open_segment(end.segment + 1)?;
        self.write(end.segment, &line::sealed())?;
        let path = self.segment_path(end.segment);
        self.write_parity(&path, &path)?;
        self.position(end.segment + 1, 0)
    }

    /// The sizes of the checkpoint and of the segments after it.
    pub fn sizes(&self) -> Result<(u64, u64), Error> {
        let listing = self.list()?;
        let size = |path: PathBuf| path.metadata().map_or(0, |metadata| metadata.len());
        let segments = listing.segments.iter().map(|&number| size(self.segment_path(number))).sum();
        Ok((listing.checkpoint.map_or(0, |number| size(self.checkpoint_path(number))), segments))
    }
}
