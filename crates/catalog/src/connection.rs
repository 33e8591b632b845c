//! Opening the database, and keeping its schema current.

use std::cell::{Ref, RefCell};
use std::fs::File;
use std::os::unix::fs::{MetadataExt, OpenOptionsExt};
use std::path::{Path, PathBuf};
use std::time::Duration;

use rusqlite::config::DbConfig;
use rusqlite::{Connection, OpenFlags, Params, Row};
use xscript_store::{CommitLock, Context, disk, durable};

use crate::Error;

const FILE_NAME: &str = "catalog.sqlite";
const MIGRATIONS: &[&str] = &[
    include_str!("../../../migrations/0001_catalog.sql"),
    include_str!("../../../migrations/0002_search.sql"),
];
const PATIENCE: Duration = Duration::from_secs(30);

/// One connection to the catalog. When the file is replaced by a complete one, it moves to that between transactions.
#[derive(Debug)]
pub struct Catalog {
    link: RefCell<Link>,
    path: PathBuf,
    role: Use,
}

#[derive(Debug)]
struct Link {
    connection: Connection,
    inode: u64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Use {
    Reading,
    Writing,
    /// No other process knows of it.
    Scratch,
}

/// While this lives, reads see the catalog as it was when this was made.
#[derive(Debug)]
pub struct Snapshot<'a> {
    /// `None` within another transaction.
    began: Option<Ref<'a, Connection>>,
}

impl Drop for Snapshot<'_> {
    fn drop(&mut self) {
        if let Some(connection) = &self.began {
            _ = connection.execute_batch("ROLLBACK");
        }
    }
}

impl Catalog {
    fn connect(path: PathBuf, role: Use) -> Result<Catalog, Error> {
        let Some(metadata) = disk::look_at(&path)? else {
            return Err(Error::NeedsRebuild { path, cause: "it is missing".into() });
        };
        let access = match role {
            Use::Reading => OpenFlags::SQLITE_OPEN_READ_ONLY,
            Use::Writing | Use::Scratch => OpenFlags::SQLITE_OPEN_READ_WRITE,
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
        Ok(Catalog { link: RefCell::new(Link { connection, inode: metadata.ino() }), path, role })
    }

    /// The connection, to the file that now has the catalog's name.
    pub(crate) fn connection(&self) -> Ref<'_, Connection> {
        if self.role != Use::Scratch
            && let Ok(mut link) = self.link.try_borrow_mut()
            && self.path.metadata().is_ok_and(|metadata| metadata.ino() != link.inode)
            && let Ok(replacement) = self.connect_to_complete()
        {
            *link = replacement.link.into_inner();
        }
        Ref::map(self.link.borrow(), |link| &link.connection)
    }

    fn connect_to_complete(&self) -> Result<Catalog, Error> {
        let catalog = match self.role {
            Use::Writing => Catalog::connect_for_writing(self.path.clone())?,
            role => Catalog::connect(self.path.clone(), role)?,
        };
        catalog.expect_complete().map(|()| catalog)
    }

    /// Fails for a catalog that was never filled, or that an earlier release wrote.
    pub fn expect_complete(&self) -> Result<(), Error> {
        if self.schema_version()? < MIGRATIONS.len() || self.position()?.is_none() {
            return Err(self.needs_rebuild("it is incomplete or from an earlier release"));
        }
        Ok(())
    }

    /// Opens the catalog in `folder` for reading, whether or not a writer runs.
    pub fn open_read_only(folder: &Path) -> Result<Catalog, Error> {
        let catalog = Catalog::connect(folder.join(FILE_NAME), Use::Reading)?;
        catalog.expect_complete().map(|()| catalog)
    }

    /// Opens the catalog of a remote's folder for reading. It follows no local journal.
    pub fn open_mirror(folder: &Path) -> Result<Catalog, Error> {
        Catalog::connect(folder.join(FILE_NAME), Use::Reading)
    }

