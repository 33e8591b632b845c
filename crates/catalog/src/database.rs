//! One SQLite file: opening it, keeping its schema current, and replacing it. The catalog and the index each have one.

use std::cell::{Ref, RefCell};
use std::fs::File;
use std::os::unix::fs::{MetadataExt, OpenOptionsExt};
use std::path::{Path, PathBuf};
use std::time::Duration;

use rusqlite::config::DbConfig;
use rusqlite::types::FromSql;
use rusqlite::{Connection, OpenFlags, Params, Row, ToSql, Transaction, TransactionBehavior};
use xscript_store::{Context, disk, durable};

use crate::Error;
use crate::rows::blob;

const PATIENCE: Duration = Duration::from_secs(30);

/// What kind of file a [`Database`] is. Each has a table `meta` of keys and values.
#[derive(Debug)]
pub struct Schema {
    pub file_name: &'static str,
    /// In order. `user_version` counts those that have been applied.
    pub migrations: &'static [&'static str],
    /// A reader needs no more than this many of them.
    pub oldest_readable: usize,
    /// The key in `meta` that it has once it is fit to be read.
    pub ready_key: &'static str,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Access {
    /// Only reading, whether or not a writer runs.
    Read,
    Write,
    /// Work that need not outlive the process, in a file that no other knows of.
    Scratch,
}

/// One connection. When the file is replaced by a complete one, it moves to that between transactions.
#[derive(Debug)]
pub struct Database {
    link: RefCell<Link>,
    path: PathBuf,
    access: Access,
    schema: &'static Schema,
}

#[derive(Debug)]
struct Link {
    connection: Connection,
    inode: u64,
}

/// While this lives, reads see the database as it was when this was made.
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

fn delete(path: &Path) -> Result<(), Error> {
    for suffix in ["", "-wal", "-shm", "-journal"] {
        let mut name = path.as_os_str().to_owned();
        name.push(suffix);
        durable::remove(Path::new(&name))?;
    }
    Ok(())
}

/// Keeps opening a file and replacing it apart, since in between it has no name. Where a folder cannot be locked, the
/// opener may find it missing, and builds it again.
fn hold_folder(folder: &Path, lock: fn(&File) -> std::io::Result<()>) -> Option<File> {
    File::open(folder).ok().filter(|folder| lock(folder).is_ok())
}

impl Schema {
    /// Deletes the file in `folder`. Connections that are still open notice by [`Database::is_detached`].
    pub fn delete(&self, folder: &Path) -> Result<(), Error> {
        delete(&folder.join(self.file_name))
    }
}

impl Database {
    /// Connects to a file that exists, whatever it holds.
    pub fn connect(schema: &'static Schema, path: PathBuf, access: Access) -> Result<Database, Error> {
        let Some(metadata) = disk::look_at(&path)? else {
            return Err(Error::NeedsRebuild { path, cause: "it is missing".into() });
        };
        let mode = match access {
            Access::Read => OpenFlags::SQLITE_OPEN_READ_ONLY,
            Access::Write | Access::Scratch => OpenFlags::SQLITE_OPEN_READ_WRITE,
        };
        let connect = || {
            let connection = Connection::open_with_flags(&path, mode | OpenFlags::SQLITE_OPEN_NO_MUTEX)?;
            connection.busy_timeout(PATIENCE)?;
            connection.set_prepared_statement_cache_capacity(64);
            // Leaving the WAL's files in place lets a reader in even when the disk is full or read-only.
            connection.set_db_config(DbConfig::SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, true)?;
            // Otherwise a statement is compiled again whenever its `LIMIT` is bound.
            connection.set_db_config(DbConfig::SQLITE_DBCONFIG_ENABLE_QPSG, true)?;
            Ok(connection)
        };
        let connection = connect().map_err(|cause| Error::from_sqlite(path.clone(), cause))?;
        let link = RefCell::new(Link { connection, inode: metadata.ino() });
        let database = Database { link, path, access, schema };
        match access {
            // The kernel caches the file too, and a page costs less to read again than fresh memory does to map.
            Access::Read => database.batch("PRAGMA cache_size = 64")?,
            // A commit lost to a power cut is worked out again from the store, so NORMAL loses nothing.
            Access::Write => database.batch(
                "PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL; PRAGMA journal_size_limit = 4194304;
                 PRAGMA fullfsync = ON; PRAGMA checkpoint_fullfsync = ON; PRAGMA secure_delete = ON",
            )?,
            Access::Scratch => database.batch(
                "PRAGMA locking_mode = EXCLUSIVE; PRAGMA journal_mode = MEMORY; PRAGMA synchronous = OFF;
                 PRAGMA cache_size = -16000",
            )?,
        }
        Ok(database)
    }

