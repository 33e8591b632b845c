//! One write transaction.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Deref;

use crate::fulltext::Row;
use crate::{Error, Index, SessionKey};

/// Changes the index within a transaction, and reads it as changed so far.
pub(crate) struct Writer<'a> {
    index: &'a Index,
    touched: BTreeSet<SessionKey>,
    /// By row. They go in last and in order, since FTS5 writes a segment whenever another statement comes between.
    pub(crate) words: BTreeMap<i64, Row>,
}

impl Deref for Writer<'_> {
    type Target = Index;

    fn deref(&self) -> &Index {
        self.index
    }
}

impl Index {
    /// Runs `change` in a transaction, and brings the sessions that it touched up to date before that commits.
    pub(crate) fn write<T>(
        &self,
        change: impl FnOnce(&mut Writer<'_>) -> Result<T, Error>,
    ) -> Result<T, Error> {
        self.db.transaction(|| {
            // A later release may have taken the index over since it was opened.
            self.is_outdated()?;
            let _snapshot = self.catalog.snapshot()?;
            let mut writer = Writer { index: self, touched: BTreeSet::new(), words: BTreeMap::new() };
            let value = change(&mut writer)?;
            for session in std::mem::take(&mut writer.touched) {
                writer.put_session(&session, self.describe(&session)?.as_ref())?;
            }
            writer.insert_words()?;
            writer.drop_unplaced_blocks()?;
            Ok(value)
        })
    }
}

impl Writer<'_> {
    pub(crate) fn touch(&mut self, agent: &str, session: &str) {
        self.touched.extend(SessionKey::of(agent, session));
    }
}
