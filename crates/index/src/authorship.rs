//! Which transcripts edited a file, and which made a commit.

use std::collections::HashMap;

use rusqlite::{Params, Row};
use xscript_store::{Hash, VersionId};

use crate::work::{Deed, LineDigest, Work, file_name};
use crate::writer::Writer;
use crate::{Error, Index, SessionKey};

const SUCCEEDED: &str = "call NOT IN (SELECT call FROM failures)";

/// Where and when something was done.
#[derive(Clone, Copy, Debug)]
pub struct Done {
    /// The transcript.
    pub version: VersionId,
    /// Its physical line.
    pub line: u64,
    /// Seconds since 1970.
    pub second: Option<i64>,
}

/// What one call did to one file.
#[derive(Clone, Debug)]
pub struct Edit {
    /// Where.
    pub done: Done,
    /// As the agent wrote it.
    pub path: String,
    /// Sorted.
    pub added: Vec<LineDigest>,
    /// Sorted.
    pub removed: Vec<LineDigest>,
}

/// A commit that a session made.
#[derive(Clone, Debug)]
pub struct Committed {
    /// Where.
    pub done: Done,
    /// As git reported it, so mostly abbreviated.
    pub hash: Option<String>,
    /// With a hash, its subject. Otherwise the start of the command's arguments. Any secrets are still in it.
    pub text: String,
}

fn packed(digests: &[LineDigest]) -> Vec<u8> {
    digests.iter().flat_map(|digest| digest.0.to_le_bytes()).collect()
}

fn unpacked(row: &Row<'_>, column: &str) -> rusqlite::Result<Vec<LineDigest>> {
    let (digests, _) = row.get_ref(column)?.as_blob()?.as_chunks();
    Ok(digests.iter().map(|bytes| LineDigest(u32::from_le_bytes(*bytes))).collect())
}

/// A row that does not know yet where its block is cited.
struct Unplaced<T> {
    block: i64,
    value: T,
}

fn unplaced(row: &Row<'_>) -> rusqlite::Result<Done> {
    Ok(Done { version: VersionId(0), line: row.get("line")?, second: row.get("second")? })
}

impl Index {
    fn placed<T>(&self, rows: Vec<Unplaced<T>>, done_of: fn(&mut T) -> &mut Done) -> Result<Vec<T>, Error> {
        let mut placements = HashMap::new();
        let mut values = Vec::new();
        for Unplaced { block, mut value } in rows {
            let placement = match placements.get(&block) {
                Some(known) => *known,
                None => *placements.entry(block).or_insert(self.placement(block)?),
            };
            let Some(placement) = placement else { continue };
            let done = done_of(&mut value);
            done.version = placement.version;
            done.line = done.line.saturating_add(placement.first_line);
            values.push(value);
        }
        Ok(values)
    }

    fn edits_where(&self, condition: &str, params: impl Params) -> Result<Vec<Edit>, Error> {
        let sql = format!("SELECT * FROM edits WHERE {condition} AND {SUCCEEDED} ORDER BY second, rowid");
        let rows = self.db.collect(&sql, params, |row| {
            let added = unpacked(row, "added")?;
            let value = Edit {
                done: unplaced(row)?,
                path: row.get("path")?,
                added,
                removed: unpacked(row, "removed")?,
            };
            Ok(Unplaced { block: row.get("block")?, value })
        })?;
        self.placed(rows, |edit| &mut edit.done)
    }

    /// The edits of all files that have the same name as `path`, oldest first.
    pub fn edits_named_as(&self, path: &str) -> Result<Vec<Edit>, Error> {
        self.edits_where("name = ?", [file_name(path)])
    }

    /// The edits in a session's files, oldest first.
    pub fn edits_of(&self, session: &SessionKey) -> Result<Vec<Edit>, Error> {
        let blocks = "block IN (SELECT block FROM parses CROSS JOIN placements USING (version) WHERE agent = ? AND session = ?)";
        self.edits_where(blocks, [session.agent.name(), &session.id])
    }

    /// The commits for whose hash and text `is_wanted` holds, oldest first.
    pub fn commits(&self, is_wanted: impl Fn(Option<&str>, &str) -> bool) -> Result<Vec<Committed>, Error> {
        let sql = format!("SELECT * FROM commits WHERE {SUCCEEDED}");
        let rows: Vec<Option<_>> = self.db.collect(&sql, [], |row| {
            let hash = row.get_ref("hash")?.as_str_or_null()?;
            let text = row.get_ref("text")?.as_str()?;
            if !is_wanted(hash, text) {
                return Ok(None);
            }
            let value =
                Committed { done: unplaced(row)?, hash: hash.map(str::to_owned), text: text.to_owned() };
            Ok(Some(Unplaced { block: row.get("block")?, value }))
        })?;
        let mut commits = self.placed(rows.into_iter().flatten().collect(), |commit| &mut commit.done)?;
        commits.sort_by_key(|commit| commit.done.second);
        Ok(commits)
    }
}

impl Writer<'_> {
    /// `file` names the transcript, within which alone the ids of calls are unique.
    pub(crate) fn add_work(&self, block: i64, first_line: u64, file: &str, work: &Work) -> Result<(), Error> {
        let hash = Hash::of(format!("{file}\0{}", work.call).as_bytes());
        let call = hash.0.first_chunk().map_or(0, |bytes| i64::from_le_bytes(*bytes));
        let line = work.line - first_line;
        let added = match &work.deed {
            Deed::Edit { path, added, removed } => self.db.execute(
                "INSERT INTO edits VALUES (?, ?, ?, ?, ?, ?, ?, ?)",
                (block, line, work.second, call, file_name(path), path, packed(added), packed(removed)),
            ),
            Deed::Commit { hash, text } => self.db.execute(
                "INSERT INTO commits VALUES (?, ?, ?, ?, ?, ?)",
                (block, line, work.second, call, hash, text),
            ),
            Deed::Failure => self.db.execute("INSERT OR IGNORE INTO failures VALUES (?, ?)", (block, call)),
        };
        added.map(drop)
    }
}
