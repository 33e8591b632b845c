//! Locks between processes. The kernel frees them when their holder dies.

use std::fs::{File, TryLockError};
use std::os::unix::fs::{MetadataExt, OpenOptionsExt};
use std::path::PathBuf;

use crate::{Context, Error, Store};

/// Work that only one process may do at a time.
#[derive(Clone, Copy, Debug)]
pub enum Duty {
    Daemon,
    /// Removing or replacing objects: compaction, repair and forgetting. Capture goes on beside it.
    Upkeep,
    /// Creating or replacing the index's file.
    Index,
    /// Writing in the agents' folders.
    Restore,
}

#[derive(Debug)]
pub struct Lock {
    file: File,
    path: PathBuf,
}

/// Proof that nobody else is committing. It is held only briefly.
#[derive(Debug)]
pub struct CommitLock(#[expect(dead_code, reason = "held until dropped")] Lock);

impl Lock {
    fn open(path: PathBuf) -> Result<Lock, Error> {
        let mut options = File::options();
        let file =
            options.write(true).create(true).truncate(false).mode(0o600).open(&path).cannot("open", &path)?;
        Ok(Lock { file, path })
    }

    fn wait(self) -> Result<Lock, Error> {
        self.file.lock().cannot("lock", &self.path)?;
        Ok(self)
    }

    /// False once the lock file has been deleted, after which it keeps nobody out.
    pub fn is_in_force(&self) -> bool {
        let (held, named) = (self.file.metadata(), self.path.metadata());
        matches!((held, named), (Ok(held), Ok(named)) if (held.dev(), held.ino()) == (named.dev(), named.ino()))
    }
}

impl Store {
    fn lock_path(&self, duty: Duty) -> PathBuf {
        self.path().join(match duty {
            Duty::Daemon => "locks/daemon",
            Duty::Upkeep => "locks/upkeep",
            Duty::Index => "locks/index",
            Duty::Restore => "locks/restore",
        })
    }

    pub fn lock_commits(&self) -> Result<CommitLock, Error> {
        Lock::open(self.path().join("locks/commit"))?.wait().map(CommitLock)
    }

    pub fn lock(&self, duty: Duty) -> Result<Lock, Error> {
        Lock::open(self.lock_path(duty))?.wait()
    }

    pub fn try_lock(&self, duty: Duty) -> Result<Option<Lock>, Error> {
        let lock = Lock::open(self.lock_path(duty))?;
        match lock.file.try_lock() {
            Ok(()) => Ok(Some(lock)),
            Err(TryLockError::WouldBlock) => Ok(None),
            Err(TryLockError::Error(error)) => Err(error).cannot("lock", &lock.path),
        }
    }

    pub fn is_locked(&self, duty: Duty) -> bool {
        File::open(self.lock_path(duty))
            .is_ok_and(|file| matches!(file.try_lock_shared(), Err(TryLockError::WouldBlock)))
    }
}
