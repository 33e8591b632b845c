//! Finds the records in a line, however it is damaged.

use memchr::memmem;

use super::json::{Broken, Index, Json, is_blank};

/// How many times over a damaged line may be scanned in vain, which keeps the search linear.
const ATTEMPTS: usize = 8;

/// Where in its line an object was found.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Place {
    /// Where a record belongs.
    Expected,
    /// After damage, so it may be just a part of a record that was cut.
    AfterDamage,
}

/// Visits every object that could be a record, and says whether the line held nothing else.
pub(super) fn each_record(line: &[u8], index: &mut Index, mut visit: impl FnMut(Json, Place)) -> bool {
    let mut rest = skip_padding(line);
    while !rest.is_empty() {
        let Ok(record) = index.object(rest) else {
            search(rest, index, visit);
            return false;
        };
        rest = skip_padding(&rest[record.raw().len()..]);
        visit(record, Place::Expected);
    }
    true
}

/// Whether a line with no newline yet is whole records, so that what follows cannot change their meaning.
pub(super) fn is_complete(line: &[u8], index: &mut Index) -> bool {
    let mut rest = skip_padding(line);
    while let Ok(record) = index.object(rest) {
        rest = skip_padding(&rest[record.raw().len()..]);
        if rest.is_empty() {
            return true;
        }
    }
    false
}

fn search(mut rest: &[u8], index: &mut Index, mut visit: impl FnMut(Json, Place)) {
    let opening = memmem::Finder::new(b"{\"");
    let mut allowance = rest.len() * ATTEMPTS;
    while let Some(start) = opening.find(rest) {
        rest = &rest[start..];
        match index.object(rest) {
            Ok(object) => {
                rest = skip_padding(&rest[object.raw().len()..]);
                let is_nested = matches!(rest.first(), Some(b',' | b'}' | b']'));
                if !is_nested {
                    visit(object, Place::AfterDamage);
                }
            }
            Err(Broken { at, within }) => {
                // Whatever is open at the break would break there again. With the allowance spent, go on
                // from the break itself: a record spliced into a string begins just before it.
                allowance = allowance.saturating_sub(at);
                rest = &rest[if allowance > 0 { within + 1 } else { at.saturating_sub(2).max(1) }..];
            }
        }
    }
}

pub(super) fn skip_padding(mut bytes: &[u8]) -> &[u8] {
    loop {
        bytes = match bytes {
            [0xef, 0xbb, 0xbf, rest @ ..] => rest,
            [byte, rest @ ..] if is_blank(*byte) => rest,
            _ => return bytes,
        };
    }
}
