//! Reads chunks out of a folder's packs. No chunk leaves here without its hash being checked.

use std::collections::BTreeSet;
use std::path::PathBuf;

use xscript_store::{Context, Hash, ObjectId, Store, Unpacker};

use crate::Error;
use crate::connection::Connection;
use crate::layout::pack_path;
use crate::mirror::Mirror;

/// An empty file which says that a pack of the right size cannot be read. It outlasts a rebuilt mirror.
pub(crate) fn corruption_mark(cache: &Store, pack: Hash) -> PathBuf {
    cache.path().with_file_name(format!("corrupt-{pack}"))
}

pub(crate) struct Courier<'a> {
    connection: &'a Connection,
    cache: &'a Store,
    unpacker: Unpacker,
    damaged: BTreeSet<Hash>,
}

impl<'a> Courier<'a> {
    pub(crate) fn new(connection: &'a Connection, cache: &'a Store) -> Courier<'a> {
        Courier { connection, cache, unpacker: Unpacker::new(cache), damaged: BTreeSet::new() }
    }

    /// The bytes of a chunk in one pack; `None` if that is damaged.
    pub(crate) fn read(
        &mut self,
        mirror: &Mirror,
        pack: ObjectId,
        hash: Hash,
    ) -> Result<Option<&[u8]>, Error> {
        let name = pack.hash();
        if self.damaged.contains(&name) {
            return Ok(None);
        }
        if !self.unpacker.has_decoded(pack) {
            self.unpacker
                .load(name, &self.connection.fetch(&pack_path(&mirror.folder, name))?.unwrap_or_default());
        }
        let bytes = self.unpacker.read(pack, hash)?;
        if bytes.is_none() {
            self.damaged.insert(name);
        }
        Ok(bytes)
    }

    /// Tells the mirror which of its packs turned out damaged, and says whether any did.
    pub(crate) fn report(self, mirror: &mut Mirror) -> Result<bool, Error> {
        let sized =
            self.damaged.iter().map(|name| (*name, mirror.contents.packs.get(name).copied().unwrap_or(0)));
        for mark in self.damaged.iter().map(|name| corruption_mark(self.cache, *name)) {
            self.cache.temporary()?.persist(&mark).cannot("create", &mark)?;
        }
        if !self.damaged.is_empty() {
            mirror.do_without(sized.collect())?;
        }
        Ok(!self.damaged.is_empty())
    }
}
