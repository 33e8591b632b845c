//! Removes from this machine's folder what its own journal no longer needs, once any replacement is up.
//!
//! What a lost piece of that journal said is not known. So a damaged journal stops all removal, and packs that it
//! does not name stay, unless the caller `knows_all`: the local archive is sound and has all that the folder has.

use std::collections::HashSet;

use xscript_archive::{Archive, Task};
use xscript_catalog::{Fact, ObjectUse};
use xscript_store::{Chunk, Context, Hash, ObjectId, PACK_BYTES, Record, Store, durable};

use super::cold;
use super::uploader::Uploader;
use crate::Error;
use crate::courier::Courier;
use crate::layout::pack_path;
use crate::mirror::Mirror;
use crate::piece::Pack;

/// These keep a folder to about one page of a listing, beside its full packs.
pub(super) const MOST_SMALL_PACKS: usize = 128;
const MOST_NEW_PIECES: usize = 256;
const SMALL_PACK: u64 = PACK_BYTES as u64 / 4;

/// Whether the archive has every version that the folder has, at its full length.
pub(super) fn is_covered(mirror: &Mirror, archive: &Archive) -> Result<bool, Error> {
    let keys = mirror.catalog.file_keys()?;
    for key in &keys {
        let own = archive.catalog().file(key)?.versions;
        let is_here = |size: u64| own.iter().any(|it| it.info.size >= size);
        let theirs = mirror.catalog.file(key)?.versions;
        if theirs.len() > own.len() || !theirs.iter().all(|it| is_here(it.info.size)) {
            return Ok(false);
        }
    }
    // An empty archive covers a folder whose every piece is lost, and proves nothing.
    Ok(!keys.is_empty() || archive.catalog().tombstones()? > 0)
}

fn is_erasing(mirror: &Mirror) -> Result<bool, Error> {
    Ok(mirror.catalog.time_of(Fact::ErasureDue)?.is_some())
}

/// Any unused chunk may be of a forgotten session.
fn must_go(pack: &ObjectUse, is_erasing: bool) -> bool {
    is_erasing && pack.unused > 0
}

fn doomed_packs(mirror: &Mirror, cache: &Store) -> Result<Vec<ObjectUse>, Error> {
    let is_erasing = is_erasing(mirror)?;
    let mut packs = mirror.catalog.object_uses()?;
    // Saving space is no reason to replace a pack that cannot be read.
    let is_cold = |pack: &ObjectUse| cold::mark_path(cache, pack.id.hash()).exists();
    packs.retain(|it| it.needed == 0 || must_go(it, is_erasing) || !is_cold(it));
    let is_small = |pack: &ObjectUse| pack.needed < SMALL_PACK;
    let merges_small = packs.iter().filter(|pack| is_small(pack)).count() > MOST_SMALL_PACKS;
    packs.retain(|it| it.needed * 2 <= it.total || must_go(it, is_erasing) || (merges_small && is_small(it)));
    Ok(packs)
}

pub(super) enum Collected {
    Done,
    /// A pack was damaged, and so nothing was removed.
    MetDamage,
    /// This pack may hold something forgotten, is in cold storage, and has something that the archive lacks.
    HeldUpBy(Hash),
}

/// The chunks of a pack that would be lost with the packs that are `leaving`.
fn chunks_at_stake(
    mirror: &Mirror,
    pack: ObjectId,
    leaving: &HashSet<ObjectId>,
) -> Result<Vec<Chunk>, Error> {
    let mut chunks = Vec::new();
    for chunk in mirror.catalog.chunks_of(pack)? {
        if mirror.catalog.is_referenced(chunk.hash)?
            && mirror.catalog.objects_holding(chunk.hash)?.iter().all(|holder| leaving.contains(holder))
        {
            chunks.push(chunk);
        }
    }
    Ok(chunks)
}

fn copy_out(
    uploader: &mut Uploader<'_>,
    courier: &mut Courier<'_>,
    pack: ObjectId,
    leaving: &HashSet<ObjectId>,
) -> Result<(), Error> {
    for chunk in chunks_at_stake(uploader.mirror, pack, leaving)? {
        if let Some(bytes) = courier.read(uploader.mirror, pack, chunk.hash)? {
            uploader.add_chunk(chunk, bytes)?;
        }
    }
    Ok(())
}

