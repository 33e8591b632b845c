//! Reads everything back and says what is damaged.

use std::collections::BTreeSet;

use xscript_catalog::{Catalog, Fact, ObjectHealth};
use xscript_store::{Crew, Duty, Entry, FileKey, Lock, Millis, ObjectId, Unpacker, Unreadable, VersionId};

use super::audit::{Audit, audit};
use super::leftovers::clear_leftovers;
use crate::damage::fault_of;
use crate::{Archive, Error, Monitor, Task, Verdict};

/// The daemon reads this share of the store a day, and so all of it in a month.
const DAYS_PER_ROUND: u64 = 30;
const LEAST_PER_DAY: u64 = 64 << 20;

/// Whether a catalog has a chunk for each of the first `size` bytes of a version.
fn covers(catalog: &Catalog, version: VersionId, size: u64) -> Result<bool, Error> {
    let mut reach = 0;
    for extent in catalog.extents_not_in(version, None) {
        let extent = extent?;
        if extent.start() > reach {
            break;
        }
        reach = extent.stop;
    }
    Ok(reach >= size && catalog.owner_of(version)?.is_some())
}

/// Reads an object whole, and records the result. Of one that cannot be read, it records only that.
pub(crate) fn inspect(
    archive: &Archive,
    object: ObjectId,
    unpacker: &mut Unpacker,
) -> Result<Option<Unreadable>, Error> {
    match unpacker.inspect(object) {
        Ok(found) => {
            let fault = fault_of(&archive.store, object, found.condition);
            archive.catalog.write(|writer| writer.set_inspected(object, &found.chunks, fault.as_deref()))?;
            Ok(None)
        }
        Err(xscript_store::Error::Unreadable(failure)) => {
            archive.catalog.write(|writer| writer.set_unreadable(object, true))?;
            Ok(Some(failure))
        }
        Err(error) => Err(error.into()),
    }
}

pub(super) fn journal_damage(archive: &Archive, _upkeep: &Lock) -> Result<Vec<String>, Error> {
    let mut found = Vec::new();
    archive.store.journal().read(None, &mut |entry| {
        if let Entry::Damage(damage) = entry {
            found.push(damage.to_string());
        }
        Ok::<_, Error>(())
    })?;
    archive.catalog.write(|writer| writer.set_journal_damage(found.first().map(String::as_str)))?;
    Ok(found)
}

pub fn verify(archive: &Archive, monitor: &dyn Monitor) -> Result<Verdict, Error> {
    verify_all(archive, &archive.take_duty(Duty::Upkeep)?, monitor)
}

pub(super) fn verify_all(archive: &Archive, upkeep: &Lock, monitor: &dyn Monitor) -> Result<Verdict, Error> {
    archive.catalog.database().check()?;
    archive.index()?.database().check()?;
    archive.index()?.audit()?;
    let verdict = verify_some(archive, upkeep, u64::MAX, usize::MAX, monitor)?;
    Ok(Verdict { discarded_index: archive.has_discarded_index, ..verdict })
}

/// The files that a replay of the damaged journal does not give whole.
fn known_only_to_catalog(archive: &Archive, journal: &Catalog) -> Result<BTreeSet<FileKey>, Error> {
    let mut files = BTreeSet::new();
    for key in archive.catalog.file_keys()? {
        for version in archive.catalog.file(&key)?.versions.iter().filter(|version| !version.damaged) {
            if !covers(journal, version.info.id, version.info.size)? {
                files.insert(key.clone());
            }
        }
    }
    Ok(files)
}

/// The daemon's daily share: the journal, and the objects that were checked longest ago.
pub fn verify_daily_share(archive: &Archive, monitor: &dyn Monitor) -> Result<Verdict, Error> {
    let budget = (archive.catalog.usage()?.objects / DAYS_PER_ROUND).max(LEAST_PER_DAY);
    verify_some(archive, &archive.take_duty(Duty::Upkeep)?, budget, 1, monitor)
}

fn verify_some(
    archive: &Archive,
    upkeep: &Lock,
    budget: u64,
    workers: usize,
    monitor: &dyn Monitor,
) -> Result<Verdict, Error> {
    if archive.is_writable() {
        clear_leftovers(archive)?;
    }
    let Audit { replay, rebuilt_catalog } = audit(archive, upkeep)?;
    let journal: Vec<String> = replay.damage.iter().map(ToString::to_string).collect();
    let at_risk =
        if journal.is_empty() { BTreeSet::new() } else { known_only_to_catalog(archive, &replay.catalog)? };
    drop(replay);
    let (mut objects, mut bytes, started) = (archive.catalog.objects()?, 0, Millis::now());
    // New objects come first and count for less, or a busy archive would never get to the rest.
    let due = objects.iter().take_while(|object| {
        let is_due = bytes < budget;
        bytes += if object.verified.is_some() { object.bytes } else { object.bytes / 4 };
        is_due
    });
    let later = objects.split_off(due.count());
    let bytes = objects.iter().map(|object| object.bytes).sum();
    monitor.begin(Task::Verifying, bytes);
    let unreadable = archive.share(
        &objects,
        Crew { most: workers, ..Crew::READERS },
        |object| object.bytes * 4,
        |archive, runs| {
            let mut unpacker = Unpacker::new(&archive.store);
            let mut unreadable = Vec::new();
            for ObjectHealth { id, bytes, .. } in runs.items().take_while(|_| !monitor.should_stop()) {
                unreadable.extend(inspect(archive, *id, &mut unpacker)?);
                monitor.advance(*bytes);
            }
            Ok(unreadable)
        },
    )?;
    let unreadable = unreadable.concat();
    archive.catalog.write(|writer| writer.assess_damage())?;
    if monitor.should_stop() {
        return archive.known_damage();
    }
    let all_since = later.first().map_or(Some(started), |oldest| oldest.verified);
    archive.catalog.write(|writer| {
        writer.set_time(Fact::JournalVerified, Some(started))?;
        if unreadable.is_empty() { writer.set_time(Fact::Verified, all_since) } else { Ok(()) }
    })?;
    let objects = (objects.len() - unreadable.len()) as u64;
    Ok(Verdict { objects, bytes, journal, at_risk, unreadable, rebuilt_catalog, ..archive.known_damage()? })
}
