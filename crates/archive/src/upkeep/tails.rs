//! Merges the loose appends of quiet files into packs, cut as a first import would have cut them.

use xscript_catalog::Content;
use xscript_store::{
    Choice, Chunk, Chunker, Filled, Lock, Millis, ObjectId, Packing, Record, Stage, Unpacker,
};

use crate::commit::chunk_records;
use crate::{Archive, Error, Monitor};

/// Returns how many versions had tails.
pub(super) fn merge_tails(
    archive: &Archive,
    _upkeep: &Lock,
    quiet_since: Millis,
    monitor: &dyn Monitor,
) -> Result<u64, Error> {
    let mut stage = Stage::new(&archive.store);
    let mut records = Vec::new();
    let mut merged = 0;
    let mut unpacker = Unpacker::new(&archive.store);
    let mut checker = Unpacker::new(&archive.store);
    for version in
        archive.catalog.versions_with_tails(quiet_since)?.into_iter().take_while(|_| !monitor.should_stop())
    {
        for range in archive.catalog.tails(version)? {
            let mut offset = range.start;
            let mut chunker =
                Chunker::new(Content::new(&archive.catalog, &mut unpacker, version, range), Packing::Packed);
            loop {
                let mut chunks = Vec::new();
                let filled = stage.fill(&mut chunker, &mut chunks, |chunk, fits| {
                    if fits { choose_for_tail(archive, chunk, &mut checker) } else { Ok(Choice::Pause) }
                })?;
                records.extend(chunk_records(version, offset, &chunks));
                offset += chunks.iter().map(|chunk| u64::from(chunk.length)).sum::<u64>();
                match filled {
                    Filled::Paused => commit_merge(archive, &mut stage, &mut records)?,
                    Filled::Whole => break,
                    Filled::Cut(cause) => match Error::reading(archive.store.path(), cause) {
                        // A damaged tail stays as it is, for `verify` to report.
                        error if error.is_damage() => break,
                        error => return Err(error),
                    },
                }
            }
        }
        merged += 1;
    }
    commit_merge(archive, &mut stage, &mut records)?;
    Ok(merged)
}

/// Reads the chunk back, because tails are about to be dropped in its favour.
fn choose_for_tail(archive: &Archive, chunk: Chunk, unpacker: &mut Unpacker) -> Result<Choice, Error> {
    let is_packed = match archive.catalog.objects_holding(chunk.hash)?.first() {
        Some(&pack @ ObjectId::Pack(_)) => unpacker.read(pack, chunk.hash)?.is_some(),
        _ => false,
    };
    Ok(if is_packed { Choice::Reuse } else { Choice::Add })
}

/// No check is needed here: the bytes at an offset never change, and only upkeep removes anything.
fn commit_merge(archive: &Archive, stage: &mut Stage, records: &mut Vec<Record>) -> Result<(), Error> {
    let objects = stage.finish_checked()?;
    if records.is_empty() { Ok(()) } else { archive.commit()?.add(objects, &std::mem::take(records)) }
}
