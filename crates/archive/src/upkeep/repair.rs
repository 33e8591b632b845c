//! Mends damage: the journal from the catalog, and chunks from source files.

use std::collections::BTreeSet;
use std::io::Read;

use xscript_agents::open_regular;
use xscript_catalog::{ArchivedFile, Version};
use xscript_store::{Chunk, Chunker, Coding, Duty, Lock, Packing, Stage};

use super::collect::{Collector, IfDamaged};
use crate::capture::{Source, chunk_records};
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
        let faulty: Vec<_> = self
            .catalog
            .objects()?
            .into_iter()
            .filter(|it| it.fault.is_some())
            .map(|it| (it.id, it.bytes))
            .collect();
        if !faulty.is_empty() {
            let replay = self.replay_sound(&upkeep, false)?;
            Collector {
                archive: self,
                _upkeep: &upkeep,
                journal: &replay.catalog,
                if_damaged: IfDamaged::SetAside,
            }
            .replace(&faulty, monitor)?;
        }
        self.mend_from_sources(&upkeep)?;
        if !found.is_sound() {
            // A file whose every line was lost is simply new again, and one that has moved is found.
            self.reconcile(&Scope::All, &mut Everything, monitor)?;
            self.mend_from_sources(&upkeep)?;
            drop(upkeep);
            self.sync(monitor)?;
        }
        Ok(Repair { found, left: self.known_damage()? })
    }

    fn mend_from_sources(&self, upkeep: &Lock) -> Result<(), Error> {
        for key in self.known_damage()?.damaged {
            let file = self.catalog.file(&key)?;
            let mut sources: BTreeSet<_> = file
                .places
                .iter()
                .map(|place| (place.path(), place.sighting.coding == Coding::Decoded))
                .collect();
            // The lines that say where it lies may be among the lost.
            let roots = self.settings.roots.iter().filter(|root| root.agent.name() == key.agent);
            for root in roots.filter(|_| file.places.is_empty()) {
                sources.extend(file.versions.iter().map(|it| (root.path.join(&it.info.path), false)));
            }
            for (path, compressed) in sources {
                self.mend(upkeep, &file, || Source::of_file(&path, open_regular(&path), compressed))?;
            }
        }
        Ok(self.catalog.write(|writer| writer.assess_damage())?)
    }

    /// If the journal is damaged, replaces it with what it and the catalog say together. Returns the damage.
    pub(crate) fn rescue_journal(&self, upkeep: &Lock) -> Result<Vec<String>, Error> {
        let damage = self.journal_damage(upkeep)?;
        if damage.is_empty() {
            return Ok(damage);
        }
        self.catalog.check()?;
        let replay = self.replay(upkeep, true)?;
        replay.catalog.write(|writer| {
            let _snapshot = self.catalog.snapshot()?;
            self.catalog.export(&mut |record| writer.apply(&record))?;
            writer.drop_nameless_extents()
        })?;
        replay.damage.iter().try_for_each(|damage| self.store.set_aside(&damage.path))?;
        // Chunks that only the lost lines named would be collected as orphans from now on.
        for object in self.catalog.objects()? {
            let mut members = self.catalog.members(object.id)?.into_iter();
            if members
                .try_fold(false, |any, hash| Ok::<_, Error>(any || !replay.catalog.is_referenced(hash)?))?
            {
                self.store.set_aside(&self.store.object_path(object.id))?;
            }
        }
        self.checkpoint(&replay)?;
        self.catalog.write(|writer| {
            writer.drop_nameless_extents()?;
            writer.set_journal_damage(None)
        })?;
        Ok(damage)
    }

    /// Stores again whatever the damaged versions of `file` lack and the source has.
    pub(crate) fn mend(
        &self,
        _upkeep: &Lock,
        file: &ArchivedFile,
        open: impl Fn() -> Result<Source, Error>,
    ) -> Result<(), Error> {
        for version in file.versions.iter().filter(|version| version.damaged) {
            match open().and_then(|source| self.mend_version(version, &source)) {
                Ok(()) | Err(Error::Source { .. }) => {}
                Err(error) => return Err(error),
            }
        }
        Ok(())
    }

    fn mend_version(&self, version: &Version, source: &Source) -> Result<(), Error> {
        let (id, size) = (version.info.id, version.info.size);
        let (mut stage, mut holes, mut bytes) = (Stage::new(&self.store), Vec::new(), Vec::new());
        let (mut input, mut reach) = (source.read_from(0)?, 0);
        let (mut agrees, mut differs) = (false, source.length < size);
        while let extents @ [_, ..] = &self.catalog.extents(id, reach, 256)?[..] {
            for extent in extents {
                if extent.start() != reach {
                    holes.extend((extent.start() > reach).then(|| reach..extent.start()));
                    input = source.read_from(extent.start())?;
                }
                bytes.clear();
                input
                    .by_ref()
                    .take(extent.chunk.length.into())
                    .read_to_end(&mut bytes)
                    .map_err(|cause| source.failed(cause))?;
                let is_same = Chunk::of(&bytes) == extent.chunk;
                if is_same && self.catalog.objects_holding(extent.chunk.hash)?.is_empty() {
                    stage.add(extent.chunk, &bytes, Packing::Packed)?;
                }
                (agrees, differs, reach) = (agrees || is_same, differs || !is_same, extent.stop);
            }
        }
        holes.extend((reach < size).then_some(reach..size));
        // No hash is left to check a hole against, so the source must be known to be this version.
        let is_unchanged = source.length == size
            && source.stamp.mtime == version.info.mtime
            && source.stamp.ctime / 1_000_000 <= version.info.seen.0;
        let mut records = Vec::new();
        for hole in holes.into_iter().filter(|_| !differs && (agrees || is_unchanged)) {
            let mut chunker =
                Chunker::new(source.read_from(hole.start)?.take(hole.end - hole.start), Packing::Packed);
            let mut chunks = Vec::new();
            while let Some(bytes) = chunker.next_chunk().map_err(|cause| source.failed(cause))? {
                let chunk = Chunk::of(bytes);
                if self.catalog.objects_holding(chunk.hash)?.is_empty() {
                    stage.add(chunk, bytes, Packing::Packed)?;
                }
                chunks.push(chunk);
            }
            records.extend(chunk_records(id, hole.start, &chunks));
        }
        let objects = stage.finish_checked()?;
        self.commit()?.add(objects, if source.is_unchanged() { &records } else { &[] })
    }
}
