//! Finds the rows that an undo has deleted.

use std::collections::HashMap;
use std::ops::RangeInclusive;

use crate::transcript::history::{History, runs};
use crate::transcript::json::Json;

#[derive(Default)]
pub(crate) struct Undone {
    /// Each line, and the digest of its key.
    lines: Vec<(u64, u64)>,
    /// By the key alone, since a migration copies a row to another table, and only that copy is deleted.
    is_gone: HashMap<u64, bool>,
}

impl History for Undone {
    fn add(&mut self, line: u64, record: Json) {
        let key = record.get("key").digest();
        self.is_gone.insert(key, !record.get("row").or(record.get("missing")).exists());
        self.lines.push((line, key));
    }

    fn abandoned(self: Box<Self>) -> Vec<RangeInclusive<u64>> {
        runs(self.lines.iter().map(|(line, key)| (*line, self.is_gone.get(key) == Some(&true))))
    }
}
