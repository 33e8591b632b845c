//! Carries out what was decided for a file. Nothing is replaced that has not just been archived.

use std::io::{self, BufReader, BufWriter, Write};
use std::path::{Path, PathBuf};
use std::rc::Rc;
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use xscript_agents::{Continuation, Descent, Found, Role, Way, open_regular};
use xscript_catalog::Content;
use xscript_store::{Context, Stamp, Unpacker, VersionInfo};

use super::app::is_of_app;
use super::destination::{Draft, Folder};
use super::group::{Item, Need};
use super::job::Job;
use super::step::{Means, Step};
use super::{Action, RestoredSession};
use crate::capture::capture;
use crate::gate::{Admission, Arrival};
use crate::pending::Reason;
use crate::upkeep::attend_to_incidents;
use crate::{Archive, Error, Pending, Silent};

fn refusal(existing: &Found, cause: &str) -> Error {
    match &existing.stream {
        Some(stream) => {
            Error::reading(&existing.path, io::Error::other(format!("session {}: {cause}", stream.id)))
        }
        None => Error::reading(&existing.path, io::Error::other(cause)),
    }
}

/// Changes with the content of a file, or with the rows of a session.
fn stamp_of(existing: &Found) -> Result<Stamp, Error> {
    let stamp = match existing.agent.description().database.zip(existing.stream.as_deref()) {
        Some((database, stream)) => database.close_marks(&[stream]).map(|marks| Stamp {
            length: 0,
            mtime: marks.iter().sum(),
            ctime: 0,
            inode: 0,
        }),
        None => existing.path.metadata().map(|metadata| Stamp::from(&metadata)),
    };
    stamp.map_err(|cause| Error::reading(&existing.path, cause))
}

/// What is about to be replaced, as it was when it was archived.
type Archived<'a> = Vec<(&'a Found, Stamp)>;

/// To be called at the last moment.
fn expect_unchanged(archived: &Archived<'_>) -> Result<(), Error> {
    for (existing, then) in archived {
        if stamp_of(existing)? != *then {
            return Err(refusal(existing, "it changed just now; try again"));
        }
    }
    Ok(())
}

