//! Restores one session: decides for every file first, then writes.

use std::cell::RefCell;
use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::Mutex;

use xscript_agents::{Found, Importer, Renewal, Role, Root, Way};
use xscript_store::Unpacker;

use super::app::{self, is_of_app};
use super::group::{Group, Item};
use super::live::{LiveFiles, copies_of};
use super::step::{Means, Step};
use super::unsynced::Unsynced;
use super::{Action, Restore, RestoredFile, RestoredSession};
use crate::unarchived::Sources;
use crate::{Archive, Error, Monitor};

pub(super) struct Job<'a> {
    pub(super) archive: &'a Archive,
    pub(super) request: &'a Restore,
    pub(super) group: &'a Group,
    pub(super) root: Root,
    pub(super) in_place: bool,
    pub(super) live: &'a LiveFiles,
    /// The changes that could not be archived beforehand.
    pub(super) sources: &'a Sources,
    pub(super) unsynced: &'a Unsynced,
    pub(super) importers: &'a RefCell<HashMap<Root, Importer>>,
    /// Makes a worker wait for the one that is mending, in place of giving up on the same damage.
    pub(super) mending: &'a Mutex<()>,
    /// Keeps two projects of one name from being given the same folder.
    pub(super) claiming: &'a Mutex<()>,
    pub(super) monitor: &'a dyn Monitor,
}

impl<'a> Job<'a> {
    pub(super) fn run(self, unpacker: &mut Unpacker) -> Result<RestoredSession, Error> {
        let mut steps = self.steps(unpacker)?;
        let head = steps.first().filter(|step| step.item.role == Role::Transcript);
        let is_by_hand =
            |step: &&Step<'_>| step.writes() && matches!(step.means, Means::Rows(Way::ByHand { .. }));
        let mut restored = RestoredSession {
            session: self.group.session.clone(),
            requested: self.group.requested,
            root: self.root.clone(),
            in_place: self.in_place,
            transcript: head.filter(|step| !is_by_hand(step)).map(|step| step.path.clone()),
            refused: steps.iter().any(|step| step.item.role == Role::Transcript && step.is_refused()),
            displaced: head.and_then(|step| step.displaced),
            other_versions: self.group.other_versions.clone(),
            forked_version: self.group.forked_version,
            missing_ancestors: self.group.missing_ancestors.clone(),
            moved_from: Vec::new(),
            remarks: Vec::new(),
            next_step: None,
            files: Vec::with_capacity(steps.len()),
        };
        steps.retain(|step| !restored.refused || step.is_refused());
        for mut step in steps {
            // A power cut must not leave a Codex thread's earlier rollout without the later one.
            if step.item.role == Role::Transcript && !restored.files.is_empty() {
                self.unsynced.sync()?;
            }
            let bytes = match &step.means {
                Means::Rows(Way::ByHand { document, .. }) => document.len() as u64,
                _ => step.item.version.info.size,
            };
            self.carry_out(&mut step, &mut restored, unpacker).or_else(|error| step.fail(error))?;
            restored.refused |= step.item.role == Role::Transcript && step.is_refused();
            self.monitor.advance(step.item.version.info.size);
            let path = self.base_of(&step.path).join(&step.path);
            restored.files.push(RestoredFile { path, bytes, lost: step.lost, action: step.action });
        }
        if !restored.refused {
            self.put_back_for_app(&mut restored, unpacker)?;
        }
        Ok(restored)
    }

