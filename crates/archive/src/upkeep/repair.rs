//! `verify --repair`: checks everything, mends the journal from the catalog, and then all else.

use xscript_store::{Duty, Lock, ObjectId};

use super::replay::Reach;
use crate::{Archive, Error, Everything, Monitor, Scope, Verdict};

/// What a repair found and what it left.
#[derive(Debug)]
pub struct Repair {
    /// The damage before.
    pub found: Verdict,
    /// The damage that could not be mended.
    pub left: Verdict,
}

impl Archive {
    /// Verifies everything, mends what can be mended, and sets damaged objects aside.
    pub fn repair(&self, monitor: &dyn Monitor) -> Result<Repair, Error> {
        let upkeep = self.take_duty(Duty::Upkeep)?;
        let found = self.verify_all(&upkeep, monitor)?;
        self.rescue_journal(&upkeep)?;
        self.mend_here(&upkeep, monitor)?;
        if !found.is_sound() {
            // A file whose every line was lost is simply new again, and one that has moved is found.
            self.reconcile(&Scope::All, &mut Everything, monitor)?;
            self.mend_from_sources(&upkeep)?;
            drop(upkeep);
            self.sync(monitor)?;
        }
        let left = Verdict { unreadable: found.unreadable.clone(), ..self.known_damage()? };
        Ok(Repair { found, left })
    }

    /// If the journal is damaged, replaces it with what it and the catalog say together. Returns the damage.
    pub(crate) fn rescue_journal(&self, upkeep: &Lock) -> Result<Vec<String>, Error> {
        let damage = self.journal_damage(upkeep)?;
        if damage.is_empty() {
            return Ok(damage);
        }
        self.catalog.database().check()?;
        let replay = self.replay(upkeep, Reach::Sealed)?;
        replay.catalog.write(|writer| {
            let _snapshot = self.catalog.snapshot()?;
            self.catalog.export(&mut |record| writer.apply(&record))?;
            writer.drop_nameless_extents()
        })?;
        self.catalog.write(|writer| writer.drop_nameless_extents())?;
        replay.damage.iter().try_for_each(|damage| self.store.set_aside(&damage.path))?;
        // The mark on a loose object goes with the catalog, and an old pack may pass for one with some waste.
        for object in self.catalog.objects()?.into_iter().map(|object| object.id) {
            let may_pass = matches!(object, ObjectId::Loose(_)) || self.store.lacks_parity(object)?;
            if may_pass && !self.catalog.unused_chunks(object)?.is_empty() {
                self.store.set_aside(&self.store.object_path(object))?;
            }
        }
        self.checkpoint(&replay)?;
        self.catalog.write(|writer| {
            writer.set_journal_damage(damage.first().map(String::as_str))?;
            self.accounts(&replay).record(writer)?;
            Ok::<_, Error>(writer.set_journal_damage(None)?)
        })?;
        Ok(damage)
    }
}
