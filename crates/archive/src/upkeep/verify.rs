//! Reads everything back and says what is damaged.

use std::collections::BTreeSet;

use xscript_catalog::{Catalog, Fact, ObjectHealth};
use xscript_store::{Duty, Entry, FileKey, Lock, Millis, ObjectId, Unpacker, VersionId};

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
    /// Their bytes on disk.
    pub bytes: u64,
    /// What is wrong with objects.
    pub faults: Vec<String>,
    /// What is wrong with the journal.
    pub journal: Vec<String>,
    /// The files with a version that cannot be read whole.
    pub damaged: BTreeSet<FileKey>,
    /// The files that only the catalog still knows whole, because of damage in the journal.
    pub at_risk: BTreeSet<FileKey>,
}

impl Verdict {
    /// Whether nothing is wrong.
    pub fn is_sound(&self) -> bool {
        self.faults.is_empty() && self.journal.is_empty() && self.damaged.is_empty()
    }
}

/// The damage that earlier checks have recorded.
pub(crate) fn known_damage(catalog: &Catalog) -> Result<Verdict, Error> {
    let owners =
        catalog.damaged_versions()?.into_iter().filter_map(|version| catalog.owner_of(version).transpose());
    Ok(Verdict {
        faults: catalog.objects()?.into_iter().filter_map(|object| object.fault).collect(),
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
        known_damage(&self.catalog)
    }

    /// Reads an object whole, and records the result.
    pub(crate) fn inspect(&self, object: ObjectId, unpacker: &mut Unpacker) -> Result<(), Error> {
        let found = unpacker.inspect(object)?;
        Ok(self.catalog.write(|writer| writer.set_inspected(object, &found.sound, found.fault.as_deref()))?)
    }

    /// Records the damage that a read of a version has met, so that `status` shows it and `import` mends it.
    pub(crate) fn record_damage(&self, version: VersionId, unpacker: &mut Unpacker) -> Result<(), Error> {
        if self.catalog.damaged_versions()?.contains(&version) {
            return Ok(());
        }
        self.catalog
            .trusted_objects_of(version)?
            .into_iter()
            .try_for_each(|it| self.inspect(it, unpacker))?;
        Ok(self.catalog.write(|writer| writer.assess_damage())?)
    }

    pub(super) fn journal_damage(&self, _upkeep: &Lock) -> Result<Vec<String>, Error> {
        let mut found = Vec::new();
        self.store.journal().read(None, &mut |entry| {
            if let Entry::Damage(damage) = entry {
                found.push(damage.to_string());
            }
            Ok::<_, Error>(())
        })?;
        self.catalog.write(|writer| {
            writer.set_journal_damage(found.first().map(String::as_str))?;
            writer.set_time(Fact::JournalVerified, Some(Millis::now()))
        })?;
        Ok(found)
    }

    /// Reads every object and the whole journal.
    pub fn verify(&self, monitor: &dyn Monitor) -> Result<Verdict, Error> {
        self.verify_all(&self.take_duty(Duty::Upkeep)?, monitor)
    }

    pub(super) fn verify_all(&self, upkeep: &Lock, monitor: &dyn Monitor) -> Result<Verdict, Error> {
        self.catalog.check()?;
        let mut verdict = self.verify_some(upkeep, u64::MAX, MOST_WORKERS, monitor)?;
        if !verdict.journal.is_empty() {
            let keys = self.catalog.file_keys()?;
            let files: Vec<_> = keys.iter().map(|key| self.catalog.file(key)).collect::<Result<_, _>>()?;
            let replay = self.replay(upkeep, false)?;
            for version in files.iter().flat_map(|file| &file.versions).filter(|version| !version.damaged) {
                if !covers(&replay.catalog, version.info.id, version.info.size)? {
                    verdict.at_risk.insert(version.info.file.clone());
                }
            }
        }
        Ok(verdict)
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
        self.share(
            &objects,
            parallel::workers(workers),
            |object| object.bytes * 4,
            |archive, runs| {
                let mut unpacker = Unpacker::new(&archive.store);
                for ObjectHealth { id, bytes, .. } in
                    std::iter::from_fn(|| runs.take()).flatten().take_while(|_| !monitor.should_stop())
                {
                    archive.inspect(*id, &mut unpacker)?;
                    monitor.advance(*bytes);
                }
                Ok(())
            },
        )?;
        self.catalog.write(|writer| writer.assess_damage())?;
        if monitor.should_stop() {
            return self.known_damage();
        }
        let journal = self.journal_damage(upkeep)?;
        let all_since = later.first().map_or(Some(started), |oldest| oldest.verified);
        self.catalog.write(|writer| writer.set_time(Fact::Verified, all_since))?;
        Ok(Verdict { objects: objects.len() as u64, bytes, journal, ..self.known_damage()? })
    }
}
