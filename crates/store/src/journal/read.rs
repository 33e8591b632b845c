//! Reads the journal, and tells damage from what a crash leaves.

use std::fmt;
use std::fs::File;
use std::io::{BufRead, BufReader, Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};

use super::line::{self, Line};
use super::{Journal, Position};
use crate::{CommitLock, Context, Error, Record, durable};

/// Something in the journal that a crash does not explain.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Damage {
    /// The file.
    pub path: PathBuf,
    /// What is wrong with it.
    pub fault: String,
}

impl fmt::Display for Damage {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{} {}", self.path.display(), self.fault)
    }
}

/// What reading the journal comes across.
#[derive(Debug)]
pub enum Entry {
    /// A sound line.
    Record(Record),
    /// Damage. Reading goes on after it.
    Damage(Damage),
}

type Visit<'a, E> = &'a mut dyn FnMut(Entry) -> Result<(), E>;

/// How a file of the journal ends.
struct Ending {
    /// Just after the last complete line.
    offset: u64,
    sealed: bool,
    torn: bool,
    /// The last line is whole but for its newline, which no crash explains.
    unterminated: bool,
}

fn damage(path: &Path, fault: impl Into<String>) -> Entry {
    Entry::Damage(Damage { path: path.to_owned(), fault: fault.into() })
}

fn read_file<E: From<Error>>(path: &Path, from: u64, visit: Visit<'_, E>) -> Result<Ending, E> {
    let mut file = File::open(path).cannot("read", path)?;
    file.seek(SeekFrom::Start(from)).cannot("read", path)?;
    let mut input = BufReader::new(file);
    let mut ending = Ending { offset: from, sealed: false, torn: false, unterminated: false };
    let (mut text, mut length) = (Vec::new(), 0);
    loop {
        text.clear();
        let read =
            (&mut input).take(line::LONGEST as u64).read_until(b'\n', &mut text).cannot("read", path)?;
        length += read as u64;
        if read == 0 {
            return Ok(Ending { torn: length > 0, ..ending });
        }
        let Some((&last, whole)) = text.split_last() else { continue };
        let decoded = line::decode(whole).filter(|_| length == read as u64);
        if last != b'\n' {
            if decoded.is_none() {
                continue;
            }
            visit(damage(path, format!("has a damaged line at byte {}", ending.offset)))?;
            ending.unterminated = true;
        }
        ending.sealed = decoded == Some(Line::Sealed);
        match decoded {
            Some(Line::Record(record)) => visit(Entry::Record(record))?,
            Some(Line::Sealed) => {}
            Some(Line::Gap) => visit(damage(path, format!("lost lines before byte {}", ending.offset)))?,
            None => visit(damage(path, format!("has a damaged line at byte {}", ending.offset)))?,
        }
        ending.offset += std::mem::take(&mut length);
    }
}

fn read_sealed<E: From<Error>>(path: &Path, from: u64, visit: Visit<'_, E>) -> Result<(), E> {
    let ending = read_file(path, from, visit)?;
    if !ending.sealed || ending.torn { visit(damage(path, "is cut short")) } else { Ok(()) }
}

impl Journal {
    /// Reads from `from`, or from the start, through the segment `last`, and says how that one ends.
    fn read_through<E: From<Error>>(
        &self,
        from: Option<Position>,
        last: u64,
        visit: Visit<'_, E>,
    ) -> Result<Option<Ending>, E> {
        let listing = self.list()?;
        if let (None, Some(number)) = (from, listing.checkpoint) {
            read_sealed(&self.checkpoint_path(number), 0, visit)?;
        }
        let first = listing.checkpoint.map_or(1, |number| number + 1);
        let (mut expected, mut offset) = from.map_or((first, 0), |from| (from.segment, from.offset));
        let wanted = expected..=last;
        for &number in listing.segments.iter().filter(|number| wanted.contains(number)) {
            if number != expected {
                visit(damage(&self.segment_path(expected), "is missing"))?;
            }
            if number == last {
                return read_file(&self.segment_path(number), offset, visit).map(Some);
            }
            read_sealed(&self.segment_path(number), offset, visit)?;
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
        self.read_through(None, last, visit).map(drop)
    }

    /// The segment that appends go to. An empty one after it means that a crash interrupted its sealing.
    fn last_in_use(&self) -> Result<Option<u64>, Error> {
        let is_empty =
            |number| self.segment_path(number).metadata().is_ok_and(|metadata| metadata.len() == 0);
        Ok(match self.list()?.segments[..] {
            [.., previous, last] if previous + 1 == last && is_empty(last) => Some(previous),
            [.., last] => Some(last),
            [] => None,
        })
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
        let Some(ending) = self.read_through(from, last, visit)? else {
            return Ok(self.write(last, &line::gap())?);
        };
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
