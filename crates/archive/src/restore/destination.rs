//! Writes below one folder and nowhere else: each step opens a name relative to the last, and follows no link.

use std::ffi::{OsStr, OsString};
use std::fs::File;
use std::io::{self, Write};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::rc::Rc;
use std::time::SystemTime;

use rustix::fs::{AtFlags, FileType, Mode, OFlags, RenameFlags};
use rustix::io::Errno;
use xscript_store::{Context, Error, Hash, durable};

use super::unsynced::Unsynced;

pub(super) struct Folder {
    handle: File,
    path: PathBuf,
}

fn explain(errno: Errno) -> io::Error {
    match errno {
        Errno::LOOP | Errno::NOTDIR => io::Error::other(
            "it is a symbolic link or not a folder; move it away, or restore elsewhere with --to",
        ),
        errno => errno.into(),
    }
}

impl Folder {
    /// Opens `base`, which the user chose and so may be a link, and then `below`, making what is missing.
    pub(super) fn create(base: &Path, below: &Path, unsynced: &Unsynced) -> Result<Rc<Folder>, Error> {
        durable::create_folder(base)?;
        let mut folder = Folder { handle: File::open(base).cannot("open", base)?, path: base.to_owned() };
        for name in below {
            let path = folder.path.join(name);
            match rustix::fs::mkdirat(&folder.handle, name, Mode::RWXU) {
                Ok(()) => unsynced.note_change(&folder.path),
                Err(Errno::EXIST) => {}
                Err(errno) => return Err(errno).cannot("create", &path),
            }
            let flags = OFlags::RDONLY | OFlags::DIRECTORY | OFlags::NOFOLLOW | OFlags::CLOEXEC;
            let handle = rustix::fs::openat(&folder.handle, name, flags, Mode::empty())
                .map_err(explain)
                .cannot("write in", &path)?;
            folder = Folder { handle: handle.into(), path };
        }
        Ok(Rc::new(folder))
    }

    /// Fails where [`Folder::create`] would meet a link or a file, and makes nothing.
    pub(super) fn rehearse(base: &Path, below: &Path) -> Result<(), Error> {
        let mut path = base.to_owned();
        for name in below {
            path.push(name);
            if path.symlink_metadata().is_ok_and(|found| !found.is_dir()) {
                return Err(explain(Errno::NOTDIR)).cannot("write in", &path);
            }
        }
        Ok(())
    }

    /// Gives a file the current mtime. A link is left alone.
    pub(super) fn touch(&self, name: &OsStr) -> Result<(), Error> {
        let stat = rustix::fs::statat(&self.handle, name, AtFlags::SYMLINK_NOFOLLOW)
            .cannot("look at", &self.path.join(name))?;
        if FileType::from_raw_mode(stat.st_mode) != FileType::RegularFile {
            return Ok(());
        }
        let now = rustix::fs::Timespec { tv_sec: 0, tv_nsec: rustix::fs::UTIME_NOW };
        let times = rustix::fs::Timestamps { last_access: now, last_modification: now };
        rustix::fs::utimensat(&self.handle, name, &times, AtFlags::SYMLINK_NOFOLLOW)
            .cannot("touch", &self.path.join(name))
    }

    pub(super) fn begin(self: &Rc<Self>, name: &OsStr) -> Result<Draft, Error> {
        // Scans skip `*.tmp.*`, and the fixed name lets the next restore replace what a crash has left.
        let temporary = OsString::from(format!(".xscriptd.tmp.{:.16}", Hash::of(name.as_bytes())));
        _ = rustix::fs::unlinkat(&self.handle, &temporary, AtFlags::empty());
        durable::step();
        let flags = OFlags::WRONLY | OFlags::CREATE | OFlags::EXCL | OFlags::CLOEXEC;
        let file = rustix::fs::openat(&self.handle, &temporary, flags, Mode::RUSR | Mode::WUSR)
            .cannot("write in", &self.path)?;
        Ok(Draft { folder: Rc::clone(self), file: file.into(), temporary, name: name.to_owned() })
    }
}

/// A file under a temporary name. Dropping it removes it.
pub(super) struct Draft {
    folder: Rc<Folder>,
    pub(super) file: File,
    temporary: OsString,
    name: OsString,
}

impl Draft {
    fn path(&self) -> PathBuf {
        self.folder.path.join(&self.name)
    }

    pub(super) fn temporary_path(&self) -> PathBuf {
        self.folder.path.join(&self.temporary)
    }

    pub(super) fn write(&mut self, bytes: &[u8]) -> Result<(), Error> {
        self.file.write_all(bytes).cannot("write", &self.path())
    }

    pub(super) fn set_mtime(&self, mtime: SystemTime) -> Result<(), Error> {
        self.file.set_modified(mtime).cannot("set the time of", &self.path())
    }

    /// Frees the memory of what is on the disk. Linux also starts to write the rest, and does not wait for that.
    pub(super) fn evict(&self) {
        #[cfg(target_os = "linux")]
        let _ = rustix::fs::fadvise(&self.file, 0, None, rustix::fs::Advice::DontNeed);
    }

    pub(super) fn write_out(&self) -> Result<(), Error> {
        durable::write_out(&self.file, &self.path())
    }

    fn rename(&self) -> Result<(), Errno> {
        rustix::fs::renameat(&self.folder.handle, &self.temporary, &self.folder.handle, &self.name)
    }

    fn rename_if_free(&self) -> Result<(), Errno> {
        let folder = &self.folder.handle;
        // Linux says EPERM where there are no links. ENOTSUP and EOPNOTSUPP differ on macOS.
        let unsupported = [Errno::INVAL, Errno::NOTSUP, Errno::OPNOTSUPP, Errno::NOSYS, Errno::PERM];
        match rustix::fs::renameat_with(folder, &self.temporary, folder, &self.name, RenameFlags::NOREPLACE) {
            Err(errno) if unsupported.contains(&errno) => {}
            result => return result,
        }
        // NFS has no such rename, but its links do not overwrite either.
        match rustix::fs::linkat(folder, &self.temporary, folder, &self.name, AtFlags::empty()) {
            Err(errno) if unsupported.contains(&errno) => {}
            result => return result,
        }
        // SMB and exFAT have neither, which leaves an instant in which another program could take the name.
        match rustix::fs::statat(folder, &self.name, AtFlags::SYMLINK_NOFOLLOW) {
            Ok(_) => Err(Errno::EXIST),
            Err(Errno::NOENT) => self.rename(),
            Err(errno) => Err(errno),
        }
    }

    /// Gives it its name, once it is written out. Unless `replace`, this fails if the name has been taken meanwhile.
    pub(super) fn publish(self, replace: bool, unsynced: &Unsynced) -> Result<(), Error> {
        let renamed = if replace {
            // What was there must not give way to content that a power cut could still take.
            durable::sync(&self.file, &self.path())?;
            self.rename()
        } else {
            self.rename_if_free()
        };
        renamed.cannot("create", &self.path())?;
        unsynced.note_change(&self.folder.path);
        Ok(())
    }
}

impl Drop for Draft {
    fn drop(&mut self) {
        _ = rustix::fs::unlinkat(&self.folder.handle, &self.temporary, AtFlags::empty());
    }
}
