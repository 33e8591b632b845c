//! Turns the catalog back into journal records, for a checkpoint.

use std::hash::{DefaultHasher, Hasher};

use xscript_store::{CHUNKS_PER_LINE, Departure, FileKey, Left, Record, Tombstone, VersionId};

use crate::rows::Columns;
use crate::{ArchivedFile, Catalog, Error, Fact, extent_records};

type Emit<'a, E> = &'a mut dyn FnMut(Record) -> Result<(), E>;

impl Catalog {
    pub fn forgotten(&self) -> Result<Vec<Tombstone>, Error> {
        let files: Vec<FileKey> =
            self.db.collect("SELECT * FROM forgotten_files", [], |row| row.file_key(0))?;
        let versions: Vec<VersionId> =
            self.db.collect("SELECT id FROM forgotten_versions", [], |row| row.version(0))?;
        let tombstones = files.into_iter().map(|file| match file.name.as_str() {
            "" => Tombstone::Session { agent: file.agent, session: file.session },
            _ => Tombstone::File(file),
        });
        Ok(tombstones.chain(versions.into_iter().map(Tombstone::Version)).collect())
    }

    /// Emits the fewest records whose replay gives what the journal has said so far.
    pub fn export<E: From<Error>>(&self, emit: Emit<'_, E>) -> Result<(), E> {
        let _snapshot = self.snapshot()?;
        self.forgotten()?.into_iter().try_for_each(|it| emit(Record::Forgotten(it)))?;
        if self.time_of(Fact::ErasureDue)?.is_none() {
            emit(Record::Erased)?;
        }
        for file in self.each_file("true", [])? {
            self.export_file(file?, emit)?;
        }
        Ok(())
    }

    /// A number that is the same for two catalogs of this process exactly when they say the same of the journal.
    pub fn digest(&self) -> Result<u64, Error> {
        let mut hasher = DefaultHasher::new();
        self.export(&mut |record| {
            hasher.write(record.to_line().as_bytes());
            Ok::<_, Error>(())
        })?;
        Ok(hasher.finish())
    }

    fn export_file<E: From<Error>>(&self, file: ArchivedFile, emit: Emit<'_, E>) -> Result<(), E> {
        for version in file.versions {
            let id = version.info.id;
            emit(Record::Version(version.info))?;
            self.export_chunks(id, emit)?;
        }
        // History first: replaying it after the places would undo a file's return.
        for left in self.departures(&file.key)? {
            emit(Record::Left(left))?;
        }
        for place in file.places {
            let (root, path) = (place.sighting.root.clone(), place.sighting.path.clone());
            emit(Record::Seen(place.sighting))?;
            if let Some(at) = place.gone {
                emit(Record::Left(Left { file: file.key.clone(), how: Departure::Gone, at, root, path }))?;
            }
        }
        Ok(())
    }

    /// Goes from the end to the start: an interrupted merge leaves two chunks that overlap, and replaying the
    /// later one second would replace the earlier.
    fn export_chunks<E: From<Error>>(&self, version: VersionId, emit: Emit<'_, E>) -> Result<(), E> {
        let mut until = i64::MAX.cast_unsigned();
        loop {
            let extents = self.extents_until(version, until, CHUNKS_PER_LINE)?;
            extent_records(version, &extents).rev().try_for_each(&mut *emit)?;
            if extents.len() < CHUNKS_PER_LINE {
                return Ok(());
            }
            until = extents[0].stop - 1;
        }
    }
}
