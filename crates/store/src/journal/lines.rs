//! Reads the lines of one file of the journal, and tells damage from what a crash leaves.

use std::fmt;
use std::io::{BufRead, BufReader, Read, Seek, SeekFrom};
use std::ops::Range;
use std::path::{Path, PathBuf};

use super::line::{self, Line};
use crate::{Error, Record, Unreadable};

/// The least that a disk writes at once.
const SECTOR: u64 = 512;

/// Something in the journal that a crash does not explain.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Damage {
    pub path: PathBuf,
    pub fault: String,
}

impl fmt::Display for Damage {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{} {}", self.path.display(), self.fault)
    }
}

#[derive(Debug)]
pub enum Entry {
    Record(Record),
    /// Damage. Reading goes on after it.
    Damage(Damage),
}

pub(super) type Visit<'a, E> = &'a mut dyn FnMut(Entry) -> Result<(), E>;

#[derive(Default)]
pub(super) struct Ending {
    /// Just after the last complete line.
    pub(super) offset: u64,
    pub(super) sealed: bool,
    pub(super) torn: bool,
    /// The tear is a run of sectors that were never written. Whole lines may follow it.
    pub(super) has_hole: bool,
    /// The last line is whole but for its newline, which no crash explains.
    pub(super) unterminated: bool,
    has_damaged_line: bool,
}

pub(super) struct Span {
    pub(super) bytes: Range<u64>,
    /// Whether nothing in it is known to have been synced. A power cut can then have kept a later page and not an
    /// earlier one.
    pub(super) may_be_unsynced: bool,
}

impl Span {
    pub(super) fn from(offset: u64) -> Span {
        Span { bytes: offset..u64::MAX, may_be_unsynced: false }
    }
}

pub(super) fn damage(path: &Path, fault: impl Into<String>) -> Entry {
    Entry::Damage(Damage { path: path.to_owned(), fault: fault.into() })
}

/// Whether zeros fill up a sector in `text`, which lies at `offset`.
fn has_blank_sector(text: &[u8], offset: u64) -> bool {
    (offset + 1..).zip(text).any(|(end, &byte)| byte == 0 && end.is_multiple_of(SECTOR))
}

/// Whether every line passes its checksum, and the last one closes the file.
pub(super) fn is_sound_and_sealed(input: impl Read + Seek) -> bool {
    let ending = read_lines(input, Path::new(""), Span::from(0), &mut |_| Ok::<_, Error>(()));
    ending.is_ok_and(|ending| ending.sealed && !ending.torn && !ending.has_damaged_line)
}

pub(super) fn read_lines<E: From<Error>>(
    mut input: impl Read + Seek,
    path: &Path,
    span: Span,
    visit: Visit<'_, E>,
) -> Result<Ending, E> {
    let unreadable = |cause| Error::from(Unreadable::new(path, cause));
    let Range { start, end } = span.bytes;
    input.seek(SeekFrom::Start(start)).map_err(unreadable)?;
    let mut input = BufReader::new(input.take(end.saturating_sub(start)));
    let mut ending = Ending { offset: start, ..Ending::default() };
    let (mut text, mut length) = (Vec::new(), 0);
    loop {
        text.clear();
        let read =
            (&mut input).take(line::LONGEST as u64).read_until(b'\n', &mut text).map_err(unreadable)?;
        if span.may_be_unsynced && has_blank_sector(&text, ending.offset + length) {
            return Ok(Ending { torn: true, has_hole: true, ..ending });
        }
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
        ending.has_damaged_line |= ending.unterminated || decoded.is_none();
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
