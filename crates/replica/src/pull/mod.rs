//! Imports the versions that the archive lacks, from every machine's folder.

mod distant;
mod wants;

use std::collections::{BTreeSet, HashSet};

use xscript_archive::{Archive, Intake, Monitor, Task, Wanted};
use xscript_catalog::{Catalog, Extent, extent_records};
use xscript_store::{CHUNKS_PER_LINE, Chunk, Record, VersionInfo};

use self::distant::Reader;
use self::wants::{Want, wants};
use crate::agreement::Local;
use crate::courier::Courier;
use crate::layout::FORMAT_FILE;
use crate::mirror::Mirror;
use crate::visit::{Purpose, Visit};
use crate::{Error, Remote};

/// What to do with a version that the remote no longer has whole.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Incomplete {
    /// Leave it, so that nothing here passes for whole and is not.
    Skip,
    /// Take it up to the first byte that is missing.
    TakeStart,
}

#[derive(Debug, Default)]
pub struct Pulled {
    pub versions: u64,
    pub bytes: u64,
    pub machines: BTreeSet<String>,
    /// How many sessions were forgotten here because another machine had forgotten them.
    pub forgotten: usize,
    /// How many files were left where they are, because they are excluded or forgotten here.
    pub left_out: usize,
    /// The sessions, and the files of no session, with a version that the remote no longer has whole.
    pub incomplete: BTreeSet<String>,
    pub problems: Vec<String>,
}

impl Want {
    fn extents<'a>(
        &self,
        mirror: &'a Mirror,
        local: &'a Catalog,
    ) -> impl Iterator<Item = Result<Extent, xscript_catalog::Error>> + use<'a> {
        let has_grown = self.info.size > self.held;
        let lacking = mirror.catalog.extents_not_in(self.theirs.id, Some((local, self.info.id)));
        lacking.take_while(move |_| has_grown)
    }

    fn record(
        &self,
        mirror: &Mirror,
        local: &Catalog,
        intake: &mut Intake<'_>,
        reach: u64,
    ) -> Result<(), Error> {
        intake.add_record(Record::Version(VersionInfo { size: 0, ..self.info.clone() }))?;
        let mut flush =
            |line: Vec<Extent>| extent_records(self.info.id, &line).try_for_each(|it| intake.add_record(it));
        let mut line = Vec::new();
        for extent in self.extents(mirror, local) {
            let extent = extent?;
            if extent.stop > reach {
                break;
            }
            line.push(extent);
            if line.len() == CHUNKS_PER_LINE {
                flush(std::mem::take(&mut line))?;
            }
        }
        Ok(flush(line)?)
    }
}

struct Pull<'a, 'i, 'c> {
    archive: &'a Archive,
    intake: &'a mut Intake<'i>,
    mirror: &'a Mirror,
    courier: Courier<'c>,
    incomplete: Incomplete,
    monitor: &'a dyn Monitor,
    pulled: &'a mut Pulled,
}

