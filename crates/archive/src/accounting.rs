//! Tells chunks that are no longer wanted from chunks that a lost journal named.
//!
//! An unused chunk is accounted for if a line of the journal gave it up, or if its pack's note lists it. A pack with
//! any other is never collected.

use std::collections::HashSet;

use xscript_catalog::{Catalog, Writer};
use xscript_store::{Chunk, CommitLock, Hash, ObjectId, Store, Unused};

use crate::Error;

pub(crate) struct Accounts<'a> {
    pub(crate) store: &'a Store,
    /// Says what is in use now.
    pub(crate) catalog: &'a Catalog,
    /// Was filled from the whole journal, and remembers what that mentions.
    pub(crate) journal: &'a Catalog,
}

fn bytes_of(chunks: &[Chunk]) -> u64 {
    chunks.iter().map(|chunk| u64::from(chunk.length)).sum()
}

impl Accounts<'_> {
    /// The chunks of an object that nothing accounts for.
    pub(crate) fn unaccounted_in(&self, pack: ObjectId) -> Result<HashSet<Hash>, Error> {
        let noted = self.store.noted_unused(pack)?;
        let mut unexplained = Vec::new();
        for chunk in self.catalog.unused_chunks(pack)? {
            if !noted.contains_key(&chunk.hash) && !self.journal.was_mentioned(chunk.hash)? {
                unexplained.push(chunk);
            }
        }
        // Release 0.1.0 kept no notes, but it rewrote a pack once a quarter of it was unused.
        let is_old_waste = !unexplained.is_empty()
            && self.store.lacks_parity(pack)?
            && 4 * bytes_of(&unexplained) < bytes_of(&self.catalog.chunks_of(pack)?);
        Ok(if is_old_waste { HashSet::new() } else { unexplained.iter().map(|chunk| chunk.hash).collect() })
    }

    pub(crate) fn record(&self, writer: &Writer<'_>) -> Result<(), Error> {
        let known = self.catalog.unaccounted_objects()?;
        writer.clear_unaccounted()?;
        let mut has_lost_lines = self.catalog.journal_damage()?.is_some();
        for pack in self.catalog.packs_with_unused_chunks()? {
            let unaccounted = self.unaccounted_in(pack)?.len();
            if unaccounted > 0 {
                has_lost_lines = true;
                let unused = self.catalog.unused_chunks(pack)?.len();
                writer.set_unaccounted(pack, unused.saturating_sub(unaccounted))?;
            }
        }
        // A crash leaves loose orphans too, so one counts only once the journal is known to have lost lines.
        let suspects = match has_lost_lines {
            true => self.catalog.objects()?.into_iter().map(|object| object.id).collect(),
            false => known,
        };
        for object in suspects {
            if matches!(object, ObjectId::Loose(_)) && !self.unaccounted_in(object)?.is_empty() {
                writer.set_unaccounted(object, 0)?;
            }
        }
        Ok(())
    }

    /// The unused chunks of an object, each with a version that gave it up for others and is not forgotten.
    pub(crate) fn owners_in(&self, object: ObjectId) -> Result<Unused, Error> {
        let noted = self.store.noted_unused(object)?;
        let mut owners = Unused::new();
        for Chunk { hash, .. } in self.catalog.unused_chunks(object)? {
            let mut owner = None;
            let known = [noted.get(&hash).copied().flatten(), self.journal.released_by(hash)?];
            for version in known.into_iter().flatten() {
                if self.journal.size_of(version)?.is_some() {
                    owner = Some(version);
                }
            }
            owners.insert(hash, owner);
        }
        Ok(owners)
    }

    /// Moves into the notes what only the journal's history explains, which a checkpoint is about to drop.
    pub(crate) fn note_released(&self, lock: &CommitLock, pack: ObjectId) -> Result<(), Error> {
        let unaccounted = self.unaccounted_in(pack)?;
        let mut explained = self.owners_in(pack)?;
        explained.retain(|hash, _| !unaccounted.contains(hash));
        if explained != self.store.noted_unused(pack)? {
            self.store.note_unused(lock, pack, &explained)?;
        }
        Ok(())
    }
}

/// Takes out of a pack's note the chunks that have come into use, so that it cannot excuse their loss later.
pub(crate) fn trim_note(
    store: &Store,
    catalog: &Catalog,
    lock: &CommitLock,
    pack: ObjectId,
) -> Result<(), Error> {
    let noted = store.noted_unused(pack)?;
    let mut kept = Unused::new();
    let _snapshot = catalog.snapshot()?;
    for (&hash, &owner) in &noted {
        if !catalog.is_referenced(hash)? {
            kept.insert(hash, owner);
        }
    }
    if kept.len() < noted.len() {
        store.note_unused(lock, pack, &kept)?;
    }
    Ok(())
}
