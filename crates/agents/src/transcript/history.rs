//! What an agent's module must say about rewinding.

use std::ops::RangeInclusive;

use serde::{Deserialize, Serialize};

use super::json::Json;

/// Follows how an agent's records hang together.
pub(crate) trait History {
    fn add(&mut self, line: u64, record: Json);

    /// In order and without overlap.
    fn abandoned(self: Box<Self>) -> Vec<RangeInclusive<u64>>;
}

/// For a client that leaves no abandoned record in a transcript.
pub(crate) struct Straight;

impl History for Straight {
    fn add(&mut self, _line: u64, _record: Json) {}

    fn abandoned(self: Box<Self>) -> Vec<RangeInclusive<u64>> {
        Vec::new()
    }
}

/// Follows records that each name the one before them.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Chain(Option<u64>);

impl Chain {
    /// Whether the record with this `id` follows another than the last.
    pub(crate) fn jumps(&mut self, id: Json, parent: Json) -> bool {
        id.is_string() && self.0.replace(id.digest()).is_some_and(|last| last != parent.digest())
    }
}

/// Joins neighbouring abandoned records. Each record is its line, and whether it is abandoned.
pub(crate) fn runs(records: impl Iterator<Item = (u64, bool)>) -> Vec<RangeInclusive<u64>> {
    let mut runs: Vec<RangeInclusive<u64>> = Vec::new();
    let mut is_open = false;
    for (line, is_abandoned) in records {
        match runs.last_mut() {
            Some(run) if is_abandoned && (is_open || *run.end() == line) => *run = *run.start()..=line,
            _ if is_abandoned => runs.push(line..=line),
            _ => {}
        }
        is_open = is_abandoned;
    }
    runs
}
