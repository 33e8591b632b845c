//! Compaction: tails merge into packs, quick packs are tightened, what is unused goes, and the journal shrinks.

use std::time::Duration;

use xscript_catalog::{Fact, ObjectUse};
use xscript_store::{Duty, Lock, Millis, ObjectId, PACK_BYTES, Store};

use super::collect::{Collector, IfDamaged};
use super::replay::{Reach, Replay, ScratchFile};
use crate::commit::{catch_up, refresh_objects};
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
    /// The packs that were given parity.
    pub protected: u64,
    /// Orphans that are too young to go.
    pub young_orphans: u64,
}

impl Compaction {
    fn quiet_since(self) -> Millis {
        match self {
            Compaction::Routine => Millis(Millis::now().0 - QUIET_MILLIS),
            Compaction::Full => Millis(i64::MAX),
        }
    }

    fn choose(self, objects: Vec<ObjectUse>, store: &Store) -> Vec<ObjectUse> {
        let (waste_divisor, fewest_small) = if self == Compaction::Full { (20, 2) } else { (4, 8) };
        let is_wasteful = |object: &ObjectUse| (object.total - object.needed) * waste_divisor >= object.total;
        let is_small = |object: &ObjectUse| {
            matches!(object.id, ObjectId::Pack(_)) && (1..SMALL_PACK).contains(&object.needed)
        };
        let merges_small = objects.iter().filter(|object| is_small(object)).count() >= fewest_small;
        // One that cannot be read gets its turn when it can.
        let is_quick = |object: &ObjectUse| store.is_quick(object.id).unwrap_or(false);
        objects
            .into_iter()
            .filter(|object| is_wasteful(object) || is_quick(object) || (merges_small && is_small(object)))
            .collect()
    }
}

impl Archive {
    pub(super) fn stored_bytes(&self) -> Result<u64, Error> {
        let (checkpoint, segments) = self.store.journal().sizes()?;
        Ok(self.catalog.usage()?.objects + checkpoint + segments)
    }

    /// Whether a routine compaction would find work.
    pub fn has_compaction_to_do(&self) -> Result<bool, Error> {
        let routine = Compaction::Routine;
        Ok(!self.catalog.versions_with_tails(routine.quiet_since())?.is_empty()
            || self.wants_checkpoint(routine)?
            || self.store.journal().lacks_parity()?
            || !self.packs_without_parity()?.is_empty()
            || !routine.choose(self.catalog.object_uses()?, &self.store).is_empty())
    }

    fn wants_checkpoint(&self, compaction: Compaction) -> Result<bool, Error> {
        let (checkpoint, segments) = self.store.journal().sizes()?;
        Ok(segments > if compaction == Compaction::Full { 0 } else { (checkpoint / 2).max(1 << 20) })
    }

    fn packs_without_parity(&self) -> Result<Vec<ObjectId>, Error> {
        let mut packs = Vec::new();
        for object in self.catalog.objects()?.into_iter().filter(|object| object.fault.is_none()) {
            // One that cannot be read gets its turn when it can.
            if self.store.lacks_parity(object.id).unwrap_or(false) {
                packs.push(object.id);
            }
        }
        Ok(packs)
    }

    /// Gives parity to the packs and the files of the journal that have none. Returns how many packs got it.
    fn add_parity(&self, upkeep: &Lock, monitor: &dyn Monitor) -> Result<u64, Error> {
        let mut protected = 0;
        for pack in self.packs_without_parity()?.into_iter().take_while(|_| !monitor.should_stop()) {
            protected += u64::from(self.renew_pack(upkeep, pack)?);
        }
        self.store.journal().protect()?;
        Ok(protected)
    }

