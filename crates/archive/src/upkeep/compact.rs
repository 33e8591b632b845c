//! Compaction: tails merge into packs, quick packs are tightened, what is unused goes, and the journal shrinks.

use std::time::Duration;

use xscript_catalog::ObjectUse;
use xscript_store::{Duty, Lock, Millis, ObjectId, PACK_BYTES, Store};

use super::collect::{Collector, IfDamaged};
use super::erase::finish_forgetting;
use super::leftovers::clear_leftovers;
use super::mend::renew_pack;
use super::replay::{Reach, Replay, checkpoint, replay_sound};
use super::set_aside::erase_what_waited;
use super::tails::merge_tails;
use super::vacuum::{has_room_to_vacuum, vacuum_catalog, vacuum_index};
use crate::{Archive, Error, Monitor};

/// An object that the journal never named may be of use to the capture or the pull that was interrupted.
const ORPHAN_GRACE: Duration = Duration::from_secs(24 * 60 * 60);
const QUIET_MILLIS: i64 = 10 * 60 * 1000;
const SMALL_PACK: u64 = PACK_BYTES as u64 / 4;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Compaction {
    /// Leaves active files alone, and rewrites only what is well worth it.
    Routine,
    /// Makes the store as small as it will go.
    Full,
}

#[derive(Debug, Default)]
pub struct Compacted {
    /// The bytes of `store/` before.
    pub before: u64,
    /// And after.
    pub after: u64,
    /// The files whose tails were merged.
    pub merged: u64,
    /// The objects that were removed or rewritten.
    pub replaced: u64,
    pub protected: u64,
    pub young_orphans: u64,
}

impl Compaction {
    fn quiet_since(self) -> Millis {
        match self {
            Compaction::Routine => Millis(Millis::now().0 - QUIET_MILLIS),
            Compaction::Full => Millis(i64::MAX),
        }
    }

    fn choose(self, mut objects: Vec<ObjectUse>, store: &Store) -> Vec<ObjectUse> {
        let (waste_divisor, fewest_small) = if self == Compaction::Full { (20, 2) } else { (4, 8) };
        let is_wasteful = |object: &ObjectUse| (object.total - object.needed) * waste_divisor >= object.total;
        let is_small = |object: &ObjectUse| {
            matches!(object.id, ObjectId::Pack(_)) && (1..SMALL_PACK).contains(&object.needed)
        };
        let merges_small = objects.iter().filter(|object| is_small(object)).count() >= fewest_small;
        // One that cannot be read gets its turn when it can.
        let is_quick = |object: &ObjectUse| store.is_quick(object.id).unwrap_or(false);
        objects.retain(|it| is_wasteful(it) || is_quick(it) || (merges_small && is_small(it)));
        objects
    }
}

pub(super) fn stored_bytes(archive: &Archive) -> Result<u64, Error> {
    let (checkpoint, segments) = archive.store.journal().sizes()?;
    Ok(archive.catalog.usage()?.objects + checkpoint + segments)
}

pub fn has_compaction_to_do(archive: &Archive) -> Result<bool, Error> {
    let routine = Compaction::Routine;
    Ok(!archive.catalog.versions_with_tails(routine.quiet_since())?.is_empty()
        || wants_checkpoint(archive, routine)?
        || archive.store.journal().lacks_parity()?
        || !packs_without_parity(archive)?.is_empty()
        || !routine.choose(archive.catalog.object_uses()?, &archive.store).is_empty())
}

fn wants_checkpoint(archive: &Archive, compaction: Compaction) -> Result<bool, Error> {
    let (checkpoint, segments) = archive.store.journal().sizes()?;
    Ok(segments > if compaction == Compaction::Full { 0 } else { (checkpoint / 2).max(1 << 20) })
}

fn packs_without_parity(archive: &Archive) -> Result<Vec<ObjectId>, Error> {
    let mut packs = Vec::new();
    for object in archive.catalog.objects()?.into_iter().filter(|object| object.fault.is_none()) {
        // One that cannot be read gets its turn when it can.
        if archive.store.lacks_parity(object.id).unwrap_or(false) {
            packs.push(object.id);
        }
    }
    Ok(packs)
}

/// Gives parity to the packs and the files of the journal that have none. Returns how many packs got it.
fn add_parity(archive: &Archive, upkeep: &Lock, monitor: &dyn Monitor) -> Result<u64, Error> {
    let mut protected = 0;
    for pack in packs_without_parity(archive)?.into_iter().take_while(|_| !monitor.should_stop()) {
        protected += u64::from(renew_pack(archive, upkeep, pack)?);
    }
    archive.store.journal().protect()?;
    Ok(protected)
}

/// Compacts the store. Capture and readers go on meanwhile.
pub fn compact(archive: &Archive, compaction: Compaction, monitor: &dyn Monitor) -> Result<Compacted, Error> {
    let before = stored_bytes(archive)?;
    finish_forgetting(archive, monitor)?;
    let upkeep = archive.take_duty(Duty::Upkeep)?;
    if let Some(damage) = archive.catalog.journal_damage()? {
        return Err(Error::JournalDamaged(damage));
    }
    clear_leftovers(archive)?;
    let merged = merge_tails(archive, &upkeep, compaction.quiet_since(), monitor)?;
    let reach = if wants_checkpoint(archive, compaction)? { Reach::Sealed } else { Reach::All };
    let replay = replay_sound(archive, &upkeep, reach)?;
    let unaccounted = archive.catalog.unaccounted_objects()?;
    let (mut doomed, mut young_orphans) = (Vec::new(), 0);
    for object in compaction.choose(archive.catalog.object_uses()?, &archive.store) {
        if is_orphan(archive, &object, &replay)? {
            if unaccounted.contains(&object.id) {
                continue;
            }
            if !archive.store.object_stat(object.id)?.1.elapsed().is_ok_and(|age| age > ORPHAN_GRACE) {
                young_orphans += 1;
                continue;
            }
            // It has no note that could say why the journal does not name it.
            if let ObjectId::Loose(_) = object.id {
                archive.store.set_aside(&archive.store.object_path(object.id))?;
            }
        }
        doomed.push((object.id, object.needed));
    }
    let collector =
        Collector { archive, _upkeep: &upkeep, journal: &replay.catalog, if_damaged: IfDamaged::Leave };
    let replaced = (doomed.len() - collector.replace(&doomed, monitor)?.len()) as u64;
    let protected = add_parity(archive, &upkeep, monitor)?;
    erase_what_waited(archive, &upkeep)?;
    // The checkpoint comes last: after it, a superseded tail looks like an orphan.
    if !monitor.should_stop() {
        checkpoint(archive, &replay)?;
    }
    if compaction == Compaction::Full && replaced > 0 && has_room_to_vacuum(archive)? {
        vacuum_catalog(archive, &upkeep)?;
        vacuum_index(archive, &upkeep)?;
    }
    Ok(Compacted { before, after: stored_bytes(archive)?, merged, replaced, protected, young_orphans })
}

/// Whether the journal never named most of an object.
fn is_orphan(archive: &Archive, object: &ObjectUse, replay: &Replay) -> Result<bool, Error> {
    if object.unused * 2 <= object.total {
        return Ok(false);
    }
    let members = archive.catalog.members(object.id)?;
    let named = members
        .iter()
        .try_fold(0, |named, &hash| replay.catalog.was_mentioned(hash).map(|is| named + usize::from(is)))?;
    Ok(named * 2 < members.len())
}
