//! Finds the entries of a Pi session that are off the path to its last one, from which Pi resumes.

use std::collections::HashMap;
use std::ops::RangeInclusive;

use crate::transcript::history::{History, runs};
use crate::transcript::json::Json;

#[derive(Default)]
pub(crate) struct Tree {
    /// Each entry's line and parent.
    entries: Vec<(u64, Option<usize>)>,
    by_id: HashMap<u64, usize>,
}

impl History for Tree {
    fn add(&mut self, line: u64, entry: Json) {
        if entry.kind() == "session" || !entry.get("id").is_string() {
            return;
        }
        let link = entry.get("parentId");
        let parent = match link.raw() {
            b"null" => None,
            // A lost parent most likely followed the entry before it.
            _ => self.by_id.get(&link.digest()).copied().or(self.entries.len().checked_sub(1)),
        };
        self.by_id.insert(entry.get("id").digest(), self.entries.len());
        self.entries.push((line, parent));
    }

    fn abandoned(self: Box<Self>) -> Vec<RangeInclusive<u64>> {
        let mut is_abandoned = vec![true; self.entries.len()];
        for live in std::iter::successors(self.entries.len().checked_sub(1), |entry| self.entries[*entry].1) {
            is_abandoned[live] = false;
        }
        runs(self.entries.iter().map(|(line, _)| *line).zip(is_abandoned))
    }
}
