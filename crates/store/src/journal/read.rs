//! Reads the journal from file to file, and mends what a crash has left at its end.

use std::fs::File;
use std::io::Cursor;
use std::path::Path;

use super::lines::{Ending, Span, Visit, damage, read_lines};
use super::protect::Protection;
use super::{Journal, Position, line};
use crate::{CommitLock, Context, Error, Unreadable, disk, durable, set_aside};

impl Journal {
    fn read_file<E: From<Error>>(&self, path: &Path, span: Span, visit: Visit<'_, E>) -> Result<Ending, E> {
        let protection = self.protection(path)?;
        if matches!(protection, Protection::Healed(_) | Protection::BadParity) {
            self.store.incidents().worn_journal = true;
        }
        // Parity is made after the last sync.
        let may_be_unsynced = span.may_be_unsynced && matches!(protection, Protection::Missing);
        let span = Span { may_be_unsynced, ..span };
        if let Protection::Healed(bytes) = protection {
            return read_lines(Cursor::new(bytes), path, span, visit);
        }
        let file = File::open(path).map_err(|cause| Error::from(Unreadable::new(path, cause)))?;
        read_lines(file, path, span, visit)
    }

    fn read_sealed<E: From<Error>>(&self, path: &Path, from: u64, visit: Visit<'_, E>) -> Result<(), E> {
        let ending = self.read_file(path, Span::from(from), visit)?;
        if !ending.sealed || ending.torn { visit(damage(path, "is cut short")) } else { Ok(()) }
    }

    /// Reads from `from`, or from the start, up to the byte `until` of the segment `last`, and says how that ends.
    fn read_through<E: From<Error>>(
        &self,
        from: Option<Position>,
        last: u64,
        until: u64,
        visit: Visit<'_, E>,
    ) -> Result<Option<Ending>, E> {
        let listing = self.list()?;
        if let (None, Some(number)) = (from, listing.checkpoint) {
            self.read_sealed(&self.checkpoint_path(number), 0, visit)?;
        }
        let first = listing.checkpoint.map_or(1, |number| number + 1);
        let (mut expected, mut offset) = from.map_or((first, 0), |from| (from.segment, from.offset));
        let wanted = expected..=last;
        for &number in listing.segments.iter().filter(|number| wanted.contains(number)) {
            if number != expected {
                visit(damage(&self.segment_path(expected), "is missing"))?;
            }
            if number == last {
                let span = Span { bytes: offset..until, may_be_unsynced: from.is_some() };
                return self.read_file(&self.segment_path(number), span, visit).map(Some);
            }
            self.read_sealed(&self.segment_path(number), offset, visit)?;
            (expected, offset) = (number + 1, 0);
        }
        visit(damage(&self.segment_path(expected), "is missing"))?;
        Ok(None)
    }

    /// Reads everything up to and including the segment `last`. This needs no lock, but compaction must not
    /// run meanwhile. A line that is still being written is not damage.
    pub fn read<E: From<Error>>(&self, last: Option<u64>, visit: Visit<'_, E>) -> Result<(), E> {
        let last = match last {
            Some(last) => last,
            None => self.last_in_use()?.unwrap_or(0),
        };
        self.read_through(None, last, u64::MAX, visit).map(drop)
    }

    /// As [`Journal::read`], from the start or a position that the journal [`Journal::holds`], up to `end`.
    pub fn read_between<E: From<Error>>(
        &self,
        from: Option<Position>,
        end: Position,
        visit: Visit<'_, E>,
    ) -> Result<(), E> {
        self.read_through(from, end.segment, end.offset, visit).map(drop)
    }

    /// The segment that appends go to. An empty one after it means that a crash interrupted its sealing.
    fn last_in_use(&self) -> Result<Option<u64>, Error> {
        let is_empty = |number| {
            let metadata = disk::look_at(&self.segment_path(number))?;
            Ok::<_, Error>(metadata.is_some_and(|metadata| metadata.len() == 0))
        };
        Ok(match self.list()?.segments[..] {
            [.., previous, last] if previous + 1 == last && is_empty(last)? => Some(previous),
            [.., last] => Some(last),
            [] => None,
        })
    }

    /// Keeps what is about to be cut from a segment, in case it was synced after all and the hole is damage.
    fn set_end_aside(&self, segment: u64, offset: u64) -> Result<(), Error> {
        let path = self.segment_path(segment);
        let bytes = std::fs::read(&path).map_err(|cause| Unreadable::new(&path, cause))?;
        let copy = self.store.folder(set_aside::FOLDER)?.join(format!("{segment:010}.log.from-{offset}"));
        self.store.put(&copy, bytes.get(offset as usize..).unwrap_or_default())
    }

    /// Reads what follows `from`, or everything, mends what a crash left, and returns where to append.
    pub fn recover<E: From<Error>>(
        &self,
        lock: &CommitLock,
        from: Option<Position>,
        visit: Visit<'_, E>,
    ) -> Result<Position, E> {
        let listing = self.list()?;
        let after_checkpoint = listing.checkpoint.map_or(1, |number| number + 1);
        let last = self.last_in_use()?.max(from.map(|from| from.segment)).unwrap_or(after_checkpoint);
        let Some(ending) = self.read_through(from, last, u64::MAX, visit)? else {
            return Ok(self.write(last, &line::gap())?);
        };
        if ending.has_hole {
            self.set_end_aside(last, ending.offset)?;
        }
        if ending.torn || from.is_none_or(|from| (from.segment, from.offset) != (last, ending.offset)) {
            // The writer of these lines may have died before it synced them.
            let (file, path) = self.open_segment(last)?;
            file.set_len(ending.offset).cannot("cut the torn last line of", &path)?;
            durable::sync(&file, &path)?;
        }
        let end = if ending.unterminated {
            // In place of the damaged byte, so that the line counts again, and the damage stays on record.
            let (file, path) = self.open_segment(last)?;
            file.set_len(ending.offset - 1).cannot("mend the last line of", &path)?;
            let seal = if ending.sealed { line::sealed() } else { String::new() };
            self.write(last, &format!("\n{}{seal}", line::gap()))?
        } else {
            self.position(last, ending.offset)?
        };
        Ok(match (ending.sealed, listing.segments.contains(&(last + 1))) {
            (false, false) => end,
            (false, true) => self.seal(lock, end)?,
            (true, true) => self.position(last + 1, 0)?,
            (true, false) => {
                visit(damage(&self.segment_path(last + 1), "is missing"))?;
                self.write(last + 1, &line::gap())?
            }
        })
    }
}
