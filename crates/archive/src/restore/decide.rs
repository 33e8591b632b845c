//! Decides what is to happen to each file of a session, and changes nothing.

use std::io;
use std::path::{Path, PathBuf};

use xscript_agents::{Found, Handover, Importer, Reach, Renewal, Role, Way};
use xscript_catalog::Content;
use xscript_index::{Source as Now, State};
use xscript_store::Unpacker;

use super::group::{Item, Need};
use super::job::Job;
use super::open_files::is_being_written;
use super::step::{Means, Step};
use super::{Action, Refusal};
use crate::Error;
use crate::capture::{Source, is_prefix_of};
use crate::streams::is_stream;

/// Where a document goes that the person has to import.
const DOCUMENTS: &str = "restored";

fn document_path(item: &Item) -> PathBuf {
    Path::new(DOCUMENTS).join(item.path.with_extension("json").file_name().unwrap_or_default())
}

impl<'a> Job<'a> {
    /// `project` is the folder within the root that the session's files go to.
    pub(super) fn decide(
        &self,
        item: &'a Item,
        project: Option<&Path>,
        unpacker: &mut Unpacker,
    ) -> Result<Step<'a>, Error> {
        let (about, key) = (self.root.agent.description(), &item.version.info.file);
        let identity = about.layout.identify_path(&item.path);
        if !identity.is_some_and(|it| it.was_archived_as(&key.session, &key.name)) {
            let cause = format!("the archive gives it the path {:?}, which is not this file's", item.path);
            let action = Action::Refused(Refusal::Failed(cause));
            return Ok(Step { action, ..Step::new(item, PathBuf::new()) });
        }
        let mut step = Step::new(item, item.path.clone());
        if let Some((project, old)) = project.zip(about.layout.project_folder_of(&item.path)) {
            step.path = project.join(item.path.strip_prefix(old).unwrap_or(&item.path));
        }
        let decided = match about.renewal.zip(project) {
            _ if !self.in_place => self.decide_copy(&mut step, project.is_some()),
            _ if is_stream(&item.path) => self.decide_rows(&mut step, unpacker),
            Some((renewal, project)) if item.role == Role::Transcript => {
                self.decide_renewal(&mut step, renewal, project)
            }
            _ => self.decide_copy(&mut step, project.is_some()),
        };
        decided.or_else(|error| step.fail(error))?;
        Ok(step)
    }

    /// The document for a client's import, which goes beside a copy of its stream.
    pub(super) fn document(
        &self,
        item: &'a Item,
        unpacker: &mut Unpacker,
    ) -> Result<Option<Step<'a>>, Error> {
        if self.in_place || !is_stream(&item.path) {
            return Ok(None);
        }
        let Some(database) = self.root.agent.description().database else { return Ok(None) };
        let mut step = Step::new(item, document_path(item));
        match self.read_stream(&mut step, unpacker, |stream| database.document(stream)) {
            Ok(document) => step.means = Means::Rows(Way::ByHand { document, advice: String::new() }),
            Err(error) => step.fail(error)?,
        }
        Ok(Some(step))
    }

    fn read_stream<T>(
        &self,
        step: &mut Step<'_>,
        unpacker: &mut Unpacker,
        read: impl FnOnce(&mut dyn io::BufRead) -> io::Result<T>,
    ) -> Result<T, Error> {
        let info = &step.item.version.info;
        let mut stream = Content::new(&self.archive.catalog, unpacker, info.id, 0..info.size).salvaging();
        let value = read(&mut stream).map_err(|cause| Error::reading(&step.item.path, cause))?;
        step.lost = stream.lost();
        Ok(value)
    }

    fn decide_rows(&self, step: &mut Step<'a>, unpacker: &mut Unpacker) -> Result<(), Error> {
        if self.root.agent.description().database.is_none() {
            return Ok(());
        }
        let mut importers = self.importers.borrow_mut();
        let program = self.request.programs.get(&self.root.agent).map(PathBuf::as_path);
        let importer =
            importers.entry(self.root.clone()).or_insert_with(|| Importer::new(&self.root.path, program));
        let (item, moved_to) = (step.item, self.request.folder_for(self.group.session.as_ref()));
        let id = &item.version.info.file.session;
        let handover = self.read_stream(step, unpacker, |stream| importer.prepare(id, stream, moved_to))?;
        let Some(Handover { replaces, differs, deletes, way }) = handover else {
            step.action = Action::Identical;
            return Ok(());
        };
        step.existing =
            replaces.into_iter().filter_map(|stream| Found::of_stream(&self.root, stream)).collect();
        step.action = match differs {
            true if !self.request.force && item.need == Need::Anything => Action::Kept,
            true if !self.request.force => Action::Refused(Refusal::Differs),
            _ if step.existing.is_empty() => Action::Created,
            _ => Action::Replaced,
        };
        if matches!(way, Way::ByHand { .. }) && step.writes() {
            step.path = document_path(item);
        }
        step.means = Means::Rows(way);
        if deletes { self.count_displaced(step) } else { Ok(()) }
    }

    fn decide_renewal(
        &self,
        step: &mut Step<'a>,
        renewal: &'static dyn Renewal,
        project: &Path,
    ) -> Result<(), Error> {
        step.means = Means::Renew(renewal);
        step.path = renewal.path(&step.path);
        step.existing = self.live_copies(step.item).into_iter().cloned().collect();
        step.existing.retain(|it| it.relative.starts_with(project));
        step.existing.sort_by_key(|twin| twin.relative != step.path);
        let Some(first) = step.existing.first() else { return Ok(()) };
        let has_twin = step.existing.len() > 1;
        let is_doomed =
            || !self.root.agent.layout().cleanup(&self.root.path, &[first], Reach::Projects).due.is_empty();
        let is_whole = match &self.group.session {
            Some(key) => self.archive.index()?.state_now(key, self.sources)? == Some(State::Present),
            None => false,
        };
        let is_archived = |it| matches!(self.compare(step.item, it), Ok(Action::Identical));
        let is_outmoded = renewal.is_outmoded(first) && step.existing.iter().any(is_archived);
        step.action = match self.compare(step.item, first)? {
            _ if is_outmoded => self.replace(&step.existing),
            Action::Identical if has_twin || is_doomed() => self.replace(&step.existing),
            Action::Kept if has_twin && self.request.force => self.replace(&step.existing),
            // It has lost no turn, in whatever format it has them.
            Action::Refused(Refusal::Differs) if is_whole && step.item.need != Need::Exact => Action::Kept,
            Action::Replaced if is_whole && step.item.need != Need::Exact && !has_twin && !is_doomed() => {
                Action::Kept
            }
            Action::Replaced => self.replace(&step.existing),
            action => action,
        };
        if !step.writes() {
            step.path.clone_from(&first.relative);
        }
        self.count_displaced(step)
    }

    fn decide_copy(&self, step: &mut Step<'a>, has_project: bool) -> Result<(), Error> {
        let (item, copies) = (step.item, self.live_copies(step.item));
        let lies_elsewhere =
            item.role == Role::Transcript && copies.iter().all(|copy| copy.relative != step.path);
        let path = self.root.path.join(&step.path);
        let elsewhere = if lies_elsewhere { copies.first() } else { None };
        let existing = match (elsewhere, path.symlink_metadata()) {
            (Some(copy), _) if has_project => {
                step.action = Action::Refused(Refusal::LiesElsewhere(copy.path.clone()));
                return Ok(());
            }
            (Some(copy), _) => Some(Found::clone(copy)),
            (None, Err(_)) => return Ok(()),
            (None, Ok(link)) => match copies.iter().find(|copy| copy.path == path) {
                Some(copy) => Some(Found::clone(copy)),
                None if link.is_file() => self.found_at(path, &step.path, item),
                None => None,
            },
        };
        let Some(existing) = existing else {
            let cause = "a link or something other than a file is there; move it away";
            step.action = Action::Refused(Refusal::Failed(cause.into()));
            return Ok(());
        };
        step.action = self.compare(item, &existing)?;
        step.path.clone_from(&existing.relative);
        // A compressed file is not replaced but joined by a plain one, which Codex prefers.
        if step.writes() && step.path.extension() != item.path.extension() {
            step.path.set_file_name(item.path.file_name().unwrap_or_default());
        }
        step.existing.push(existing);
        self.count_displaced(step)
    }

    /// The file at `path`, taken for a copy of `item` at `relative`.
    pub(super) fn found_at(&self, path: PathBuf, relative: &Path, item: &Item) -> Option<Found> {
        let (agent, key) = (self.root.agent, &item.version.info.file);
        let mut identity = agent.layout().identify_path(relative)?;
        if identity.name == key.name {
            identity.session.clone_from(&key.session);
        }
        let metadata = path.metadata().ok()?;
        Some(Found { agent, path, relative: relative.to_owned(), identity, metadata, stream: None })
    }

    fn compare(&self, item: &Item, existing: &Found) -> Result<Action, Error> {
        let source = Source::of_file(&existing.path, existing.identity.compressed)?;
        let info = &item.version.info;
        let size = info.size;
        let starts_with = |length| is_prefix_of(self.archive, &source, info.id, length);
        let is_buried = item.hides_turns || matches!(self.sources.get(&info.file), Some(Now::Buried));
        let would_gain =
            self.in_place && item.role == Role::Transcript && (is_buried || !item.continuations.is_empty());
        Ok(match item.need {
            _ if !would_gain && source.length == size && starts_with(size)? => Action::Identical,
            Need::Anything if self.in_place || !self.request.force => Action::Kept,
            Need::AtLeast
                if !would_gain && self.in_place && size > 0 && source.length > size && starts_with(size)? =>
            {
                Action::Kept
            }
            Need::Prefix(bytes) if starts_with(bytes.min(size))? => Action::Kept,
            _ if !self.request.force => Action::Refused(Refusal::Differs),
            _ => self.replace(std::slice::from_ref(existing)),
        })
    }

    fn replace(&self, existing: &[Found]) -> Action {
        let is_open = |it: &Found| {
            self.root.agent.layout().is_open(&self.root.path, &it.identity.session)
                || is_being_written(&it.path)
        };
        if existing.iter().any(is_open) { Action::Refused(Refusal::InUse) } else { Action::Replaced }
    }

    fn count_displaced(&self, step: &mut Step<'_>) -> Result<(), Error> {
        if self.in_place && matches!(step.action, Action::Replaced | Action::Refused(Refusal::Differs)) {
            let (index, key) = (self.archive.index()?, &step.item.version.info.file);
            step.displaced =
                index.displaced_by(&index.file(key)?, &step.item.versions(true), self.sources.get(key))?;
        }
        Ok(())
    }
}
