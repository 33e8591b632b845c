//! Mends damaged versions from files that still hold their bytes.

use std::collections::BTreeSet;
use std::io::Read;

use xscript_catalog::{ArchivedFile, Version};
use xscript_store::{Choice, Chunk, Chunker, Coding, Filled, Lock, Packing, Stage};

use crate::capture::Source;
use crate::commit::chunk_records;
use crate::{Archive, Error};

pub(super) fn mend_from_sources(archive: &Archive, upkeep: &Lock) -> Result<(), Error> {
    for key in archive.known_damage()?.damaged {
        let file = archive.catalog.file(&key)?;
        let places = file.places.iter().map(|place| (place.path(), place.sighting.coding == Coding::Decoded));
        let mut sources: BTreeSet<_> = places.collect();
        // The lines that say where it lies may be among the lost.
        let roots = archive.settings.roots.iter().filter(|root| root.agent.name() == key.agent);
        if file.places.is_empty() {
            for root in roots {
                sources.extend(file.versions.iter().map(|it| (root.path.join(&it.info.path), false)));
            }
        }
        for (path, compressed) in sources {
            mend_file(archive, upkeep, &file, || Source::of_file(&path, compressed))?;
        }
    }
    Ok(archive.catalog.write(|writer| writer.assess_damage())?)
}

/// Stores again whatever the damaged versions of `file` lack and the source has.
pub(crate) fn mend_file(
    archive: &Archive,
    _upkeep: &Lock,
    file: &ArchivedFile,
    open: impl Fn() -> Result<Source, Error>,
) -> Result<(), Error> {
    for version in file.versions.iter().filter(|version| version.damaged) {
        match open().and_then(|source| mend_version(archive, version, &source)) {
            Ok(()) | Err(Error::Source { .. }) => {}
            Err(error) => return Err(error),
        }
    }
    Ok(())
}

fn mend_version(archive: &Archive, version: &Version, source: &Source) -> Result<(), Error> {
    let (id, size) = (version.info.id, version.info.size);
    let mut stage = Stage::new(&archive.store);
    let mut holes = Vec::new();
    let (mut input, mut reach) = (source.read_from(0)?, 0);
    let (mut agrees, mut differs) = (false, source.length < size);
    for extent in archive.catalog.extents_not_in(id, None) {
        let extent = extent?;
        if extent.start() != reach {
            if extent.start() > reach {
                holes.push(reach..extent.start());
            }
            input = source.read_from(extent.start())?;
        }
        let bytes = source.read_next(&mut input, extent.chunk.length.into())?;
        let is_same = Chunk::of(&bytes) == extent.chunk;
        if is_same && archive.catalog.objects_holding(extent.chunk.hash)?.is_empty() {
            stage.add(extent.chunk, &bytes, Packing::Packed)?;
        }
        agrees |= is_same;
        differs |= !is_same;
        reach = extent.stop;
    }
    if reach < size {
        holes.push(reach..size);
    }
    // No hash is left to check a hole against, so the source must be known to be this version.
    let is_unchanged = source.length == size
        && source.stamp.mtime == version.info.mtime
        && source.stamp.ctime / 1_000_000 <= version.info.seen.0;
    if differs || !(agrees || is_unchanged) {
        holes.clear();
    }
    let mut records = Vec::new();
    for hole in holes {
        let mut chunker =
            Chunker::new(source.read_from(hole.start)?.take(hole.end - hole.start), Packing::Packed);
        let mut chunks = Vec::new();
        let filled = stage.fill(&mut chunker, &mut chunks, |chunk, _| {
            let is_new = archive.catalog.objects_holding(chunk.hash)?.is_empty();
            Ok::<_, Error>(if is_new { Choice::Add } else { Choice::Reuse })
        })?;
        if let Filled::Cut(cause) = filled {
            return Err(source.failed(cause));
        }
        records.extend(chunk_records(id, hole.start, &chunks));
    }
    let objects = stage.finish_checked()?;
    archive.commit()?.add(objects, if source.is_unchanged() { &records } else { &[] })
}
