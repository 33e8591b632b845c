//! Tells rows that the person has undone from rows that are lost.
//!
//! An undo first sets the session's `revert`. At the next prompt it deletes the last messages with their parts, and
//! perhaps the last parts of the message before them. Rows that go in any other way are lost.

use std::collections::HashSet;
use std::io;

use super::inventory::{Entry, Inventory};
use super::row::{Head, Listed, Snapshot, announces_undo};
use super::tables::{Form, Holds, Table};
use crate::transcript::json::Index;

/// One form of a session as it is now, beside its stream.
pub(super) struct Comparison<'a> {
    pub inventory: &'a Inventory,
    pub view: &'a dyn Snapshot,
    pub own: &'a Listed,
    pub rows: &'a [Listed],
}

impl Comparison<'_> {
    /// The rows that the stream has, and the client has not. Those that are not `undone` are lost.
    /// `is_same_holder` says that the stream was last read from this very database.
    pub(super) fn gone(&self, is_same_holder: bool) -> io::Result<Vec<Head>> {
        let present: HashSet<(&str, &str)> =
            self.rows.iter().map(|row| (row.table.name, &*row.head.key)).collect();
        let mut gone = Vec::new();
        let mut are_last = true;
        for table in self.own.table.form.tables().filter(|table| table.holds != Holds::Media) {
            let is_present = |entry: &Entry| present.contains(&(table.name, &*entry.head.key));
            let expected = self.expected(table);
            // Version 2 has a message's parts in the message too.
            let is_conversation = table.holds == Holds::Messages
                || (table.holds == Holds::Parts && table.form != Form::Version2);
            let is_missed = |entry: &Entry| is_conversation && entry.is_lasting && !is_present(entry);
            are_last &= !expected.iter().skip_while(|entry| !is_missed(entry)).any(|entry| is_present(entry));
            gone.extend(expected.into_iter().filter(|entry| !is_present(entry)).map(|entry| Head {
                table: table.name.into(),
                key: entry.head.key.clone(),
                undone: !is_missed(entry),
                ..Head::default()
            }));
        }
        if gone.iter().any(|head| !head.undone) && self.is_undo(are_last, is_same_holder)? {
            gone.iter_mut().for_each(|head| head.undone = true);
        }
        Ok(gone)
    }

    /// Oldest first. Version 1 should have all that the files had.
    fn expected(&self, table: &Table) -> Vec<&Entry> {
        let mut entries: Vec<&Entry> = self.inventory.rows(table.name).collect();
        if let (Form::Version1, Holds::Messages | Holds::Parts) = (table.form, table.holds) {
            let in_files =
                Form::Files.table(table.holds).into_iter().flat_map(|it| self.inventory.rows(it.name));
            entries
                .extend(in_files.filter(|entry| self.inventory.get(table.name, &entry.head.key).is_none()));
        }
        entries.sort_by_key(|entry| (entry.head.created, &entry.head.key));
        entries
    }

    fn is_undo(&self, are_last: bool, is_same_holder: bool) -> io::Result<bool> {
        let own = &self.own.head;
        let before = self.inventory.get(&own.table, &own.key);
        // The client makes an empty session when asked for one that it lacks, and people put old databases back.
        let is_another = |before: &Entry| {
            !is_same_holder || own.created != before.head.created || own.updated < before.head.updated
        };
        if before.is_some_and(is_another) {
            return Ok(false);
        }
        let mut has_gone_on = false;
        for (at, row) in self.rows.iter().enumerate().filter(|(_, row)| row.table.holds == Holds::Messages) {
            let mut tables =
                [Form::Files, row.table.form].into_iter().filter_map(|it| it.table(Holds::Messages));
            let is_known = tables.any(|table| self.inventory.get(table.name, &row.head.key).is_some());
            let has_parts = self.rows.get(at + 1).is_some_and(|next| next.table.holds == Holds::Parts);
            // No undo leaves a prompt without its text.
            if is_known && !has_parts && is_prompt_with_parts(&self.view.read(row)?) {
                return Ok(false);
            }
            has_gone_on |= !is_known;
        }
        // Version 1 deletes the oldest of them first, so that for a moment those that are gone are not the last.
        let is_under_way = announces_undo(&self.view.read(self.own)?);
        Ok(is_under_way || (are_last && (has_gone_on || before.is_some_and(|before| before.is_undoing))))
    }
}

fn is_prompt_with_parts(message: &[u8]) -> bool {
    Index::default().object(message).is_ok_and(|row| row.get("data").get("role").word() == "user")
}