    /// Replaces the catalog with a clean copy. Capture waits only while the two change places.
    pub(super) fn vacuum_catalog(&self, _upkeep: &Lock) -> Result<(), Error> {
        let copy = ScratchFile::new(&self.store)?;
        self.catalog.database().write_clean_copy(copy.path(), "")?;
        let lock = self.store.lock_commits()?;
        self.catalog.database().replace_with(copy.path())?;
        self.catalog.database().expect_attached()?;
        catch_up(&self.store, &self.catalog, &lock)?;
        self.catalog.write(|writer| refresh_objects(&self.store, writer))
    }

    /// Learns of objects that a crash left, and removes what else it left.
    pub(super) fn clear_leftovers(&self) -> Result<(), Error> {
        self.sweep_caches()?;
        let commit = self.commit()?;
        commit.trim_notes()?;
        self.store.sweep_temporaries(&commit.lock)?;
        self.store.journal().remove_superseded(&commit.lock)?;
        self.catalog.write(|writer| refresh_objects(&self.store, writer))
    }

    /// Compacts the store. Capture and readers go on meanwhile.
    pub fn compact(&self, compaction: Compaction, monitor: &dyn Monitor) -> Result<Compacted, Error> {
        let before = self.stored_bytes()?;
        self.finish_forgetting(monitor)?;
        let upkeep = self.take_duty(Duty::Upkeep)?;
        if let Some(damage) = self.catalog.journal_damage()? {
            return Err(Error::JournalDamaged(damage));
        }
        self.clear_leftovers()?;
        let merged = self.merge_tails(&upkeep, compaction.quiet_since(), monitor)?;
        let reach = if self.wants_checkpoint(compaction)? { Reach::Sealed } else { Reach::All };
        let replay = self.replay_sound(&upkeep, reach)?;
        let unaccounted = self.catalog.unaccounted_objects()?;
        let (mut doomed, mut young_orphans) = (Vec::new(), 0);
        for object in compaction.choose(self.catalog.object_uses()?, &self.store) {
            if self.is_orphan(&object, &replay)? {
                if unaccounted.contains(&object.id) {
                    continue;
                }
                if !self.store.object_stat(object.id)?.1.elapsed().is_ok_and(|age| age > ORPHAN_GRACE) {
                    young_orphans += 1;
                    continue;
                }
                // It has no note that could say why the journal does not name it.
                if let ObjectId::Loose(_) = object.id {
                    self.store.set_aside(&self.store.object_path(object.id))?;
                }
            }
            doomed.push((object.id, object.needed));
        }
        let collector = Collector {
            archive: self,
            _upkeep: &upkeep,
            journal: &replay.catalog,
            if_damaged: IfDamaged::Leave,
        };
        let replaced = (doomed.len() - collector.replace(&doomed, monitor)?.len()) as u64;
        let protected = self.add_parity(&upkeep, monitor)?;
        self.erase_what_waited(&upkeep)?;
        // The checkpoint comes last: after it, a superseded tail looks like an orphan.
        if !monitor.should_stop() {
            self.checkpoint(&replay)?;
            self.catalog.write(|writer| writer.set_time(Fact::Compacted, Some(Millis::now())))?;
        }
        if compaction == Compaction::Full && self.catalog.database().free_share()? > 0.1 {
            self.vacuum_catalog(&upkeep)?;
        }
        if compaction == Compaction::Full && self.index()?.database().free_share()? > 0.1 {
            self.vacuum_index(&upkeep)?;
        }
        Ok(Compacted { before, after: self.stored_bytes()?, merged, replaced, protected, young_orphans })
    }

    /// Whether the journal never named most of an object.
    fn is_orphan(&self, object: &ObjectUse, replay: &Replay) -> Result<bool, Error> {
        if object.unused * 2 <= object.total {
            return Ok(false);
        }
        let members = self.catalog.members(object.id)?;
        let named = members.iter().try_fold(0, |named, &hash| {
            replay.catalog.was_mentioned(hash).map(|is| named + usize::from(is))
        })?;
        Ok(named * 2 < members.len())
    }
}
