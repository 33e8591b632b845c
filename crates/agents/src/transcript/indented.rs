//! Cuts an indented JSON document into records: each member that fits a line, and each object in a list.

use std::io::{self, BufRead, Read};

use super::json::compact;
use super::lines::LONGEST_LINE;

#[derive(Default)]
pub(crate) struct Piece {
    /// On one line; empty for lines that only open or close something.
    pub record: Vec<u8>,
    pub bytes: u64,
    pub newlines: u64,
    /// Whether it is the last line of the document.
    pub is_end: bool,
}

/// `None` at the end, which may come within a record that is still being written.
pub(crate) fn next_piece(input: &mut dyn BufRead) -> io::Result<Option<Piece>> {
    let mut piece = Piece::default();
    let mut depth = 0_usize;
    let mut line = Vec::new();
    loop {
        line.clear();
        piece.bytes += (&mut *input).take(LONGEST_LINE as u64).read_until(b'\n', &mut line)? as u64;
        let is_whole = line.ends_with(b"\n");
        let text = line.trim_ascii();
        piece.is_end = depth == 0 && line.trim_ascii_end() == b"}";
        if !is_whole && !piece.is_end && line.len() < LONGEST_LINE {
            return Ok(None);
        }
        piece.newlines += u64::from(is_whole);
        // No string holds a line break, so a bracket at either end of a line is never within one.
        let opens = text.ends_with(b"{") || text.ends_with(b"[");
        let closes = text.starts_with(b"}") || text.starts_with(b"]");
        if depth == 0 && text != b"{" {
            if text.starts_with(b"\"") && !opens {
                compact(&[b"{", text.strip_suffix(b",").unwrap_or(text), b"}"].concat(), &mut piece.record);
            }
            return Ok(Some(piece));
        }
        if piece.record.len() < LONGEST_LINE {
            compact(text, &mut piece.record);
        }
        depth = (depth + usize::from(opens)).saturating_sub(usize::from(closes));
        if depth == 0 {
            return Ok(Some(piece));
        }
    }
}
