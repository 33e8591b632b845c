//! Which transcripts edited a file, and which made a commit.

use std::collections::HashMap;
use std::collections::hash_map::Entry;

use rusqlite::{Params, Row};
use xscript_store::{Hash, VersionId};

use crate::work::{Deed, LineDigest, Work, file_name};
use crate::writer::Writer;
use crate::{Error, Index, SessionKey};

/// The call of a row, if any call with that id failed.
const DOUBTED: &str = "(SELECT call FROM calls WHERE calls.call = work.call AND has_failed) AS doubted";

#[derive(Clone, Copy, Debug)]
pub struct Done {
    pub version: VersionId,
    pub line: u64,
    /// Seconds since 1970.
    pub second: Option<i64>,
}

impl Done {
    pub fn time(self) -> Option<jiff::Timestamp> {
        jiff::Timestamp::from_second(self.second?).ok()
    }
}

#[derive(Clone, Debug)]
pub struct Edit {
    pub done: Done,
    /// As the agent wrote it.
    pub path: String,
    /// Sorted.
    pub added: Vec<LineDigest>,
    /// Sorted.
    pub removed: Vec<LineDigest>,
}

#[derive(Clone, Debug)]
pub struct Committed {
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
    doubted: Option<i64>,
    value: T,
}

struct Step {
    line: u64,
    has_failed: bool,
}

/// Whether the call at `line` failed before another took its id. On one line, a beginning comes before a failure.
fn has_failed(steps: &[Step], line: u64) -> bool {
    let passed = steps.partition_point(|step| step.line < line || (step.line == line && !step.has_failed));
    steps.get(passed).is_some_and(|step| step.has_failed)
}

fn unplaced(row: &Row<'_>) -> rusqlite::Result<Done> {
    Ok(Done { version: VersionId(0), line: row.get("line")?, second: row.get("second")? })
}

impl Index {
    fn steps_of(&self, call: i64, version: VersionId) -> Result<Vec<Step>, Error> {
        let sql = "SELECT first_line + line AS place, has_failed
                   FROM calls CROSS JOIN placements INDEXED BY placements_of_block USING (block)
                   WHERE call = ? AND version = ? ORDER BY place, has_failed";
        self.db.collect(sql, (call, version.0), |row| Ok(Step { line: row.get(0)?, has_failed: row.get(1)? }))
    }

    /// Those whose call failed are left out.
    fn placed<T>(&self, rows: Vec<Unplaced<T>>, done_of: fn(&mut T) -> &mut Done) -> Result<Vec<T>, Error> {
        let mut placements = HashMap::new();
        let mut steps = HashMap::new();
        let mut values = Vec::new();
        for Unplaced { block, doubted, mut value } in rows {
            let placement = match placements.get(&block) {
                Some(known) => *known,
                None => *placements.entry(block).or_insert(self.placement(block)?),
            };
            let Some(placement) = placement else { continue };
            let done = done_of(&mut value);
            done.version = placement.version;
            done.line = done.line.saturating_add(placement.first_line);
            if let Some(call) = doubted {
                let steps = match steps.entry((call, done.version)) {
                    Entry::Occupied(known) => known.into_mut(),
                    Entry::Vacant(unknown) => unknown.insert(self.steps_of(call, done.version)?),
                };
                if has_failed(steps, done.line) {
                    continue;
                }
            }
            values.push(value);
        }
        Ok(values)
    }

    fn edits_where(&self, condition: &str, params: impl Params) -> Result<Vec<Edit>, Error> {
        let sql = format!("SELECT *, {DOUBTED} FROM edits AS work WHERE {condition} ORDER BY second, rowid");
        let rows = self.db.collect(&sql, params, |row| {
            let added = unpacked(row, "added")?;
            let removed = unpacked(row, "removed")?;
            let value = Edit { done: unplaced(row)?, path: row.get("path")?, added, removed };
            Ok(Unplaced { block: row.get("block")?, doubted: row.get("doubted")?, value })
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
        let sql = format!("SELECT *, {DOUBTED} FROM commits AS work");
        let rows: Vec<Option<_>> = self.db.collect(&sql, [], |row| {
            let hash = row.get_ref("hash")?.as_str_or_null()?;
            let text = row.get_ref("text")?.as_str()?;
            if !is_wanted(hash, text) {
                return Ok(None);
            }
            let value =
                Committed { done: unplaced(row)?, hash: hash.map(str::to_owned), text: text.to_owned() };
            // One that git reported was made, whatever came after.
            let doubted = if hash.is_some() { None } else { row.get("doubted")? };
            Ok(Some(Unplaced { block: row.get("block")?, doubted, value }))
        })?;
        let mut commits = self.placed(rows.into_iter().flatten().collect(), |commit| &mut commit.done)?;
        commits.sort_by_key(|commit| commit.done.second);
        Ok(commits)
    }
}

impl Writer<'_> {
    /// `file` names the transcript, within which alone the id of a call means anything.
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
            Deed::Began | Deed::Failed => self.db.execute(
                "INSERT OR IGNORE INTO calls VALUES (?, ?, ?, ?)",
                (block, line, call, matches!(work.deed, Deed::Failed)),
            ),
        };
        added.map(drop)
    }
}
