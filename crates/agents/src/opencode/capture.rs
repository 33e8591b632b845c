//! Finds OpenCode's sessions, and writes what has changed in their rows.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::io::{self, BufRead, Write};
use std::path::{Path, PathBuf};

use jiff::Timestamp;

use super::document::Session;
use super::files::{is_id, stream_path};
use super::import::Client;
use super::row::{Listed, Snapshot, is_finished};
use super::sqlite::{self, Reader};
use super::storage;
use super::tables::{Form, Holds};
use crate::ledger::Head;
use crate::transcript::digest::Digest;
use crate::{Changes, Database, Importer, Ledger, Listing, Stream};

/// A row that is rewritten with each word of a reply is written again only once it has rested this long.
const REST_MILLIS: i64 = 3000;
/// A row that has been unfinished for this long will stay so.
const ABANDONED_MILLIS: i64 = 60 * 60 * 1000;

/// A session as one form lists it.
pub(super) struct Seen {
    pub id: String,
    pub folder: Option<String>,
    pub updated: i64,
    pub mark: u64,
    pub is_outmoded: bool,
}

pub(super) struct Rows;

/// Keeps each database open from one session to the next.
#[derive(Default)]
pub(super) struct Readers(HashMap<PathBuf, Reader>);

impl Readers {
    /// Visits each form that has the session, oldest first, with its rows.
    pub(super) fn visit(
        &mut self,
        stream: &Stream,
        mut visit: impl FnMut(&dyn Snapshot, Vec<Listed>) -> io::Result<()>,
    ) -> io::Result<()> {
        let mut look = |view: &dyn Snapshot| match view.rows()? {
            rows if rows.is_empty() => Ok(()),
            rows => visit(view, rows),
        };
        for holder in &stream.holders {
            if holder.is_dir() {
                look(&storage::View { storage: holder, session: &stream.id })?;
                continue;
            }
            if !self.0.contains_key(holder) {
                self.0.insert(holder.clone(), Reader::open(holder)?);
            }
            let reader = &self.0[holder];
            reader.forms().try_for_each(|form| look(&reader.snapshot(form, &stream.id)?))?;
        }
        Ok(())
    }
}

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

/// The client makes an empty session when asked for one that it lacks, and people put old databases back. Neither
/// means that the person undid the turns that are missing.
fn continues(ledger: &Ledger, rows: &[Listed], is_oldest_form: bool) -> bool {
    let Some((own, rest)) = rows.split_first() else { return true };
    let had_messages_in =
        |form: Form| form.table(Holds::Messages).is_some_and(|it| ledger.keys(it.name).next().is_some());
    let had_messages = had_messages_in(own.table.form)
        || (is_oldest_form && [Form::Files, Form::Version1, Form::Version2].into_iter().any(had_messages_in));
    if had_messages && rest.iter().all(|row| row.table.holds != Holds::Messages) {
        return false;
    }
    let Some(before) = ledger.get(&own.head.table, &own.head.key) else { return true };
    // A file that is being written says nothing of its times.
    let is_legible = own.head.created != 0 && before.created != 0;
    let is_another = own.head.created != before.created || own.head.updated < before.updated;
    !(is_legible && is_another)
}

struct Writer<'a> {
    ledger: &'a mut Ledger,
    output: &'a mut dyn Write,
    may_wait: bool,
    has_waited: bool,
}

impl Writer<'_> {
    fn write(&mut self, view: &dyn Snapshot, rows: &[Listed]) -> io::Result<()> {
        let present: HashSet<(&str, &str)> =
            rows.iter().map(|row| (row.table.name, &*row.head.key)).collect();
        let tables = rows.first().into_iter().flat_map(|own| own.table.form.tables());
        for table in tables.filter(|table| table.holds != Holds::Media) {
            let gone = self.ledger.keys(table.name).filter(|key| !present.contains(&(table.name, key)));
            for key in gone.cloned().collect::<Vec<_>>() {
                self.ledger.write(
                    Head { table: table.name.into(), key, ..Head::default() },
                    None,
                    self.output,
                )?;
            }
        }
        rows.iter().try_for_each(|row| self.write_row(view, row))
    }

    fn write_row(&mut self, view: &dyn Snapshot, row: &Listed) -> io::Result<()> {
        let Listed { table, head, .. } = row;
        let before = self.ledger.get(table.name, &head.key);
        if before.is_some_and(|before| (before.updated, before.check) == (head.updated, head.check)) {
            return Ok(());
        }
        let text = view.read(row)?;
        let age = Timestamp::now().as_millisecond().saturating_sub(head.updated);
        let done = is_finished(table, &text) || age > ABANDONED_MILLIS;
        if self.may_wait && !done && before.is_some() && (0..REST_MILLIS).contains(&age) {
            self.has_waited = true;
            return Ok(());
        }
        if table.holds != Holds::Media {
            view.cited_by(&text)?.iter().try_for_each(|media| self.write_row(view, media))?;
        }
        self.ledger.write(Head { done, ..head.clone() }, Some(&text), self.output)
    }
}

