//! Opening the database, and keeping its schema current.

use std::fs::File;
use std::os::unix::fs::{MetadataExt, OpenOptionsExt};
use std::path::{Path, PathBuf};
use std::time::Duration;

use rusqlite::config::DbConfig;
use rusqlite::{Connection, OpenFlags, Params, Row};
use xscript_store::{CommitLock, Context, durable};

use crate::Error;

const FILE_NAME: &str = "catalog.sqlite";
const MIGRATIONS: &[&str] = &[
    include_str!("../../../migrations/0001_catalog.sql"),
    include_str!("../../../migrations/0002_search.sql"),
];
const PATIENCE: Duration = Duration::from_secs(30);

/// One connection to the catalog.
#[derive(Debug)]
pub struct Catalog {
    pub(crate) connection: Connection,
    path: PathBuf,
    inode: u64,
}

/// While this lives, reads see the catalog as it was when this was made.
#[derive(Debug)]
pub struct Snapshot<'a>(
    #[expect(dead_code, reason = "held until dropped")] Option<rusqlite::Transaction<'a>>,
);

impl Catalog {
    fn connect(path: PathBuf, access: OpenFlags) -> Result<Catalog, Error> {
        let Ok(metadata) = path.metadata() else {
            return Err(Error::NeedsRebuild { path, cause: "it is missing".into() });
        };
        let connect = || {
            let connection = Connection::open_with_flags(&path, access | OpenFlags::SQLITE_OPEN_NO_MUTEX)?;
            connection.busy_timeout(PATIENCE)?;
            connection.set_prepared_statement_cache_capacity(64);
            // Leaving the WAL's files in place lets a reader in even when the disk is full or read-only.
            connection.set_db_config(DbConfig::SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, true)?;
            Ok(connection)
        };
        let connection = connect().map_err(|cause| Error::from_sqlite(path.clone(), cause))?;
        Ok(Catalog { connection, path, inode: metadata.ino() })
    }

    /// Opens the catalog in `folder` for reading, whether or not a writer runs.
    pub fn open_read_only(folder: &Path) -> Result<Catalog, Error> {
        let catalog = Catalog::connect(folder.join(FILE_NAME), OpenFlags::SQLITE_OPEN_READ_ONLY)?;
        if catalog.schema_version()? < MIGRATIONS.len() || catalog.position()?.is_none() {
            return Err(catalog.needs_rebuild("it is incomplete or from an earlier release"));
        }
        Ok(catalog)
    }

    /// Opens the catalog in `folder` for writing. A missing one is made empty.
    pub fn open(folder: &Path, lock: &CommitLock) -> Result<Catalog, Error> {
        let path = folder.join(FILE_NAME);
        if !path.metadata().is_ok_and(|metadata| metadata.len() > 0) {
            Catalog::delete(folder, lock)?;
            // SQLite would make it readable by all, and gives its other files the same mode.
            File::options().write(true).create_new(true).mode(0o600).open(&path).cannot("create", &path)?;
        }
        let catalog = Catalog::connect_for_writing(path)?;
        catalog.migrate()?;
        Ok(catalog)
    }

    fn connect_for_writing(path: PathBuf) -> Result<Catalog, Error> {
        let catalog = Catalog::connect(path, OpenFlags::SQLITE_OPEN_READ_WRITE)?;
        // A commit lost to a power cut is replayed from the journal, so NORMAL loses nothing.
        catalog.batch(
            "PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL; PRAGMA journal_size_limit = 4194304;
             PRAGMA fullfsync = ON; PRAGMA checkpoint_fullfsync = ON",
        )?;
        Ok(catalog)
    }

    /// A second connection to a catalog opened with [`Catalog::open`], for another thread.
    pub fn connect_again(&self) -> Result<Catalog, Error> {
        self.expect_attached()?;
        Catalog::connect_for_writing(self.path.clone())
    }

    /// Stands in for the catalog of an archive that does not exist yet.
    pub fn empty() -> Result<Catalog, Error> {
        let connection =
            Connection::open_in_memory().map_err(|cause| Error::from_sqlite(":memory:".into(), cause))?;
        let catalog = Catalog { connection, path: ":memory:".into(), inode: 0 };
        catalog.migrate()?;
        Ok(catalog)
    }

    /// An empty catalog in the empty file `path`, for work that need not outlive the process.
    pub fn scratch(path: &Path) -> Result<Catalog, Error> {
        let catalog = Catalog::connect(path.to_owned(), OpenFlags::SQLITE_OPEN_READ_WRITE)?;
        catalog
            .batch("PRAGMA journal_mode = MEMORY; PRAGMA synchronous = OFF; PRAGMA cache_size = -16000")?;
        catalog.migrate()?;
        Ok(catalog)
    }

    /// Deletes the catalog in `folder`. Connections that are still open notice by [`Catalog::is_detached`].
    pub fn delete(folder: &Path, _lock: &CommitLock) -> Result<(), Error> {
        let remove = |suffix: &&str| durable::remove(&folder.join(format!("{FILE_NAME}{suffix}")));
        Ok(["", "-wal", "-shm", "-journal"].iter().try_for_each(remove)?)
    }

    /// The database file.
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// Whether the file of this connection has been deleted or replaced.
    pub fn is_detached(&self) -> bool {
        !self.path.metadata().is_ok_and(|metadata| metadata.ino() == self.inode && metadata.len() > 0)
    }

    /// Fails if the file of this connection has been deleted or replaced.
    pub fn expect_attached(&self) -> Result<(), Error> {
        if self.is_detached() { Err(self.needs_rebuild("it was deleted or replaced")) } else { Ok(()) }
    }

