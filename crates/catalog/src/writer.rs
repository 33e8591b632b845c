//! One write transaction.

use std::collections::BTreeSet;
use std::ops::Deref;

use rusqlite::{Transaction, TransactionBehavior};
use xscript_store::durable;

use crate::{Catalog, Error};

/// Changes the catalog within a transaction, and reads it as changed so far.
pub struct Writer<'a> {
    catalog: &'a Catalog,
    /// Agent and id of the sessions whose row may be out of date.
    pub(crate) touched: BTreeSet<(String, String)>,
}

impl Deref for Writer<'_> {
    type Target = Catalog;

    fn deref(&self) -> &Catalog {
        self.catalog
    }
}

impl Catalog {
    /// Runs `change` in a transaction, which is rolled back if it fails.
    pub fn write<T, E: From<Error>>(
        &self,
        change: impl FnOnce(&mut Writer<'_>) -> Result<T, E>,
    ) -> Result<T, E> {
        let connection = self.connection();
        let transaction = Transaction::new_unchecked(&connection, TransactionBehavior::Immediate);
        let transaction = transaction.map_err(|cause| self.failure(cause))?;
        let mut writer = Writer { catalog: self, touched: BTreeSet::new() };
        let value = change(&mut writer)?;
        for (agent, session) in std::mem::take(&mut writer.touched) {
            writer.update_session(&agent, &session)?;
        }
        durable::step();
        transaction.commit().map_err(|cause| self.failure(cause))?;
        Ok(value)
    }

    /// As [`Catalog::write`], and on the disk before it returns. For changes that the journal cannot replay.
    pub fn write_durably<T, E: From<Error>>(
        &self,
        change: impl FnOnce(&mut Writer<'_>) -> Result<T, E>,
    ) -> Result<T, E> {
        self.batch("PRAGMA synchronous = FULL")?;
        let result = self.write(change);
        self.batch("PRAGMA synchronous = NORMAL")?;
        result
    }
}

impl Writer<'_> {
    pub(crate) fn touch(&mut self, agent: &str, session: &str) {
        if !session.is_empty() {
            self.touched.insert((agent.to_owned(), session.to_owned()));
        }
    }

    /// Empties the catalog, to be filled again from the store.
    pub fn clear(&mut self) -> Result<(), Error> {
        let tables = "SELECT name FROM pragma_table_list WHERE schema = 'main' AND type = 'table' AND name NOT LIKE 'sqlite%'";
        let tables: Vec<String> = self.collect(tables, [], |row| row.get(0))?;
        // The version of the parsers stays, so that it is never lowered.
        let rows = |table: &str| if table == "meta" { "WHERE key != 'parser_version'" } else { "" };
        tables.iter().try_for_each(|table| self.batch(&format!("DELETE FROM {table} {}", rows(table))))
    }
}
