//! Objects: the immutable files that hold chunks.

use std::fs;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use crate::{Chunk, CommitLock, Context, Error, Hash, Staged, Store, Unpacker, durable, pack};

const SET_ASIDE: &str = "damaged";

/// The name of an object.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum ObjectId {
    /// One chunk, by its hash.
    Loose(Hash),
    /// Many chunks, by the hash of the file.
    Pack(Hash),
}

impl ObjectId {
    fn folder(self) -> &'static str {
        match self {
            ObjectId::Loose(_) => "loose",
            ObjectId::Pack(_) => "packs",
        }
    }

    /// The name of its file.
    pub fn file_name(self) -> String {
        match self {
            ObjectId::Loose(hash) => format!("{hash}.zst"),
            ObjectId::Pack(hash) => format!("{hash}.tar.zst"),
        }
    }

    /// The object that a file of this name holds.
    pub fn from_file_name(name: &str) -> Option<ObjectId> {
        match name.split_once('.')? {
            (hash, "zst") => hash.parse().ok().map(ObjectId::Loose),
            (hash, "tar.zst") => hash.parse().ok().map(ObjectId::Pack),
            _ => None,
        }
    }

    fn of_path(path: &Path) -> Option<ObjectId> {
        ObjectId::from_file_name(path.file_name()?.to_str()?)
    }
}

impl Store {
    /// Where an object lies.
    pub fn object_path(&self, object: ObjectId) -> PathBuf {
        self.path().join(object.folder()).join(object.file_name())
    }

    /// Every object.
    pub fn objects(&self) -> Result<Vec<ObjectId>, Error> {
        let paths = self.list("packs")?.into_iter().chain(self.list("loose")?);
        Ok(paths
            .filter_map(|path| ObjectId::of_path(&path).filter(|id| self.object_path(*id) == path))
            .collect())
    }

    /// An object's size on disk and the time it was written.
    pub fn object_stat(&self, object: ObjectId) -> Result<(u64, SystemTime), Error> {
        let path = self.object_path(object);
        fs::metadata(&path).and_then(|stat| Ok((stat.len(), stat.modified()?))).cannot("look at", &path)
    }

    /// The chunks that an object holds, from a pack's index or, where that is damaged, by decoding it.
    pub fn members(&self, object: ObjectId) -> Result<Vec<Chunk>, Error> {
        let index = matches!(object, ObjectId::Pack(_)).then(|| pack::read_index(&self.object_path(object)));
        index.flatten().map_or_else(|| Ok(Unpacker::new(self).inspect(object)?.sound), Ok)
    }

    /// Gives staged objects their names, durably.
    pub fn publish(&self, _lock: &CommitLock, objects: &mut [Staged]) -> Result<(), Error> {
        for object in objects.iter_mut() {
            let path = self.object_path(object.id);
            if let Some(file) = object.file.take() {
                durable::step();
                file.persist(&path).cannot("create", &path)?;
            }
        }
        self.sync_folders_of(objects.iter().map(|object| object.id))
    }

    /// Makes the names of these objects durable, whoever wrote or removed them.
    pub fn sync_folders_of(&self, objects: impl IntoIterator<Item = ObjectId>) -> Result<(), Error> {
        let folders: std::collections::BTreeSet<_> = objects.into_iter().map(ObjectId::folder).collect();
        folders.iter().try_for_each(|folder| durable::sync_folder(&self.path().join(folder)))
    }

    /// Deletes objects that nothing refers to any more.
    pub fn remove(&self, _lock: &CommitLock, objects: &[ObjectId]) -> Result<(), Error> {
        objects.iter().try_for_each(|object| durable::remove(&self.object_path(*object)))?;
        self.sync_folders_of(objects.iter().copied())
    }

    /// Keeps a copy of a file of the store in `damaged/`, where only `forget` removes it.
    pub fn set_aside(&self, path: &Path) -> Result<(), Error> {
        let folder = self.path().join(SET_ASIDE);
        let target = folder.join(path.file_name().unwrap_or_default());
        durable::create_folder(&folder)?;
        if target.exists() || !path.exists() {
            return Ok(());
        }
        // Not every file system has hard links.
        if fs::hard_link(path, &target).is_err() {
            fs::copy(path, &target).cannot("set aside", path)?;
        }
        durable::sync(&fs::File::open(&target).cannot("open", &target)?, &target)?;
        durable::sync_folder(&folder)
    }

    /// Removes each set-aside file unless its chunks are all known and `may_stay` accepts them.
    pub fn purge_set_aside<E: From<Error>>(
        &self,
        mut may_stay: impl FnMut(&[Hash]) -> Result<bool, E>,
    ) -> Result<(), E> {
        let paths = self.list(SET_ASIDE)?;
        for path in &paths {
            let hashes = ObjectId::of_path(path).and_then(|object| match object {
                ObjectId::Loose(hash) => Some(vec![hash]),
                ObjectId::Pack(_) => Some(pack::read_index(path)?.iter().map(|chunk| chunk.hash).collect()),
            });
            if !hashes.map_or(Ok(false), |hashes| may_stay(&hashes))? {
                durable::remove(path)?;
            }
        }
        if !paths.is_empty() {
            durable::sync_folder(&self.path().join(SET_ASIDE))?;
        }
        Ok(())
    }
}
