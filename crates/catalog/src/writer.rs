//! One write transaction.

use std::collections::BTreeSet;
use std::ops::Deref;

use xscript_store::Millis;

use crate::{Catalog, Error};

/// Changes the catalog within a transaction, and reads it as changed so far.
pub struct Writer<'a> {
    catalog: &'a Catalog,
    /// The ids of the files that are new or different.
    pub(crate) changed: BTreeSet<i64>,
    /// Agent and id of the sessions that have lost a file or a version.
    pub(crate) reduced: BTreeSet<(String, String)>,
    /// The latest time at which a file was seen, of those that are not in the future.
    pub(crate) captured: Option<Millis>,
}

impl Deref for Writer<'_> {
    type Target = Catalog;

    fn deref(&self) -> &Catalog {
        self.catalog
    }
}

impl Catalog {
    pub fn write<T, E: From<Error>>(
        &self,
        change: impl FnOnce(&mut Writer<'_>) -> Result<T, E>,
    ) -> Result<T, E> {
        self.db.transaction(|| {
            let mut writer =
                Writer { catalog: self, changed: BTreeSet::new(), reduced: BTreeSet::new(), captured: None };
            let value = change(&mut writer)?;
            writer.record_changes()?;
            writer.record_capture()?;
            Ok(value)
        })
    }

    /// As [`Catalog::write`], and on the disk before it returns. For changes that the journal cannot replay.
    pub fn write_durably<T, E: From<Error>>(
        &self,
        change: impl FnOnce(&mut Writer<'_>) -> Result<T, E>,
    ) -> Result<T, E> {
        self.db.batch("PRAGMA synchronous = FULL")?;
        let result = self.write(change);
        self.db.batch("PRAGMA synchronous = NORMAL")?;
        result
    }
}

impl Writer<'_> {
    pub fn clear(&mut self) -> Result<(), Error> {
        let tables = "SELECT name FROM pragma_table_list WHERE schema = 'main' AND type = 'table' AND name NOT LIKE 'sqlite%'";
        let tables: Vec<String> = self.db.collect(tables, [], |row| row.get(0))?;
        tables.iter().try_for_each(|table| self.db.batch(&format!("DELETE FROM {table}")))
    }
}
