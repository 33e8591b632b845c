//! One row of a session, whichever form it is kept in.

use std::io;
use std::ops::{Not, Range};
use std::path::PathBuf;

use memchr::memmem;
use serde::{Deserialize, Serialize};

use super::tables::{Form, Holds, Table};
use crate::transcript::json::{Index, Json, compact};

const HEADERS: &[u8] = b"eaders";

/// Tells a row from the others, and one state of it from another.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct Head {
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
    /// How many rows the client has now lost, on a line that changes that.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub missing: Option<u64>,
    /// Whether it went by an undo, or is otherwise not missed.
    #[serde(skip_serializing_if = "Not::not")]
    pub undone: bool,
}

/// A row that has been listed, and perhaps not read.
pub(super) struct Listed {
    pub table: &'static Table,
    pub head: Head,
    pub at: At,
    /// Of a part in a database, the key of its message.
    pub message: Option<String>,
}

pub(super) enum At {
    Rowid(i64),
    File(PathBuf),
}

/// One view of a session in one form.
pub(super) trait Snapshot {
    /// The session's own row first, and each message before its parts. Empty if it is not there.
    fn rows(&self) -> io::Result<Vec<Listed>>;

    /// As a JSON object on one line.
    fn read(&self, row: &Listed) -> io::Result<Vec<u8>>;

    /// The media that a row cites.
    fn cited_by(&self, _row: &[u8]) -> io::Result<Vec<Listed>> {
        Ok(Vec::new())
    }
}

/// Appends the client's JSON on one line, without the HTTP headers of its errors. Those can hold a key or a cookie.
pub(super) fn write_data(data: &[u8], output: &mut Vec<u8>) {
    let data = data.strip_prefix("\u{feff}".as_bytes()).unwrap_or(data).trim_ascii();
    let mut index = Index::default();
    let Some(object) = index.object(data).ok().filter(|object| object.raw().len() == data.len()) else {
        // Where the headers end cannot be told.
        let safe = &data[..memmem::find(data, HEADERS).unwrap_or(data.len())];
        return output.extend(serde_json::Value::from(String::from_utf8_lossy(safe)).to_string().bytes());
    };
    let mut secrets = Vec::new();
    find_secrets(object, false, &mut secrets);
    let mut start = 0;
    for secret in secrets {
        compact(&data[start..secret.start], output);
        output.extend(if data[secret.start] == b'"' { b"\"\"" } else { b"{}" });
        start = secret.end;
    }
    compact(&data[start..], output);
}

/// The address of a failed request goes too, since some providers take the key in it.
fn find_secrets(value: Json, is_in_error: bool, secrets: &mut Vec<Range<usize>>) {
    for member in value.members() {
        let key = member.key().to_ascii_lowercase();
        let is_address_with_query = key == "url" && member.escaped().contains(&b'?');
        if is_in_error && member.exists() && (key.ends_with("headers") || is_address_with_query) {
            secrets.push(member.range());
        } else if is_in_error || key != "input" {
            find_secrets(member, is_in_error || key == "error", secrets);
        }
    }
}

/// Whether a session's own row says that its last turns are about to go.
pub(super) fn announces_undo(row: &[u8]) -> bool {
    Index::default().object(row).is_ok_and(|row| row.get("data").or(row).get("revert").exists())
}

/// Version 2 imports no reply that was never completed.
pub(super) fn survives_import(form: Form, row: &[u8]) -> bool {
    let is_cut_short =
        |row: Json| row.kind() == "assistant" && !row.get("data").get("time").get("completed").exists();
    form != Form::Version2 || !Index::default().object(row).is_ok_and(is_cut_short)
}

pub(super) fn is_finished(table: &Table, row: &[u8]) -> bool {
    let mut index = Index::default();
    let Ok(row) = index.object(row) else { return true };
    let data = row.get("data");
    let time = data.get("time");
    let kind = match (table.holds, table.form) {
        (Holds::Messages, Form::Version2) => row.kind(),
        (Holds::Messages, _) => data.get("role").word(),
        _ => data.kind(),
    };
    match kind {
        "assistant" => time.get("completed").or(data.get("finish")).or(data.get("error")).exists(),
        "tool" => matches!(data.get("state").get("status").word(), "completed" | "error"),
        "text" | "reasoning" => !time.get("start").exists() || time.get("end").exists(),
        _ => data.get("status").word() != "running",
    }
}
