//! The write order: objects, then the journal, then SQLite. Removal goes in reverse.

use std::collections::HashSet;

use xscript_catalog::{Catalog, Writer};
use xscript_store::{CommitLock, Condition, Entry, Members, ObjectId, Position, Record, Staged, Store};

use crate::accounting::{Accounts, trim_note};
use crate::upkeep::fault_of;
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
        self.catalog.database().expect_attached()?;
        let end = catch_up(&self.store, &self.catalog, &lock)?;
        Ok(Commit { archive: self, lock, end })
    }
}

impl Commit<'_> {
    /// Adds objects and the records that refer to them.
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
        let mut unused = HashSet::new();
        for chunk in &object.members {
            if !catalog.is_referenced(chunk.hash)? {
                unused.insert(chunk.hash);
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
                store.note_unused(&self.lock, pack, &HashSet::new())?;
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

/// Applies journal entries to a catalog.
pub(crate) struct Fill<'a, 'b> {
    writer: &'a mut Writer<'b>,
    entries: u64,
}

impl<'a, 'b> Fill<'a, 'b> {
    fn new(writer: &'a mut Writer<'b>) -> Fill<'a, 'b> {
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

    /// Starts on a catalog that is emptied first.
    pub(crate) fn anew(writer: &'a mut Writer<'b>) -> Result<Fill<'a, 'b>, Error> {
        writer.clear()?;
        writer.remember_mentions()?;
        Ok(Fill::new(writer))
    }

    pub(crate) fn finish(self, store: &Store) -> Result<(), Error> {
        refresh_objects(store, self.writer)?;
        self.writer.assess_damage()?;
        Accounts { store, catalog: self.writer, journal: self.writer }.record(self.writer)?;
        self.writer.drop_mentions()?;
        self.writer.assign_roles()?;
        Ok(self.writer.begin_epoch()?)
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
                if journal.reaches(position)? {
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
    let mut fill = if from.is_none() { Fill::anew(writer)? } else { Fill::new(writer) };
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
    let present: HashSet<ObjectId> = store.objects()?.into_iter().collect();
    Ok(catalog.objects()?.iter().all(|object| present.contains(&object.id)))
}

/// Makes the catalog's list of objects equal the store's.
pub(crate) fn refresh_objects(store: &Store, writer: &mut Writer<'_>) -> Result<(), Error> {
    let mut unknown: HashSet<ObjectId> = store.objects()?.into_iter().collect();
    let lost: Vec<ObjectId> =
        writer.objects()?.iter().map(|object| object.id).filter(|id| !unknown.remove(id)).collect();
    lost.iter().try_for_each(|object| writer.remove_object(*object))?;
    // Their writer may have died before it synced their names, and new versions are about to rely on them.
    _ = store.sync_folders_of(unknown.iter().copied());
    let unread = writer.unread_objects()?;
    for &object in unknown.iter().chain(&unread) {
        match store.object_stat(object).and_then(|(bytes, _)| Ok((bytes, store.members(object)?))) {
            Ok((bytes, Members { chunks, .. })) => {
                writer.add_object(object, bytes, &chunks)?;
                writer.set_unreadable(object, false)?;
                if chunks.is_empty() {
                    writer.set_inspected(
                        object,
                        &[],
                        fault_of(store, object, Condition::Damaged).as_deref(),
                    )?;
                }
            }
            // It is listed without content, and tried again each time.
            Err(_) => {
                writer.add_object(object, 0, &[])?;
                writer.set_unreadable(object, true)?;
            }
        }
    }
    let may_mend = !unknown.is_empty() && !writer.damaged_versions()?.is_empty();
    if !lost.is_empty() || !unread.is_empty() || may_mend {
        writer.assess_damage()?;
    }
    Ok(())
}