impl Pull<'_, '_, '_> {
    fn take_admitted(&mut self, wants: Vec<Want>) -> Result<(), Error> {
        let waiting = self.take_round(wants, false)?;
        if waiting.is_empty() {
            return Ok(());
        }
        // Only the sessions that have just come can vouch for these.
        xscript_archive::index_if_possible(self.archive, self.monitor)?;
        self.pulled.left_out += self.take_round(waiting, true)?.len();
        Ok(())
    }

    /// Returns those that have to wait.
    fn take_round(&mut self, wants: Vec<Want>, is_last: bool) -> Result<Vec<Want>, Error> {
        let reader = Reader::new(self.mirror, &mut self.courier);
        let versions: Vec<&VersionInfo> = wants.iter().map(|want| &want.theirs).collect();
        let answers = self.intake.judge(&reader, &versions)?;
        let (mut admitted, mut waiting) = (Vec::new(), Vec::new());
        for (want, answer) in wants.into_iter().zip(answers) {
            match answer {
                Wanted::No => self.pulled.left_out += 1,
                Wanted::IfUsed => waiting.push(want),
                Wanted::Sifted if !is_last => waiting.push(want),
                Wanted::Sifted if self.intake.sift(&reader, &want.theirs, &want.info)? => {}
                Wanted::Sifted | Wanted::Yes => admitted.push(want),
            }
        }
        reader.finish()?;
        self.fetch(&admitted)?;
        admitted.iter().try_for_each(|want| self.record(want))?;
        self.intake.commit()?;
        Ok(waiting)
    }

    /// Downloads each pack once, and takes from it the chunks that are wanted.
    fn fetch(&mut self, wants: &[Want]) -> Result<(), Error> {
        let Pull { archive, intake, mirror, courier, monitor, .. } = self;
        let (mut lacking, mut bytes) = (HashSet::new(), 0);
        let (mut packs, mut seen) = (Vec::new(), HashSet::new());
        for extent in wants.iter().flat_map(|want| want.extents(mirror, archive.catalog())) {
            let Chunk { hash, length } = extent?.chunk;
            // The start of a hash saves memory, and a clash only fetches a chunk too many.
            if !intake.holds(hash)? && lacking.insert(hash.0.first_chunk::<8>().copied()) {
                bytes += u64::from(length);
                packs.extend(
                    mirror.catalog.objects_holding(hash)?.into_iter().filter(|pack| seen.insert(*pack)),
                );
            }
        }
        monitor.begin(Task::Pulling, bytes);
        for pack in packs {
            for Chunk { hash, length } in mirror.catalog.chunks_of(pack)? {
                if lacking.contains(&hash.0.first_chunk().copied())
                    && !intake.holds(hash)?
                    && let Some(bytes) = courier.read(mirror, pack, hash)?
                {
                    intake.add_chunk(bytes)?;
                    monitor.advance(length.into());
                }
            }
        }
        Ok(intake.commit()?)
    }

    /// Names as much of a version as has arrived.
    fn record(&mut self, want: &Want) -> Result<(), Error> {
        let VersionInfo { size, file, machine, .. } = &want.info;
        let is_here = |hash| Ok(self.intake.holds(hash)?);
        let reach = if *size > want.held { self.mirror.reach(want.theirs.id, is_here)? } else { *size };
        if reach < *size {
            self.pulled
                .incomplete
                .insert(if file.session.is_empty() { &file.name } else { &file.session }.clone());
        }
        if reach == *size || (self.incomplete == Incomplete::TakeStart && reach > want.held) {
            want.record(self.mirror, self.archive.catalog(), self.intake, reach)?;
            if reach > want.held || want.held == 0 {
                self.pulled.versions += 1;
                self.pulled.bytes += reach - want.held;
                self.pulled.machines.insert(machine.clone());
            }
        }
        Ok(())
    }
}

impl Remote {
    /// Merges every folder into the archive. What is damaged is reported and left out.
    pub fn pull(
        &self,
        archive: &Archive,
        incomplete: Incomplete,
        monitor: &dyn Monitor,
    ) -> Result<Pulled, Error> {
        let (cache, _lock) = self.claim_cache(archive.settings())?;
        let Visit { connection, mut mirrors } = self.visit(&cache, Purpose::Read)?;
        let mut pulled = Pulled::default();
        pulled
            .problems
            .extend((!connection.has_format).then(|| format!("{FORMAT_FILE} is missing or damaged")));
        pulled.problems.extend(
            connection.listing.foreign.iter().map(|path| format!("{path} is foreign, and was left alone")),
        );

        let (mut intake, mut local) = (Intake::begin(archive)?, Local::new(archive));
        for mirror in &mut mirrors {
            let wants = wants(&mut local, mirror, &mut pulled.problems)?;
            let courier = Courier::new(&connection, &cache);
            let mut pull = Pull {
                archive,
                intake: &mut intake,
                mirror,
                courier,
                incomplete,
                monitor,
                pulled: &mut pulled,
            };
            pull.take_admitted(wants)?;
            pull.courier.report(mirror)?;
            pulled.problems.extend(mirror.damage());
        }
        drop((intake, local));
        xscript_archive::index_if_possible(archive, monitor)?;

        // Only now is it known which forks and plans the sessions that stay need.
        let tombstones =
            mirrors.iter().map(|mirror| mirror.catalog.forgotten()).collect::<Result<Vec<_>, _>>()?;
        let refusals;
        (pulled.forgotten, refusals) = xscript_archive::forget_too(archive, &tombstones.concat(), monitor)?;
        pulled.problems.extend(
            refusals
                .iter()
                .map(|refusal| format!("another machine forgot a session, but this one {refusal}")),
        );

        let mut standing = self.standing(&archive.settings().archive);
        standing.mark.bytes += pulled.bytes;
        standing.forgotten_elsewhere = 0;
        standing.write(&cache)?;
        Ok(pulled)
    }
}
