//! The store's folder: its format, its parts and the room left for it.

use std::fs;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use tempfile::NamedTempFile;

use crate::{CommitLock, Context, Error, Journal, durable};

/// The version of the format that this build writes.
pub const FORMAT: u32 = 1;
const FORMAT_PREFIX: &str = "xscriptd store format ";
const FOLDERS: [&str; 5] = ["locks", "tmp", "packs", "loose", "journal"];

/// How much free space a write must leave.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Reserve {
    /// 256 MiB, or a twentieth of a smaller disk.
    #[default]
    Automatic,
    /// This many bytes.
    Bytes(u64),
}

/// The free space on the store's disk.
#[derive(Clone, Copy, Debug)]
pub struct Room {
    /// Bytes that an ordinary user may still write.
    pub free: u64,
    /// Those of them that xscriptd leaves alone.
    pub reserve: u64,
}

impl Room {
    /// What SQLite and the journal may write after an object, with no check of their own.
    const BOOKKEEPING: u64 = 256 << 10;

    /// The bytes that objects may still take.
    pub fn usable(self) -> u64 {
        self.free.saturating_sub(self.reserve).saturating_sub(Room::BOOKKEEPING)
    }

    /// Whether `bytes` more leave the reserve alone.
    pub fn fits(self, bytes: u64) -> bool {
        self.usable() > bytes
    }

    /// Whether not even the bookkeeping of a command can be written.
    pub fn is_exhausted(self) -> bool {
        self.free < Room::BOOKKEEPING
    }
}

/// The `store/` folder of an archive.
#[derive(Clone, Debug)]
pub struct Store {
    path: PathBuf,
    reserve: Reserve,
}

impl Store {
    /// Opens the store of the archive folder `archive`, and writes nothing.
    pub fn open(archive: &Path) -> Result<Store, Error> {
        let store = Store { path: archive.join("store"), reserve: Reserve::Automatic };
        let path = store.path.join("format");
        let text = match fs::read(&path) {
            Err(error) if error.kind() == io::ErrorKind::NotFound && !store.has_content() => {
                return Err(Error::Missing(archive.to_owned()));
            }
            // The format is written before any content, so it may have appeared since the first look.
            Err(error) if error.kind() == io::ErrorKind::NotFound => fs::read(&path).unwrap_or_default(),
            text => text.cannot("read", &path)?,
        };
        let text = String::from_utf8_lossy(&text);
        match text.split_once(FORMAT_PREFIX).and_then(|(_, number)| number.trim().parse().ok()) {
            Some(FORMAT) => Ok(store),
            Some(found) if found > FORMAT => Err(Error::NewerFormat { path: store.path, found }),
            _ => Err(Error::UnknownFormat(path)),
        }
    }

    /// Opens the store for writing, and makes it if there is none.
    pub fn create(archive: &Path) -> Result<Store, Error> {
        let (store, is_new) = match Store::open(archive) {
            Err(Error::Missing(_)) => {
                (Store { path: archive.join("store"), reserve: Reserve::Automatic }, true)
            }
            opened => (opened?, false),
        };
        // Backup tools drop empty folders, so an existing store may lack some too.
        FOLDERS.iter().try_for_each(|folder| durable::create_folder(&store.path.join(folder)))?;
        if is_new {
            let lock = store.lock_commits()?;
            store.journal().begin(&lock)?;
            let mut format = store.temporary()?;
            writeln!(format, "{FORMAT_PREFIX}{FORMAT}").cannot("write", &store.path)?;
            durable::sync(format.as_file(), format.path())?;
            format.persist(store.path.join("format")).cannot("create", &store.path)?;
            durable::sync_folder(&store.path)?;
        }
        Ok(store)
    }

    fn has_content(&self) -> bool {
        ["packs", "loose", "journal"].iter().any(|folder| {
            let mut entries = fs::read_dir(self.path.join(folder)).into_iter().flatten().flatten();
            entries.any(|entry| entry.metadata().is_ok_and(|metadata| metadata.len() > 0))
        })
    }

    /// The same store, with another reserve.
    #[must_use]
    pub fn with_reserve(&self, reserve: Reserve) -> Store {
        Store { path: self.path.clone(), reserve }
    }

    /// The `store/` folder.
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// The journal.
    pub fn journal(&self) -> Journal {
        Journal::new(self.clone())
    }

    /// The free space now.
    pub fn room(&self) -> Result<Room, Error> {
        let disk = rustix::fs::statvfs(&self.path).cannot("measure the free space at", &self.path)?;
        let reserve = match self.reserve {
            Reserve::Automatic => (disk.f_blocks.saturating_mul(disk.f_frsize) / 20).min(256 << 20),
            Reserve::Bytes(bytes) => bytes,
        };
        // Some network file systems report no size at all.
        let free = if disk.f_blocks == 0 { u64::MAX } else { disk.f_bavail.saturating_mul(disk.f_frsize) };
        Ok(Room { free, reserve })
    }

    /// Fails unless `bytes` more leave the reserve alone.
    pub fn need_room(&self, bytes: u64) -> Result<(), Error> {
        let room = self.room()?;
        if room.fits(bytes) {
            Ok(())
        } else {
            Err(Error::NoRoom { path: self.path.clone(), reserve: room.reserve })
        }
    }

    /// A private file that is removed when dropped. It is locked, which tells it from one left by a crash.
    pub fn temporary(&self) -> Result<NamedTempFile, Error> {
        let folder = self.path.join("tmp");
        loop {
            let file = NamedTempFile::new_in(&folder).cannot("create a file in", &folder)?;
            file.as_file().lock().cannot("lock", file.path())?;
            // A sweep may have come between the two steps.
            if file.path().exists() {
                return Ok(file);
            }
        }
    }

    /// Removes the temporary files of writers that have died.
    pub fn sweep_temporaries(&self, _lock: &CommitLock) -> Result<(), Error> {
        for path in self.list("tmp")? {
            // SQLite locks a scratch database in its own way, so that has a locked twin without the extension.
            match fs::File::open(path.with_file_name(stem(&path))) {
                Ok(owner) if owner.try_lock().is_err() => {}
                _ => durable::remove(&path)?,
            }
        }
        Ok(())
    }

    /// The files in one of the store's folders, which need not exist.
    pub(crate) fn list(&self, folder: &str) -> Result<Vec<PathBuf>, Error> {
        let folder = self.path.join(folder);
        match fs::read_dir(&folder) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(Vec::new()),
            entries => entries
                .and_then(|entries| entries.map(|entry| Ok(entry?.path())).collect())
                .cannot("list", &folder),
        }
    }
}

fn stem(path: &Path) -> &std::ffi::OsStr {
    path.file_stem().unwrap_or_default()
}
