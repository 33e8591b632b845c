//! Reads a session in every form that has it.

use std::collections::HashMap;
use std::io;
use std::path::PathBuf;

use super::paths::is_outmoded;
use super::row::{Listed, Snapshot};
use super::sqlite::Reader;
use super::storage;
use super::tables::Form;
use crate::Stream;

/// Keeps each database open from one session to the next.
#[derive(Default)]
pub(super) struct Readers(HashMap<PathBuf, Reader>);

impl Readers {
    /// Visits each form that has the session, oldest first, with its rows, and whether the client reads that form.
    pub(super) fn visit(
        &mut self,
        stream: &Stream,
        mut visit: impl FnMut(&dyn Snapshot, Vec<Listed>, bool) -> io::Result<()>,
    ) -> io::Result<()> {
        let mut look = |view: &dyn Snapshot, is_newest: bool| match view.rows()? {
            rows if rows.is_empty() => Ok(()),
            rows => visit(view, rows, is_newest && !is_outmoded(&stream.relative)),
        };
        for holder in &stream.holders {
            if holder.is_dir() {
                look(&storage::View { storage: holder, session: &stream.id }, stream.holders.len() == 1)?;
                continue;
            }
            if !self.0.contains_key(holder) {
                self.0.insert(holder.clone(), Reader::open(holder)?);
            }
            let reader = &self.0[holder];
            let is_migrated = reader.has_in_version_2(&stream.id)?;
            for form in reader.forms() {
                look(&reader.snapshot(form, &stream.id)?, form == Form::Version2 || !is_migrated)?;
            }
        }
        Ok(())
    }
}
