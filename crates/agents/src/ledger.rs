//! The lines of a stream, and what they add up to.
//!
//! A line is a [`Head`] with one more member, `row`, which is null once the row is gone. The last line of a table and
//! key counts.

use std::collections::{BTreeMap, HashSet};
use std::io::{self, BufRead, Write};
use std::ops::Not;

use memchr::memmem;
use serde::{Deserialize, Serialize};

const ROW: &[u8] = b",\"row\":";

/// Tells a row from the others, and one state of it from another.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Head {
    pub table: String,
    pub key: String,
    /// When it was made and when it was last changed, in milliseconds.
    pub created: i64,
    pub updated: i64,
    /// Its length, or a digest.
    pub check: i64,
    /// Whether the client has finished writing it.
    #[serde(skip_serializing_if = "Not::not")]
    pub done: bool,
    /// Whether an earlier line had it finished, perhaps in another table. So a reader need not remember every key.
    #[serde(skip_serializing_if = "Not::not")]
    pub again: bool,
}

/// Splits a line into its head and its row, which is `None` if that is gone.
pub(crate) fn split(line: &[u8]) -> Option<(Head, Option<&[u8]>)> {
    let (head, row) = line.split_at(memmem::find(line, ROW)?);
    let head = serde_json::from_slice(&[head, b"}"].concat()).ok()?;
    let row = row[ROW.len()..].trim_ascii_end().strip_suffix(b"}")?;
    Some((head, Some(row).filter(|row| *row != b"null")))
}

/// Visits the lines of a stream, less those that are illegible. Returns whether a crash has cut the last one short.
pub(crate) fn replay(
    stream: &mut dyn BufRead,
    mut visit: impl FnMut(Head, Option<&[u8]>),
) -> io::Result<bool> {
    let mut line = Vec::new();
    while stream.read_until(b'\n', &mut line)? > 0 && line.ends_with(b"\n") {
        if let Some((head, row)) = split(&line) {
            visit(head, row);
        }
        line.clear();
    }
    Ok(!line.is_empty())
}

/// Which rows a stream holds. It has none of their text.
#[derive(Clone, Debug, Default)]
pub struct Ledger {
    /// By table and key.
    tables: BTreeMap<String, BTreeMap<String, Head>>,
    finished: HashSet<String>,
    is_torn: bool,
}

impl Ledger {
    /// Reads a whole stream.
    pub fn read(stream: &mut dyn BufRead) -> io::Result<Ledger> {
        let mut ledger = Ledger::default();
        ledger.is_torn = replay(stream, |head, row| ledger.note(head, row.is_some()))?;
        Ok(ledger)
    }

    /// Whether it has had every finished row that `other` has.
    pub fn covers(&self, other: &Ledger) -> bool {
        other.finished.is_subset(&self.finished)
    }

    fn note(&mut self, head: Head, is_there: bool) {
        if head.done {
            self.finished.insert(head.key.clone());
        }
        let table = self.tables.entry(head.table.clone()).or_default();
        match is_there {
            true => table.insert(head.key.clone(), head),
            false => table.remove(&head.key),
        };
    }

    pub(crate) fn get(&self, table: &str, key: &str) -> Option<&Head> {
        self.tables.get(table)?.get(key)
    }

    pub(crate) fn keys(&self, table: &str) -> impl Iterator<Item = &String> {
        self.tables.get(table).into_iter().flat_map(BTreeMap::keys)
    }

    pub(crate) fn write(&mut self, head: Head, row: Option<&[u8]>, output: &mut dyn Write) -> io::Result<()> {
        let head = Head { again: self.finished.contains(&head.key), ..head };
        let mut line = serde_json::to_vec(&head)?;
        line.pop();
        if std::mem::take(&mut self.is_torn) {
            output.write_all(b"\n")?;
        }
        for piece in [&line, ROW, row.unwrap_or(b"null"), b"}\n"] {
            output.write_all(piece)?;
        }
        self.note(head, row.is_some());
        Ok(())
    }
}