/// What every form says of each session.
#[derive(Default)]
struct Gathered(BTreeMap<String, Stream>);

impl Gathered {
    fn add(&mut self, holder: &Path, sessions: Vec<Seen>) {
        for seen in sessions.into_iter().filter(|seen| is_id(&seen.id)) {
            let fresh = Stream {
                id: seen.id.clone(),
                relative: stream_path(&seen.id, seen.is_outmoded),
                folder: seen.folder,
                updated: seen.updated,
                quick_mark: (seen.mark >> 1).cast_signed(),
                holders: vec![holder.to_owned()],
            };
            let joined = match self.0.remove(&seen.id) {
                None => fresh,
                // Two channels have the same tables, and would take turns to undo each other's rows.
                Some(known) if known.holders.iter().any(|other| other != holder && !other.is_dir()) => {
                    if known.updated >= fresh.updated {
                        known
                    } else {
                        fresh
                    }
                }
                Some(mut known) => {
                    known.holders.retain(|other| other != holder);
                    known.holders.push(holder.to_owned());
                    let quick_mark = (known.quick_mark / 2) ^ fresh.quick_mark;
                    Stream {
                        holders: known.holders,
                        quick_mark,
                        updated: known.updated.max(fresh.updated),
                        ..fresh
                    }
                }
            };
            self.0.insert(seen.id, joined);
        }
    }

    fn add_holder(&mut self, holder: &Path, has_database: bool) -> io::Result<()> {
        if holder.is_dir() {
            self.add(holder, storage::sessions(holder, has_database)?);
            return Ok(());
        }
        let reader = Reader::open(holder)?;
        for form in reader.forms() {
            self.add(holder, reader.sessions(form)?);
        }
        reader.check_schema()
    }
}

impl Database for Rows {
    fn holders(&self, root: &Path) -> Vec<PathBuf> {
        storage::folder(root).into_iter().chain(sqlite::databases(root)).collect()
    }

    fn signals(&self, holder: &Path) -> Vec<PathBuf> {
        if holder.is_dir() {
            return storage::signals(holder);
        }
        let mut log = holder.canonicalize().unwrap_or_else(|_| holder.to_owned()).into_os_string();
        log.push("-wal");
        vec![holder.to_owned(), log.into()]
    }

    fn list(&self, root: &Path) -> Listing {
        let holders = self.holders(root);
        let has_database = holders.iter().any(|holder| !holder.is_dir());
        let (mut gathered, mut unreadable) = (Gathered::default(), Vec::new());
        for holder in holders {
            if let Err(error) = gathered.add_holder(&holder, has_database) {
                unreadable.push((holder, error));
            }
        }
        Listing { streams: gathered.0.into_values().collect(), unreadable }
    }

    fn close_marks(&self, streams: &[&Stream]) -> io::Result<Vec<i64>> {
        let mut readers = Readers::default();
        let mark_of = |stream: &&Stream| {
            let mut mark = CloseMark::default();
            readers.visit(stream, |_, rows| {
                mark.add(&rows);
                Ok(())
            })?;
            Ok(mark.finish())
        };
        streams.iter().map(mark_of).collect()
    }

    fn write_changes(
        &self,
        stream: &Stream,
        ledger: &mut Ledger,
        may_wait: bool,
        output: &mut dyn Write,
    ) -> io::Result<Changes> {
        let mut writer = Writer { ledger, output, may_wait, has_waited: false };
        let (mut mark, mut is_found, mut is_continued) = (CloseMark::default(), false, true);
        Readers::default().visit(stream, |view, rows| {
            is_continued &= continues(writer.ledger, &rows, !is_found);
            is_found = true;
            mark.add(&rows);
            if is_continued { writer.write(view, &rows) } else { Ok(()) }
        })?;
        match (is_found, is_continued, writer.has_waited) {
            (false, ..) => Err(io::ErrorKind::NotFound.into()),
            (_, false, _) => Ok(Changes::Discontinued),
            (_, _, true) => Ok(Changes::Partly),
            (_, _, false) => Ok(Changes::Written(mark.finish())),
        }
    }

    fn document(&self, stream: &mut dyn BufRead) -> io::Result<Vec<u8>> {
        Ok(Session::read(stream)?.document(None))
    }

    fn importer(&self, root: &Path, program: Option<&Path>) -> Box<dyn Importer> {
        Box::new(Client::new(root, program))
    }
}
