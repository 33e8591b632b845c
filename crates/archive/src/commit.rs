//! The write order: objects, then the journal, then SQLite. Removal goes in reverse.

use xscript_store::{
    CHUNKS_PER_LINE, Chunk, CommitLock, ObjectId, Position, Record, Staged, Unused, VersionId,
};

use crate::accounting::trim_note;
use crate::catch_up::{catch_up, follow};
use crate::{Archive, Error};

/// The right to change the archive, with the catalog known to be current.
pub(crate) struct Commit<'a> {
    archive: &'a Archive,
    pub(crate) lock: CommitLock,
    pub(crate) end: Position,
}

impl Archive {
    pub(crate) fn commit(&self) -> Result<Commit<'_>, Error> {
        if !self.is_writable() {
            self.store.need_room(0)?;
            let cause = std::io::ErrorKind::ReadOnlyFilesystem.into();
            return Err(xscript_store::Error::Io {
                operation: "write to",
                path: self.store.path().into(),
                cause,
            }
            .into());
        }
        let lock = self.store.lock_commits()?;
        self.catalog.database().expect_attached()?;
        let end = catch_up(&self.store, &self.catalog, &lock)?;
        Ok(Commit { archive: self, lock, end })
    }
}

impl Commit<'_> {
    pub(crate) fn add(&mut self, mut objects: Vec<Staged>, records: &[Record]) -> Result<(), Error> {
        let Archive { store, catalog, .. } = self.archive;
        objects.iter().try_for_each(|object| self.announce(object))?;
        store.publish(&self.lock, &mut objects)?;
        self.end = store.journal().append(&self.lock, self.end, records)?;
        catalog.write(|writer| {
            objects
                .iter()
                .try_for_each(|object| writer.add_object(object.id, object.bytes, &object.members))?;
            records.iter().try_for_each(|record| writer.apply(record))?;
            writer.set_position(self.end)
        })?;
        objects.iter().try_for_each(|object| trim_note(store, catalog, &self.lock, object.id))
    }

    /// Notes the chunks of a new pack as unused for now, so that a crash before the journal names them does not look
    /// like a lost journal.
    fn announce(&self, object: &Staged) -> Result<(), Error> {
        let Archive { store, catalog, .. } = self.archive;
        // A pack that only takes the place of its damaged self is as accounted for as it was.
        if matches!(object.id, ObjectId::Loose(_)) || store.has_object(object.id).unwrap_or(true) {
            return Ok(());
        }
        let mut unused = Unused::new();
        let _snapshot = catalog.snapshot()?;
        for chunk in &object.members {
            if !catalog.is_referenced(chunk.hash)? {
                unused.insert(chunk.hash, None);
            }
        }
        Ok(store.note_unused(&self.lock, object.id, &unused)?)
    }

    /// Brings every pack's note of unused chunks up to date with what has come into use.
    pub(crate) fn trim_notes(&self) -> Result<(), Error> {
        let Archive { store, catalog, .. } = self.archive;
        for pack in store.packs_with_notes()? {
            if store.has_object(pack).unwrap_or(true) {
                trim_note(store, catalog, &self.lock, pack)?;
            } else {
                store.note_unused(&self.lock, pack, &Unused::new())?;
            }
        }
        Ok(())
    }

    /// Removes objects whose chunks are unused or held by others.
    pub(crate) fn remove(&self, objects: &[ObjectId]) -> Result<(), Error> {
        let Archive { store, catalog, .. } = self.archive;
        catalog
            .write_durably(|writer| objects.iter().try_for_each(|object| writer.remove_object(*object)))?;
        Ok(store.remove(&self.lock, objects)?)
    }

    /// Empties the catalog and fills it from the store, in one transaction.
    pub(crate) fn refill(self) -> Result<(), Error> {
        let Archive { store, catalog, .. } = self.archive;
        catalog.write(|writer| {
            let end = follow(store, writer, &self.lock, None)?;
            Ok(writer.set_position(end)?)
        })
    }

    /// Seals the last segment and returns its number.
    pub(crate) fn seal(&mut self) -> Result<u64, Error> {
        self.end = self.archive.store.journal().seal(&self.lock, self.end)?;
        self.archive.catalog.write_durably(|writer| writer.set_position(self.end))?;
        Ok(self.end.segment - 1)
    }
}

/// The records that say that `chunks` are the bytes of a version from `offset` on.
pub fn chunk_records(version: VersionId, mut offset: u64, chunks: &[Chunk]) -> impl Iterator<Item = Record> {
    chunks.chunks(CHUNKS_PER_LINE).map(move |line| {
        let record = Record::Chunks { version, offset, chunks: line.to_vec() };
        offset += line.iter().map(|chunk| u64::from(chunk.length)).sum::<u64>();
        record
    })
}
