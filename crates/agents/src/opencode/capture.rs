//! Writes what has changed in the rows of a session.

use std::io::{self, BufRead, Write};
use std::path::{Path, PathBuf};

use jiff::Timestamp;

use super::document::Session;
use super::loss::Comparison;
use super::readers::Readers;
use super::row::{Head, Listed, Snapshot, is_finished};
use super::storage;
use super::tables::Holds;
use crate::transcript::digest::Digest;
use crate::{Changes, Circumstances, Inventory, Stream};

/// A row that is rewritten with each word of a reply is written again only once it has rested this long.
const REST_MILLIS: i64 = 3000;
/// A row that has been unfinished for this long will stay so.
const ABANDONED_MILLIS: i64 = 60 * 60 * 1000;

/// Reads a client's databases, and never writes to them.
pub struct Database;

#[derive(Default)]
struct CloseMark {
    newest: i64,
    sum: u64,
}

impl CloseMark {
    fn add(&mut self, rows: &[Listed]) {
        for Listed { head, .. } in rows {
            self.newest = self.newest.max(head.updated);
            let digest = Digest::of(&head.key).and(head.updated.to_le_bytes()).and(head.check.to_le_bytes());
            self.sum = self.sum.wrapping_add(digest.finish());
        }
    }

    fn finish(&self) -> i64 {
        self.newest.saturating_mul(1_000_000).saturating_add((self.sum % 1_000_000).cast_signed())
    }
}

struct Writer<'a> {
    inventory: &'a mut Inventory,
    output: &'a mut dyn Write,
    circumstances: Circumstances,
    has_waited: bool,
}

fn age_of(head: &Head) -> i64 {
    Timestamp::now().as_millisecond().saturating_sub(head.updated)
}

impl Writer<'_> {
    fn write(&mut self, view: &dyn Snapshot, rows: &[Listed], is_in_use: bool) -> io::Result<()> {
        let Some(own) = rows.first() else { return Ok(()) };
        let comparison = Comparison { inventory: self.inventory, view, own, rows };
        let gone = comparison.gone(self.circumstances.is_same_holder)?;
        let has_lost = gone.iter().any(|head| !head.undone);
        // An undo looks like a loss in the moment before its prompt is written.
        if has_lost && self.is_worth_waiting_for(&own.head) {
            self.has_waited = true;
            return Ok(());
        }
        for head in gone.into_iter().filter(|head| is_in_use || head.undone) {
            self.inventory.write(head, None, self.output)?;
        }
        rows.iter().try_for_each(|row| self.write_row(view, row))
    }

    fn is_worth_waiting_for(&self, head: &Head) -> bool {
        self.circumstances.may_wait && (0..REST_MILLIS).contains(&age_of(head))
    }

    fn write_row(&mut self, view: &dyn Snapshot, row: &Listed) -> io::Result<()> {
        let Listed { table, head, .. } = row;
        let before = self.inventory.get(table.name, &head.key).filter(|it| it.is_there).map(|it| &it.head);
        if before.is_some_and(|before| (before.updated, before.check) == (head.updated, head.check)) {
            return Ok(());
        }
        let text = view.read(row)?;
        let done = is_finished(table, &text) || age_of(head) > ABANDONED_MILLIS;
        if !done && before.is_some() && self.is_worth_waiting_for(head) {
            self.has_waited = true;
            return Ok(());
        }
        if table.holds != Holds::Media {
            view.cited_by(&text)?.iter().try_for_each(|media| self.write_row(view, media))?;
        }
        self.inventory.write(Head { done, ..head.clone() }, Some(&text), self.output)
    }
}

impl Database {
    /// The files and folders whose length or mtime changes when a session in `holder` does.
    pub fn signals(&self, holder: &Path) -> Vec<PathBuf> {
        if holder.is_dir() {
            return storage::signals(holder);
        }
        let mut log = holder.canonicalize().unwrap_or_else(|_| holder.to_owned()).into_os_string();
        log.push("-wal");
        vec![holder.to_owned(), log.into()]
    }

    /// For each stream, a number that changes with any of its rows. It is near their newest time, in nanoseconds.
    pub fn close_marks(&self, streams: &[&Stream]) -> io::Result<Vec<i64>> {
        let mut readers = Readers::default();
        let mark_of = |stream: &&Stream| {
            let mut mark = CloseMark::default();
            readers.visit(stream, |_, rows, _| {
                mark.add(&rows);
                Ok(())
            })?;
            Ok(mark.finish())
        };
        streams.iter().map(mark_of).collect()
    }

    /// Writes the lines that `inventory` lacks, and adds them to it.
    pub fn write_changes(
        &self,
        stream: &Stream,
        inventory: &mut Inventory,
        circumstances: Circumstances,
        output: &mut dyn Write,
    ) -> io::Result<Changes> {
        let mut writer = Writer { inventory, output, circumstances, has_waited: false };
        let mut mark: Option<CloseMark> = None;
        Readers::default().visit(stream, |view, rows, is_in_use| {
            mark.get_or_insert_default().add(&rows);
            writer.write(view, &rows, is_in_use)
        })?;
        let mark = mark.ok_or(io::ErrorKind::NotFound)?;
        Ok(if writer.has_waited { Changes::Partly } else { Changes::Written(mark.finish()) })
    }

    /// What the client's import takes for a stream.
    pub fn document(&self, stream: &mut dyn BufRead) -> io::Result<Vec<u8>> {
        Ok(Session::read(stream)?.document(None))
    }
}
