//! Brings the archive up to date with the source folders.

use std::collections::HashSet;
use std::path::PathBuf;

use xscript_agents::{Entry, Root};
use xscript_store::{Departure, FileKey, Left, Millis, Record};

use crate::capture::{capture_in_order, sort_by_urgency};
use crate::identity::file_key;
use crate::indexer::index_after;
use crate::on_disk::{is_missing, quiet_since};
use crate::pending::Reason;
use crate::survey::{Survey, Surveyor};
use crate::{Archive, Captured, Error, Monitor, Pending, Scope};

pub trait Policy {
    fn observe(&mut self, _root: &Root, _entry: &Entry) {}

    /// Removes the files that are not to be read now. They come in the order in which they should be read.
    fn choose(&mut self, _pending: &mut Vec<Pending>) {}

    fn workers(&self) -> usize {
        usize::MAX
    }
}

pub struct Everything;

impl Policy for Everything {}

#[derive(Debug, Default)]
pub struct Report {
    pub captured: Captured,
    pub gone: u64,
    /// Files that wait for an archived session to use them, because they may be excluded or forgotten.
    pub unclaimed: Vec<PathBuf>,
    pub unindexed: Option<Error>,
}

pub(crate) fn surveyor(archive: &Archive) -> Surveyor<'_> {
    let has_claims_to_check = |root: &Root| {
        let about = root.agent.description();
        about.tops.iter().any(|top| about.layout.is_kept_only_in_use(top) && root.path.join(top).exists())
    };
    let needs_index = archive.gate.excludes_any()
        || archive.catalog.tombstones().is_ok_and(|count| count > 0)
        || archive.settings.roots.iter().any(has_claims_to_check);
    Surveyor {
        settings: &archive.settings,
        catalog: &archive.catalog,
        index: if needs_index { archive.index().ok() } else { None },
        gate: &archive.gate,
        settled: Some(&archive.settled),
    }
}

pub fn reconcile(
    archive: &Archive,
    scope: &Scope,
    policy: &mut dyn Policy,
    monitor: &dyn Monitor,
) -> Result<Report, Error> {
    let Survey { mut pending, missing, problems, unclaimed, .. } =
        surveyor(archive).survey(scope, &mut |root, entry| policy.observe(root, entry))?;
    let arrivals = pending.iter().filter(|it| it.reason == Reason::New && !missing.is_empty());
    let arrivals: HashSet<FileKey> = arrivals.map(|it| file_key(&it.found)).collect();
    sort_by_urgency(&mut pending);
    policy.choose(&mut pending);
    let mut captured = capture_in_order(archive, pending, policy.workers(), monitor)?;
    let unclaimed = unclaimed.into_iter().map(|it| it.found.path).collect();
    captured.problems.extend(problems);
    Ok(Report { captured, gone: record_missing(archive, missing, &arrivals)?, unclaimed, unindexed: None })
}

/// A file that has arrived elsewhere is left to its capture, which records the move.
fn record_missing(
    archive: &Archive,
    missing: Vec<(PathBuf, PathBuf)>,
    arrivals: &HashSet<FileKey>,
) -> Result<u64, Error> {
    let mut gone = 0;
    for group in missing.chunks(1024) {
        let mut commit = archive.commit()?;
        let mut records = Vec::new();
        for (root, path) in group.iter().cloned() {
            let Some(key) = archive.catalog.file_at(&root, &path)?.filter(|key| !arrivals.contains(key))
            else {
                continue;
            };
            let (file, whole_path) = (archive.catalog.file(&key)?, root.join(&path));
            let Some(place) =
                file.live_places().find(|place| place.path() == whole_path && is_missing(&whole_path))
            else {
                continue;
            };
            let mut copies =
                file.live_places().filter(|other| other.sighting.version == place.sighting.version);
            let how =
                if copies.any(|copy| !is_missing(&copy.path())) { Departure::Moved } else { Departure::Gone };
            gone += u64::from(how == Departure::Gone);
            records.push(Record::Left(Left { file: key, how, at: Millis::now(), root, path }));
        }
        commit.add(Vec::new(), &records)?;
    }
    Ok(gone)
}

pub fn sync(archive: &Archive, monitor: &dyn Monitor) -> Result<Report, Error> {
    let reconciled = reconcile(archive, &Scope::All, &mut Everything, monitor);
    let is_complete = |it: &Report| it.captured.problems.is_empty() && it.unclaimed.is_empty();
    if reconciled.as_ref().is_ok_and(|report| report.captured.files > 0 && is_complete(report)) {
        monitor.all_durable();
    }
    let fresh_bytes = reconciled.as_ref().map_or(0, |report| report.captured.bytes);
    // What was stored before a failure should still be listed.
    let index = || match index_after(archive, fresh_bytes, usize::MAX, monitor) {
        Err(error) if error.is_unreadable() || error.is_newer() => Ok(Some(error)),
        indexed => indexed.map(|()| None),
    };
    let indexed = index();
    let mut report = reconciled?;
    report.unindexed = indexed?;
    if !report.unclaimed.is_empty() {
        let unclaimed = Scope::Paths(report.unclaimed.drain(..).collect());
        report.captured.add(reconcile(archive, &unclaimed, &mut Everything, monitor)?.captured);
        report.unindexed = index()?;
    }
    Ok(report)
}

/// The quiet files that are due for a comparison of every byte, with their sizes, smallest first.
pub fn unconfirmed(archive: &Archive) -> Result<Vec<(PathBuf, u64)>, Error> {
    Ok(archive.catalog.unconfirmed(quiet_since())?)
}