    /// Writes those of an app's files that are missing. One that is there has more than the archive, so it always stays.
    fn put_back_for_app(&self, restored: &mut RestoredSession, unpacker: &mut Unpacker) -> Result<(), Error> {
        let agent = self.root.agent;
        for item in self.group.items.iter().filter(|item| is_of_app(agent, item) && !item.is_twin) {
            let bytes = item.version.info.size;
            self.monitor.advance(bytes);
            let root = match self.in_place {
                true => app::folder_for(&self.archive.settings, agent, item),
                false => Some(self.root.clone()),
            };
            let Some(root) = root else { continue };
            let path = root.path.join(&item.path);
            if path.symlink_metadata().is_ok() {
                restored.files.push(RestoredFile { path, bytes, lost: 0, action: Action::Kept });
                continue;
            }
            let job = Job { root, ..*self };
            let mut step = job.decide(item, None, unpacker)?;
            // The app may have written it just now.
            if step.existing.is_empty() {
                job.carry_out(&mut step, restored, unpacker).or_else(|error| step.fail(error))?;
            } else {
                step.action = Action::Kept;
            }
            restored.files.push(RestoredFile { path, bytes, lost: step.lost, action: step.action });
        }
        Ok(())
    }

    fn steps(&self, unpacker: &mut Unpacker) -> Result<Vec<Step<'a>>, Error> {
        let about = self.root.agent.description();
        let renewal = if self.in_place { about.renewal } else { None };
        let project = match renewal {
            Some(renewal) => self.claim_project_folder(renewal),
            None => self.project_folder(),
        };
        let is_copy = !self.in_place && self.request.folder_for(self.group.session.as_ref()).is_none();
        let mut steps: Vec<Step<'_>> = Vec::new();
        for item in self.group.items.iter().filter(|item| is_copy || !item.is_twin) {
            if is_of_app(self.root.agent, item) {
                continue;
            }
            // The folder that was claimed has its own.
            if renewal.is_some()
                && project.is_some()
                && about.marker_for(&item.path).as_ref() == Some(&item.path)
            {
                continue;
            }
            let folder = if item.is_twin { None } else { project.as_deref() };
            let step = self.decide(item, folder, unpacker)?;
            if !item.is_twin || steps.iter().all(|earlier| earlier.path != step.path) {
                steps.push(step);
            }
        }
        if let Some(head) = steps.first().filter(|step| !step.is_refused()) {
            steps.extend(self.document(head.item, unpacker)?);
        }
        Ok(steps)
    }

    /// The copies of a file that lie in the root now. Codex reads the plain one if it has both.
    pub(super) fn live_copies(&self, item: &Item) -> Vec<&'a Found> {
        let mut copies: Vec<&Found> = copies_of(self.live, item, &self.root).iter().collect();
        copies.sort_by_key(|found| (found.relative != item.path, found.identity.compressed));
        copies
    }

    /// The project folder that all of the session's files go to.
    fn project_folder(&self) -> Option<PathBuf> {
        let layout = self.root.agent.layout();
        let head = self.group.items.first().filter(|item| item.role == Role::Transcript)?;
        match (self.request.folder_for(self.group.session.as_ref()), self.live_copies(head).first()) {
            (Some(cwd), _) => layout.project_folder_for(cwd),
            (None, Some(found)) => layout.project_folder_of(&found.relative),
            (None, None) if self.in_place => layout.project_folder_of(&head.path),
            // A copy shows the files as they lay.
            (None, None) => None,
        }
    }

    /// The same, for a client whose folders are named differently on each machine.
    fn claim_project_folder(&self, renewal: &dyn Renewal) -> Option<PathBuf> {
        if self.group.session.is_none() && self.group.folder.is_none() {
            return None;
        }
        let first = self.group.items.first()?;
        let live = || self.live_copies(first).iter().find_map(|copy| copy.stated_folder());
        let stated = if first.role == Role::Transcript { live() } else { None };
        let known = stated.or(self.group.folder.clone()).map(PathBuf::from);
        let cwd = self.request.folder_for(self.group.session.as_ref()).map(Path::to_owned).or(known);
        let _turn = self.claiming.lock();
        let project = renewal.project_folder(&self.root.path, cwd.as_deref(), &first.path)?;
        // What keeps the marker from being written does the same to the session's files, whose steps then say so.
        if !self.request.dry_run
            && let Some(cwd) = cwd
            && let Err(error) = self.mark(&project, &cwd)
        {
            tracing::warn!("{error}");
        }
        Some(project)
    }
}
