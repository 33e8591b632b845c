//! `verify --repair`: checks everything, mends the journal from the catalog, and then all else.

use xscript_store::{Duty, Lock, ObjectId};

use super::from_sources::mend_from_sources;
use super::mend::mend_here;
use super::replay::{Reach, accounts, checkpoint, replay};
use super::verify::{journal_damage, verify_all};
use crate::reconcile::{reconcile, sync};
use crate::{Archive, Error, Everything, Monitor, Scope, Verdict};

#[derive(Debug)]
pub struct Repair {
    /// The damage before.
    pub found: Verdict,
    /// The damage that could not be mended.
    pub left: Verdict,
}

pub fn repair(archive: &Archive, monitor: &dyn Monitor) -> Result<Repair, Error> {
    let upkeep = archive.take_duty(Duty::Upkeep)?;
    let found = verify_all(archive, &upkeep, monitor)?;
    rescue_journal(archive, &upkeep)?;
    mend_here(archive, &upkeep, monitor)?;
    if !found.is_sound() {
        // A file whose every line was lost is simply new again, and one that has moved is found.
        reconcile(archive, &Scope::All, &mut Everything, monitor)?;
        mend_from_sources(archive, &upkeep)?;
        drop(upkeep);
        sync(archive, monitor)?;
    }
    let left = Verdict { unreadable: found.unreadable.clone(), ..archive.known_damage()? };
    Ok(Repair { found, left })
}

/// If the journal is damaged, replaces it with what it and the catalog say together. Returns the damage.
pub(crate) fn rescue_journal(archive: &Archive, upkeep: &Lock) -> Result<Vec<String>, Error> {
    let damage = journal_damage(archive, upkeep)?;
    if damage.is_empty() {
        return Ok(damage);
    }
    archive.catalog.database().check()?;
    let replay = replay(archive, upkeep, Reach::Sealed)?;
    replay.catalog.write(|writer| {
        let _snapshot = archive.catalog.snapshot()?;
        archive.catalog.export(&mut |record| writer.apply(&record))?;
        writer.drop_nameless_extents()
    })?;
    archive.catalog.write(|writer| writer.drop_nameless_extents())?;
    replay.damage.iter().try_for_each(|damage| archive.store.set_aside(&damage.path))?;
    // The mark on a loose object goes with the catalog, and an old pack may pass for one with some waste.
    for object in archive.catalog.objects()?.into_iter().map(|object| object.id) {
        let may_pass = matches!(object, ObjectId::Loose(_)) || archive.store.lacks_parity(object)?;
        if may_pass && !archive.catalog.unused_chunks(object)?.is_empty() {
            archive.store.set_aside(&archive.store.object_path(object))?;
        }
    }
    checkpoint(archive, &replay)?;
    archive.catalog.write(|writer| {
        writer.set_journal_damage(damage.first().map(String::as_str))?;
        accounts(archive, &replay).record(writer)?;
        Ok::<_, Error>(writer.set_journal_damage(None)?)
    })?;
    Ok(damage)
}
