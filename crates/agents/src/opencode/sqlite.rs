//! Reads sessions from OpenCode's database, in short read-only transactions.

use std::collections::{HashMap, HashSet};
use std::io;
use std::path::{Path, PathBuf};
use std::time::Duration;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use memchr::memmem;
use rusqlite::types::ValueRef;
use rusqlite::{Connection, ErrorCode, OpenFlags, OptionalExtension};
use serde_json::Value;

use super::paths::stream_path;
use super::row::{At, Head, Listed, Snapshot, write_data};
use super::tables::{Form, Holds, Table};
use crate::Stream;
use crate::transcript::digest::Digest;

/// A writer never blocks a reader of a WAL, so this is only for a checkpoint or a recovery.
const PATIENCE: Duration = Duration::from_millis(300);
const MEDIA: &[u8] = b"media:";
const HASH_LENGTH: usize = 64;

/// The databases in a root. A root may also be one, where `OPENCODE_DB` names it.
pub(super) fn databases(root: &Path) -> Vec<PathBuf> {
    let entries = match root.read_dir() {
        Ok(entries) => entries,
        Err(_) if root.is_file() => return vec![root.to_owned()],
        Err(error) if error.kind() == io::ErrorKind::PermissionDenied => {
            return vec![root.join("opencode.db")];
        }
        Err(_) => return Vec::new(),
    };
    let is_database =
        |name: &str| name == "opencode.db" || (name.starts_with("opencode-") && name.ends_with(".db"));
    let entries = entries.flatten().filter(|entry| entry.file_name().to_str().is_some_and(is_database));
    let mut paths: Vec<PathBuf> = entries.map(|entry| entry.path()).collect();
    paths.sort();
    paths
}

fn unknown_schema(detail: &str) -> io::Error {
    io::Error::other(format!("its tables are not ones that this xscriptd knows ({detail}); upgrade xscriptd"))
}

fn explain(error: rusqlite::Error) -> io::Error {
    match error.sqlite_error_code() {
        Some(ErrorCode::DatabaseBusy | ErrorCode::DatabaseLocked) => {
            io::Error::other("it is locked; close the program that holds it")
        }
        Some(ErrorCode::DatabaseCorrupt | ErrorCode::NotADatabase) => io::Error::other(
            "it is corrupt; move it away, start OpenCode, and run `xscriptd restore --pruned --agent opencode`",
        ),
        None | Some(ErrorCode::Unknown) => {
            let cause = error.to_string();
            unknown_schema(cause.split(" in SELECT").next().unwrap_or_default())
        }
        Some(_) => io::Error::other(error),
    }
}

pub(super) struct Reader {
    connection: Connection,
    tables: HashSet<String>,
}

impl Reader {
    pub(super) fn open(path: &Path) -> io::Result<Reader> {
        // SQLite would wait for ever on a FIFO. Closing a file of our own would drop another thread's locks on it.
        if !path.metadata()?.is_file() {
            return Err(io::Error::other("it is not a regular file"));
        }
        let open = || {
            let flags = OpenFlags::SQLITE_OPEN_READ_ONLY | OpenFlags::SQLITE_OPEN_NO_MUTEX;
            let connection = Connection::open_with_flags(path, flags)?;
            connection.busy_timeout(PATIENCE)?;
            let mut names = connection.prepare("SELECT name FROM sqlite_master WHERE type = 'table'")?;
            let tables = names.query_map([], |row| row.get(0))?.collect::<Result<_, _>>()?;
            drop(names);
            Ok(Reader { connection, tables })
        };
        open().map_err(explain)
    }

