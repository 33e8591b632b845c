//! The lines of a stream, and what they add up to.
//!
//! A line is a [`Head`] with one more member, `row`, which is null once the row is gone. The last line of a table and
//! key counts.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::io::{self, BufRead, Write};

use memchr::memmem;

use super::row::{Head, announces_undo, survives_import};
use super::tables::{self, Form, Holds};
use super::unjudged::Unjudged;

const ROW: &[u8] = b",\"row\":";

/// Splits a line into its head and its row, which is `None` if that is gone.
pub(super) fn split(line: &[u8]) -> Option<(Head, Option<&[u8]>)> {
    let (head, row) = line.split_at(memmem::find(line, ROW)?);
    let head = serde_json::from_slice(&[head, b"}"].concat()).ok()?;
    let row = row[ROW.len()..].trim_ascii_end().strip_suffix(b"}")?;
    Some((head, Some(row).filter(|row| *row != b"null")))
}

/// Visits the lines of a stream, less those that are illegible. Returns whether a crash has cut the last one short.
pub(super) fn replay(
    stream: &mut dyn BufRead,
    mut visit: impl FnMut(Head, Option<&[u8]>),
) -> io::Result<bool> {
    let (mut line, mut unjudged) = (Vec::new(), Unjudged::default());
    while stream.read_until(b'\n', &mut line)? > 0 && line.ends_with(b"\n") {
        if let Some((mut head, row)) = split(&line) {
            if unjudged.is_loss(&head.table, row.is_none() && head.missing.is_none() && !head.undone) {
                head.missing = Some(1);
            }
            visit(head, row);
        }
        line.clear();
    }
    Ok(!line.is_empty())
}

/// The last that a stream says of a row.
#[derive(Clone, Debug)]
pub(super) struct Entry {
    pub head: Head,
    pub is_there: bool,
    /// Whether it is finished and an import would bring it back, so that it can count as lost.
    pub is_lasting: bool,
    /// Whether it is a session's own row, and announces an undo.
    pub is_undoing: bool,
}

/// Which rows a stream holds. It has none of their text.
#[derive(Clone, Debug, Default)]
pub struct Inventory {
    /// By table and key.
    tables: BTreeMap<String, BTreeMap<String, Entry>>,
    finished: HashSet<String>,
    /// By key, the form that lost it. A migration leaves its rows behind in the older form, which is no help.
    lost: HashMap<String, Form>,
    is_torn: bool,
}

fn form_of(head: &Head) -> Form {
    tables::named(&head.table).map_or(Form::Files, |table| table.form)
}

impl Inventory {
    pub fn read(stream: &mut dyn BufRead) -> io::Result<Inventory> {
        let mut inventory = Inventory::default();
        inventory.is_torn = replay(stream, |head, row| inventory.note(head, row))?;
        Ok(inventory)
    }

    /// Whether it has had every finished row that `other` has.
    pub fn covers(&self, other: &Inventory) -> bool {
        other.finished.is_subset(&self.finished)
    }

    /// Whether the client lacks rows that nobody took back.
    pub fn has_lost_rows(&self) -> bool {
        !self.lost.is_empty()
    }

    fn brings_back(&self, head: &Head) -> bool {
        self.lost.get(&head.key).is_some_and(|form| *form <= form_of(head))
    }

    fn note(&mut self, head: Head, row: Option<&[u8]>) {
        if head.done {
            self.finished.insert(head.key.clone());
        }
        let was_fleeting = self.get(&head.table, &head.key).is_some_and(|before| !before.is_lasting);
        if row.is_none() && head.missing.is_some() && !was_fleeting {
            self.lost.insert(head.key.clone(), form_of(&head));
        } else if row.is_some() && self.brings_back(&head) {
            self.lost.remove(&head.key);
        }
        let is_lasting = head.done && row.is_some_and(|row| survives_import(form_of(&head), row));
        let is_own = tables::named(&head.table).is_some_and(|table| table.holds == Holds::Session);
        let is_undoing = is_own && row.is_some_and(announces_undo);
        let table = self.tables.entry(head.table.clone()).or_default();
        table.insert(head.key.clone(), Entry { head, is_there: row.is_some(), is_lasting, is_undoing });
    }

    pub(super) fn get(&self, table: &str, key: &str) -> Option<&Entry> {
        self.tables.get(table)?.get(key)
    }

    /// The rows of a table that were there when it was last read.
    pub(super) fn rows(&self, table: &str) -> impl Iterator<Item = &Entry> {
        self.tables.get(table).into_iter().flat_map(BTreeMap::values).filter(|entry| entry.is_there)
    }

    pub(super) fn write(
        &mut self,
        mut head: Head,
        row: Option<&[u8]>,
        output: &mut dyn Write,
    ) -> io::Result<()> {
        if row.is_some() && self.brings_back(&head) {
            head.missing = Some(self.lost.len() as u64 - 1);
        } else if row.is_none() && !head.undone {
            head.missing = Some(self.lost.len() as u64 + 1);
        }
        head.again = self.finished.contains(&head.key);
        let mut line = serde_json::to_vec(&head)?;
        line.pop();
        if std::mem::take(&mut self.is_torn) {
            output.write_all(b"\n")?;
        }
        for piece in [&line, ROW, row.unwrap_or(b"null"), b"}\n"] {
            output.write_all(piece)?;
        }
        self.note(head, row);
        Ok(())
    }
}
