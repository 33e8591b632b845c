//! Reads everything back and says what is damaged.

use std::collections::BTreeSet;

use xscript_catalog::{Catalog, Fact, ObjectHealth};
use xscript_store::{
    Condition, Duty, Entry, FileKey, Lock, Millis, ObjectId, Store, Unpacker, Unreadable, VersionId,
};

use super::audit::Audit;
use crate::{Archive, Error, Monitor, Task, parallel};

/// Each holds a pack twice over: as stored and decoded.
const MOST_WORKERS: usize = 3;
/// The daemon reads this share of the store a day, and so all of it in a month.
const DAYS_PER_ROUND: u64 = 30;
const LEAST_PER_DAY: u64 = 64 << 20;

/// What is wrong with an archive.
#[derive(Debug, Default)]
pub struct Verdict {
    /// How many objects were read.
    pub objects: u64,
    pub bytes: u64,
    /// What is wrong with objects.
    pub faults: Vec<String>,
    /// What is wrong with the journal.
    pub journal: Vec<String>,
    /// The files with a version that cannot be read whole.
    pub damaged: BTreeSet<FileKey>,
    /// The files that only the catalog still knows whole, because of damage in the journal.
    pub at_risk: BTreeSet<FileKey>,
    /// The packs with text that no journal accounts for.
    pub unaccounted: Vec<ObjectId>,
    /// The objects that could not be read, of which nothing is known.
    pub unreadable: Vec<Unreadable>,
    /// Whether the catalog differed from the journal, and was built again.
    pub rebuilt_catalog: bool,
    /// Whether the index had rotted, and was discarded.
    pub discarded_index: bool,
}

impl Verdict {
    /// Whether nothing is known to be wrong.
    pub fn is_sound(&self) -> bool {
        !self.needs_repair() && self.unaccounted.is_empty()
    }

    /// Whether something is damaged that a repair may mend.
    pub fn needs_repair(&self) -> bool {
        !self.faults.is_empty() || !self.journal.is_empty() || !self.damaged.is_empty()
    }
}

/// What to say of an object in this condition.
pub(crate) fn fault_of(store: &Store, object: ObjectId, condition: Condition) -> Option<String> {
    let fault = match condition {
        Condition::Sound => return None,
        Condition::Healed => "is damaged; its parity makes up for that",
        Condition::Damaged => "does not match its hash",
        Condition::Absent => "is missing",
    };
    Some(format!("{} {fault}", store.object_path(object).display()))
}

/// The damage that earlier checks have recorded.
pub(crate) fn known_damage(store: &Store, catalog: &Catalog) -> Result<Verdict, Error> {
    // What parity made up for may have been a read that failed only for a while.
    let is_still_worn = |_: &String| !store.journal().wear().is_ok_and(|wear| wear.is_empty());
    let owners =
        catalog.damaged_versions()?.into_iter().filter_map(|version| catalog.owner_of(version).transpose());
    Ok(Verdict {
        faults: catalog
            .objects()?
            .into_iter()
            .filter_map(|object| object.fault)
            .chain(catalog.journal_wear()?.filter(is_still_worn))
            .collect(),
        unaccounted: catalog.unaccounted_objects()?,
        journal: catalog.journal_damage()?.into_iter().collect(),
        damaged: owners.collect::<Result<_, _>>()?,
        ..Verdict::default()
    })
}

/// Whether a catalog has a chunk for each of the first `size` bytes of a version.
fn covers(catalog: &Catalog, version: VersionId, size: u64) -> Result<bool, Error> {
    let mut reach = 0;
    while reach < size {
        let extents = catalog.extents(version, reach, 256)?;
        if extents.is_empty()
            || extents.iter().any(|extent| extent.start() > std::mem::replace(&mut reach, extent.stop))
        {
            return Ok(false);
        }
    }
    Ok(catalog.owner_of(version)?.is_some())
}

impl Archive {
    /// The damage that earlier checks have recorded.
    pub fn known_damage(&self) -> Result<Verdict, Error> {
        known_damage(&self.store, &self.catalog)
    }

    /// Reads an object whole, and records the result. Of one that cannot be read, it records only that.
    pub(crate) fn inspect(
        &self,
        object: ObjectId,
        unpacker: &mut Unpacker,
    ) -> Result<Option<Unreadable>, Error> {
        match unpacker.inspect(object) {
            Ok(found) => {
                let fault = fault_of(&self.store, object, found.condition);
                self.catalog.write(|writer| writer.set_inspected(object, &found.sound, fault.as_deref()))?;
                Ok(None)
            }
            Err(xscript_store::Error::Unreadable(failure)) => {
                self.catalog.write(|writer| writer.set_unreadable(object, true))?;
                Ok(Some(failure))
            }
            Err(error) => Err(error.into()),
        }
    }