    pub(crate) fn needs_rebuild(&self, cause: &str) -> Error {
        Error::NeedsRebuild { path: self.path.clone(), cause: cause.to_owned() }
    }

    fn schema_version(&self) -> Result<usize, Error> {
        match self.value("PRAGMA user_version", [])?.unwrap_or(0) {
            version if version > MIGRATIONS.len() => Err(Error::Newer(self.path.clone())),
            version => Ok(version),
        }
    }

    fn migrate(&self) -> Result<(), Error> {
        for (index, migration) in MIGRATIONS.iter().enumerate().skip(self.schema_version()?) {
            self.batch(&format!(
                "BEGIN IMMEDIATE; {migration}; PRAGMA user_version = {}; COMMIT",
                index + 1
            ))?;
        }
        Ok(())
    }

    /// Reads every page, and fails if SQLite finds the file inconsistent.
    pub fn check(&self) -> Result<(), Error> {
        match self.value::<String>("PRAGMA integrity_check(1)", [])? {
            Some(verdict) if verdict != "ok" => Err(self.needs_rebuild(&verdict)),
            _ => Ok(()),
        }
    }

    /// Makes the reads that follow consistent with each other. Hold it briefly: the WAL grows meanwhile.
    pub fn snapshot(&self) -> Result<Snapshot<'_>, Error> {
        let transaction = self.connection.is_autocommit().then(|| self.connection.unchecked_transaction());
        let snapshot = Snapshot(transaction.transpose().map_err(|cause| self.failure(cause))?);
        self.value::<i64>("SELECT count(*) FROM meta", [])?;
        Ok(snapshot)
    }

    /// Empties the WAL unless a reader is in the way, and says whether it did.
    pub fn truncate_wal(&self, _lock: &CommitLock, patience: Duration) -> Result<bool, Error> {
        self.connection.busy_timeout(patience).map_err(|cause| self.failure(cause))?;
        let busy = self.value::<bool>("PRAGMA wal_checkpoint(TRUNCATE)", []);
        self.connection.busy_timeout(PATIENCE).map_err(|cause| self.failure(cause))?;
        Ok(busy? != Some(true))
    }

    /// Whether the WAL holds anything.
    pub fn has_wal(&self) -> bool {
        self.path
            .with_file_name(format!("{FILE_NAME}-wal"))
            .metadata()
            .is_ok_and(|metadata| metadata.len() > 0)
    }

    /// Rewrites the file, so that no deleted text is left in its free space.
    pub fn vacuum(&self, _lock: &CommitLock) -> Result<(), Error> {
        self.optimize_words()?;
        self.batch("VACUUM")
    }

    /// The share of the file that is free space.
    pub fn free_share(&self) -> Result<f64, Error> {
        let share = "SELECT 1.0 * freelist_count / page_count FROM pragma_freelist_count, pragma_page_count";
        Ok(self.value(share, [])?.unwrap_or(0.0))
    }

    /// Gives the page cache back, for a process about to go idle.
    pub fn release_memory(&self) {
        _ = self.connection.release_memory();
    }

    pub(crate) fn failure(&self, cause: rusqlite::Error) -> Error {
        Error::from_sqlite(self.path.clone(), cause)
    }

    pub(crate) fn batch(&self, sql: &str) -> Result<(), Error> {
        self.connection.execute_batch(sql).map_err(|cause| self.failure(cause))
    }

    pub(crate) fn execute(&self, sql: &str, params: impl Params) -> Result<usize, Error> {
        let statement = self.connection.prepare_cached(sql);
        statement.and_then(|mut statement| statement.execute(params)).map_err(|cause| self.failure(cause))
    }

    pub(crate) fn collect<T, C: FromIterator<T>>(
        &self,
        sql: &str,
        params: impl Params,
        read: impl FnMut(&Row<'_>) -> rusqlite::Result<T>,
    ) -> Result<C, Error> {
        let statement = self.connection.prepare_cached(sql);
        statement
            .and_then(|mut statement| statement.query_map(params, read)?.collect())
            .map_err(|cause| self.failure(cause))
    }

    pub(crate) fn first<T>(
        &self,
        sql: &str,
        params: impl Params,
        read: impl FnMut(&Row<'_>) -> rusqlite::Result<T>,
    ) -> Result<Option<T>, Error> {
        let first = |mut statement: rusqlite::CachedStatement<'_>| {
            statement.query_map(params, read)?.next().transpose()
        };
        self.connection.prepare_cached(sql).and_then(first).map_err(|cause| self.failure(cause))
    }

    /// The first column of the first row, unless there is none or it is null.
    pub(crate) fn value<T: rusqlite::types::FromSql>(
        &self,
        sql: &str,
        params: impl Params,
    ) -> Result<Option<T>, Error> {
        Ok(self.first(sql, params, |row| row.get::<_, Option<T>>(0))?.flatten())
    }

    pub(crate) fn exists(&self, sql: &str, params: impl Params) -> Result<bool, Error> {
        Ok(self.first(sql, params, |_| Ok(()))?.is_some())
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn every_migration_is_embedded() {
        let folder = std::fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/../../migrations")).unwrap();
        let mut paths: Vec<_> = folder.map(|entry| entry.unwrap().path()).collect();
        paths.sort();
        let texts: Vec<_> = paths.iter().map(|path| std::fs::read_to_string(path).unwrap()).collect();
        assert_eq!(texts, super::MIGRATIONS);
    }
}
