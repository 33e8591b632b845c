//! Finds where a query matches. SQLite does the matching, so stems and accents count exactly as in the search.

use std::ops::Range;

use rusqlite::Connection;

use crate::words::{BREAK, humps_apart, spaced};
use crate::{Error, Query};

const OPEN: char = '\u{2}';
const CLOSE: char = '\u{3}';

pub struct Highlighter<'a> {
    query: &'a Query,
    connection: Connection,
}

fn failure(cause: rusqlite::Error) -> Error {
    Error::from_sqlite(":memory:".into(), cause)
}

impl<'a> Highlighter<'a> {
    pub fn new(query: &'a Query) -> Result<Highlighter<'a>, Error> {
        let table = "CREATE VIRTUAL TABLE t USING fts5 (whole, apart, tokenize = 'porter unicode61 remove_diacritics 2')";
        let connection = Connection::open_in_memory().map_err(failure)?;
        connection.execute_batch(table).map_err(failure)?;
        Ok(Highlighter { query, connection })
    }

    /// Where the query matches in `text`, in order.
    pub fn matches_in(&self, text: &str) -> Result<Vec<Range<usize>>, Error> {
        let marked = self.marked(&spaced(text)).map_err(failure)?;
        let lower = text.to_ascii_lowercase();
        let signed = self.query.signed_names.iter().flat_map(|name| lower.match_indices(name));
        let signed = signed.map(|(at, name)| at..at + name.len());
        Ok(merged(marked.iter().flatten().flat_map(|marked| marked_ranges(marked)).chain(signed).collect()))
    }

    /// The text with its matches marked, with words whole and with their humps apart.
    fn marked(&self, text: &str) -> rusqlite::Result<Option<[String; 2]>> {
        // It is never committed, which leaves the index empty for the next text.
        let trial = self.connection.unchecked_transaction()?;
        trial.prepare_cached("INSERT INTO t VALUES (?, ?)")?.execute((text, humps_apart(text)))?;
        let terms = (OPEN.to_string(), CLOSE.to_string(), self.query.terms.join(" OR "));
        trial
            .prepare_cached("SELECT highlight(t, 0, ?1, ?2), highlight(t, 1, ?1, ?2) FROM t(?3)")?
            .query_map(terms, |row| Ok([row.get(0)?, row.get(1)?]))?
            .next()
            .transpose()
    }
}

/// The ranges between the marks, as offsets in the text without marks and breaks.
fn marked_ranges(marked: &str) -> Vec<Range<usize>> {
    let (mut ranges, mut start, mut offset) = (Vec::new(), 0, 0);
    for character in marked.chars() {
        match character {
            OPEN => start = offset,
            CLOSE => ranges.push(start..offset),
            BREAK => {}
            _ => offset += character.len_utf8(),
        }
    }
    ranges
}

fn merged(mut ranges: Vec<Range<usize>>) -> Vec<Range<usize>> {
    ranges.sort_by_key(|range| range.start);
    ranges.dedup_by(|next, kept| {
        let overlaps = next.start <= kept.end;
        kept.end = if overlaps { kept.end.max(next.end) } else { kept.end };
        overlaps
    });
    ranges
}
