//! Brings a catalog up to date with the journal and the objects of its store.

use std::collections::HashSet;

use xscript_catalog::{Catalog, Writer};
use xscript_store::{CommitLock, Condition, Entry, Members, ObjectId, Position, Store};

use crate::Error;
use crate::accounting::Accounts;
use crate::damage::fault_of;

fn apply(writer: &mut Writer<'_>, entry: Entry) -> Result<(), Error> {
    match entry {
        Entry::Record(record) => writer.apply(&record)?,
        Entry::Damage(damage) => writer.set_journal_damage(Some(&damage.to_string()))?,
    }
    Ok(())
}

/// Empties the catalog, and fills it with the entries that `read` gives.
pub(crate) fn fill_anew<T>(
    store: &Store,
    writer: &mut Writer<'_>,
    read: impl FnOnce(&mut dyn FnMut(Entry) -> Result<(), Error>) -> Result<T, Error>,
) -> Result<T, Error> {
    writer.clear()?;
    writer.remember_mentions()?;
    let end = read(&mut |entry| apply(writer, entry))?;
    refresh_objects(store, writer)?;
    writer.assess_damage()?;
    Accounts { store, catalog: writer, journal: writer }.record(writer)?;
    writer.drop_mentions()?;
    writer.assign_roles()?;
    writer.begin_epoch()?;
    Ok(end)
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
pub(crate) fn follow(
    store: &Store,
    writer: &mut Writer<'_>,
    lock: &CommitLock,
    from: Option<Position>,
) -> Result<Position, Error> {
    if from.is_none() {
        return fill_anew(store, writer, |visit| store.journal().recover(lock, None, visit));
    }
    let mut has_news = false;
    let end = store.journal().recover(lock, from, &mut |entry| {
        has_news = true;
        apply(writer, entry)
    })?;
    if has_news {
        refresh_objects(store, writer)?;
    }
    Ok(end)
}

/// False if the store was swapped for another, or for an older copy, which the catalog does not describe.
fn has_every_object(store: &Store, catalog: &Catalog) -> Result<bool, Error> {
    let present: HashSet<ObjectId> = store.objects()?.into_iter().collect();
    Ok(catalog.objects()?.iter().all(|object| present.contains(&object.id)))
}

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
