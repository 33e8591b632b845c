//! Records the damage that any read has met, and mends it at once with whatever can do so.

use xscript_store::{Duty, Lock, ObjectId, Unpacker};

use super::audit::record_wear;
use super::collect::{Collector, IfDamaged};
use super::from_sources::mend_from_sources;
use super::replay::{Reach, replay_sound};
use super::set_aside::{erase_what_waited, mend_from_set_aside};
use super::verify::inspect;
use crate::{Archive, Error, Monitor};

/// Looks into what reads through this handle have run into. Returns whether that turned up damage, which is by
/// then on record, and mended if that could be done at once.
pub fn attend_to_incidents(archive: &Archive, monitor: &dyn Monitor) -> Result<bool, Error> {
    let incidents = archive.store.take_incidents();
    if incidents.is_empty() {
        return Ok(false);
    }
    let before = archive.known_damage()?;
    let mut unpacker = Unpacker::new(&archive.store);
    for &object in &incidents.objects {
        inspect(archive, object, &mut unpacker)?;
    }
    drop(unpacker);
    if incidents.worn_journal {
        record_wear(archive)?;
    }
    archive.catalog.write(|writer| writer.assess_damage())?;
    let found = archive.known_damage()?;
    // What was on record already has had its chance, and trying at every read would cost much.
    let is_news = found.faults.iter().any(|fault| !before.faults.contains(fault))
        || !found.damaged.is_subset(&before.damaged);
    if is_news {
        mend(archive, monitor)?;
    }
    Ok(is_news)
}

/// Mends the damage on record. While other upkeep runs, or where nothing can be written, it stays on record.
pub fn mend(archive: &Archive, monitor: &dyn Monitor) -> Result<(), Error> {
    if !archive.is_writable() {
        return Ok(());
    }
    let Some(upkeep) = archive.store.try_lock(Duty::Upkeep)? else { return Ok(()) };
    match mend_here(archive, &upkeep, monitor) {
        // The caller has other work, and `status` tells of what is left.
        Err(error) if !error.needs_rebuild() => tracing::warn!("cannot mend the archive now: {error}"),
        result => result?,
    }
    drop(upkeep);
    if let Some(copies) = &archive.copies
        && !archive.catalog.damaged_versions()?.is_empty()
    {
        copies.mend(archive, monitor);
    }
    Ok(())
}

/// Mends with what this machine has: parity, set-aside files and source files.
pub(super) fn mend_here(archive: &Archive, upkeep: &Lock, monitor: &dyn Monitor) -> Result<(), Error> {
    if archive.catalog.journal_wear()?.is_some() {
        archive.store.journal().protect()?;
        record_wear(archive)?;
    }
    for (pack, _) in faulty_objects(archive)?.into_iter().filter(|(it, _)| matches!(it, ObjectId::Pack(_))) {
        renew_pack(archive, upkeep, pack)?;
    }
    archive.catalog.write(|writer| writer.assess_damage())?;
    // If this fails the sources still get their turn, since they may not be there much longer.
    let replaced = replace_faulty_objects(archive, upkeep, monitor);
    mend_from_set_aside(archive, upkeep)?;
    mend_from_sources(archive, upkeep)?;
    erase_what_waited(archive, upkeep)?;
    // The reads above have met the same damage again.
    archive.store.take_incidents();
    replaced
}

fn faulty_objects(archive: &Archive) -> Result<Vec<(ObjectId, u64)>, Error> {
    let objects = archive.catalog.objects()?.into_iter();
    Ok(objects.filter(|object| object.fault.is_some()).map(|object| (object.id, object.bytes)).collect())
}

/// Copies the sound chunks out of damaged objects, and sets those aside.
fn replace_faulty_objects(archive: &Archive, upkeep: &Lock, monitor: &dyn Monitor) -> Result<(), Error> {
    let faulty = faulty_objects(archive)?;
    if faulty.is_empty() {
        return Ok(());
    }
    let replay = replay_sound(archive, upkeep, Reach::All)?;
    let if_damaged = IfDamaged::SetAside;
    let collector = Collector { archive, _upkeep: upkeep, journal: &replay.catalog, if_damaged };
    collector.replace(&faulty, monitor).map(drop)
}

/// Writes a pack again as its parity says, or with parity if it has none. Returns whether that could be done.
pub(super) fn renew_pack(archive: &Archive, _upkeep: &Lock, pack: ObjectId) -> Result<bool, Error> {
    let Some(staged) = archive.store.stage_renewed(pack)? else { return Ok(false) };
    let has_new_name = staged.id != pack;
    // Under a new name, its unused chunks would pass for accounted.
    if has_new_name && archive.catalog.unaccounted_objects()?.contains(&pack) {
        return Ok(false);
    }
    let mut commit = archive.commit()?;
    commit.add(vec![staged], &[])?;
    if has_new_name {
        commit.remove(&[pack])?;
    }
    Ok(true)
}
