//! Opening the catalog.

use std::path::Path;

use xscript_store::CommitLock;

use crate::{Access, Database, Error, Schema, Snapshot};

const SCHEMA: Schema = Schema {
    file_name: "catalog.sqlite",
    migrations: &[
        include_str!("../../../migrations/0001_catalog.sql"),
        include_str!("../../../migrations/0002_search.sql"),
        include_str!("../../../migrations/0003_changes.sql"),
    ],
    oldest_readable: 2,
    ready_key: "position",
};

#[derive(Debug)]
pub struct Catalog {
    pub(crate) db: Database,
}

impl Catalog {
    /// Opens the catalog in `folder` for reading, whether or not a writer runs.
    pub fn open_read_only(folder: &Path) -> Result<Catalog, Error> {
        Ok(Catalog { db: Database::open(&SCHEMA, folder, Access::Read)? })
    }

    /// Opens the catalog of a remote's folder for reading. It follows no local journal.
    pub fn open_mirror(folder: &Path) -> Result<Catalog, Error> {
        Ok(Catalog { db: Database::connect(&SCHEMA, folder.join(SCHEMA.file_name), Access::Read)? })
    }

    /// Opens the catalog in `folder` for writing. A missing one is made empty.
    pub fn open(folder: &Path, _lock: &CommitLock) -> Result<Catalog, Error> {
        Ok(Catalog { db: Database::create(&SCHEMA, folder)? })
    }

    /// A second connection to a catalog opened with [`Catalog::open`], for another thread.
    pub fn connect_again(&self) -> Result<Catalog, Error> {
        self.db.expect_attached()?;
        Ok(Catalog { db: Database::connect(&SCHEMA, self.db.path().to_owned(), Access::Write)? })
    }

    /// Stands in for the catalog of an archive that does not exist yet.
    pub fn empty() -> Result<Catalog, Error> {
        Ok(Catalog { db: Database::in_memory(&SCHEMA)? })
    }

    /// An empty catalog in the empty file `path`, for work that need not outlive the process.
    pub fn scratch(path: &Path) -> Result<Catalog, Error> {
        let db = Database::connect(&SCHEMA, path.to_owned(), Access::Scratch)?;
        db.migrate()?;
        Ok(Catalog { db })
    }

    pub fn delete(folder: &Path, _lock: &CommitLock) -> Result<(), Error> {
        SCHEMA.delete(folder)
    }

    pub fn database(&self) -> &Database {
        &self.db
    }

    pub fn snapshot(&self) -> Result<Snapshot<'_>, Error> {
        self.db.snapshot()
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn every_migration_is_embedded() {
        let folder = std::fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/../../migrations")).unwrap();
        let mut paths: Vec<_> =
            folder.map(|entry| entry.unwrap().path()).filter(|path| path.is_file()).collect();
        paths.sort();
        let texts: Vec<_> = paths.iter().map(|path| std::fs::read_to_string(path).unwrap()).collect();
        assert_eq!(texts, super::SCHEMA.migrations);
    }
}
