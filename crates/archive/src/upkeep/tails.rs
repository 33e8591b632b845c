//! Merges the loose appends of quiet files into packs, cut as a first import would have cut them.

use std::io;

use xscript_catalog::Content;
use xscript_store::{Chunk, Chunker, Lock, Millis, ObjectId, Packing, Record, Stage, Unpacker, VersionId};

use crate::capture::chunk_records;
use crate::{Archive, Error, Monitor};

impl Archive {
    /// Returns how many versions had tails.
    pub(super) fn merge_tails(
        &self,
        _upkeep: &Lock,
        quiet_since: Millis,
        monitor: &dyn Monitor,
    ) -> Result<u64, Error> {
        let (mut stage, mut records, mut merged) = (Stage::new(&self.store), Vec::new(), 0);
        let mut unpacker = Unpacker::new(&self.store);
        let mut checker = Unpacker::new(&self.store);
        for version in
            self.catalog.versions_with_tails(quiet_since)?.into_iter().take_while(|_| !monitor.should_stop())
        {
            for range in self.catalog.tails(version)? {
                let mut offset = range.start;
                let mut chunker =
                    Chunker::new(Content::new(&self.catalog, &mut unpacker, version, range), Packing::Packed);
                let mut chunks = Vec::new();
                while let Some(bytes) = chunker
                    .next_chunk()
                    .or_else(skip_damage)
                    .map_err(|cause| Error::reading(self.store.path(), cause))?
                {
                    if !stage.fits(bytes.len()) {
                        offset = flush(version, offset, &mut chunks, &mut records);
                        self.commit_merge(&mut stage, &mut records)?;
                    }
                    let chunk = Chunk::of(bytes);
                    if !self.is_packed(chunk, &mut checker)? {
                        stage.add(chunk, bytes, Packing::Packed)?;
                    }
                    chunks.push(chunk);
                }
                flush(version, offset, &mut chunks, &mut records);
            }
            merged += 1;
        }
        self.commit_merge(&mut stage, &mut records)?;
        Ok(merged)
    }

    /// Reads the chunk back, because tails are about to be dropped in its favour.
    fn is_packed(&self, chunk: Chunk, unpacker: &mut Unpacker) -> Result<bool, Error> {
        match self.catalog.objects_holding(chunk.hash)?.first() {
            Some(&pack @ ObjectId::Pack(_)) => Ok(unpacker.read(pack, chunk.hash)?.found().is_some()),
            _ => Ok(false),
        }
    }

    /// No check is needed here: the bytes at an offset never change, and only upkeep removes anything.
    fn commit_merge(&self, stage: &mut Stage, records: &mut Vec<Record>) -> Result<(), Error> {
        let objects = stage.finish_checked()?;
        if records.is_empty() { Ok(()) } else { self.commit()?.add(objects, &std::mem::take(records)) }
    }
}

fn flush(version: VersionId, offset: u64, chunks: &mut Vec<Chunk>, records: &mut Vec<Record>) -> u64 {
    records.extend(chunk_records(version, offset, chunks));
    offset + chunks.drain(..).map(|chunk| u64::from(chunk.length)).sum::<u64>()
}

/// A damaged tail stays as it is, for `verify` to report.
fn skip_damage<T>(error: io::Error) -> io::Result<Option<T>> {
    match error.get_ref().and_then(|inner| inner.downcast_ref()) {
        Some(xscript_catalog::Error::Damaged { .. }) => Ok(None),
        _ => Err(error),
    }
}
