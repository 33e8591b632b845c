//! Erases the bytes of what has been forgotten. It is taken up again after a crash.

use std::collections::HashSet;
use std::io::Read;

use xscript_agents::{Agent, Role};
use xscript_catalog::{ArchivedFile, Content, Fact, Version};
use xscript_store::{
    Duty, FileKey, Lock, ObjectId, Position, Record, Sighting, Stage, Tombstone, Unpacker, VersionInfo,
};

use super::caches::erase_from_caches;
use super::collect::{Collector, IfDamaged};
use super::leftovers::clear_leftovers;
use super::replay::{Reach, Replay, accounts, checkpoint, replay_sound};
use super::set_aside::erase_set_aside;
use super::vacuum::{erase_from_index, vacuum_catalog};
use crate::commit::chunk_records;
use crate::gate::without_names;
use crate::indexer::index_if_possible;
use crate::{Archive, Error, Monitor};

/// Erases what an interrupted `forget` has left, and says whether there was any.
pub fn finish_forgetting(archive: &Archive, monitor: &dyn Monitor) -> Result<bool, Error> {
    let is_due = || Ok::<_, Error>(archive.catalog.time_of(Fact::ErasureDue)?.is_some());
    if !is_due()? {
        return Ok(false);
    }
    let upkeep = archive.take_duty(Duty::Upkeep)?;
    if !is_due()? {
        return Ok(false);
    }
    let checked = check_journal(&archive.with_reserve(0)?, &upkeep)?;
    erase(archive, &upkeep, checked, monitor).map(|()| true)
}

/// The journal as it was found sound, before anything was changed.
pub(super) struct Checked {
    replay: Replay,
    end: Position,
}

pub(super) fn check_journal(archive: &Archive, upkeep: &Lock) -> Result<Checked, Error> {
    clear_leftovers(archive)?;
    let end = archive.commit()?.end;
    let replay = replay_sound(archive, upkeep, Reach::Until(end))?;
    expect_accounted(archive)?;
    Ok(Checked { replay, end })
}

pub(super) fn erase(
    archive: &Archive,
    upkeep: &Lock,
    checked: Checked,
    monitor: &dyn Monitor,
) -> Result<(), Error> {
    // This gives back more space than it borrows, so it may use the reserve.
    let archive = &archive.with_reserve(0)?;
    erase_names(archive)?;
    let Checked { mut replay, end } = checked;
    replay.go_on(archive, end)?;
    expect_accounted(archive)?;
    let collector =
        Collector { archive, _upkeep: upkeep, journal: &replay.catalog, if_damaged: IfDamaged::SetAside };
    while !collector.replace(&objects_to_erase(archive, &replay)?, monitor)?.is_empty() {}
    if monitor.should_stop() {
        return Ok(());
    }
    checkpoint(archive, &replay)?;
    drop(replay);
    erase_set_aside(archive, upkeep)?;
    erase_from_caches(archive)?;
    index_if_possible(archive, monitor)?;
    erase_from_index(archive, upkeep)?;
    vacuum_catalog(archive, upkeep)?;
    archive.commit()?.add(Vec::new(), &[Record::Erased])
}

/// The objects that may hold something forgotten, each with the plain bytes that are needed of it.
fn objects_to_erase(archive: &Archive, replay: &Replay) -> Result<Vec<(ObjectId, u64)>, Error> {
    let mut doomed = Vec::new();
    let mut sound = HashSet::new();
    for object in archive.catalog.object_uses()? {
        sound.insert(object.id);
        // An unused chunk can stay only if its bytes are known to be part of a version that stays.
        if object.unused > 0 && accounts(archive, replay).owners_in(object.id)?.values().any(Option::is_none)
        {
            doomed.push((object.id, object.needed));
        }
    }
    // A damaged chunk is not listed, and most of its text may still be legible.
    let unsound = archive.catalog.objects()?.into_iter().filter(|object| !sound.contains(&object.id));
    doomed.extend(unsound.map(|object| (object.id, object.bytes)));
    Ok(doomed)
}

/// Fails if a pack is not accounted for: it may hold what is forgotten, and the only copy of much else.
fn expect_accounted(archive: &Archive) -> Result<(), Error> {
    if archive.catalog.unaccounted_objects()?.is_empty() { Ok(()) } else { Err(Error::Unaccounted) }
}

/// Codex keeps the names of all threads in one file. Its versions are replaced by ones without the forgotten.
fn erase_names(archive: &Archive) -> Result<(), Error> {
    for &agent in Agent::ALL {
        for listed in
            archive.catalog.shared_files(agent.name(), "")?.iter().filter(|file| file.role() == Role::Names)
        {
            let mut commit = archive.commit()?;
            let (file, mut stage, mut records) =
                (archive.catalog.file(&listed.key)?, Stage::new(&archive.store), Vec::new());
            for version in &file.versions {
                records.extend(without_forgotten_names(archive, agent, &file, version, &mut stage)?);
            }
            commit.add(stage.finish_checked()?, &records)?;
        }
    }
    Ok(())
}

fn without_forgotten_names(
    archive: &Archive,
    agent: Agent,
    file: &ArchivedFile,
    old: &Version,
    stage: &mut Stage,
) -> Result<Vec<Record>, Error> {
    let failed = |cause| Error::reading(archive.store.path(), cause);
    let (mut unpacker, mut names) = (Unpacker::new(&archive.store), Vec::new());
    let mut content = Content::new(&archive.catalog, &mut unpacker, old.info.id, 0..old.info.size);
    if old.damaged {
        content = content.salvaging();
    }
    content.read_to_end(&mut names).map_err(failed)?;
    let is_forgotten =
        |session| Ok(archive.catalog.is_forgotten(&FileKey { session, ..file.key.clone() })?);
    let Some(kept) = without_names(agent, &names, is_forgotten)? else { return Ok(Vec::new()) };
    let chunks = stage.add_all(&kept)?;
    let (id, size) = (old.info.id.successor(&kept), kept.len() as u64);
    let mut records = vec![Record::Version(VersionInfo { id, size: 0, ..old.info.clone() })];
    records.extend(chunk_records(id, 0, &chunks));
    let places = file.live_places().filter(|place| place.sighting.version == old.info.id);
    records
        .extend(places.map(|place| Record::Seen(Sighting { version: id, size, ..place.sighting.clone() })));
    records.push(Record::Forgotten(Tombstone::Version(old.info.id)));
    Ok(records)
}