    /// Connects to the file in `folder`, if that is fit to be read.
    pub fn open(schema: &'static Schema, folder: &Path, access: Access) -> Result<Database, Error> {
        let _held = hold_folder(folder, File::lock_shared);
        let database = Database::connect(schema, folder.join(schema.file_name), access)?;
        database.expect_complete()?;
        Ok(database)
    }

    /// Connects to the file in `folder` for writing. A missing one is made empty, and an old one is migrated. The
    /// caller keeps others from doing the same meanwhile.
    pub fn create(schema: &'static Schema, folder: &Path) -> Result<Database, Error> {
        let path = folder.join(schema.file_name);
        if disk::look_at(&path)?.is_none_or(|metadata| metadata.len() == 0) {
            delete(&path)?;
            // SQLite would make it readable by all, and gives its other files the same mode.
            File::options().write(true).create_new(true).mode(0o600).open(&path).cannot("create", &path)?;
        }
        let database = Database::connect(schema, path, Access::Write)?;
        database.migrate()?;
        Ok(database)
    }

    pub fn in_memory(schema: &'static Schema) -> Result<Database, Error> {
        let connection =
            Connection::open_in_memory().map_err(|cause| Error::from_sqlite(":memory:".into(), cause))?;
        let link = RefCell::new(Link { connection, inode: 0 });
        let database = Database { link, path: ":memory:".into(), access: Access::Scratch, schema };
        database.migrate()?;
        Ok(database)
    }

