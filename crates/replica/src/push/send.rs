//! Sends the versions and tombstones that the folder lacks.

use std::collections::{BTreeSet, HashSet};

use xscript_archive::{Archive, Task};
use xscript_catalog::{ArchivedFile, Catalog, Extent, Version, extent_records};
use xscript_index::SessionKey;
use xscript_store::{Chunk, FileKey, Record, Tombstone, VersionId, VersionInfo};

use super::scope::Scope;
use super::uploader::Uploader;
use crate::Error;
use crate::agreement::{Agreement, Local, is_copy};
use crate::mirror::Mirror;

/// A version appears in the folder all at once, or else about a gigabyte at a time.
const MOST_HELD: usize = 32 << 10;

#[derive(Default)]
pub(super) struct Sent {
    pub versions: u64,
    /// The versions of which something could not be read here.
    pub unreadable: u64,
    pub forgotten_elsewhere: HashSet<String>,
    /// The versions of those sessions.
    pub withheld: Vec<VersionId>,
}

struct Job {
    own: VersionInfo,
    /// Its id in the folder.
    target: VersionId,
    /// What the folder has under that id.
    there: Option<Version>,
}

/// The id in the folder of a version that no longer agrees with the one there.
fn diverged(version: VersionId) -> VersionId {
    version.successor(b"diverged")
}

pub(super) fn tombstones(uploader: &mut Uploader<'_>, archive: &Archive) -> Result<(), Error> {
    let known: HashSet<Tombstone> = uploader.mirror.catalog.forgotten()?.into_iter().collect();
    for tombstone in archive.catalog().forgotten()?.into_iter().filter(|it| !known.contains(it)) {
        if let Tombstone::Version(version) = tombstone {
            let other_id = Tombstone::Version(diverged(version));
            uploader.add_records([Record::Forgotten(other_id)])?;
        }
        uploader.add_records([Record::Forgotten(tombstone)])?;
    }
    uploader.flush()
}

/// Whether the folder that a version was pulled from still has all of it.
fn is_at_its_origin<'a>(
    own: &VersionInfo,
    mut mirrors: impl Iterator<Item = &'a Mirror>,
) -> Result<bool, Error> {
    let Some(origin) = mirrors.find(|mirror| own.pulled_from.as_ref() == Some(&mirror.folder)) else {
        return Ok(false);
    };
    let is_whole = |it: &Version| is_copy(own, origin, it.info.id) && it.info.size >= own.size && !it.damaged;
    Ok(origin.catalog.file(&own.file)?.versions.iter().any(is_whole))
}

/// Whether another machine has forgotten the file's session, and no fork here needs that.
fn goes_with_next_pull(file: &FileKey, local: &Archive, others: &[Mirror]) -> Result<bool, Error> {
    if file.session.is_empty() {
        return Ok(false);
    }
    for mirror in others {
        if mirror.catalog.is_forgotten(file)? {
            // No fork of an agent that this build does not know can be known.
            let Ok(agent) = file.agent.parse() else { return Ok(true) };
            let session = SessionKey { agent, id: file.session.clone() };
            return Ok(local.index()?.dependents(&session)?.is_empty());
        }
    }
    Ok(false)
}

impl Job {
    /// The folder's version with this id is never overwritten with other bytes.
    fn of(
        own: VersionInfo,
        local: &mut Local<'_>,
        mirror: &Mirror,
        file: &ArchivedFile,
    ) -> Result<Job, Error> {
        let mut target = own.id;
        while file.version(target).is_some() && local.compare(&own, mirror, target)? == Agreement::Different {
            target = diverged(target);
        }
        Ok(Job { own, target, there: file.version(target).cloned() })
    }

    fn size_there(&self) -> u64 {
        self.there.as_ref().map_or(0, |there| there.info.size)
    }

