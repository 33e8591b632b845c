//! Restores one session: decides for every file first, then writes.

use std::io;
use std::path::{Path, PathBuf};
use std::sync::Mutex;
use std::time::{Duration, UNIX_EPOCH};

use xscript_agents::{Descent, Found, Role, Root, open_regular};
use xscript_catalog::Content;
use xscript_store::{Stamp, Unpacker, VersionInfo};

use super::destination::{Draft, Folder, Unsynced};
use super::open_files::is_being_written;
use super::select::{Group, Item, Need};
use super::{Action, LiveFiles, Refusal, Restore, RestoredFile, RestoredSession};
use crate::capture::{Source, is_prefix_of};
use crate::streams::is_stream;
use crate::survey::Reason;
use crate::{Archive, Error, Monitor, Pending, Silent};

pub(super) struct Job<'a> {
    pub(super) archive: &'a Archive,
    pub(super) request: &'a Restore,
    pub(super) group: &'a Group,
    pub(super) root: Root,
    pub(super) in_place: bool,
    pub(super) live: &'a LiveFiles,
    pub(super) unsynced: &'a Unsynced,
    /// Makes a worker wait for the one that is mending, in place of giving up on the same damage.
    pub(super) mending: &'a Mutex<()>,
    /// Keeps two projects of one name from being given the same folder.
    pub(super) claiming: &'a Mutex<()>,
    pub(super) monitor: &'a dyn Monitor,
}

/// What is to happen to one file.
struct Step<'a> {
    item: &'a Item,
    /// Within the root.
    path: PathBuf,
    existing: Option<Found>,
    action: Action,
}

impl Step<'_> {
    /// A compressed file is not replaced but joined by a plain one, which Codex prefers.
    fn target(&self) -> PathBuf {
        let is_joined =
            matches!(self.action, Action::Replaced) && self.path.extension() != self.item.path.extension();
        self.item
            .path
            .file_name()
            .filter(|_| is_joined)
            .map_or(self.path.clone(), |name| self.path.with_file_name(name))
    }
}

pub(super) fn failure(error: impl ToString) -> Action {
    Action::Refused(Refusal::Failed(error.to_string()))
}

impl<'a> Job<'a> {
    pub(super) fn run(self, unpacker: &mut Unpacker) -> Result<RestoredSession, Error> {
        let layout = self.root.agent.layout();
        let renewed = match layout.renewal().filter(|_| self.in_place) {
            Some(renewal) => self.renew(renewal, unpacker)?,
            None => None,
        };
        let project = renewed.as_ref().map_or_else(|| self.project_folder(), |it| Some(it.project.clone()));
        let is_wanted = |item: &&Item| {
            let is_marker = layout.marker_for(&item.path).as_ref() == Some(&item.path);
            let is_done_apart = match &renewed {
                Some(renewed) => renewed.is_refused() || item.role == Role::Transcript || is_marker,
                None => self.in_place && is_stream(&item.path),
            };
            let is_copy = !self.in_place && self.request.folder_for(self.group).is_none();
            !is_done_apart && (is_copy || !item.is_twin)
        };
        let mut steps: Vec<Step<'_>> = Vec::new();
        for item in self.group.items.iter().filter(is_wanted) {
            let step = self.decide(item, project.as_deref().filter(|_| !item.is_twin))?;
            if !item.is_twin || steps.iter().all(|earlier| earlier.path != step.path) {
                steps.push(step);
            }
        }
        let is_refused = |step: &Step<'_>| matches!(step.action, Action::Refused(_));
        let mut refused = steps.iter().any(|step| step.item.role == Role::Transcript && is_refused(step));
        let transcript = steps.first().filter(|step| step.item.role == Role::Transcript).map(Step::target);
        steps.retain(|step| !refused || is_refused(step));
        let mut files = Vec::with_capacity(steps.len());
        for mut step in steps {
            let mut lost = 0;
            // A power cut must not leave a Codex thread's earlier rollout without the later one.
            if step.item.role == Role::Transcript && !files.is_empty() {
                self.unsynced.sync()?;
            }
            if !self.request.dry_run {
                match self.carry_out(&step, unpacker) {
                    Ok(bytes) => lost = bytes,
                    Err(error) if error.needs_rebuild() => return Err(error),
                    Err(error) => step.action = failure(error),
                }
            } else if matches!(step.action, Action::Created | Action::Replaced) {
                let (base, below) = self.route_to(&step.path);
                step.action = Folder::rehearse(&base, &below).map_or_else(failure, |()| step.action);
            }
            refused |= step.item.role == Role::Transcript && is_refused(&step);
            let bytes = step.item.version.info.size;
            self.monitor.advance(bytes);
            files.push(RestoredFile {
                path: self.root.path.join(step.target()),
                bytes,
                lost,
                action: step.action,
            });
        }
        let Group { session, requested, other_versions, .. } = self.group;
        let (session, other_versions) = (session.clone(), other_versions.clone());
        let mut restored = RestoredSession {
            session,
            requested: *requested,
            root: self.root,
            in_place: self.in_place,
            transcript,
            refused,
            other_versions,
            forked_version: self.group.forked_version,
            missing_ancestors: self.group.missing_ancestors.clone(),
            moved_from: Vec::new(),
            remarks: Vec::new(),
            next_step: None,
            files,
        };
        if let Some(renewed) = renewed {
            renewed.add_to(&mut restored);
        }
        Ok(restored)
    }