    fn table(&self, form: Form, holds: Holds) -> Option<&'static Table> {
        form.table(holds).filter(|table| self.tables.contains(table.name))
    }

    pub(super) fn forms(&self) -> impl Iterator<Item = Form> {
        [Form::Version1, Form::Version2]
            .into_iter()
            .filter(|&form| self.table(form, Holds::Session).is_some())
    }

    /// Says whether there are tables of sessions that cannot be read. Those that can be are listed all the same.
    pub(super) fn check_schema(&self) -> io::Result<()> {
        let is_newer = |name: &&String| name.starts_with("session_v") && *name != "session_v2";
        match self.tables.iter().find(is_newer) {
            Some(name) => Err(unknown_schema(name)),
            None if self.forms().next().is_none() => Err(unknown_schema("none holds sessions")),
            None => Ok(()),
        }
    }

    pub(super) fn sessions(&self, form: Form, channel: Option<&str>) -> io::Result<Vec<Stream>> {
        let (Some(sessions), Some(messages)) = (form.table(Holds::Session), form.table(Holds::Messages))
        else {
            return Ok(Vec::new());
        };
        let sequence = match self.tables.contains("event_sequence") {
            true => "(SELECT seq FROM event_sequence WHERE aggregate_id = s.id)",
            false => "NULL",
        };
        let has_parent = self.connection.column_exists(None, sessions.name, "parent_id").map_err(explain)?;
        let parent = if has_parent { "parent_id" } else { "NULL" };
        // A session's own time lags behind its messages. The count comes from an index.
        let sql = format!(
            "SELECT id, directory, time_updated, title, {sequence},
                    (SELECT count(*) FROM {} WHERE session_id = s.id), {parent} FROM {} s",
            messages.name, sessions.name
        );
        let was_migrated = form == Form::Version1 && self.forms().any(|it| it == Form::Version2);
        let read = |row: &rusqlite::Row<'_>| {
            let id: String = row.get(0)?;
            let (folder, updated): (Option<String>, Option<i64>) = (row.get(1)?, row.get(2)?);
            let (sequence, messages): (Option<i64>, i64) = (row.get(4)?, row.get(5)?);
            let title = row.get_ref(3)?.as_bytes().unwrap_or_default();
            let mark = Digest::of(title).and(format!("{folder:?} {updated:?} {sequence:?} {messages}"));
            // When version 2 deletes a session, it takes the sequence along and leaves the rows of version 1.
            let relative = stream_path(&id, channel, was_migrated && sequence.is_none());
            let (updated, quick_mark) = (updated.unwrap_or(0), (mark.finish() >> 1).cast_signed());
            Ok(Stream { id, relative, folder, parent: row.get(6)?, updated, quick_mark, ..Stream::default() })
        };
        let list = || self.connection.prepare(&sql)?.query_map([], read)?.collect::<Result<_, _>>();
        list().map_err(explain)
    }

    pub(super) fn has_in_version_2(&self, session: &str) -> io::Result<bool> {
        let Some(table) = self.table(Form::Version2, Holds::Session) else { return Ok(false) };
        let sql = format!("SELECT 1 FROM {} WHERE id = ?", table.name);
        self.connection.prepare_cached(&sql).and_then(|mut query| query.exists([session])).map_err(explain)
    }

    /// One consistent view, until it is dropped. It does not hold up the client.
    pub(super) fn snapshot<'a>(&'a self, form: Form, session: &'a str) -> io::Result<View<'a>> {
        let transaction = self.connection.unchecked_transaction().map_err(explain)?;
        Ok(View { reader: self, form, session, _transaction: transaction })
    }
}

pub(super) struct View<'a> {
    reader: &'a Reader,
    form: Form,
    session: &'a str,
    _transaction: rusqlite::Transaction<'a>,
}

