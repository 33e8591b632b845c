//! Decides whether a file continues a version or begins a new one.
//!
//! A file is compared with a version by hashing it at the version's chunk boundaries, so no pack is decoded.

use std::cmp::Reverse;
use std::ops::Range;

use xscript_catalog::{ArchivedFile, Catalog, Content, Place, Version};
use xscript_store::{Cause, Check, Chunk, Unpacker, VersionId};

use super::Source;
use crate::on_disk::is_missing;
use crate::pending::Reason;
use crate::{Archive, Error, Pending};

/// An append is believed when at least this much before it is unchanged.
const TAIL_BYTES: u64 = 64 << 10;
const PAGE: usize = 256;
/// Each earlier version tried can cost a read of the file. Missing a match only costs a version.
const MOST_CANDIDATES: usize = 8;

#[derive(Clone, Copy, Debug)]
pub(super) enum Plan {
    /// The file starts with the `size` bytes of this version.
    Continue {
        version: VersionId,
        size: u64,
        check: Check,
    },
    Begin(Cause),
    /// A file from a backup that a version holds whole.
    Skip,
    /// It is no append, and too long to read now.
    Defer,
}

/// How far from `range.start`, a chunk boundary, the source agrees with the whole chunks of a version that lie
/// within `range`; `None` if it differs in one of them.
fn holds_extents(
    catalog: &Catalog,
    source: &Source,
    version: VersionId,
    range: Range<u64>,
) -> Result<Option<u64>, Error> {
    let (mut input, mut offset) = (source.read_from(range.start)?, range.start);
    loop {
        let extents = catalog.extents(version, offset, PAGE)?;
        for extent in &extents {
            if extent.stop > range.end || extent.start() > offset {
                return Ok(Some(offset));
            }
            // An interrupted merge leaves a chunk that starts within the one before.
            if extent.start() < offset {
                input = source.read_from(extent.start())?;
            }
            let bytes = source.read_next(&mut input, extent.chunk.length.into())?;
            if Chunk::of(&bytes) != extent.chunk {
                return Ok(None);
            }
            offset = extent.stop;
        }
        if extents.len() < PAGE {
            return Ok(Some(offset));
        }
    }
}

pub(crate) fn is_prefix_of(
    archive: &Archive,
    source: &Source,
    version: VersionId,
    length: u64,
) -> Result<bool, Error> {
    if source.length < length {
        return Ok(false);
    }
    let Some(agreed) = holds_extents(&archive.catalog, source, version, 0..length)? else { return Ok(false) };
    if agreed == length {
        return Ok(true);
    }
    let mut unpacker = Unpacker::new(&archive.store);
    let mut stored = Content::new(&archive.catalog, &mut unpacker, version, agreed..length);
    let mut input = source.read_from(agreed)?;
    loop {
        let expected = match stored.next_bytes() {
            Ok([]) => return Ok(true),
            Err(xscript_catalog::Error::Damaged { .. } | xscript_catalog::Error::Forgotten) => {
                return Ok(false);
            }
            bytes => bytes?,
        };
        if source.read_next(&mut input, expected.len() as u64)? != expected {
            return Ok(false);
        }
    }
}

/// The quick way, which compares only the two ends of what is stored.
fn as_append(
    catalog: &Catalog,
    file: &ArchivedFile,
    place: &Place,
    source: &Source,
) -> Result<Option<Plan>, Error> {
    let (version, size) = (place.sighting.version, place.sighting.size);
    let has_grown =
        source.is_verbatim() && source.stamp.inode == place.sighting.stamp.inode && source.length > size;
    // Growing to the length of another version may be that version copied back.
    let passes_another =
        file.versions.iter().any(|other| size < other.info.size && other.info.size <= source.length);
    if !has_grown
        || passes_another
        || file.version(version).is_none_or(|it| it.info.size != size || it.info.pulled_from.is_some())
    {
        return Ok(None);
    }
    let tail = catalog.extents_until(version, size, PAGE)?;
    let first = tail.iter().rev().find(|extent| size - extent.start() >= TAIL_BYTES).or(tail.first());
    let start = first.map_or(0, |extent| extent.start());
    let check = if start == 0 { Check::Whole } else { Check::Likely };
    // The end alone would agree with a file that was rewritten while its start had been read and its end not.
    let head = catalog.extents(version, 0, 1)?.first().map_or(0, |extent| extent.stop.min(start));
    let holds = holds_extents(catalog, source, version, start..size)? == Some(size)
        && holds_extents(catalog, source, version, 0..head)?.is_some();
    if holds { Ok(Some(Plan::Continue { version, size, check })) } else { Ok(None) }
}

fn holds_pulled(file: &ArchivedFile, place: &Place) -> bool {
    file.version(place.sighting.version).is_some_and(|it| it.info.pulled_from.is_some())
}

