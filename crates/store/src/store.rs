//! The store's folder: its format, its parts and the room left for it.

use std::fs;
use std::io::{self, Write};
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};
use std::time::SystemTime;

use tempfile::NamedTempFile;

use crate::{CommitLock, Context, Error, Hash, Incidents, Journal, disk, durable};

const MOVES: &str = "moves.jsonl";
pub const FORMAT: u32 = 1;
const FORMAT_PREFIX: &str = "xscriptd store format ";
const FOLDERS: [&str; 5] = ["locks", "tmp", "packs", "loose", "journal"];

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Reserve {
    /// 256 MiB, or a twentieth of a smaller disk.
    #[default]
    Automatic,
    Bytes(u64),
}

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

    pub fn usable(self) -> u64 {
        self.free.saturating_sub(self.reserve).saturating_sub(Room::BOOKKEEPING)
    }

    pub fn fits(self, bytes: u64) -> bool {
        self.usable() > bytes
    }

    /// Whether not even the bookkeeping of a command can be written.
    pub fn is_exhausted(self) -> bool {
        self.free < Room::BOOKKEEPING
    }
}

#[derive(Clone, Debug)]
pub struct Store {
    path: PathBuf,
    reserve: Reserve,
    pub(crate) incidents: Arc<Mutex<Incidents>>,
}

impl Store {
    fn at(archive: &Path) -> Store {
        Store { path: archive.join("store"), reserve: Reserve::Automatic, incidents: Arc::default() }
    }

    pub fn open(archive: &Path) -> Result<Store, Error> {
        let store = Store::at(archive);
        let path = store.path.join("format");
        let read = || disk::if_present(&path, fs::read(&path));
        let text = match read()? {
            Some(text) => text,
            // The format is written before any content, so it may have appeared since the first look.
            None if store.has_content()? => read()?.unwrap_or_default(),
            None => return Err(Error::Missing(archive.to_owned())),
        };
        let text = String::from_utf8_lossy(&text);
        match text.split_once(FORMAT_PREFIX).and_then(|(_, number)| number.trim().parse().ok()) {
            Some(FORMAT) => Ok(store),
            Some(found) if found > FORMAT => Err(Error::NewerFormat { path: store.path, found }),
            _ => Err(Error::UnknownFormat(path)),
        }
    }

    pub fn create(archive: &Path) -> Result<Store, Error> {
        let (store, is_new) = match Store::open(archive) {
            Err(Error::Missing(_)) => (Store::at(archive), true),
            opened => (opened?, false),
        };
        // Backup tools drop empty folders, so an existing store may lack some too.
        FOLDERS.iter().try_for_each(|folder| durable::create_folder(&store.path.join(folder)))?;
        if is_new {
            let lock = store.lock_commits()?;
            store.journal().begin(&lock)?;
            store.put(&store.path.join("format"), format!("{FORMAT_PREFIX}{FORMAT}\n").as_bytes())?;
        }
        Ok(store)
    }

    fn has_content(&self) -> Result<bool, Error> {
        for folder in ["packs", "loose", "journal"] {
            for path in self.list(folder)? {
                if disk::look_at(&path)?.is_some_and(|metadata| metadata.len() > 0) {
                    return Ok(true);
                }
            }
        }
        Ok(false)
    }

    /// Whether `hardware` is what this store was first asked this on. A clone of the whole disk carries that along.
    pub fn began_on(&self, hardware: Hash) -> Result<bool, Error> {
        let _lock = self.lock_commits()?;
        let path = self.path.join("hardware");
        let line = format!("{hardware}\n").into_bytes();
        match disk::if_present(&path, fs::read(&path))? {
            Some(first) => Ok(first == line),
            None => self.put(&path, &line).map(|()| true),
        }
    }

    /// What the person has said of where projects have moved to on this machine. Its form is the reader's business.
    pub fn moves(&self) -> Result<Vec<u8>, Error> {
        let path = self.path.join(MOVES);
        Ok(disk::if_present(&path, fs::read(&path))?.unwrap_or_default())
    }

    pub fn add_moves(&self, lines: &[u8]) -> Result<(), Error> {
        let _lock = self.lock_commits()?;
        self.put(&self.path.join(MOVES), &[&self.moves()?, lines].concat())
    }

    /// Writes a file whole or not at all, durably.
    pub fn put(&self, path: &Path, bytes: &[u8]) -> Result<(), Error> {
        let mut file = self.temporary()?;
        file.write_all(bytes).cannot("write", path)?;
        durable::sync(file.as_file(), file.path())?;
        file.persist(path).cannot("create", path)?;
        durable::sync_folder(path.parent().unwrap_or(&self.path))
    }

    /// One of the store's folders. Cleaners delete empty ones, so it is made if need be; a store that is gone is not.
    pub(crate) fn folder(&self, name: &str) -> Result<PathBuf, Error> {
        let path = self.path.join(name);
        match fs::DirBuilder::new().mode(0o700).create(&path) {
            Ok(()) => durable::sync_folder(&self.path)?,
            Err(error) if error.kind() == io::ErrorKind::AlreadyExists => {}
            Err(error) => return Err(error).cannot("create", &path),
        }
        Ok(path)
    }

    #[must_use]
    pub fn with_reserve(&self, reserve: Reserve) -> Store {
        Store { reserve, ..self.clone() }
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    pub fn journal(&self) -> Journal {
        Journal::new(self.clone())
    }

    pub fn room(&self) -> Result<Room, Error> {
        // On macOS, `statvfs` cuts the counts to 32 bits.
        let disk = rustix::fs::statfs(&self.path).cannot("measure the free space at", &self.path)?;
        #[cfg(target_os = "linux")]
        let block = disk.f_frsize as u64;
        #[cfg(not(target_os = "linux"))]
        let block = u64::from(disk.f_bsize);
        let reserve = match self.reserve {
            Reserve::Automatic => (disk.f_blocks.saturating_mul(block) / 20).min(256 << 20),
            Reserve::Bytes(bytes) => bytes,
        };
        // Some network file systems report no size at all.
        let free = if disk.f_blocks == 0 { u64::MAX } else { disk.f_bavail.saturating_mul(block) };
        Ok(Room { free, reserve })
    }

    pub fn need_room(&self, bytes: u64) -> Result<(), Error> {
        let room = self.room()?;
        if !room.fits(bytes) {
            return Err(Error::NoRoom { path: self.path.clone(), reserve: room.reserve });
        }
        Ok(())
    }

    /// A private file that is removed when dropped. It is locked, which tells it from one left by a crash.
    pub fn temporary(&self) -> Result<NamedTempFile, Error> {
        let folder = self.folder("tmp")?;
        loop {
            let file = NamedTempFile::new_in(&folder).cannot("create a file in", &folder)?;
            file.as_file().lock().cannot("lock", file.path())?;
            // A sweep may have come between the two steps.
            if disk::look_at(file.path())?.is_some() {
                return Ok(file);
            }
        }
    }

    pub fn last_temporary(&self) -> Option<SystemTime> {
        self.path.join("tmp").metadata().ok()?.modified().ok()
    }

    pub fn sweep_temporaries(&self, _lock: &CommitLock) -> Result<(), Error> {
        for path in self.list("tmp")? {
            // SQLite locks a scratch database in its own way, so that has a locked twin without the extension.
            let owner = path.with_file_name(path.file_stem().unwrap_or_default());
            let owner = disk::if_present(&owner, fs::File::open(&owner))?;
            if owner.is_none_or(|owner| owner.try_lock().is_ok()) {
                durable::remove(&path)?;
            }
        }
        Ok(())
    }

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
