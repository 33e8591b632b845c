//! A remote in a folder. The S3 library has a folder backend too, but its flush fails on an SMB share, and its
//! listing on one odd name, such as the `Icon\r` of macOS.

use std::fs::{self, File};
use std::io::{self, ErrorKind, Read, Write};
use std::path::{Path, PathBuf};

use xscript_store::{VersionId, durable};

use crate::bucket::{Bucket, LARGEST_OBJECT};
use crate::{Error, advice};

const DEEPEST_FOLDER: usize = 3;

pub(crate) struct Folder {
    root: PathBuf,
}

fn is_gone(error: &io::Error) -> bool {
    error.kind() == ErrorKind::NotFound
}

fn sync_folder_of(path: &Path) -> io::Result<()> {
    durable::flush(&File::open(path.parent().unwrap_or(path))?)
}

fn walk(root: &Path, below: &Path) -> io::Result<Vec<(String, u64)>> {
    let entries = match fs::read_dir(root.join(below)) {
        Err(error) if is_gone(&error) => return Ok(Vec::new()),
        entries => entries?,
    };
    let mut files = Vec::new();
    for entry in entries {
        let entry = entry?;
        let path = below.join(entry.file_name());
        match entry.metadata() {
            Err(error) if is_gone(&error) => {}
            Ok(folder) if folder.is_dir() && path.iter().count() <= DEEPEST_FOLDER => {
                files.extend(walk(root, &path)?)
            }
            file => files.push((path.to_string_lossy().into_owned(), file?.len())),
        }
    }
    Ok(files)
}

fn read(path: &Path) -> io::Result<Option<Vec<u8>>> {
    let file = match File::open(path) {
        Err(error) if is_gone(&error) => return Ok(None),
        file => file?,
    };
    let metadata = file.metadata()?;
    if !metadata.is_file() || metadata.len() > LARGEST_OBJECT {
        return Ok(None);
    }
    let mut bytes = Vec::with_capacity(metadata.len() as usize);
    file.take(LARGEST_OBJECT).read_to_end(&mut bytes)?;
    Ok(Some(bytes))
}

impl Folder {
    pub(crate) fn open(root: &Path) -> Result<Folder, Error> {
        let folder = Folder { root: root.to_owned() };
        match root.try_exists() {
            Ok(true) => Ok(folder),
            Ok(false) => Err(Error::Absent(root.display().to_string())),
            Err(cause) => Err(folder.failure("open", "", &cause)),
        }
    }

    fn failure(&self, operation: &'static str, name: &str, cause: &io::Error) -> Error {
        let advice =
            advice::for_errno(cause).unwrap_or("check that its disk is mounted, writable and not full");
        let place = self.root.join(name).display().to_string();
        Error::Transfer { operation, place, cause: cause.to_string(), advice: advice.to_owned() }
    }

    /// The root itself is never made: if it is gone, its disk is.
    fn create_folders_for(&self, name: &str) -> io::Result<()> {
        let mut path = self.root.clone();
        for part in Path::new(name).parent().into_iter().flatten() {
            path.push(part);
            match fs::create_dir(&path) {
                Ok(()) => sync_folder_of(&path)?,
                Err(_) if path.is_dir() => {}
                Err(error) => return Err(error),
            }
        }
        Ok(())
    }
}

impl Bucket for Folder {
    fn list(&self, folder: &str) -> Result<Vec<(String, u64)>, Error> {
        walk(&self.root, folder.as_ref()).map_err(|cause| self.failure("list", folder, &cause))
    }

    fn get(&self, name: &str) -> Result<Option<Vec<u8>>, Error> {
        read(&self.root.join(name)).map_err(|cause| self.failure("read", name, &cause))
    }

    fn put(&self, name: &str, bytes: Vec<u8>) -> Result<(), Error> {
        durable::step();
        let path = self.root.join(name);
        let temporary = self.root.join(format!("{name}#{}", VersionId::random().0 as u32));
        let write = || {
            self.create_folders_for(name)?;
            let mut file = File::create_new(&temporary)?;
            file.write_all(&bytes)?;
            durable::flush(&file)?;
            drop(file);
            durable::step();
            fs::rename(&temporary, &path)?;
            sync_folder_of(&path)
        };
        write().map_err(|cause| {
            _ = fs::remove_file(&temporary);
            self.failure("write", name, &cause)
        })
    }

    fn delete(&self, name: &str) -> Result<(), Error> {
        durable::step();
        let path = self.root.join(name);
        let removed = match fs::remove_file(&path) {
            Ok(()) => sync_folder_of(&path),
            Err(error) if is_gone(&error) => Ok(()),
            Err(error) => Err(error),
        };
        removed.map_err(|cause| self.failure("remove", name, &cause))
    }

    fn sweep(&self, folder: &str) -> Result<(), Error> {
        let entries = fs::read_dir(self.root.join(folder)).into_iter().flatten().flatten();
        let names = entries.filter_map(|entry| entry.file_name().into_string().ok());
        let leftovers: Vec<String> = names.filter(|name| name.contains(".age#")).collect();
        leftovers.iter().try_for_each(|name| self.delete(&format!("{folder}/{name}")))
    }
}
