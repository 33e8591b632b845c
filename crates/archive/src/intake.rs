//! Takes in what comes from a remote.

use std::io::Read;
use std::path::Path;

use xscript_agents::{Agent, Role};
use xscript_store::{Chunk, Duty, FileKey, Hash, Lock, Packing, Record, Stage, VersionInfo};

use crate::capture::Source;
use crate::commit::chunk_records;
use crate::gate::{Admission, Arrival};
use crate::upkeep::mend_file;
use crate::{Archive, Distant, Error};

/// Bounds how long a commit holds up live capture.
const RECORDS_PER_COMMIT: usize = 1024;

/// While this lives nothing is removed or forgotten, so a chunk that is here stays. Capture goes on.
pub struct Intake<'a> {
    archive: &'a Archive,
    upkeep: Lock,
    stage: Stage,
    records: Vec<Record>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Wanted {
    Yes,
    /// It is forgotten or excluded here.
    No,
    /// Only if a session that is taken turns out to use it.
    IfUsed,
    /// It is a list of names, which must wait for the sessions and go through [`Intake::sift`].
    Sifted,
}

impl Intake<'_> {
    /// Waits for any upkeep to end.
    pub fn begin(archive: &Archive) -> Result<Intake<'_>, Error> {
        let upkeep = archive.take_duty(Duty::Upkeep)?;
        Ok(Intake { archive, upkeep, stage: Stage::new(&archive.store), records: Vec::new() })
    }

    /// Asks the gate about versions of another machine, and answers in their order.
    pub fn judge(&self, distant: &dyn Distant, versions: &[&VersionInfo]) -> Result<Vec<Wanted>, Error> {
        let Archive { gate, catalog, .. } = self.archive;
        let index = self.archive.index().ok();
        let arrivals: Vec<Arrival<'_>> =
            versions.iter().filter_map(|it| Arrival::from_afar(distant, it)).collect();
        let mut admissions = gate.judge(catalog, index, &arrivals)?.into_iter();
        let may_name_unwanted = gate.excludes_any() || catalog.tombstones()? > 0;
        let is_list = |VersionInfo { file, .. }: &VersionInfo| {
            file.session.is_empty()
                && file.agent.parse().is_ok_and(|it: Agent| it.layout().role(&file.name) == Role::Names)
        };
        let mut answers = Vec::new();
        for version in versions {
            // The machine that knows an agent has judged its files.
            let is_known = Arrival::from_afar(distant, version).is_some();
            answers.push(match if is_known { admissions.next() } else { None } {
                Some(Admission::Admitted) if may_name_unwanted && is_list(version) => Wanted::Sifted,
                None | Some(Admission::Admitted) => Wanted::Yes,
                Some(Admission::Unclaimed) => Wanted::IfUsed,
                // Its own machine keeps it whole, and a version of that id must not end elsewhere here.
                Some(Admission::InPart | Admission::CutOff | Admission::Refused) => Wanted::No,
            });
        }
        Ok(answers)
    }

    /// Takes a list of names without those that must stay out, as a version of its own. Returns false if it has none.
    pub fn sift(
        &mut self,
        distant: &dyn Distant,
        theirs: &VersionInfo,
        here: &VersionInfo,
    ) -> Result<bool, Error> {
        let Archive { gate, catalog, .. } = self.archive;
        let Ok(agent) = theirs.file.agent.parse() else { return Ok(false) };
        let mut names = Vec::new();
        distant.read(theirs).read_to_end(&mut names).map_err(|cause| Error::reading(&theirs.path, cause))?;
        let Some(kept) = gate.sift_names(catalog, self.archive.index().ok(), agent, &names)?.kept else {
            return Ok(false);
        };
        let id = theirs.id.successor(&kept);
        if catalog.owner_of(id)?.is_none() && !kept.is_empty() {
            self.flush()?;
            let chunks = self.stage.add_all(&kept)?;
            self.records.push(Record::Version(VersionInfo { id, size: 0, ..here.clone() }));
            self.records.extend(chunk_records(id, 0, &chunks));
        }
        Ok(true)
    }

    /// Whether the archive has the chunk, or will have it after the next commit.
    pub fn holds(&self, hash: Hash) -> Result<bool, Error> {
        Ok(self.stage.holds(&hash) || !self.archive.catalog.objects_holding(hash)?.is_empty())
    }

    pub fn add_chunk(&mut self, bytes: &[u8]) -> Result<(), Error> {
        if !self.stage.fits(bytes.len()) {
            self.flush()?;
        }
        Ok(self.stage.add(Chunk::of(bytes), bytes, Packing::Packed)?)
    }

    /// Adds a record whose chunks the archive holds.
    pub fn add_record(&mut self, record: Record) -> Result<(), Error> {
        self.records.push(record);
        if self.records.len() >= RECORDS_PER_COMMIT { self.flush() } else { Ok(()) }
    }

    pub fn commit(&mut self) -> Result<(), Error> {
        self.flush()?;
        self.archive.commit()?.trim_notes()
    }

    fn flush(&mut self) -> Result<(), Error> {
        let (objects, records) = (self.stage.finish()?, std::mem::take(&mut self.records));
        if objects.is_empty() && records.is_empty() {
            Ok(())
        } else {
            self.archive.commit()?.add(objects, &records)
        }
    }

    /// Mends the damaged versions of a file with whatever `copy` has of their bytes.
    pub fn mend(&self, file: &FileKey, copy: &Path) -> Result<(), Error> {
        mend_file(self.archive, &self.upkeep, &self.archive.catalog.file(file)?, || {
            Source::of_file(copy, false)
        })
    }
}