    /// Opens the catalog in `folder` for writing. A missing one is made empty.
    pub fn open(folder: &Path, lock: &CommitLock) -> Result<Catalog, Error> {
        let path = folder.join(FILE_NAME);
        if disk::look_at(&path)?.is_none_or(|metadata| metadata.len() == 0) {
            Catalog::delete(folder, lock)?;
            // SQLite would make it readable by all, and gives its other files the same mode.
            File::options().write(true).create_new(true).mode(0o600).open(&path).cannot("create", &path)?;
        }
        let catalog = Catalog::connect_for_writing(path)?;
        catalog.migrate()?;
        Ok(catalog)
    }

    fn connect_for_writing(path: PathBuf) -> Result<Catalog, Error> {
        let catalog = Catalog::connect(path, Use::Writing)?;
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
        let link = RefCell::new(Link { connection, inode: 0 });
        let catalog = Catalog { link, path: ":memory:".into(), role: Use::Scratch };
        catalog.migrate()?;
        Ok(catalog)
    }

    /// An empty catalog in the empty file `path`, for work that need not outlive the process.
    pub fn scratch(path: &Path) -> Result<Catalog, Error> {
        let catalog = Catalog::connect(path.to_owned(), Use::Scratch)?;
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

    /// Whether the file of this connection has been deleted, or replaced by one that is not complete.
    pub fn is_detached(&self) -> bool {
        drop(self.connection());
        let inode = self.link.borrow().inode;
        !self.path.metadata().is_ok_and(|metadata| metadata.ino() == inode && metadata.len() > 0)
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
        let connection = self.connection();
        if !connection.is_autocommit() {
            return Ok(Snapshot { began: None });
        }
        self.batch("BEGIN")?;
        let snapshot = Snapshot { began: Some(connection) };
        self.value::<i64>("SELECT count(*) FROM meta", [])?;
        Ok(snapshot)
    }

    /// Empties the WAL unless a reader is in the way, and says whether it did.
    pub fn truncate_wal(&self, _lock: &CommitLock, patience: Duration) -> Result<bool, Error> {
        self.connection().busy_timeout(patience).map_err(|cause| self.failure(cause))?;
        let busy = self.value::<bool>("PRAGMA wal_checkpoint(TRUNCATE)", []);
        self.connection().busy_timeout(PATIENCE).map_err(|cause| self.failure(cause))?;
        Ok(busy? != Some(true))
    }

    /// Whether the WAL holds anything.
    pub fn has_wal(&self) -> bool {
        self.path
            .with_file_name(format!("{FILE_NAME}-wal"))
            .metadata()
            .is_ok_and(|metadata| metadata.len() > 0)
    }

    /// The share of the file that is free space.
    pub fn free_share(&self) -> Result<f64, Error> {
        let share = "SELECT 1.0 * freelist_count / page_count FROM pragma_freelist_count, pragma_page_count";
        Ok(self.value(share, [])?.unwrap_or(0.0))
    }

    /// Gives the page cache back, for a process about to go idle.
    pub fn release_memory(&self) {
        _ = self.connection().release_memory();
    }

    pub(crate) fn failure(&self, cause: rusqlite::Error) -> Error {
        let is_misshapen = cause.sqlite_error_code().is_none();
        match Error::from_sqlite(self.path.clone(), cause) {
            // What a later release wrote only looks corrupt, and a rebuild would take it from that release.
            Error::NeedsRebuild { path, .. } if is_misshapen && self.has_newer_parses().unwrap_or(false) => {
                Error::Newer(path)
            }
            error => error,
        }
    }

    pub(crate) fn batch(&self, sql: &str) -> Result<(), Error> {
        self.connection().execute_batch(sql).map_err(|cause| self.failure(cause))
    }

    pub(crate) fn execute(&self, sql: &str, params: impl Params) -> Result<usize, Error> {
        let connection = self.connection();
        let statement = connection.prepare_cached(sql);
        statement.and_then(|mut statement| statement.execute(params)).map_err(|cause| self.failure(cause))
    }

    pub(crate) fn collect<T, C: FromIterator<T>>(
        &self,
        sql: &str,
        params: impl Params,
        read: impl FnMut(&Row<'_>) -> rusqlite::Result<T>,
    ) -> Result<C, Error> {
        let connection = self.connection();
        let statement = connection.prepare_cached(sql);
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
        self.connection().prepare_cached(sql).and_then(first).map_err(|cause| self.failure(cause))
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
