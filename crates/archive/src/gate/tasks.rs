//! Judges the tasks of a desktop app. One with an excluded folder stays out whole. The app's own files tell of all of a
//! task's sessions, so they stay out with any one.

use std::collections::{HashMap, HashSet};
use std::io::Read;
use std::path::PathBuf;

use xscript_agents::{Agent, Task};
use xscript_catalog::{Catalog, Content};
use xscript_index::SessionKey;
use xscript_store::{FileKey, Store, Unpacker, VersionInfo};

use super::arrival::Origin;
use super::stays::Stay;
use super::{Admission, Arrival, Excluded, Hearing};
use crate::Error;

/// A task's key belongs to no session and to no file. Its tombstone keeps the app's files of that task out.
fn task_key(agent: Agent, name: &str) -> FileKey {
    FileKey { agent: agent.name().into(), session: String::new(), name: name.to_owned() }
}

/// All that is known of a task, from every copy of its record.
#[derive(Clone, Default)]
pub(crate) struct Known {
    pub(crate) sessions: HashSet<SessionKey>,
    /// The app's files, under each session that they are archived with.
    pub(crate) files: HashSet<FileKey>,
    folders: Vec<String>,
    lacks_record: bool,
    /// Where its archived transcripts lie within its root. Its memory lies there too, and is of no session.
    project_folders: HashSet<PathBuf>,
}

impl Known {
    fn add(&mut self, agent: Agent, task: Task) {
        self.sessions.extend(task.sessions.into_iter().map(|id| SessionKey { agent, id }));
        self.folders.extend(task.folders.unwrap_or_default());
    }

    pub(crate) fn is_excluded(&self, excluded: &Excluded) -> bool {
        self.folders.iter().any(|folder| excluded.covers(folder, None))
    }
}

pub(crate) type Tasks = HashMap<FileKey, Known>;

fn tasks_in(catalog: &Catalog, mut read: impl FnMut(&VersionInfo) -> Vec<u8>) -> Result<Tasks, Error> {
    let mut tasks = Tasks::new();
    for &agent in Agent::ALL {
        let Some(app) = agent.layout().app() else { continue };
        for (file, ..) in catalog.versions_with_in_path(agent.name(), app.top())? {
            let Some(name) = app.task_named_in(&file.name) else { continue };
            let known = tasks.entry(task_key(agent, name)).or_default();
            known.sessions.insert(SessionKey { agent, id: file.session.clone() });
            if known.files.insert(file.clone())
                && app.sieve(&file.name).is_some()
                && let Some(newest) = catalog.file(&file)?.versions.last()
            {
                known.add(agent, app.task_in(&mut &read(&newest.info)[..]));
            }
        }
    }
    Ok(tasks)
}

/// A record that is damaged says nothing.
fn bytes_of(mut record: impl Read) -> Vec<u8> {
    let mut bytes = Vec::new();
    _ = record.read_to_end(&mut bytes);
    bytes
}

/// The tasks of which any of the app's files is archived.
pub(crate) fn archived_tasks(catalog: &Catalog, store: &Store) -> Result<Tasks, Error> {
    let mut unpacker = Unpacker::new(store);
    tasks_in(catalog, |info| bytes_of(Content::new(catalog, &mut unpacker, info.id, 0..info.size)))
}

/// The task in whose root an archived file has been seen.
pub(crate) fn task_by_place(
    catalog: &Catalog,
    agent: Agent,
    file: &FileKey,
) -> Result<Option<FileKey>, Error> {
    let Some(app) = agent.layout().app() else { return Ok(None) };
    let task = catalog.file(file)?.places.iter().find_map(|place| app.task_around(&place.path()));
    Ok(task.map(|(name, _)| task_key(agent, &name)))
}

