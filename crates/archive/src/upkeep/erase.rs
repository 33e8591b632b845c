//! Erases the bytes of what has been forgotten. It is taken up again after a crash.

use std::collections::BTreeSet;
use std::io::Read;

use xscript_agents::{Agent, Role};
use xscript_catalog::{ArchivedFile, Content, Fact, Version};
use xscript_store::{
    Duty, FileKey, Lock, Record, Reserve, Sighting, Stage, Tombstone, Unpacker, VersionInfo,
};

use super::collect::{Collector, IfDamaged};
use super::replay::{Reach, Replay};
use crate::capture::chunk_records;
use crate::gate::without_names;
use crate::{Archive, Error, Monitor};

impl Archive {
    /// Erases what an interrupted `forget` has left, and says whether there was any.
    pub fn finish_forgetting(&self, monitor: &dyn Monitor) -> Result<bool, Error> {
        let is_due = || Ok::<_, Error>(self.catalog.time_of(Fact::ErasureDue)?.is_some());
        if !is_due()? {
            return Ok(false);
        }
        let upkeep = self.take_duty(Duty::Upkeep)?;
        if is_due()? { self.erase(&upkeep, monitor).map(|()| true) } else { Ok(false) }
    }

    pub(super) fn erase(&self, upkeep: &Lock, monitor: &dyn Monitor) -> Result<(), Error> {
        // This gives back more space than it borrows, so it may use the reserve.
        let mut archive = self.open_again()?;
        archive.store = self.store.with_reserve(Reserve::Bytes(0));
        let catalog = &archive.catalog;
        archive.clear_leftovers()?;
        archive.erase_names()?;
        let replay = archive.replay_accounted(upkeep, Reach::Sealed)?;
        let collector = Collector {
            archive: &archive,
            _upkeep: upkeep,
            journal: &replay.catalog,
            if_damaged: IfDamaged::SetAside,
        };
        // Any unused chunk may be theirs: a merged tail or an orphan does not say whose it was.
        loop {
            let uses = catalog.object_uses()?;
            let mut doomed: Vec<_> = uses
                .iter()
                .filter(|object| object.unused > 0)
                .map(|object| (object.id, object.needed))
                .collect();
            // A damaged chunk is not listed, and most of its text may still be legible.
            let clean: BTreeSet<_> = uses.iter().filter(|it| it.unused == 0).map(|it| it.id).collect();
            let chosen: BTreeSet<_> = doomed.iter().map(|(object, _)| *object).collect();
            let others = catalog.objects()?.into_iter().filter(|object| !chosen.contains(&object.id));
            let unsound = others.filter(|object| object.fault.is_some() || !clean.contains(&object.id));
            doomed.extend(unsound.map(|object| (object.id, object.bytes)));
            if collector.replace(&doomed, monitor)?.is_empty() {
                break;
            }
        }
        if monitor.should_stop() {
            return Ok(());
        }
        archive.checkpoint(&replay)?;
        drop(replay);
        archive.erase_set_aside(upkeep)?;
        archive.erase_from_caches()?;
        archive.index_if_possible(monitor)?;
        archive.erase_from_index(upkeep)?;
        archive.vacuum_catalog(upkeep)?;
        archive.commit()?.add(Vec::new(), &[Record::Erased])
    }

    /// Fails if a pack is not accounted for: it may hold what is forgotten, and the only copy of much else.
    pub(super) fn replay_accounted(&self, upkeep: &Lock, reach: Reach) -> Result<Replay, Error> {
        let replay = self.replay_sound(upkeep, reach)?;
        if self.catalog.unaccounted_objects()?.is_empty() { Ok(replay) } else { Err(Error::Unaccounted) }
    }

    /// Codex keeps the names of all threads in one file. Its versions are replaced by ones without the forgotten.
    fn erase_names(&self) -> Result<(), Error> {
        for &agent in Agent::ALL {
            for listed in
                self.catalog.shared_files(agent.name(), "")?.iter().filter(|file| file.role() == Role::Names)
            {
                let mut commit = self.commit()?;
                let (file, mut stage, mut records) =
                    (self.catalog.file(&listed.key)?, Stage::new(&self.store), Vec::new());
                for version in &file.versions {
                    records.extend(self.without_forgotten_names(agent, &file, version, &mut stage)?);
                }
                commit.add(stage.finish_checked()?, &records)?;
            }
        }
        Ok(())
    }

    fn without_forgotten_names(
        &self,
        agent: Agent,
        file: &ArchivedFile,
        old: &Version,
        stage: &mut Stage,
    ) -> Result<Vec<Record>, Error> {
        let failed = |cause| Error::reading(self.store.path(), cause);
        let (mut unpacker, mut names) = (Unpacker::new(&self.store), Vec::new());
        let mut content = Content::new(&self.catalog, &mut unpacker, old.info.id, 0..old.info.size);
        if old.damaged {
            content = content.salvaging();
        }
        content.read_to_end(&mut names).map_err(failed)?;
        let is_forgotten =
            |session| Ok(self.catalog.is_forgotten(&FileKey { session, ..file.key.clone() })?);
        let Some(kept) = without_names(agent, &names, is_forgotten)? else { return Ok(Vec::new()) };
        let chunks = stage.add_all(&kept)?;
        let (id, size) = (old.info.id.successor(&kept), kept.len() as u64);
        let mut records = vec![Record::Version(VersionInfo { id, size: 0, ..old.info.clone() })];
        records.extend(chunk_records(id, 0, &chunks));
        let places = file.live_places().filter(|place| place.sighting.version == old.info.id);
        records.extend(
            places.map(|place| Record::Seen(Sighting { version: id, size, ..place.sighting.clone() })),
        );
        records.push(Record::Forgotten(Tombstone::Version(old.info.id)));
        Ok(records)
    }
}