fn cause(file: &ArchivedFile, place: Option<&Place>, source: &Source) -> Cause {
    if place.is_none() && file.live_places().any(|other| !is_missing(&other.path())) {
        return Cause::SecondCopy;
    }
    match place.or(file.last_place()) {
        None => Cause::First,
        Some(last) if source.length >= last.sighting.size && holds_pulled(file, last) => Cause::Continued,
        Some(last) if source.length < last.sighting.size => Cause::Shrank,
        Some(last) if last.gone.is_none() && last.sighting.stamp.inode == source.stamp.inode => {
            Cause::Rewritten
        }
        Some(_) => Cause::Replaced,
    }
}

pub(super) fn plan(
    archive: &Archive,
    pending: &Pending,
    file: &ArchivedFile,
    source: &Source,
) -> Result<Plan, Error> {
    let is_backup = pending.root.is_none();
    let place = file.places.iter().find(|place| !is_backup && place.path() == pending.found.path);
    if let Some(place) = place.filter(|place| place.gone.is_none() && pending.reason != Reason::Unconfirmed)
        && let Some(plan) = as_append(&archive.catalog, file, place, source)?
    {
        return Ok(plan);
    }
    if source.length > pending.read_limit {
        return Ok(Plan::Defer);
    }
    for version in
        file.versions.iter().rev().filter(|version| is_backup && version.info.size >= source.length)
    {
        if is_prefix_of(archive, source, version.info.id, source.length)? {
            return Ok(Plan::Skip);
        }
    }
    if pending.reason == Reason::Salvaged {
        return Ok(Plan::Begin(Cause::Salvaged));
    }
    // Only a version that says so tells a cut from a copy that never had another machine's turns.
    let is_cut_from_pulled =
        |last: &Place| last.gone.is_none() && source.length < last.sighting.size && holds_pulled(file, last);
    if place.is_some_and(is_cut_from_pulled) {
        return Ok(Plan::Begin(Cause::Shrank));
    }
    let is_current = |version: &Version| {
        place.or(file.last_place()).is_some_and(|it| it.sighting.version == version.info.id)
    };
    let may_continue = |version: &&Version| {
        let is_live = file.live_places().any(|place| place.sighting.version == version.info.id);
        // Everything starts with an empty version, which proves nothing unless it is the current one.
        let is_evidence =
            version.info.size > 0 || source.length == 0 || is_current(version) || version.info.seen.0 == 0;
        // Its own machine may be adding other bytes at the same offsets.
        let may_grow = version.info.pulled_from.is_none();
        (version.info.size == source.length || (version.info.size < source.length && may_grow))
            && is_evidence
            && !(is_backup && is_live)
    };
    let mut candidates: Vec<&Version> = file.versions.iter().filter(may_continue).collect();
    candidates.sort_by_key(|version| Reverse((version.info.size, is_current(version), version.info.seen)));
    for (rank, version) in candidates.into_iter().enumerate() {
        let (id, size) = (version.info.id, version.info.size);
        let is_worth_trying = rank < MOST_CANDIDATES || size == source.length || is_current(version);
        if is_worth_trying && holds_extents(&archive.catalog, source, id, 0..size)? == Some(size) {
            return Ok(Plan::Continue { version: id, size, check: Check::Whole });
        }
    }
    Ok(Plan::Begin(if is_backup { Cause::Imported } else { cause(file, place, source) }))
}

#[cfg(test)]
mod tests {
    use std::fs;
    use std::sync::Arc;

    use xscript_agents::{Agent, Root};
    use xscript_store::Reserve;

    use super::*;
    use crate::{Policy, Scope, Settings, Silent, reconcile, sync};

    /// Treats every changed file as one that has been quiet for long enough.
    struct Recheck;

    impl Policy for Recheck {
        fn choose(&mut self, pending: &mut Vec<Pending>) {
            pending.iter_mut().for_each(|it| it.reason = Reason::Unconfirmed);
        }
    }

    #[test]
    fn an_edit_behind_an_append_is_found_by_the_recheck() {
        let home = tempfile::TempDir::new().unwrap();
        let (root, path) = (home.path().join("root"), home.path().join("root/projects/-p/s.jsonl"));
        let settings = Settings {
            archive: home.path().join("archive"),
            roots: vec![Root { agent: Agent::Claude, path: root }],
            excluded: Vec::new(),
            excluded_repositories: Vec::new(),
            excluded_sessions: None,
            worktree_command: Vec::new(),
            reserve: Reserve::Automatic,
            machine: "test".into(),
        };
        let archive = Archive::create(Arc::new(settings)).unwrap();
        let mut bytes = (0..100_000).map(|line| format!("{line}\n")).collect::<String>().into_bytes();
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(&path, &bytes).unwrap();
        sync(&archive, &Silent).unwrap();
        bytes[200_000] = b'#';
        bytes.extend(b"more\n");
        fs::write(&path, &bytes).unwrap();
        assert_eq!(sync(&archive, &Silent).unwrap().captured.rewritten, 0);
        assert_eq!(archive.catalog.unconfirmed(i64::MAX).unwrap().len(), 1);

        fs::File::open(&path).unwrap().set_modified(std::time::UNIX_EPOCH).unwrap();
        assert_eq!(reconcile(&archive, &Scope::All, &mut Recheck, &Silent).unwrap().captured.rewritten, 1);
    }
}
