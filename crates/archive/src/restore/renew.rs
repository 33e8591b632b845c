//! Restores the transcript of a client that would delete an exact copy again, or one that has a stale twin.

use std::io::{self, BufReader, BufWriter, Write};
use std::path::{Path, PathBuf};

use xscript_agents::{Found, Reach, Renewal, Role, open_regular};
use xscript_index::State;
use xscript_store::{Context, Stamp, Unpacker};

use super::open_files::is_being_written;
use super::select::{Item, Need};
use super::write::{Job, failure};
use super::{Action, Refusal, RestoredFile, RestoredSession};
use crate::Error;

pub(super) struct Renewed {
    /// The folder within the root that the session's other files go to.
    pub project: PathBuf,
    transcript: PathBuf,
    file: RestoredFile,
    remarks: Vec<String>,
}

impl Renewed {
    pub(super) fn is_refused(&self) -> bool {
        matches!(self.file.action, Action::Refused(_))
    }

    pub(super) fn add_to(self, restored: &mut RestoredSession) {
        restored.refused |= self.is_refused();
        restored.transcript = Some(self.transcript);
        restored.remarks = self.remarks;
        restored.files.insert(0, self.file);
    }
}

impl Job<'_> {
    /// `None` if the session has no transcript of its own.
    pub(super) fn renew(
        &self,
        renewal: &dyn Renewal,
        unpacker: &mut Unpacker,
    ) -> Result<Option<Renewed>, Error> {
        let layout = self.root.agent.layout();
        let key = |item: &Item| item.version.info.file.clone();
        let is_at_its_path = |item: &&Item| {
            layout
                .identify_path(&item.path)
                .is_some_and(|it| it.was_archived_as(&key(item).session, &key(item).name))
        };
        let head =
            self.group.items.first().filter(|item| item.role == Role::Transcript).filter(is_at_its_path);
        let Some(item) = head else { return Ok(None) };
        let session =
            self.group.session.as_ref().map(|key| self.archive.index()?.session(key).map_err(Error::from));
        let session = session.transpose()?.flatten();
        let copies = self.live_copies(item);
        let cwd = match self.request.folder_for(self.group) {
            Some(folder) => Some(folder.to_owned()),
            None => {
                let recorded = || session.as_ref()?.cwd.clone();
                copies.iter().find_map(|copy| copy.stated_folder()).or_else(recorded).map(PathBuf::from)
            }
        };
        let turn = self.claiming.lock();
        let Some(project) = renewal.project_folder(&self.root.path, cwd.as_deref(), &item.path) else {
            return Ok(None);
        };
        let within: PathBuf = item.path.iter().skip(project.iter().count()).collect();
        let target = renewal.path(&project.join(within));
        let marked = cwd.as_deref().map_or(Ok(()), |cwd| self.mark(&target, cwd));
        drop(turn);

        let mut twins: Vec<&Found> =
            copies.into_iter().filter(|copy| copy.relative.starts_with(&project)).collect();
        twins.sort_by_key(|twin| twin.relative != target);
        let is_whole = session.is_some_and(|session| session.state == State::Present);
        let mut remarks = Vec::new();
        let mut lost = 0;
        let done = marked.and_then(|()| self.weigh(item, &twins, is_whole)).and_then(|action| {
            if matches!(action, Action::Created | Action::Replaced) && !self.request.dry_run {
                lost = self.write_renewed(renewal, item, &target, &twins, unpacker, &mut remarks)?;
            }
            Ok(action)
        });
        let action = match done {
            Err(error) if error.needs_rebuild() => return Err(error),
            done => done.unwrap_or_else(failure),
        };
        let transcript = match twins.first() {
            Some(twin) if !matches!(action, Action::Replaced) => twin.relative.clone(),
            _ => target,
        };
        let file = RestoredFile {
            path: self.root.path.join(&transcript),
            bytes: item.version.info.size,
            lost,
            action,
        };
        self.monitor.advance(file.bytes);
        Ok(Some(Renewed { project, transcript, file, remarks }))
    }

    /// Says whose folder this is, unless the client has.
    fn mark(&self, transcript: &Path, cwd: &Path) -> Result<(), Error> {
        let marker = self.root.agent.layout().marker_for(transcript);
        let is_missing = |marker: &PathBuf| self.root.path.join(marker).symlink_metadata().is_err();
        let Some(marker) = marker.filter(|marker| is_missing(marker) && !self.request.dry_run) else {
            return Ok(());
        };
        let folder = self.folder_of(&marker)?;
        let mut draft = folder.begin(marker.file_name().unwrap_or_default())?;
        draft.write(cwd.as_os_str().as_encoded_bytes())?;
        draft.seal(None)?;
        Ok(draft.publish(false)?)
    }

    /// `is_whole` says that the client has lost no turn, in whatever format it has them.
    fn weigh(&self, item: &Item, twins: &[&Found], is_whole: bool) -> Result<Action, Error> {
        let Some(first) = twins.first() else { return Ok(Action::Created) };
        let layout = self.root.agent.layout();
        let is_doomed = |twin| !layout.cleanup(&self.root.path, &[twin], Reach::Projects).due.is_empty();
        let action = match self.compare(item, first)? {
            Action::Identical if twins.len() > 1 || is_doomed(first) => Action::Replaced,
            Action::Kept if twins.len() > 1 && self.request.force => Action::Replaced,
            Action::Refused(Refusal::Differs) if is_whole && item.need != Need::Exact => Action::Kept,
            action => action,
        };
        let is_in_use =
            matches!(action, Action::Replaced) && twins.iter().any(|twin| is_being_written(&twin.path));
        Ok(if is_in_use { Action::Refused(Refusal::InUse) } else { action })
    }

    /// Returns the bytes that had to be filled in for damage.
    fn write_renewed(
        &self,
        renewal: &dyn Renewal,
        item: &Item,
        target: &Path,
        twins: &[&Found],
        unpacker: &mut Unpacker,
        remarks: &mut Vec<String>,
    ) -> Result<u64, Error> {
        let stamps: Vec<Stamp> =
            twins.iter().map(|twin| self.archive_first(twin)).collect::<Result<_, _>>()?;
        let folder = self.folder_of(target)?;
        let mut exact = folder.begin(target.with_added_extension("exact").file_name().unwrap_or_default())?;
        let lost = self.copy(&item.version.info, &mut exact, unpacker)?;
        if lost > 0 && lost == item.version.info.size {
            return Err(xscript_catalog::Error::Damaged { offset: 0 }.into());
        }
        let draft = folder.begin(target.file_name().unwrap_or_default())?;
        let write = || {
            let mut output = BufWriter::new(draft.file());
            let remark =
                renewal.renew(&mut BufReader::new(open_regular(&exact.temporary_path())?), &mut output)?;
            output.flush().map(|()| remark)
        };
        let remark = write().cannot("write", &self.root.path.join(target))?;
        draft.seal(None)?;
        for (twin, archived) in twins.iter().zip(stamps) {
            if !twin.path.metadata().is_ok_and(|now| Stamp::from(&now) == archived) {
                return Err(Error::reading(&twin.path, io::Error::other("it changed just now; try again")));
            }
        }
        draft.publish(twins.iter().any(|twin| twin.relative == target))?;
        remarks.push(remark);
        for twin in twins.iter().filter(|twin| twin.relative != target) {
            self.unsynced.sync()?;
            std::fs::remove_file(&twin.path).cannot("remove", &twin.path)?;
            let name = twin.path.file_name().unwrap_or_default().display();
            remarks
                .push(format!("Its twin {name} was archived and removed, or the cleanup would take both."));
        }
        Ok(lost)
    }
}
