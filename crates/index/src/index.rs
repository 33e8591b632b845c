//! Opening the index.

use std::path::Path;

use xscript_agents::PARSER_VERSION;
use xscript_catalog::{Access, Catalog, Database, Schema, Snapshot};
use xscript_store::Lock;

use crate::Error;

const SCHEMA: Schema = Schema {
    file_name: "index.sqlite",
    migrations: &[
        include_str!("../../../migrations/index/0001_index.sql"),
        include_str!("../../../migrations/index/0002_standing.sql"),
        include_str!("../../../migrations/index/0003_workplaces.sql"),
        include_str!("../../../migrations/index/0004_calls.sql"),
        include_str!("../../../migrations/index/0005_background.sql"),
        include_str!("../../../migrations/index/0006_notes.sql"),
        include_str!("../../../migrations/index/0007_answers.sql"),
        include_str!("../../../migrations/index/0008_erasure.sql"),
    ],
    oldest_readable: 8,
    ready_key: PARSER,
};

/// The parser that made the index. All that an earlier one found is dropped, and every file is followed again.
const PARSER: &str = "parser_version";

#[derive(Debug)]
pub struct Index {
    pub(crate) db: Database,
    pub(crate) catalog: Catalog,
}

impl Index {
    pub fn open_read_only(folder: &Path) -> Result<Index, Error> {
        let catalog = Catalog::open_read_only(folder)?;
        let index = Index { db: Database::open(&SCHEMA, folder, Access::Read)?, catalog };
        if index.is_outdated()? {
            return Err(index.db.needs_rebuild("it is from an earlier release"));
        }
        Ok(index)
    }

    /// Opens the index in `folder` for writing, if nothing has to be done to it first.
    pub fn open_current(folder: &Path) -> Option<Index> {
        let db = Database::open(&SCHEMA, folder, Access::Write).ok()?;
        let index = Index { db, catalog: Catalog::open_read_only(folder).ok()? };
        (!index.is_outdated().ok()?).then_some(index)
    }

    /// Opens the index in `folder` for writing. A missing one is made empty, and what is outdated is dropped.
    pub fn open(folder: &Path, _lock: &Lock) -> Result<Index, Error> {
        let catalog = Catalog::open_read_only(folder)?;
        Index::upgraded(Database::create(&SCHEMA, folder)?, catalog)
    }

    pub fn in_memory(catalog: Catalog) -> Result<Index, Error> {
        Index::upgraded(Database::in_memory(&SCHEMA)?, catalog)
    }

    /// Stands in for the index of an archive that does not exist yet.
    pub fn empty() -> Result<Index, Error> {
        Index::in_memory(Catalog::empty()?)
    }

    fn upgraded(db: Database, catalog: Catalog) -> Result<Index, Error> {
        let index = Index { db, catalog };
        index.write(|writer| {
            if !writer.is_outdated()? {
                return Ok::<_, Error>(());
            }
            writer.db.set_meta(PARSER, Some(PARSER_VERSION))?;
            writer.drop_all_parses()
        })?;
        Ok(index)
    }

    /// Fails if a later release keeps the index.
    pub(crate) fn is_outdated(&self) -> Result<bool, Error> {
        let found = self.db.meta(PARSER)?;
        if found > Some(PARSER_VERSION) {
            return Err(Error::Newer(self.db.path().to_owned()));
        }
        Ok(found < Some(PARSER_VERSION))
    }

    pub fn clear(&self) -> Result<(), Error> {
        self.write(|writer| {
            writer.db.batch("DELETE FROM sessions")?;
            writer.drop_all_parses()
        })
    }

    pub fn delete(folder: &Path, _lock: &Lock) -> Result<(), Error> {
        SCHEMA.delete(folder)
    }

    pub fn exists_in(folder: &Path) -> bool {
        folder.join(SCHEMA.file_name).exists()
    }

    pub fn is_at(path: &Path) -> bool {
        path.ends_with(SCHEMA.file_name)
    }

    pub fn catalog(&self) -> &Catalog {
        &self.catalog
    }

    pub fn database(&self) -> &Database {
        &self.db
    }

    /// Makes the reads that follow consistent with each other, with a catalog that is not behind the index.
    pub fn snapshot(&self) -> Result<[Snapshot<'_>; 2], Error> {
        Ok([self.db.snapshot()?, self.catalog.snapshot()?])
    }
}