    fn extents<'a>(
        &self,
        local: &'a Catalog,
        mirror: &'a Catalog,
    ) -> impl Iterator<Item = Result<Extent, xscript_catalog::Error>> + use<'a> {
        // A damaged version may name a chunk that no pack holds any more.
        let is_sound = self.there.as_ref().is_some_and(|there| !there.damaged);
        local.extents_not_in(self.own.id, is_sound.then_some((mirror, self.target)))
    }

    fn is_known(&self) -> bool {
        let own = &self.own;
        self.there.as_ref().is_some_and(|Version { info, .. }| {
            info.seen > own.seen || (info.seen, info.mtime, &info.path) == (own.seen, own.mtime, &own.path)
        })
    }

    /// Returns whether all of it could be read.
    fn run(&self, uploader: &mut Uploader<'_>, mirror: &Catalog) -> Result<bool, Error> {
        let (mut held, mut reach, mut is_whole) = (Vec::new(), 0, true);
        for extent in self.extents(uploader.local.archive.catalog(), mirror) {
            let Extent { stop, mut chunk } = extent?;
            uploader.monitor.advance(chunk.length.into());
            // An interrupted merge leaves a chunk that starts within the one before.
            let start = (stop - u64::from(chunk.length)).max(reach);
            if stop - start != u64::from(chunk.length) || !uploader.holds(chunk.hash)? {
                let Some(bytes) = uploader.local.read(self.own.id, start..stop)? else {
                    is_whole = false;
                    continue;
                };
                chunk = Chunk::of(&bytes);
                uploader.add_chunk(chunk, &bytes)?;
            }
            reach = stop;
            held.push(Extent { stop, chunk });
            // Chunks that replace others go in one piece, and only if none of them is missing.
            if held.len() >= MOST_HELD && stop >= self.size_there() {
                self.record(uploader, std::mem::take(&mut held), is_whole)?;
            }
        }
        self.record(uploader, held, is_whole).map(|()| is_whole)
    }

    fn record(
        &self,
        uploader: &mut Uploader<'_>,
        mut extents: Vec<Extent>,
        may_replace: bool,
    ) -> Result<(), Error> {
        extents.retain(|extent| may_replace || extent.start() >= self.size_there());
        // Its size is left to its chunks, so that the folder never claims more than it has.
        let info = VersionInfo { id: self.target, size: 0, pulled_from: None, ..self.own.clone() };
        uploader.add_records([Record::Version(info)].into_iter().chain(extent_records(self.target, &extents)))
    }
}

fn files_in(scope: &Scope, catalog: &Catalog) -> Result<Vec<FileKey>, Error> {
    let Scope::Changed(versions) = scope else { return Ok(catalog.file_keys()?) };
    let owners = versions.iter().filter_map(|&version| catalog.owner_of(version).transpose());
    Ok(owners.collect::<Result<BTreeSet<_>, _>>()?.into_iter().collect())
}

pub(super) fn versions(uploader: &mut Uploader<'_>, others: &[Mirror], scope: &Scope) -> Result<Sent, Error> {
    let catalog = uploader.local.archive.catalog();
    let mirror = uploader.mirror.catalog.connect_again()?;
    let mut jobs = Vec::new();
    let mut total = 0;
    let mut sent = Sent::default();
    for key in files_in(scope, catalog)? {
        let mut versions = catalog.file(&key)?.versions;
        if let Scope::Changed(changed) = scope {
            versions.retain(|version| changed.contains(&version.info.id));
        }
        if goes_with_next_pull(&key, uploader.local.archive, others)? {
            sent.withheld.extend(versions.iter().map(|version| version.info.id));
            sent.forgotten_elsewhere.insert(key.session);
            continue;
        }
        if mirror.is_forgotten(&key)? {
            continue;
        }
        let there = mirror.file(&key)?;
        for Version { info, .. } in versions {
            if is_at_its_origin(&info, others.iter().chain([&*uploader.mirror]))? {
                continue;
            }
            let job = Job::of(info, &mut uploader.local, uploader.mirror, &there)?;
            let mut bytes = 0;
            for extent in job.extents(catalog, &mirror) {
                bytes += u64::from(extent?.chunk.length);
            }
            total += bytes;
            if bytes > 0 || !job.is_known() {
                jobs.push(job);
            }
        }
    }
    catalog.sort_by_pack(&mut jobs, |job| Some(job.own.id))?;
    uploader.monitor.begin(Task::Pushing, total);
    for job in &jobs {
        let is_whole = job.run(uploader, &mirror)?;
        sent.versions += u64::from(job.there.is_none() || job.own.size > job.size_there());
        sent.unreadable += u64::from(!is_whole && !catalog.is_forgotten(&job.own.file)?);
    }
    uploader.flush()?;
    uploader.mirror.assess_damage(jobs.iter().map(|job| job.target))?;
    Ok(sent)
}
