//! Removes objects, after copying out what is still needed of them.

use std::collections::HashSet;

use xscript_catalog::Catalog;
use xscript_store::{Condition, Hash, Lock, Members, ObjectId, PACK_BYTES, Packing, Stage, Unpacker};

use super::verify::inspect;
use crate::{Archive, Error, Monitor, Task};

/// Bounds how long a removal holds the commit lock.
const MOST_OBJECTS_PER_COMMIT: usize = 512;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum IfDamaged {
    Leave,
    SetAside,
}

pub(super) struct Collector<'a> {
    pub(super) archive: &'a Archive,
    pub(super) _upkeep: &'a Lock,
    /// What the journal refers to. The everyday catalog adds what has been captured since.
    pub(super) journal: &'a Catalog,
    pub(super) if_damaged: IfDamaged,
}

impl Collector<'_> {
    /// Replaces `objects`, each given with the plain bytes needed of it. Returns those that had to stay.
    /// If any cannot be read, that is an error, and its group stays as it is.
    pub(super) fn replace(
        &self,
        objects: &[(ObjectId, u64)],
        monitor: &dyn Monitor,
    ) -> Result<Vec<ObjectId>, Error> {
        let unaccounted = self.archive.catalog.unaccounted_objects()?;
        let (spared, objects): (Vec<_>, Vec<_>) =
            objects.iter().copied().partition(|(object, _)| unaccounted.contains(object));
        monitor.begin(Task::Compacting, objects.iter().map(|(_, needed)| needed).sum());
        let mut kept: Vec<ObjectId> = spared.into_iter().map(|(object, _)| object).collect();
        let mut rest = &objects[..];
        while !rest.is_empty() && !monitor.should_stop() {
            let mut bytes = 0;
            // Tar adds about a fiftieth.
            let fit = rest.iter().take(MOST_OBJECTS_PER_COMMIT).take_while(|(_, needed)| {
                bytes += needed;
                bytes <= PACK_BYTES as u64 / 20 * 19
            });
            let (group, later) = rest.split_at(fit.count().max(1));
            kept.extend(self.replace_group(&group.iter().map(|(object, _)| *object).collect::<Vec<_>>())?);
            monitor.advance(group.iter().map(|(_, needed)| needed).sum());
            rest = later;
        }
        Ok(kept)
    }

    fn is_used(&self, hash: Hash) -> Result<bool, Error> {
        Ok(self.archive.catalog.is_referenced(hash)? || self.journal.is_referenced(hash)?)
    }

    fn replace_group(&self, group: &[ObjectId]) -> Result<Vec<ObjectId>, Error> {
        let Archive { store, catalog, .. } = self.archive;
        let (mut stage, mut unpacker) = (Stage::new(store), Unpacker::new(store));
        let (mut handled, mut damaged, mut members) = (HashSet::new(), HashSet::new(), Vec::new());
        for &object in group {
            let Members { chunks, condition } = store.members(object)?;
            let mut is_damaged = matches!(condition, Condition::Damaged | Condition::Absent);
            for &chunk in &chunks {
                if handled.contains(&chunk.hash) || !self.is_used(chunk.hash)? {
                    continue;
                }
                let other =
                    catalog.objects_holding(chunk.hash)?.into_iter().find(|other| !group.contains(other));
                if let Some(other) = other
                    && unpacker.read(other, chunk.hash)?.is_some()
                {
                    handled.insert(chunk.hash);
                } else if let Some(bytes) = unpacker.read(object, chunk.hash)? {
                    stage.add(chunk, bytes, Packing::Packed)?;
                    handled.insert(chunk.hash);
                } else {
                    is_damaged = true;
                }
            }
            if is_damaged {
                inspect(self.archive, object, &mut unpacker)?;
                damaged.insert(object);
            }
            members.push((object, chunks));
        }
        drop(unpacker);
        let staged = stage.finish_checked()?;
        let written: HashSet<ObjectId> = staged.iter().map(|object| object.id).collect();
        let mut commit = self.archive.commit()?;
        if self.if_damaged == IfDamaged::SetAside {
            damaged.iter().try_for_each(|&object| store.set_aside(&store.object_path(object)))?;
        }
        commit.add(staged, &[])?;
        let (mut removed, mut kept) = (Vec::new(), Vec::new());
        // Copying out all of a pack can give the same pack again.
        for (object, chunks) in members.iter().filter(|(object, _)| !written.contains(object)) {
            let mut must_stay = damaged.contains(object) && self.if_damaged == IfDamaged::Leave;
            // A capture may have begun to use a chunk since it was passed over.
            let readable = catalog.members(*object)?;
            for chunk in
                chunks.iter().filter(|chunk| !handled.contains(&chunk.hash) && readable.contains(&chunk.hash))
            {
                must_stay |= catalog.is_referenced(chunk.hash)?;
            }
            if must_stay { kept.push(*object) } else { removed.push(*object) }
        }
        commit.remove(&removed)?;
        if !damaged.is_empty() {
            catalog.write(|writer| writer.assess_damage())?;
        }
        Ok(kept)
    }
}