impl View<'_> {
    /// The length of a value is known without reading it.
    fn list(&self, table: &'static Table) -> rusqlite::Result<Vec<Listed>> {
        let Table { name, key, order, holds, .. } = table;
        let is_large = matches!(holds, Holds::Messages | Holds::Parts);
        let length = if is_large { "octet_length(data)" } else { "0" };
        let message = if *holds == Holds::Parts { "message_id" } else { "NULL" };
        let owner = if *holds == Holds::Session { "id" } else { "session_id" };
        let sql = format!(
            "SELECT rowid, CAST({key} AS TEXT), time_created, time_updated, {length}, {message}
             FROM {name} WHERE {owner} = ? ORDER BY {order}"
        );
        let read = |row: &rusqlite::Row<'_>| {
            let number = |column| row.get_ref(column).map(|value| value.as_i64().unwrap_or(0));
            let (created, updated, check) = (number(2)?, number(3)?, number(4)?);
            let mut head =
                Head { table: (*name).into(), key: row.get(1)?, created, updated, check, ..Head::default() };
            if !is_large {
                head.check = i64::from(Digest::of(self.text(table, row.get(0)?)?).finish() as u32);
            }
            Ok(Listed { table, head, at: At::Rowid(row.get(0)?), message: row.get(5)? })
        };
        self.reader.connection.prepare_cached(&sql)?.query_map([self.session], read)?.collect()
    }

    fn text(&self, table: &Table, rowid: i64) -> rusqlite::Result<Vec<u8>> {
        let connection = &self.reader.connection;
        let mut columns = Vec::new();
        for &column in table.columns {
            if connection.column_exists(None, table.name, column)? {
                columns.push(column);
            }
        }
        let sql = format!("SELECT {} FROM {} WHERE rowid = ?", columns.join(", "), table.name);
        connection.prepare_cached(&sql)?.query_row([rowid], |row| {
            let mut text = Vec::new();
            for (index, column) in columns.iter().enumerate() {
                text.extend(format!("{}\"{column}\":", if index == 0 { '{' } else { ',' }).bytes());
                write_value(table, column, row.get_ref(index)?, &mut text);
            }
            text.push(b'}');
            Ok(text)
        })
    }
}

fn write_value(table: &Table, column: &str, value: ValueRef<'_>, output: &mut Vec<u8>) {
    let value = match value {
        ValueRef::Null => Value::Null,
        ValueRef::Integer(number) => number.into(),
        ValueRef::Real(number) => number.into(),
        ValueRef::Blob(bytes) if table.holds == Holds::Media => STANDARD.encode(bytes).into(),
        ValueRef::Text(bytes) | ValueRef::Blob(bytes) if column == "data" => {
            return write_data(bytes, output);
        }
        ValueRef::Text(bytes) | ValueRef::Blob(bytes) => String::from_utf8_lossy(bytes).into(),
    };
    output.extend(value.to_string().bytes());
}

impl Snapshot for View<'_> {
    fn rows(&self) -> io::Result<Vec<Listed>> {
        let list = |holds| match self.reader.table(self.form, holds) {
            Some(table) => self.list(table).map_err(explain),
            None if holds == Holds::Parts && self.form == Form::Version1 => {
                Err(unknown_schema("it has no parts"))
            }
            None => Ok(Vec::new()),
        };
        let mut rows = list(Holds::Session)?;
        if rows.is_empty() {
            return Ok(rows);
        }
        let mut parts: HashMap<Option<String>, Vec<Listed>> = HashMap::new();
        for row in list(Holds::Parts)? {
            parts.entry(row.message.clone()).or_default().push(row);
        }
        for row in list(Holds::Messages)? {
            let own = parts.remove(&Some(row.head.key.clone())).unwrap_or_default();
            rows.push(row);
            rows.extend(own);
        }
        let mut orphans: Vec<Listed> = parts.into_values().flatten().collect();
        orphans.sort_by(|one, other| one.head.key.cmp(&other.head.key));
        rows.extend(orphans);
        rows.extend(list(Holds::Todos)?);
        Ok(rows)
    }

    fn read(&self, row: &Listed) -> io::Result<Vec<u8>> {
        match &row.at {
            At::Rowid(rowid) => self.text(row.table, *rowid).map_err(explain),
            At::File(_) => Err(io::ErrorKind::NotFound.into()),
        }
    }

    fn cited_by(&self, row: &[u8]) -> io::Result<Vec<Listed>> {
        let Some(table) = self.reader.table(self.form, Holds::Media) else { return Ok(Vec::new()) };
        let hashes =
            memmem::find_iter(row, MEDIA).filter_map(|at| row[at + MEDIA.len()..].get(..HASH_LENGTH));
        let mut cited = Vec::new();
        for hash in hashes.filter_map(|hash| str::from_utf8(hash).ok()) {
            let sql = "SELECT rowid FROM blob WHERE hash = ?";
            let found = self.reader.connection.query_row(sql, [hash], |row| row.get(0));
            let rowid = found.optional().map_err(explain)?;
            let head = Head { table: table.name.into(), key: hash.into(), ..Head::default() };
            cited.extend(rowid.map(|rowid| Listed { table, head, at: At::Rowid(rowid), message: None }));
        }
        Ok(cited)
    }
}