impl Hearing<'_> {
    /// Looks into the tasks that these files may be of, and bars the sessions of those that are excluded.
    pub(super) fn learn_tasks(&mut self, arrivals: &[Arrival<'_>]) -> Result<(), Error> {
        let (mut folders, mut distant) = (HashSet::new(), None);
        for arrival in arrivals.iter().filter(|arrival| self.guarded.contains(&arrival.agent)) {
            let Some(app) = arrival.agent.layout().app() else { continue };
            match arrival.origin {
                Origin::Distant(archive, _) => distant = Some(archive),
                Origin::Disk(found) => {
                    if let Some((name, folder)) = app.task_around(&found.path)
                        && folders.insert(folder.clone())
                    {
                        let known = self.tasks.entry(task_key(found.agent, &name)).or_default();
                        let task = app.task_at(&folder);
                        known.lacks_record |= task.folders.is_none();
                        known.add(found.agent, task);
                        // A folder that was attached once counts still.
                        let stays = &mut self.gate.memory().stays;
                        let key = SessionKey { agent: found.agent, id: name };
                        for folder in known.folders.iter().filter(|it| self.excluded.covers(it, None)) {
                            stays.note(key.clone(), Stay { folder: folder.clone(), repository: None });
                        }
                        known.folders.extend(stays.of(&key, &self.excluded).map(|stay| stay.folder));
                    }
                }
            }
        }
        if let Some(archive) = distant {
            self.tasks.extend(tasks_in(archive.catalog(), |info| bytes_of(archive.read(info)))?);
            for task in self.tasks.values_mut().filter(|task| task.is_excluded(&self.excluded)) {
                for SessionKey { agent, id } in &task.sessions {
                    let transcripts = archive.catalog().transcripts_of(agent.name(), id)?;
                    let paths = transcripts.iter().flat_map(|file| &file.versions).map(|it| &it.info.path);
                    task.project_folders
                        .extend(paths.filter_map(|path| agent.layout().project_folder_of(path)));
                }
            }
        }
        for task in self.tasks.values().filter(|task| task.is_excluded(&self.excluded)) {
            self.gate.memory().barred.extend(task.sessions.iter().cloned());
        }
        Ok(())
    }

    fn task_of(&self, arrival: &Arrival<'_>) -> Option<&Known> {
        let (agent, app) = (arrival.agent, arrival.agent.layout().app()?);
        if let Some(name) = app.task_named_in(&arrival.key.name) {
            return self.tasks.get(&task_key(agent, name));
        }
        if let Some(found) = arrival.found() {
            return self.tasks.get(&task_key(agent, &app.task_around(&found.path)?.0));
        }
        // Another machine does not say which root a file is from. One of a session follows that.
        if !arrival.key.session.is_empty() {
            return None;
        }
        let folder = agent.layout().project_folder_of(arrival.path)?;
        self.tasks.values().find(|task| task.project_folders.contains(&folder))
    }

    /// Goes by the folders that were attached to a file's task. `None` if they are no objection.
    pub(super) fn judge_by_task(&self, arrival: &Arrival<'_>) -> Option<Admission> {
        if self.tasks.is_empty() || !self.gate.excludes_any() {
            return None;
        }
        let task = self.task_of(arrival)?;
        if task.is_excluded(&self.excluded) {
            return Some(Admission::Refused);
        }
        task.lacks_record.then_some(Admission::Unclaimed)
    }

    /// Goes by all the sessions of its task, for one of an app's files. `None` if they are no objection.
    pub(super) fn judge_app_file(&mut self, arrival: &Arrival<'_>) -> Result<Option<Admission>, Error> {
        let app = arrival.agent.layout().app();
        let Some(name) = app.and_then(|app| app.task_named_in(&arrival.key.name)) else { return Ok(None) };
        let key = task_key(arrival.agent, name);
        if self.catalog.is_forgotten(&key)? {
            return Ok(Some(Admission::Refused));
        }
        let mut objection = None;
        for session in self.tasks.get(&key).cloned().unwrap_or_default().sessions {
            if self.keeps_out(&session)? {
                return Ok(Some(Admission::Refused));
            }
            if self.gate.excludes_any() && !self.is_archived(&session)? {
                objection = Some(Admission::Unclaimed);
            }
        }
        Ok(objection)
    }
}
