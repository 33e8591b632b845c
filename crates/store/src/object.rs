//! Objects: the immutable files that hold chunks.

use std::fs::{self, File};
use std::os::unix::fs::FileExt;
use std::path::PathBuf;
use std::time::SystemTime;

use crate::decoded::Decoded;
use crate::pack::Effort;
use crate::parity::Shape;
use crate::{
    Chunk, CommitLock, Condition, Context, Error, Hash, Staged, Store, Unreadable, Unused, disk, durable,
};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum ObjectId {
    /// One chunk, by its hash.
    Loose(Hash),
    /// Many chunks, by the hash of the file.
    Pack(Hash),
}

#[derive(Debug)]
pub struct Members {
    /// In order.
    pub chunks: Vec<Chunk>,
    pub condition: Condition,
}

impl ObjectId {
    fn folder(self) -> &'static str {
        match self {
            ObjectId::Loose(_) => "loose",
            ObjectId::Pack(_) => "packs",
        }
    }

    pub fn file_name(self) -> String {
        match self {
            ObjectId::Loose(hash) => format!("{hash}.zst"),
            ObjectId::Pack(hash) => format!("{hash}.tar.zst"),
        }
    }

    pub fn from_file_name(name: &str) -> Option<ObjectId> {
        match name.split_once('.')? {
            (hash, "zst") => hash.parse().ok().map(ObjectId::Loose),
            (hash, "tar.zst") => hash.parse().ok().map(ObjectId::Pack),
            _ => None,
        }
    }

    pub fn hash(self) -> Hash {
        let (ObjectId::Loose(hash) | ObjectId::Pack(hash)) = self;
        hash
    }
}

impl Store {
    pub fn object_path(&self, object: ObjectId) -> PathBuf {
        self.path().join(object.folder()).join(object.file_name())
    }

    pub fn objects(&self) -> Result<Vec<ObjectId>, Error> {
        let paths = self.list("packs")?.into_iter().chain(self.list("loose")?);
        let object_at = |path: PathBuf| {
            ObjectId::from_file_name(path.file_name()?.to_str()?).filter(|id| self.object_path(*id) == path)
        };
        Ok(paths.filter_map(object_at).collect())
    }

    pub fn has_object(&self, object: ObjectId) -> Result<bool, Error> {
        Ok(disk::look_at(&self.object_path(object))?.is_some())
    }

    pub fn object_stat(&self, object: ObjectId) -> Result<(u64, SystemTime), Error> {
        let path = self.object_path(object);
        let stat = fs::metadata(&path).and_then(|stat| Ok((stat.len(), stat.modified()?)));
        Ok(stat.map_err(|cause| Unreadable::new(&path, cause))?)
    }

    /// The chunks that an object lists, sound or not, from a pack's index or, where that is lost, by decoding it.
    pub fn members(&self, object: ObjectId) -> Result<Members, Error> {
        let stored = self.load(object)?;
        let chunks =
            stored.index().unwrap_or_else(|| Decoded::new(object, &stored.bytes, Vec::new()).sound_chunks());
        Ok(Members { chunks, condition: stored.condition })
    }

    /// Whether the object is a pack that does not end in parity, as release 0.1.0 wrote them.
    pub fn lacks_parity(&self, object: ObjectId) -> Result<bool, Error> {
        let ObjectId::Pack(_) = object else { return Ok(false) };
        let path = self.object_path(object);
        let lacks = |file: File| {
            let Some(shape) = Shape::of_file(file.metadata()?.len() as usize) else { return Ok(true) };
            let mut header = [0; 8];
            file.read_exact_at(&mut header, shape.payload as u64)?;
            Ok(header != shape.header())
        };
        Ok(disk::if_present(&path, File::open(&path).and_then(lacks))?.unwrap_or(false))
    }

    /// Whether the object is a pack that compaction can make smaller.
    pub fn is_quick(&self, object: ObjectId) -> Result<bool, Error> {
        let ObjectId::Pack(_) = object else { return Ok(false) };
        let path = self.object_path(object);
        let mut start = [0; 5];
        let read = File::open(&path).and_then(|file| file.read_exact_at(&mut start, 0));
        Ok(disk::if_present(&path, read)?.is_some() && Effort::of_pack(start) == Effort::Quick)
    }

    /// Gives staged objects their names, durably.
    pub fn publish(&self, _lock: &CommitLock, objects: &mut [Staged]) -> Result<(), Error> {
        for object in objects.iter_mut() {
            let path = self.object_path(object.id);
            if let Some(file) = object.file.take() {
                self.folder(object.id.folder())?;
                durable::step();
                file.persist(&path).cannot("create", &path)?;
            }
        }
        self.sync_folders_of(objects.iter().map(|object| object.id))
    }

    /// Makes the names of these objects durable, whoever wrote or removed them.
    pub fn sync_folders_of(&self, objects: impl IntoIterator<Item = ObjectId>) -> Result<(), Error> {
        let folders: std::collections::BTreeSet<_> = objects.into_iter().map(ObjectId::folder).collect();
        durable::sync_folders(folders.iter().map(|folder| self.path().join(folder)))
    }

    pub fn remove(&self, lock: &CommitLock, objects: &[ObjectId]) -> Result<(), Error> {
        objects.iter().try_for_each(|object| durable::remove(&self.object_path(*object)))?;
        self.sync_folders_of(objects.iter().copied())?;
        objects.iter().try_for_each(|object| self.note_unused(lock, *object, &Unused::new()))
    }
}