impl Job<'_> {
    /// The folder that a path within the root starts from. A root can be a database, and documents then go beside it.
    pub(super) fn base_of(&self, path: &Path) -> &Path {
        let is_beside = self.root.path.is_file() && !crate::streams::is_stream(path);
        match self.root.path.parent() {
            Some(folder) if is_beside => folder,
            _ => &self.root.path,
        }
    }

    /// The folder of a path within the root: the part that may be a link, and the rest, which may not.
    fn route_to(&self, path: &Path) -> (PathBuf, PathBuf) {
        let folder = path.parent().unwrap_or(Path::new(""));
        match &self.request.to {
            Some(to) if !self.in_place => {
                (to.clone(), Path::new(self.root.agent.description().home_folder).join(folder))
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
                let base = self.base_of(path).join(folder.iter().take(depth).collect::<PathBuf>());
                (base, folder.iter().skip(depth).collect())
            }
        }
    }

    fn folder_of(&self, path: &Path) -> Result<Rc<Folder>, Error> {
        let (base, below) = self.route_to(path);
        Ok(Folder::create(&base, &below, self.unsynced)?)
    }

    /// Says whose folder this is, unless the client has.
    pub(super) fn mark(&self, project: &Path, cwd: &Path) -> Result<(), Error> {
        let Some(name) = self.root.agent.description().project_marker else { return Ok(()) };
        let marker = project.join(name);
        if self.root.path.join(&marker).symlink_metadata().is_ok() {
            return Ok(());
        }
        let folder = self.folder_of(&marker)?;
        let mut draft = folder.begin(name.as_ref())?;
        draft.write(cwd.as_os_str().as_encoded_bytes())?;
        draft.write_out()?;
        Ok(draft.publish(false, self.unsynced)?)
    }

    pub(super) fn carry_out(
        &self,
        step: &mut Step<'_>,
        restored: &mut RestoredSession,
        unpacker: &mut Unpacker,
    ) -> Result<(), Error> {
        if !step.writes() {
            return self.refresh(step);
        }
        let existing = std::mem::take(&mut step.existing);
        let archived = self.archive_first(&existing)?;
        match std::mem::replace(&mut step.means, Means::Copy) {
            Means::Rows(Way::Import { .. }) if self.request.dry_run => Ok(()),
            Means::Rows(Way::Import { run, lost }) => {
                expect_unchanged(&archived)?;
                run().map_err(|cause| Error::reading(&step.path, cause))?;
                let title = self.root.agent.description().title;
                let lost = if lost.is_empty() {
                    String::new()
                } else {
                    format!(" Its import leaves out {}.", lost.join(", "))
                };
                restored.remarks.push(format!("{title} imported it, and has every message.{lost}"));
                Ok(())
            }
            means => {
                if let (Means::Rows(Way::ByHand { advice, .. }), true) = (&means, self.in_place) {
                    restored.next_step = Some(advice.clone());
                }
                if self.request.dry_run {
                    let (base, below) = self.route_to(&step.path);
                    return Ok(Folder::rehearse(&base, &below)?);
                }
                self.write_file(step, &means, &archived, &mut restored.remarks, unpacker)
            }
        }
    }

    /// Starts the time until cleanup again for a file that is there already.
    fn refresh(&self, step: &Step<'_>) -> Result<(), Error> {
        let has_grown = matches!(step.action, Action::Kept) && step.item.need == Need::AtLeast;
        let is_wanted = has_grown || matches!(step.action, Action::Identical);
        if is_wanted
            && self.in_place
            && !self.request.dry_run
            && matches!(step.means, Means::Copy)
            && !step.existing.is_empty()
        {
            self.folder_of(&step.path)?.touch(step.path.file_name().unwrap_or_default())?;
        }
        Ok(())
    }

    /// Whether no other session has the file too, and nothing else is written on condition that it is there.
    fn may_wait(&self, item: &Item) -> bool {
        let owner = &item.version.info.file.session;
        let is_own = self.group.session.as_ref().is_some_and(|session| session.id == *owner);
        let follows = |it: &Item| it.role == Role::Transcript || is_of_app(self.root.agent, it);
        let has_followers = item.role == Role::Transcript && self.group.items.iter().skip(1).any(follows);
        is_own && !has_followers && !is_of_app(self.root.agent, item)
    }

    fn write_file(
        &self,
        step: &mut Step<'_>,
        means: &Means,
        archived: &Archived<'_>,
        remarks: &mut Vec<String>,
        unpacker: &mut Unpacker,
    ) -> Result<(), Error> {
        let path = step.path.clone();
        let whole_path = self.base_of(&path).join(&path);
        let folder = self.folder_of(&path)?;
        let mut draft = folder.begin(path.file_name().unwrap_or_default())?;
        let mut remark = String::new();
        match means {
            Means::Rows(Way::ByHand { document, .. }) => draft.write(document)?,
            Means::Renew(renewal) => {
                let mut exact =
                    folder.begin(path.with_added_extension("exact").file_name().unwrap_or_default())?;
                remark = self.fill(step, &mut exact, unpacker)?;
                let mut renew = || {
                    let mut output = BufWriter::new(&draft.file);
                    remark += &renewal
                        .renew(&mut BufReader::new(open_regular(&exact.temporary_path())?), &mut output)?;
                    output.flush()
                };
                renew().cannot("write", &whole_path)?;
            }
            _ => {
                remark = self.fill(step, &mut draft, unpacker)?;
                // What is readable is saved whether or not the archive has room for this note.
                if step.lost > 0
                    && let Err(error) = self.archive_salvage(step, draft.temporary_path())
                {
                    tracing::warn!("{error}");
                }
            }
        }
        // In place, an old mtime would have the client's next cleanup delete the file again.
        let keeps_mtime = !self.in_place && matches!(means, Means::Copy);
        let mtime = if keeps_mtime { u64::try_from(step.item.version.info.mtime).ok() } else { None };
        draft.set_mtime(mtime.map_or_else(SystemTime::now, |it| UNIX_EPOCH + Duration::from_nanos(it)))?;
        if archived.is_empty()
            && remark.is_empty()
            && matches!(means, Means::Copy)
            && self.may_wait(step.item)
        {
            self.unsynced.publish_later(whole_path, draft, self.in_place);
            return Ok(());
        }
        draft.write_out()?;
        expect_unchanged(archived)?;
        // A document is made again from the archive whenever it is wanted.
        let is_document = matches!(means, Means::Rows(_));
        let replaces = is_document || archived.iter().any(|(existing, _)| existing.relative == path);
        draft.publish(replaces, self.unsynced)?;
        remarks.extend((!remark.is_empty()).then(|| remark.trim_end().to_owned()));
        for (twin, _) in
            archived.iter().filter(|(it, _)| matches!(means, Means::Renew(_)) && it.relative != path)
        {
            self.unsynced.sync()?;
            std::fs::remove_file(&twin.path).cannot("remove", &twin.path)?;
            let name = twin.path.file_name().unwrap_or_default().display();
            remarks
                .push(format!("Its twin {name} was archived and removed, so that the client has it once."));
        }
        Ok(())
    }

    /// Writes the version, and in place what continues it. Returns a remark on that.
    fn fill(&self, step: &mut Step<'_>, draft: &mut Draft, unpacker: &mut Unpacker) -> Result<String, Error> {
        let info = &step.item.version.info;
        step.lost = self.copy(info, draft, unpacker)?;
        if info.size > 0 && step.lost == info.size {
            return Err(xscript_catalog::Error::Damaged { offset: 0 }.into());
        }
        if !self.in_place || step.item.continuations.is_empty() {
            return Ok(String::new());
        }
        let mut join = || {
            let mut continuation =
                Continuation::after(BufReader::new(open_regular(&draft.temporary_path())?))?;
            let mut output = BufWriter::new(&draft.file);
            for later in &step.item.continuations {
                let content = Content::new(&self.archive.catalog, &mut *unpacker, later.id, 0..later.size);
                continuation.add(content, &mut output)?;
            }
            output.flush()
        };
        join().cannot("write", &self.root.path.join(&step.path))?;
        Ok("The turns that were written after it had lost its start were joined to it. ".into())
    }

    /// Writes a version, and returns the bytes that had to be filled in. New damage is first given a chance to be
    /// mended.
    fn copy(&self, info: &VersionInfo, draft: &mut Draft, unpacker: &mut Unpacker) -> Result<u64, Error> {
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
        if let Err(error) = attend_to_incidents(self.archive, &Silent) {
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
    fn archive_salvage(&self, step: &Step<'_>, path: PathBuf) -> Result<(), Error> {
        if let Some(found) = self.found_at(path, &step.path, step.item)
            && self.in_place
            && self.archive.is_writable()
        {
            capture(self.archive, vec![Pending::whole(Box::new(found), None, Reason::Salvaged)], 1, &Silent)?;
        }
        Ok(())
    }

    /// Archives every byte of what is about to be replaced, or fails. A dry run only asks the gate.
    fn archive_first<'f>(&self, existing: &'f [Found]) -> Result<Archived<'f>, Error> {
        const KEPT_OUT: &str = "it is excluded or forgotten, so it cannot be archived first; move it away, or restore elsewhere with --to";
        let Archive { gate, catalog, .. } = self.archive;
        let arrivals: Vec<Arrival<'_>> = existing.iter().map(Arrival::from_disk).collect();
        let admissions = gate.judge(catalog, self.archive.index().ok(), &arrivals)?;
        let mut archived = Vec::new();
        for (found, admission) in existing.iter().zip(admissions) {
            if admission != Admission::Admitted {
                return Err(refusal(found, KEPT_OUT));
            }
            if self.request.dry_run {
                continue;
            }
            archived.push((found, stamp_of(found)?));
            let root = self.in_place.then(|| self.root.path.clone());
            let pending = Pending::whole(Box::new(found.clone()), root, Reason::Unconfirmed);
            let mut captured = capture(self.archive, vec![pending], 1, &Silent)?;
            match captured.problems.pop() {
                Some(problem) => return Err(Error::reading(problem.path, problem.cause)),
                None if captured.withheld > 0 => return Err(refusal(found, KEPT_OUT)),
                None if captured.files + captured.recognised == 0 => {
                    return Err(refusal(found, "it could not be archived first"));
                }
                None => {}
            }
        }
        Ok(archived)
    }
}
