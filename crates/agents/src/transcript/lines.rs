//! Cuts a stream into lines and their records, in bounded memory and in any number of sittings.

use std::cell::Cell;
use std::io::{self, BufRead};
use std::sync::{Mutex, MutexGuard, PoisonError};

use memchr::memchr;
use serde::{Deserialize, Serialize};

use super::indented;
use super::json::{Index, Json};
use super::salvage::{self, Place};

/// Longer lines are counted and not parsed.
pub const LONGEST_LINE: usize = 64 << 20;

/// Only one thread at a time works on a longer line.
const LARGE_LINE: usize = 4 << 20;

/// How far the current line has been read.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
enum Progress {
    #[default]
    Start,
    AfterRecord,
    Overlong,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
enum Shape {
    #[default]
    Lines,
    /// The first line that is not blank will tell.
    Either,
    Indented,
}

/// A position in a transcript.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Cursor {
    pub offset: u64,
    newlines: u64,
    progress: Progress,
    shape: Shape,
    pub unknown_records: u64,
    pub unreadable_lines: u64,
    pub overlong_lines: u64,
    /// Whether it has passed the end of an indented document.
    pub is_after_document: bool,
}

/// Returns whether the record is of a kind that its agent is known to write.
type Visit<'a> = dyn FnMut(u64, Json) -> bool + 'a;

impl Cursor {
    pub fn new(may_be_indented: bool) -> Cursor {
        Cursor { shape: if may_be_indented { Shape::Either } else { Shape::Lines }, ..Cursor::default() }
    }

    /// The 1-based line that the offset lies in.
    pub fn line(&self) -> u64 {
        self.newlines + 1
    }

    pub fn lines_read(&self) -> u64 {
        self.newlines + u64::from(self.progress != Progress::Start)
    }

    /// Visits each record with its line, to the end of `input` or of the line that passes `until`.
    pub fn advance(&mut self, input: &mut dyn BufRead, until: u64, visit: &mut Visit) -> io::Result<()> {
        let mut index = Index::default();
        let mut held = Held::default();
        let mut is_mid_line = false;
        while is_mid_line || self.offset < until {
            if self.shape == Shape::Indented {
                return self.advance_indented(input, until, visit);
            }
            let available = match input.fill_buf() {
                Err(error) if error.kind() == io::ErrorKind::Interrupted => continue,
                result => result?,
            };
            if available.is_empty() {
                if salvage::is_complete(&held.bytes, &mut index) {
                    self.read(&held.bytes, &mut index, visit);
                }
                break;
            }
            let newline = memchr(b'\n', available);
            let piece = &available[..newline.unwrap_or(available.len())];
            let length = held.bytes.len() + piece.len();
            is_mid_line = newline.is_none();

            if self.progress == Progress::Overlong || length > LONGEST_LINE {
                self.overlong_lines += u64::from(self.progress != Progress::Overlong);
                self.progress = Progress::Overlong;
                self.offset += length as u64;
                held.release();
            } else {
                held.admit(length);
                if is_mid_line {
                    held.extend(piece);
                } else if held.bytes.is_empty() {
                    self.read(piece, &mut index, visit);
                } else {
                    held.extend(piece);
                    self.read(&held.bytes, &mut index, visit);
                }
            }

            let used = piece.len() + usize::from(!is_mid_line);
            input.consume(used);
            if !is_mid_line {
                self.offset += 1;
                self.newlines += 1;
                self.progress = Progress::Start;
                held.release();
            }
        }
        Ok(())
    }

    /// A record has the line on which it begins.
    fn advance_indented(&mut self, input: &mut dyn BufRead, until: u64, visit: &mut Visit) -> io::Result<()> {
        let mut index = Index::default();
        while self.offset < until
            && let Some(piece) = indented::next_piece(input)?
        {
            match index.object(&piece.record) {
                Ok(record) => self.unknown_records += u64::from(!visit(self.line(), record)),
                Err(_) => self.unreadable_lines += u64::from(!piece.record.is_empty()),
            }
            self.is_after_document |= piece.is_end;
            self.offset += piece.bytes;
            self.newlines += piece.newlines;
        }
        Ok(())
    }

    fn read(&mut self, bytes: &[u8], index: &mut Index, visit: &mut Visit) {
        if self.shape == Shape::Either {
            match salvage::skip_padding(bytes).trim_ascii_end() {
                b"" => {}
                b"{" => {
                    self.shape = Shape::Indented;
                    self.offset += bytes.len() as u64;
                    return;
                }
                _ => self.shape = Shape::Lines,
            }
        }
        let is_clean = salvage::each_record(bytes, index, |record, place| {
            let is_known = visit(self.line(), record);
            if is_known || place == Place::Expected {
                self.unknown_records += u64::from(!is_known);
                self.progress = Progress::AfterRecord;
            }
        });
        self.unreadable_lines += u64::from(!is_clean && self.progress == Progress::Start);
        self.offset += bytes.len() as u64;
    }
}

/// The start of a line that came in pieces.
#[derive(Default)]
struct Held {
    // Declared first, so that it is freed before the next thread has its turn.
    bytes: Vec<u8>,
    turn: Option<LargeLineTurn>,
}

impl Held {
    /// Waits until this thread may work on a line of `length` bytes.
    fn admit(&mut self, length: usize) {
        if length > LARGE_LINE && self.turn.is_none() {
            self.turn = Some(LargeLineTurn::wait());
        }
    }

    fn extend(&mut self, piece: &[u8]) {
        if self.turn.is_some() {
            // Growing by steps could hold two copies. Pages that stay untouched cost nothing.
            self.bytes.reserve_exact(LONGEST_LINE - self.bytes.len());
        }
        self.bytes.extend_from_slice(piece);
    }

    fn release(&mut self) {
        match self.turn {
            Some(_) => *self = Held::default(),
            None => self.bytes.clear(),
        }
    }
}

static LARGE_LINES: Mutex<()> = Mutex::new(());

thread_local! {
    /// Lets a callback run another parser without waiting for its own thread.
    static HAS_TURN: Cell<bool> = const { Cell::new(false) };
}

struct LargeLineTurn(Option<MutexGuard<'static, ()>>);

impl LargeLineTurn {
    fn wait() -> LargeLineTurn {
        let is_outermost = !HAS_TURN.replace(true);
        LargeLineTurn(is_outermost.then(|| LARGE_LINES.lock().unwrap_or_else(PoisonError::into_inner)))
    }
}

impl Drop for LargeLineTurn {
    fn drop(&mut self) {
        HAS_TURN.set(self.0.is_none());
    }
}
