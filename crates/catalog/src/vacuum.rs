//! Rewrites the catalog, so that no deleted text is left in it and it takes no more room than it needs.
//!
//! SQLite's own `VACUUM` keeps every writer out while it runs. So a copy is cleaned, and then takes the file's place.
//! What was committed meanwhile is in the journal.

use std::fs::File;
use std::path::Path;

use rusqlite::Connection;
use xscript_store::{CommitLock, Context, durable};

use crate::rows::blob;
use crate::{Catalog, Error};

impl Catalog {
    /// Fills the empty file `copy` with a clean copy. This holds up no writer.
    pub fn write_clean_copy(&self, copy: &Path) -> Result<(), Error> {
        self.execute("VACUUM INTO CAST(? AS TEXT)", [blob(copy)])?;
        // Merging the full-text index is what drops the words of deleted passages.
        let clean = "PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF;
                     INSERT INTO words (words) VALUES ('optimize'); VACUUM; PRAGMA journal_mode = WAL";
        let cleaned = Connection::open(copy).and_then(|connection| connection.execute_batch(clean));
        cleaned.map_err(|cause| Error::from_sqlite(copy.to_owned(), cause))?;
        Ok(durable::sync(&File::open(copy).cannot("open", copy)?, copy)?)
    }

    /// Puts that copy in the catalog's place.
    pub fn replace_with(&self, copy: &Path, lock: &CommitLock) -> Result<(), Error> {
        let folder = self.path().parent().unwrap_or(Path::new("."));
        Catalog::delete(folder, lock)?;
        // The old WAL must not come back after a power cut and be taken for the new file's.
        durable::sync_folder(folder)?;
        std::fs::rename(copy, self.path()).cannot("create", self.path())?;
        Ok(durable::sync_folder(folder)?)
    }

    /// Rewrites a catalog that has only this writer and no indexed text.
    pub fn vacuum_in_place(&self) -> Result<(), Error> {
        self.batch("VACUUM; PRAGMA wal_checkpoint(TRUNCATE)")
    }
}
