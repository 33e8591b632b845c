//! Judges the tasks of a desktop app. One with an excluded folder stays out whole. The app's own files tell of all of a
//! task's sessions, so they stay out with any one.

use std::collections::HashSet;

use xscript_index::SessionKey;

use super::arrival::Origin;
use super::excluded::Stay;
use super::known_tasks::{Known, bytes_of, task_key, tasks_in};
use super::{Admission, Arrival, Hearing};
use crate::Error;

impl Hearing<'_> {
    /// Looks into the tasks that these files may be of, and bars the sessions of those that are excluded.
    pub(super) fn learn_tasks(&mut self, arrivals: &[Arrival<'_>]) -> Result<(), Error> {
        let (mut folders, mut distant) = (HashSet::new(), None);
        for arrival in arrivals.iter().filter(|arrival| self.guarded.contains(&arrival.agent)) {
            let Some(app) = arrival.agent.description().app else { continue };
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
        let (agent, app) = (arrival.agent, arrival.agent.description().app?);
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
        if task.lacks_record { Some(Admission::Unclaimed) } else { None }
    }

    /// Goes by all the sessions of its task, for one of an app's files. `None` if they are no objection.
    pub(super) fn judge_app_file(&mut self, arrival: &Arrival<'_>) -> Result<Option<Admission>, Error> {
        let app = arrival.agent.description().app;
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
