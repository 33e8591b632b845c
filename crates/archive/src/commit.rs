//! The write order: objects, then the journal, then SQLite. Removal goes in reverse.

use std::collections::HashSet;

use xscript_catalog::{Catalog, Writer};
use xscript_store::{CommitLock, Entry, ObjectId, Position, Record, Staged, Store};

use crate::{Archive, Error};

/// The right to change the archive, with the catalog known to be current.
pub(crate) struct Commit<'a> {
    archive: &'a Archive,
    pub(crate) lock: CommitLock,
    end: Position,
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
        self.catalog.expect_attached()?;
        let end = catch_up(&self.store, &self.catalog, &lock)?;
        Ok(Commit { archive: self, lock, end })
    }
}

impl Commit<'_> {
    /// Adds objects and the records that refer to them.
    pub(crate) fn add(&mut self, mut objects: Vec<Staged>, records: &[Record]) -> Result<(), Error> {
        let Archive { store, catalog, .. } = self.archive;
        store.publish(&self.lock, &mut objects)?;
        self.end = store.journal().append(&self.lock, self.end, records)?;
        catalog.write(|writer| {
            objects
                .iter()
                .try_for_each(|object| writer.add_object(object.id, object.bytes, &object.members))?;
            records.iter().try_for_each(|record| writer.apply(record))?;
            Ok(writer.set_position(self.end)?)
        })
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

/// Applies journal entries to a catalog.
pub(crate) struct Fill<'a, 'b> {
    writer: &'a mut Writer<'b>,
    entries: u64,
}

impl<'a, 'b> Fill<'a, 'b> {
    pub(crate) fn new(writer: &'a mut Writer<'b>) -> Fill<'a, 'b> {
        Fill { writer, entries: 0 }
    }

    pub(crate) fn add(&mut self, entry: Entry) -> Result<(), Error> {
        self.entries += 1;
        match entry {
            Entry::Record(record) => self.writer.apply(&record)?,
            Entry::Damage(damage) => self.writer.set_journal_damage(Some(&damage.to_string()))?,
        }
        Ok(())
    }

    /// Completes a catalog that was empty.
    pub(crate) fn finish(self, store: &Store) -> Result<(), Error> {
        refresh_objects(store, self.writer)?;
        self.writer.assess_damage()?;
        Ok(self.writer.restart_parsing()?)
    }
}

/// Applies what the journal has and the catalog lacks, and returns the journal's end.
pub(crate) fn catch_up(store: &Store, catalog: &Catalog, lock: &CommitLock) -> Result<Position, Error> {
    let journal = store.journal();
    catalog.write(|writer| {
        let known = writer.position()?;
        let from = match known {
            Some(position) if journal.holds(position)? => known,
            _ => None,
        };
        // The journal is synced before the catalog, so no crash leaves the catalog ahead of it.
        let lost = match known {
            Some(position) if from.is_none() && !journal.supersedes(position)? => known,
            _ => None,
        };
        let mut end = match lost {
            // The catalog alone knows what the lost lines said, so it is kept for the repair.
            Some(position) if has_every_object(store, writer)? => {
                if journal.reaches(position) {
                    follow(store, writer, lock, lost)?
                } else {
                    journal.recover(lock, None, &mut |_| Ok::<_, Error>(()))?
                }
            }
            _ => follow(store, writer, lock, from)?,
        };
        if lost.is_some() {
            end = journal.mark_gap(lock, end)?;
            writer.set_journal_damage(Some("the journal has lost its last lines"))?;
        }
        if Some(end) != known {
            writer.set_position(end)?;
        }
        Ok(end)
    })
}

/// Applies the journal from `from` on, or else fills the catalog anew.
fn follow(
    store: &Store,
    writer: &mut Writer<'_>,
    lock: &CommitLock,
    from: Option<Position>,
) -> Result<Position, Error> {
    if from.is_none() {
        writer.clear()?;
    }
    let mut fill = Fill::new(writer);
    let end = store.journal().recover(lock, from, &mut |entry| fill.add(entry))?;
    if from.is_none() {
        fill.finish(store)?;
    } else if fill.entries > 0 {
        refresh_objects(store, writer)?;
    }
    Ok(end)
}

/// False if the store was swapped for another, or for an older copy, which the catalog does not describe.
fn has_every_object(store: &Store, catalog: &Catalog) -> Result<bool, Error> {
    Ok(catalog.objects()?.iter().all(|object| store.object_path(object.id).exists()))
}

/// Makes the catalog's list of objects equal the store's.
pub(crate) fn refresh_objects(store: &Store, writer: &Writer<'_>) -> Result<(), Error> {
    let mut unknown: HashSet<ObjectId> = store.objects()?.into_iter().collect();
    let lost: Vec<ObjectId> =
        writer.objects()?.iter().map(|object| object.id).filter(|id| !unknown.remove(id)).collect();
    lost.iter().try_for_each(|object| writer.remove_object(*object))?;
    // Their writer may have died before it synced their names, and new versions are about to rely on them.
    _ = store.sync_folders_of(unknown.iter().copied());
    for &object in &unknown {
        match store.object_stat(object).and_then(|(bytes, _)| Ok((bytes, store.members(object)?))) {
            Ok((bytes, members)) => writer.add_object(object, bytes, &members)?,
            Err(error) => tracing::warn!("{error}"),
        }
    }
    if !lost.is_empty() || (!unknown.is_empty() && !writer.damaged_versions()?.is_empty()) {
        writer.assess_damage()?;
    }
    Ok(())
}
