//! Brings the archive up to date with the source folders.

use std::collections::HashSet;
use std::path::PathBuf;

use xscript_agents::{Entry, Role, Root};
use xscript_store::{Departure, FileKey, Millis, Record};

use crate::capture::{file_key, sort_by_urgency};
use crate::streams::Depth;
use crate::survey::{Reason, Survey, Surveyor, is_missing, quiet_since};
use crate::{Archive, Captured, Error, Monitor, Pending, Scope, Silent};

/// How one caller wants a reconciliation done.
pub trait Policy {
    /// Sees everything that the scan comes across.
    fn observe(&mut self, _root: &Root, _entry: &Entry) {}

    /// Removes the files that are not to be read now. They come in the order in which they should be read.
    fn choose(&mut self, _pending: &mut Vec<Pending>) {}

    /// The most threads to use.
    fn workers(&self) -> usize {
        usize::MAX
    }
}

/// Reads all that there is to read, on every core.
pub struct Everything;

impl Policy for Everything {}

#[derive(Debug, Default)]
pub struct Report {
    pub captured: Captured,
    /// How many files were found deleted.
    pub gone: u64,
    /// Files that wait for an archived session to use them, because they may be excluded or forgotten.
    pub unclaimed: Vec<PathBuf>,
    /// Why something that is archived could not be indexed.
    pub unindexed: Option<Error>,
}

impl Archive {
    pub(crate) fn surveyor(&self) -> Surveyor<'_> {
        let has_claims_to_check = |root: &Root| {
            let layout = root.agent.layout();
            layout.tops().iter().any(|top| layout.is_kept_only_in_use(top) && root.path.join(top).exists())
        };
        let needs_index = self.gate.excludes_any()
            || self.catalog.tombstones().is_ok_and(|count| count > 0)
            || self.settings.roots.iter().any(has_claims_to_check);
        Surveyor {
            settings: &self.settings,
            catalog: &self.catalog,
            index: if needs_index { self.index().ok() } else { None },
            gate: &self.gate,
            depth: Depth::Close(&self.settled),
        }
    }

    /// Archives what has changed within `scope`, and records what is gone.
    pub fn reconcile(
        &self,
        scope: &Scope,
        policy: &mut dyn Policy,
        monitor: &dyn Monitor,
    ) -> Result<Report, Error> {
        let Survey { mut pending, missing, problems, unclaimed, .. } =
            self.surveyor().survey(scope, &mut |root, entry| policy.observe(root, entry))?;
        let arrivals = pending.iter().filter(|it| it.reason == Reason::New && !missing.is_empty());
        let arrivals: HashSet<FileKey> = arrivals.map(|it| file_key(&it.found)).collect();
        sort_by_urgency(&mut pending);
        policy.choose(&mut pending);
        let mut captured = self.capture_in_order(pending, policy.workers(), monitor)?;
        let unclaimed = unclaimed.into_iter().map(|it| it.found.path).collect();
        captured.problems.extend(problems);
        Ok(Report { captured, gone: self.record_missing(missing, &arrivals)?, unclaimed, unindexed: None })
    }

    /// A project's marker comes before the files that it speaks for. With exclusions, a list of names keeps only those of
    /// archived sessions, so it comes after them.
    pub(crate) fn capture_in_order(
        &self,
        mut pending: Vec<Pending>,
        workers: usize,
        monitor: &dyn Monitor,
    ) -> Result<Captured, Error> {
        let is_marker = |Pending { found, .. }: &mut Pending| {
            found.agent.layout().marker_for(&found.relative).as_ref() == Some(&found.relative)
        };
        let is_list = |Pending { found, .. }: &mut Pending| {
            self.gate.excludes_any() && found.agent.layout().role(&found.identity.name) == Role::Names
        };
        let markers: Vec<Pending> = pending.extract_if(.., is_marker).collect();
        let lists: Vec<Pending> = pending.extract_if(.., is_list).collect();
        let mut captured = self.capture(markers, 1, &Silent)?;
        captured.add(self.capture(pending, workers, monitor)?);
        captured.add(self.capture(lists, 1, monitor)?);
        Ok(captured)
    }

    /// A file that has arrived elsewhere is left to its capture, which records the move.
    fn record_missing(
        &self,
        missing: Vec<(PathBuf, PathBuf)>,
        arrivals: &HashSet<FileKey>,
    ) -> Result<u64, Error> {
        let mut gone = 0;
        for group in missing.chunks(1024) {
            let mut commit = self.commit()?;
            let mut records = Vec::new();
            for (root, path) in group {
                let Some(key) = self.catalog.file_at(root, path)?.filter(|key| !arrivals.contains(key))
                else {
                    continue;
                };
                let (file, whole_path) = (self.catalog.file(&key)?, root.join(path));
                let Some(place) =
                    file.live_places().find(|place| place.path() == whole_path && is_missing(&whole_path))
                else {
                    continue;
                };
                let mut copies =
                    file.live_places().filter(|other| other.sighting.version == place.sighting.version);
                let how = if copies.any(|copy| !is_missing(&copy.path())) {
                    Departure::Moved
                } else {
                    Departure::Gone
                };
                gone += u64::from(how == Departure::Gone);
                records.push(Record::Left {
                    file: key,
                    how,
                    at: Millis::now(),
                    root: root.clone(),
                    path: path.clone(),
                });
            }
            commit.add(Vec::new(), &records)?;
        }
        Ok(gone)
    }

    /// Archives and indexes everything once.
    pub fn sync(&self, monitor: &dyn Monitor) -> Result<Report, Error> {
        let reconciled = self.indexing_beside(|| self.reconcile(&Scope::All, &mut Everything, monitor));
        let is_complete = |it: &Report| it.captured.problems.is_empty() && it.unclaimed.is_empty();
        if reconciled.as_ref().is_ok_and(|report| report.captured.files > 0 && is_complete(report)) {
            monitor.all_durable();
        }
        // What was stored before a failure should still be listed.
        let index = || match self.index_all(monitor) {
            Err(error) if error.is_unreadable() || error.is_newer() => Ok(Some(error)),
            indexed => indexed.map(|()| None),
        };
        let indexed = index();
        let mut report = reconciled?;
        report.unindexed = indexed?;
        if !report.unclaimed.is_empty() {
            let unclaimed = Scope::Paths(report.unclaimed.drain(..).collect());
            report.captured.add(self.reconcile(&unclaimed, &mut Everything, monitor)?.captured);
            report.unindexed = index()?;
        }
        Ok(report)
    }

    /// The quiet files that are due for a comparison of every byte, with their sizes, smallest first.
    pub fn unconfirmed(&self) -> Result<Vec<(PathBuf, u64)>, Error> {
        Ok(self.catalog.unconfirmed(quiet_since())?)
    }
}