    pub(super) fn journal_damage(&self, _upkeep: &Lock) -> Result<Vec<String>, Error> {
        let mut found = Vec::new();
        self.store.journal().read(None, &mut |entry| {
            if let Entry::Damage(damage) = entry {
                found.push(damage.to_string());
            }
            Ok::<_, Error>(())
        })?;
        self.catalog.write(|writer| writer.set_journal_damage(found.first().map(String::as_str)))?;
        Ok(found)
    }

    /// Reads every object and the whole journal.
    pub fn verify(&self, monitor: &dyn Monitor) -> Result<Verdict, Error> {
        self.verify_all(&self.take_duty(Duty::Upkeep)?, monitor)
    }

    pub(super) fn verify_all(&self, upkeep: &Lock, monitor: &dyn Monitor) -> Result<Verdict, Error> {
        self.catalog.database().check()?;
        self.index()?.database().check()?;
        self.index()?.audit()?;
        let verdict = self.verify_some(upkeep, u64::MAX, MOST_WORKERS, monitor)?;
        Ok(Verdict { discarded_index: self.has_discarded_index, ..verdict })
    }

    /// The files that a replay of the damaged journal does not give whole.
    fn known_only_to_catalog(&self, journal: &Catalog) -> Result<BTreeSet<FileKey>, Error> {
        let mut files = BTreeSet::new();
        for key in self.catalog.file_keys()? {
            for version in self.catalog.file(&key)?.versions.iter().filter(|version| !version.damaged) {
                if !covers(journal, version.info.id, version.info.size)? {
                    files.insert(key.clone());
                }
            }
        }
        Ok(files)
    }

    /// The daemon's daily share: the journal, and the objects that were checked longest ago.
    pub fn verify_daily_share(&self, monitor: &dyn Monitor) -> Result<Verdict, Error> {
        let budget = (self.catalog.usage()?.objects / DAYS_PER_ROUND).max(LEAST_PER_DAY);
        self.verify_some(&self.take_duty(Duty::Upkeep)?, budget, 1, monitor)
    }

    fn verify_some(
        &self,
        upkeep: &Lock,
        budget: u64,
        workers: usize,
        monitor: &dyn Monitor,
    ) -> Result<Verdict, Error> {
        if self.is_writable() {
            self.clear_leftovers()?;
        }
        let Audit { replay, rebuilt_catalog } = self.audit(upkeep)?;
        let journal: Vec<String> = replay.damage.iter().map(ToString::to_string).collect();
        let at_risk =
            if journal.is_empty() { BTreeSet::new() } else { self.known_only_to_catalog(&replay.catalog)? };
        drop(replay);
        let (mut objects, mut bytes, started) = (self.catalog.objects()?, 0, Millis::now());
        // New objects come first and count for less, or a busy archive would never get to the rest.
        let due = objects.iter().take_while(|object| {
            let is_due = bytes < budget;
            bytes += if object.verified.is_some() { object.bytes } else { object.bytes / 4 };
            is_due
        });
        let later = objects.split_off(due.count());
        let bytes = objects.iter().map(|object| object.bytes).sum();
        monitor.begin(Task::Verifying, bytes);
        let unreadable = self.share(
            &objects,
            parallel::workers(workers),
            |object| object.bytes * 4,
            |archive, runs| {
                let mut unpacker = Unpacker::new(&archive.store);
                let mut unreadable = Vec::new();
                for ObjectHealth { id, bytes, .. } in runs.items().take_while(|_| !monitor.should_stop()) {
                    unreadable.extend(archive.inspect(*id, &mut unpacker)?);
                    monitor.advance(*bytes);
                }
                Ok(unreadable)
            },
        )?;
        let unreadable = unreadable.concat();
        self.catalog.write(|writer| writer.assess_damage())?;
        if monitor.should_stop() {
            return self.known_damage();
        }
        let all_since = later.first().map_or(Some(started), |oldest| oldest.verified);
        self.catalog.write(|writer| {
            writer.set_time(Fact::JournalVerified, Some(started))?;
            if unreadable.is_empty() { writer.set_time(Fact::Verified, all_since) } else { Ok(()) }
        })?;
        let objects = (objects.len() - unreadable.len()) as u64;
        Ok(Verdict { objects, bytes, journal, at_risk, unreadable, rebuilt_catalog, ..self.known_damage()? })
    }
}