    /// The copies of a file that lie in the root now. Codex reads the plain one if it has both.
    pub(super) fn live_copies(&self, item: &Item) -> Vec<&'a Found> {
        let copies = self.live.get(&(item.version.info.file.clone(), self.root.path.clone()));
        let mut copies: Vec<&Found> = copies.into_iter().flatten().collect();
        copies.sort_by_key(|found| (found.relative != item.path, found.identity.compressed));
        copies
    }

    /// The project folder that all of the session's files go to.
    fn project_folder(&self) -> Option<PathBuf> {
        let layout = self.root.agent.layout();
        let head = self.group.items.first().filter(|item| item.role == Role::Transcript)?;
        match (self.request.folder_for(self.group), self.live_copies(head).first()) {
            (Some(cwd), _) => layout.project_folder_for(cwd),
            (None, Some(found)) => layout.project_folder_of(&found.relative),
            // A copy shows the files as they lay.
            (None, None) => layout.project_folder_of(&head.path).filter(|_| self.in_place),
        }
    }

    fn decide(&self, item: &'a Item, project: Option<&Path>) -> Result<Step<'a>, Error> {
        let (layout, key) = (self.root.agent.layout(), &item.version.info.file);
        let mut step = Step { item, path: item.path.clone(), existing: None, action: Action::Created };
        let Some(identity) =
            layout.identify_path(&item.path).filter(|it| it.was_archived_as(&key.session, &key.name))
        else {
            step.path = PathBuf::new();
            step.action = failure(format_args!(
                "the archive gives it the path {:?}, which is not this file's",
                item.path
            ));
            return Ok(step);
        };
        if let Some((project, old)) = project.zip(layout.project_folder_of(&item.path)) {
            step.path = project.join(item.path.strip_prefix(old).unwrap_or(&item.path));
        }
        let copies = self.live_copies(item);
        if let Some(copy) = copies
            .first()
            .filter(|_| item.role == Role::Transcript && copies.iter().all(|it| it.relative != step.path))
        {
            if project.is_some() {
                step.action = Action::Refused(Refusal::LiesElsewhere(copy.path.clone()));
                return Ok(step);
            }
            step.path.clone_from(&copy.relative);
            step.existing = Some((*copy).clone());
        }
        let path = self.root.path.join(&step.path);
        if step.existing.is_none() {
            step.existing = match path.symlink_metadata().map(|link| (link, path.metadata().ok())) {
                Ok((link, Some(metadata)))
                    if link.is_file() || copies.iter().any(|copy| copy.path == path) =>
                {
                    let identity = layout.identify_path(&step.path).unwrap_or(identity);
                    Some(Found {
                        agent: self.root.agent,
                        path,
                        relative: step.path.clone(),
                        identity,
                        metadata,
                        stream: None,
                    })
                }
                Ok(_) => {
                    step.action = failure("a link or something other than a file is there; move it away");
                    return Ok(step);
                }
                Err(_) => return Ok(step),
            };
        }
        if let Some(existing) = &step.existing {
            step.action = match self.compare(item, existing) {
                Err(error @ Error::Source { .. }) => failure(error),
                Err(error) if error.is_unreadable() => failure(error),
                action => action?,
            };
        }
        Ok(step)
    }

    pub(super) fn compare(&self, item: &Item, existing: &Found) -> Result<Action, Error> {
        let source =
            Source::of_file(&existing.path, open_regular(&existing.path), existing.identity.compressed)?;
        let size = item.version.info.size;
        let starts_with = |length| is_prefix_of(self.archive, &source, item.version.info.id, length);
        let session = &item.version.info.file.session;
        Ok(match item.need {
            _ if source.length == size && starts_with(size)? => Action::Identical,
            Need::Anything if self.in_place || !self.request.force => Action::Kept,
            Need::AtLeast if self.in_place && size > 0 && source.length > size && starts_with(size)? => {
                Action::Kept
            }
            Need::Prefix(bytes) if starts_with(bytes.min(size))? => Action::Kept,
            _ if !self.request.force => Action::Refused(Refusal::Differs),
            _ if self.root.agent.layout().is_open(&self.root.path, session)
                || is_being_written(&existing.path) =>
            {
                Action::Refused(Refusal::InUse)
            }
            _ => Action::Replaced,
        })
    }

    /// The folder of a path within the root: the part that may be a link, and the rest, which may not.
    fn route_to(&self, path: &Path) -> (PathBuf, PathBuf) {
        let folder = path.parent().unwrap_or(Path::new(""));
        match &self.request.to {
            Some(to) if !self.in_place => {
                (to.clone(), Path::new(self.root.agent.layout().home_folder()).join(folder))
            }
            _ => {
                // `projects` or one project's folder may have been moved and linked to. A scan reads from there too.
                let parts: Vec<&str> = folder.iter().map_while(|name| name.to_str()).collect();
                let is_followed = |&depth: &usize| {
                    let path = self.root.path.join(parts[..depth].iter().collect::<PathBuf>());
                    path.is_symlink()
                        && self.root.agent.layout().descent(&parts[..depth], &path) == Descent::Always
                };
                let depth = (2..=parts.len()).rfind(is_followed).unwrap_or(1);
                let base = self.root.path.join(folder.iter().take(depth).collect::<PathBuf>());
                (base, folder.iter().skip(depth).collect())
            }
        }
    }

    pub(super) fn folder_of(&self, path: &Path) -> Result<Folder<'a>, Error> {
        let (base, below) = self.route_to(path);
        Ok(Folder::create(&base, &below, self.unsynced)?)
    }

    /// Returns the bytes that had to be filled in for damage.
    fn carry_out(&self, step: &Step<'_>, unpacker: &mut Unpacker) -> Result<u64, Error> {
        let info = &step.item.version.info;
        let has_grown = matches!(step.action, Action::Kept) && step.item.need == Need::AtLeast;
        let replaces = match (&step.action, &step.existing) {
            (action, _) if self.in_place && (has_grown || matches!(action, Action::Identical)) => {
                self.folder_of(&step.path)?.touch(step.path.file_name().unwrap_or_default())?;
                return Ok(0);
            }
            (Action::Replaced, Some(existing)) => Some((existing, self.archive_first(existing)?)),
            (Action::Created, _) => None,
            _ => return Ok(0),
        };
        let folder = self.folder_of(&step.path)?;
        let target = step.target();
        let name = target.file_name().unwrap_or_default();
        let mut draft = folder.begin(name)?;
        let lost = self.copy(info, &mut draft, unpacker)?;
        if self.in_place && self.archive.is_writable() && (1..info.size).contains(&lost) {
            // What is readable is saved whether or not the archive has room for this note.
            if let Err(error) = self.archive_salvage(draft.temporary_path(), &target) {
                tracing::warn!("{error}");
            }
        }
        if info.size > 0 && lost == info.size {
            return Err(xscript_catalog::Error::Damaged { offset: 0 }.into());
        }
        // In place, an old mtime would have the client's next cleanup delete the file again.
        let mtime = u64::try_from(info.mtime).ok().filter(|_| !self.in_place);
        draft.seal(mtime.map(|nanoseconds| UNIX_EPOCH + Duration::from_nanos(nanoseconds)))?;
        if let Some((existing, archived)) = replaces
            && !existing.path.metadata().is_ok_and(|now| Stamp::from(&now) == archived)
        {
            return Err(Error::reading(&existing.path, io::Error::other("it changed just now; try again")));
        }
        draft.publish(replaces.is_some_and(|(existing, _)| existing.path.file_name() == Some(name)))?;
        Ok(lost)
    }

    /// Writes a version, and returns the bytes that had to be filled in. New damage is first given a chance to be
    /// mended.
    pub(super) fn copy(
        &self,
        info: &VersionInfo,
        draft: &mut Draft<'_>,
        unpacker: &mut Unpacker,
    ) -> Result<u64, Error> {
        let Archive { catalog, store, .. } = self.archive;
        let mut content = Content::new(catalog, &mut *unpacker, info.id, 0..info.size);
        let damaged_from = loop {
            match content.next_bytes() {
                Ok([]) => return Ok(0),
                Ok(bytes) => draft.write(bytes)?,
                Err(xscript_catalog::Error::Damaged { offset }) => break offset,
                Err(error) => return Err(error.into()),
            }
        };
        let turn = self.mending.lock();
        if let Err(error) = self.archive.attend_to_incidents(&Silent) {
            tracing::warn!("{error}");
        }
        drop(turn);
        // It may have the damaged pack in memory, and a mended one can have the same name.
        if !catalog.is_damaged(info.id)? {
            *unpacker = Unpacker::new(store);
        }
        let mut content = Content::new(catalog, unpacker, info.id, damaged_from..info.size).salvaging();
        while let bytes @ [_, ..] = content.next_bytes()? {
            draft.write(bytes)?;
        }
        Ok(content.lost())
    }

    /// Archives a copy with gaps as what it is, before a scan can take it for a newer version of the file.
    fn archive_salvage(&self, path: PathBuf, relative: &Path) -> Result<(), Error> {
        let agent = self.root.agent;
        let Some(identity) = agent.layout().identify_path(relative) else { return Ok(()) };
        let metadata = path.metadata().map_err(|cause| Error::reading(&path, cause))?;
        let found = Found { agent, path, relative: relative.to_owned(), identity, metadata, stream: None };
        self.archive
            .capture(vec![Pending::whole(Box::new(found), None, Reason::Salvaged)], 1, &Silent)
            .map(drop)
    }

    /// Archives every byte of a file that is about to be replaced, and returns the stamp that it had.
    pub(super) fn archive_first(&self, existing: &Found) -> Result<Stamp, Error> {
        let stamp =
            Stamp::from(&existing.path.metadata().map_err(|cause| Error::reading(&existing.path, cause))?);
        let root = self.in_place.then(|| self.root.path.clone());
        let pending = Pending::whole(Box::new(existing.clone()), root, Reason::Unconfirmed);
        let mut captured = self.archive.capture(vec![pending], 1, &Silent)?;
        match captured.problems.pop() {
            Some(problem) => Err(Error::reading(problem.path, problem.cause)),
            None if captured.withheld > 0 => {
                let cause = "part of it is excluded, so it cannot be archived first; move it away";
                Err(Error::reading(&existing.path, io::Error::other(cause)))
            }
            None if captured.files + captured.recognised == 0 => {
                Err(Error::reading(&existing.path, io::Error::other("it could not be archived first")))
            }
            None => Ok(stamp),
        }
    }
}
