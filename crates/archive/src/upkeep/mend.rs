//! Records the damage that any read has met, and mends it at once with whatever can do so.

use xscript_store::{Duty, Lock, ObjectId, Unpacker};

use super::collect::{Collector, IfDamaged};
use super::replay::Reach;
use crate::{Archive, Error, Monitor};

/// Copies of the archive elsewhere.
pub trait Copies: Send + Sync {
    /// Stores again what they have of the damaged versions. A copy that is out of reach is no error.
    fn mend(&self, archive: &Archive, monitor: &dyn Monitor);
}

impl Archive {
    /// Looks into what reads through this handle have run into. Returns whether that turned up damage, which is by
    /// then on record, and mended if that could be done at once.
    pub fn attend_to_incidents(&self, monitor: &dyn Monitor) -> Result<bool, Error> {
        let incidents = self.store.take_incidents();
        if incidents.is_empty() {
            return Ok(false);
        }
        let before = self.known_damage()?;
        let mut unpacker = Unpacker::new(&self.store);
        for &object in &incidents.objects {
            self.inspect(object, &mut unpacker)?;
        }
        drop(unpacker);
        if incidents.worn_journal {
            self.record_wear()?;
        }
        self.catalog.write(|writer| writer.assess_damage())?;
        let found = self.known_damage()?;
        // What was on record already has had its chance, and trying at every read would cost much.
        let is_news = found.faults.iter().any(|fault| !before.faults.contains(fault))
            || !found.damaged.is_subset(&before.damaged);
        if is_news {
            self.mend(monitor)?;
        }
        Ok(is_news)
    }

    /// Mends the damage on record. While other upkeep runs, or where nothing can be written, it stays on record.
    pub fn mend(&self, monitor: &dyn Monitor) -> Result<(), Error> {
        if !self.is_writable() {
            return Ok(());
        }
        let Some(upkeep) = self.store.try_lock(Duty::Upkeep)? else { return Ok(()) };
        match self.mend_here(&upkeep, monitor) {
            // The caller has other work, and `status` tells of what is left.
            Err(error) if !error.needs_rebuild() => tracing::warn!("cannot mend the archive now: {error}"),
            result => result?,
        }
        drop(upkeep);
        if let Some(copies) = &self.copies
            && !self.catalog.damaged_versions()?.is_empty()
        {
            copies.mend(self, monitor);
        }
        Ok(())
    }

    /// Mends with what this machine has: parity, set-aside files and source files.
    pub(super) fn mend_here(&self, upkeep: &Lock, monitor: &dyn Monitor) -> Result<(), Error> {
        if self.catalog.journal_wear()?.is_some() {
            self.store.journal().protect()?;
            self.record_wear()?;
        }
        for (pack, _) in self.faulty_objects()?.into_iter().filter(|(it, _)| matches!(it, ObjectId::Pack(_)))
        {
            self.renew_pack(upkeep, pack)?;
        }
        self.catalog.write(|writer| writer.assess_damage())?;
        // If this fails the sources still get their turn, since they may not be there much longer.
        let replaced = self.replace_faulty_objects(upkeep, monitor);
        self.mend_from_set_aside(upkeep)?;
        self.mend_from_sources(upkeep)?;
        self.erase_what_waited(upkeep)?;
        // The reads above have met the same damage again.
        self.store.take_incidents();
        replaced
    }

    fn faulty_objects(&self) -> Result<Vec<(ObjectId, u64)>, Error> {
        let objects = self.catalog.objects()?.into_iter();
        Ok(objects.filter(|object| object.fault.is_some()).map(|object| (object.id, object.bytes)).collect())
    }

    /// Copies the sound chunks out of damaged objects, and sets those aside.
    fn replace_faulty_objects(&self, upkeep: &Lock, monitor: &dyn Monitor) -> Result<(), Error> {
        let faulty = self.faulty_objects()?;
        if faulty.is_empty() {
            return Ok(());
        }
        let replay = self.replay_sound(upkeep, Reach::All)?;
        let if_damaged = IfDamaged::SetAside;
        let collector = Collector { archive: self, _upkeep: upkeep, journal: &replay.catalog, if_damaged };
        collector.replace(&faulty, monitor).map(drop)
    }

    /// Writes a pack again as its parity says, or with parity if it has none. Returns whether that could be done.
    pub(super) fn renew_pack(&self, _upkeep: &Lock, pack: ObjectId) -> Result<bool, Error> {
        let Some(staged) = self.store.stage_renewed(pack)? else { return Ok(false) };
        let has_new_name = staged.id != pack;
        // Under a new name, its unused chunks would pass for accounted.
        if has_new_name && self.catalog.unaccounted_objects()?.contains(&pack) {
            return Ok(false);
        }
        let mut commit = self.commit()?;
        commit.add(vec![staged], &[])?;
        if has_new_name {
            commit.remove(&[pack])?;
        }
        Ok(true)
    }
}