/// Replaces wasteful and small packs, and those that may hold something forgotten.
pub(super) fn packs(uploader: &mut Uploader<'_>, knows_all: bool) -> Result<Collected, Error> {
    if !knows_all && !uploader.mirror.journal_damage.is_empty() {
        return Ok(Collected::Done);
    }
    let is_erasing = is_erasing(uploader.mirror)?;
    let doomed = doomed_packs(uploader.mirror, uploader.cache)?;
    let leaving: HashSet<ObjectId> = doomed.iter().map(|pack| pack.id).collect();
    let mut courier = Courier::new(uploader.connection, uploader.cache);
    let mut cold_packs = HashSet::new();
    let mut wanted = HashSet::new();
    uploader.monitor.begin(Task::Compacting, doomed.iter().map(|pack| pack.needed).sum());
    for pack in &doomed {
        match copy_out(uploader, &mut courier, pack.id, &leaving) {
            Err(Error::Cold(_)) => {
                let mark = cold::mark_path(uploader.cache, pack.id.hash());
                uploader.cache.temporary()?.persist(&mark).cannot("create", &mark)?;
                cold_packs.insert(pack.id);
                if must_go(pack, is_erasing) {
                    wanted.extend(
                        chunks_at_stake(uploader.mirror, pack.id, &leaving)?.iter().map(|it| it.hash),
                    );
                }
            }
            copied => copied?,
        }
        uploader.monitor.advance(pack.needed);
    }
    cold::send_from_archive(uploader, wanted)?;
    uploader.flush()?;
    if courier.report(uploader.mirror)? {
        return Ok(Collected::MetDamage);
    }
    let mut collected = Collected::Done;
    let mut removed = Vec::new();
    for pack in &doomed {
        let stays =
            cold_packs.contains(&pack.id) && !chunks_at_stake(uploader.mirror, pack.id, &leaving)?.is_empty();
        if !stays {
            delete_pack(uploader, pack.id.hash())?;
            removed.push(pack.id);
        } else if must_go(pack, is_erasing) {
            collected = Collected::HeldUpBy(pack.id.hash());
        }
    }
    let catalog = &uploader.mirror.catalog;
    catalog.write(|writer| removed.iter().try_for_each(|pack| writer.remove_object(*pack)))?;
    Ok(collected)
}

fn delete_pack(uploader: &mut Uploader<'_>, name: Hash) -> Result<(), Error> {
    uploader.mirror.contents.packs.remove(&name);
    uploader.delete(&pack_path(&uploader.mirror.folder, name))?;
    Ok(durable::remove(&cold::mark_path(uploader.cache, name))?)
}

/// Removes the packs that the journal does not name, and shortens the journal if that is due.
pub(super) fn finish(uploader: &mut Uploader<'_>, knows_all: bool) -> Result<(), Error> {
    let (is_erasing, is_damaged) = (is_erasing(uploader.mirror)?, !uploader.mirror.journal_damage.is_empty());
    if is_damaged && !knows_all {
        return Ok(());
    }
    if is_erasing || (knows_all && uploader.mirror.catalog.damaged_versions()?.is_empty()) {
        let named: HashSet<_> = uploader.mirror.catalog.objects()?.iter().map(|it| it.id.hash()).collect();
        let orphans: Vec<Hash> =
            uploader.mirror.contents.packs.keys().copied().filter(|name| !named.contains(name)).collect();
        orphans.into_iter().try_for_each(|name| delete_pack(uploader, name))?;
    }
    // A long journal is restated less often, so that restating stays a fixed share of all that is sent.
    let catalog = &uploader.mirror.catalog;
    let allowance = MOST_NEW_PIECES + catalog.objects()?.len() / 2 + catalog.file_keys()?.len() / 256;
    if is_erasing || is_damaged || uploader.mirror.contents.pieces.len() > allowance {
        restate(uploader)?;
    }
    let since = uploader.mirror.progress.since;
    let superseded: Vec<_> =
        uploader.mirror.contents.pieces.keys().copied().filter(|id| id.number < since).collect();
    superseded.iter().try_for_each(|id| uploader.delete(&id.path(&uploader.mirror.folder)))?;
    if !superseded.is_empty() {
        let mirror = &mut *uploader.mirror;
        mirror.contents.pieces.retain(|id, _| id.number >= since);
        mirror.progress.applied.retain(|(id, _)| id.number >= since);
        mirror.progress.absent.clear();
        mirror.save_progress()?;
    }
    Ok(())
}

/// Writes pieces that say all that still holds. Only the last of them supersedes the earlier ones.
fn restate(uploader: &mut Uploader<'_>) -> Result<(), Error> {
    let first = uploader.mirror.next_number();
    let catalog = uploader.mirror.catalog.connect_again()?;
    let _snapshot = catalog.snapshot()?;
    for object in catalog.objects()? {
        let name = object.id.hash();
        uploader.declare(Pack { name, bytes: object.bytes, chunks: catalog.chunks_of(object.id)? })?;
    }
    catalog.export(&mut |record| uploader.add_records([record]))?;
    uploader.add_records([Record::Erased])?;
    uploader.write_piece(first)?;
    uploader.mirror.journal_damage.clear();
    Ok(())
}