    /// The connection, to the file that now has the database's name.
    pub fn connection(&self) -> Ref<'_, Connection> {
        // A transaction holds a borrow, so it never sees the file change.
        if self.access != Access::Scratch
            && let Ok(mut link) = self.link.try_borrow_mut()
            && self.path.metadata().is_ok_and(|metadata| metadata.ino() != link.inode)
            && let Some(folder) = self.folder()
            && let Ok(replacement) = Database::open(self.schema, folder, self.access)
        {
            *link = replacement.link.into_inner();
        }
        Ref::map(self.link.borrow(), |link| &link.connection)
    }

    fn expect_complete(&self) -> Result<(), Error> {
        let needed = match self.access {
            Access::Read => self.schema.oldest_readable,
            Access::Write | Access::Scratch => self.schema.migrations.len(),
        };
        let is_ready = || self.exists("SELECT 1 FROM meta WHERE key = ?", [self.schema.ready_key]);
        if self.schema_version()? < needed || !is_ready()? {
            return Err(self.needs_rebuild("it is incomplete or from an earlier release"));
        }
        Ok(())
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    /// The folder that holds the file; `None` for one in memory.
    pub fn folder(&self) -> Option<&Path> {
        self.path.parent().filter(|folder| !folder.as_os_str().is_empty())
    }

    /// Whether the file of this connection has been deleted, or replaced by one that is not complete.
    pub fn is_detached(&self) -> bool {
        drop(self.connection());
        let inode = self.link.borrow().inode;
        !self.path.metadata().is_ok_and(|metadata| metadata.ino() == inode && metadata.len() > 0)
    }

    pub fn expect_attached(&self) -> Result<(), Error> {
        if self.is_detached() { Err(self.needs_rebuild("it was deleted or replaced")) } else { Ok(()) }
    }

    pub fn needs_rebuild(&self, cause: &str) -> Error {
        Error::NeedsRebuild { path: self.path.clone(), cause: cause.to_owned() }
    }

    fn schema_version(&self) -> Result<usize, Error> {
        match self.value("PRAGMA user_version", [])?.unwrap_or(0) {
            version if version > self.schema.migrations.len() => Err(Error::Newer(self.path.clone())),
            version => Ok(version),
        }
    }

    pub(crate) fn migrate(&self) -> Result<(), Error> {
        let applied = self.schema_version()?;
        let due = self.schema.migrations[applied..].join(";\n");
        if due.is_empty() {
            return Ok(());
        }
        let version = self.schema.migrations.len();
        self.batch(&format!("BEGIN IMMEDIATE; {due}; PRAGMA user_version = {version}; COMMIT"))?;
        // This only gives back the room of dropped tables, which `compact` does too.
        _ = self.batch("VACUUM");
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
        self.execute("BEGIN", [])?;
        let snapshot = Snapshot { began: Some(connection) };
        self.exists("SELECT 1 FROM meta", [])?;
        Ok(snapshot)
    }

    pub fn transaction<T, E: From<Error>>(&self, change: impl FnOnce() -> Result<T, E>) -> Result<T, E> {
        let connection = self.connection();
        let transaction = Transaction::new_unchecked(&connection, TransactionBehavior::Immediate);
        let transaction = transaction.map_err(|cause| self.failure(cause))?;
        let value = change()?;
        durable::step();
        transaction.commit().map_err(|cause| self.failure(cause))?;
        Ok(value)
    }

    fn wal_path(&self) -> PathBuf {
        self.path.with_file_name(format!("{}-wal", self.schema.file_name))
    }

    pub fn has_wal(&self) -> bool {
        self.wal_path().metadata().is_ok_and(|metadata| metadata.len() > 0)
    }

    /// Empties the WAL and says so, unless another connection is in the way.
    pub fn truncate_wal(&self) -> Result<bool, Error> {
        self.connection().busy_timeout(Duration::ZERO).map_err(|cause| self.failure(cause))?;
        let is_busy = self.value("PRAGMA wal_checkpoint(TRUNCATE)", []);
        self.connection().busy_timeout(PATIENCE).map_err(|cause| self.failure(cause))?;
        Ok(is_busy? == Some(false))
    }

    /// The same, and no power cut brings back what the WAL held.
    pub fn erase_wal(&self) -> Result<bool, Error> {
        if !self.truncate_wal()? {
            return Ok(false);
        }
        let wal = self.wal_path();
        if let Some(file) = disk::if_present(&wal, File::open(&wal))? {
            durable::sync(&file, &wal)?;
        }
        Ok(true)
    }

    /// Gives the caches back, for a process about to go idle.
    pub fn release_memory(&self) {
        self.connection().flush_prepared_statement_cache();
        _ = self.connection().release_memory();
    }

    /// Fills the empty file `copy` with a copy in which nothing deleted is left, after running `cleaning` on it.
    /// SQLite's own `VACUUM` would keep every writer out meanwhile.
    pub fn write_clean_copy(&self, copy: &Path, cleaning: &str) -> Result<(), Error> {
        self.execute("VACUUM INTO CAST(? AS TEXT)", [blob(copy)])?;
        // Filling a table leaves second copies of its first rows behind, which no later delete would reach.
        let sql = format!(
            "PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF; PRAGMA secure_delete = ON; {cleaning};
             PRAGMA journal_mode = WAL"
        );
        let cleaned = Connection::open(copy).and_then(|connection| connection.execute_batch(&sql));
        cleaned.map_err(|cause| Error::from_sqlite(copy.to_owned(), cause))?;
        Ok(durable::sync(&File::open(copy).cannot("open", copy)?, copy)?)
    }

    /// Puts that copy in the file's place. The caller holds the lock under which the file is created.
    pub fn replace_with(&self, copy: &Path) -> Result<(), Error> {
        let folder = self.folder().unwrap_or(Path::new("."));
        let _held = hold_folder(folder, File::lock);
        delete(&self.path)?;
        // The old WAL must not come back after a power cut and be taken for the new file's.
        durable::sync_folder(folder)?;
        std::fs::rename(copy, &self.path).cannot("create", &self.path)?;
        Ok(durable::sync_folder(folder)?)
    }

    fn failure(&self, cause: rusqlite::Error) -> Error {
        Error::from_sqlite(self.path.clone(), cause)
    }

    /// Runs several statements that have no parameters.
    pub fn batch(&self, sql: &str) -> Result<(), Error> {
        self.connection().execute_batch(sql).map_err(|cause| self.failure(cause))
    }

    pub fn execute(&self, sql: &str, params: impl Params) -> Result<usize, Error> {
        let connection = self.connection();
        let statement = connection.prepare_cached(sql);
        statement.and_then(|mut statement| statement.execute(params)).map_err(|cause| self.failure(cause))
    }

    pub fn collect<T, C: FromIterator<T>>(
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

    pub fn for_each(
        &self,
        sql: &str,
        params: impl Params,
        visit: impl FnMut(&Row<'_>) -> rusqlite::Result<()>,
    ) -> Result<(), Error> {
        self.collect(sql, params, visit)
    }

    pub fn first<T>(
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
    pub fn value<T: FromSql>(&self, sql: &str, params: impl Params) -> Result<Option<T>, Error> {
        Ok(self.first(sql, params, |row| row.get::<_, Option<T>>(0))?.flatten())
    }

    pub fn exists(&self, sql: &str, params: impl Params) -> Result<bool, Error> {
        Ok(self.first(sql, params, |_| Ok(()))?.is_some())
    }

    pub fn meta<T: FromSql>(&self, key: &str) -> Result<Option<T>, Error> {
        self.value("SELECT value FROM meta WHERE key = ?", [key])
    }

    pub fn set_meta(&self, key: &str, value: Option<impl ToSql>) -> Result<(), Error> {
        match value {
            Some(value) => self.execute("REPLACE INTO meta VALUES (?, ?)", (key, value))?,
            None => self.execute("DELETE FROM meta WHERE key = ?", [key])?,
        };
        Ok(())
    }
}
