//! What an archive knows of the tasks of a desktop app.

use std::collections::{HashMap, HashSet};
use std::io::Read;
use std::path::PathBuf;

use xscript_agents::{Agent, Task};
use xscript_catalog::{Catalog, Content};
use xscript_index::SessionKey;
use xscript_store::{FileKey, Store, Unpacker, VersionInfo};

use super::excluded::Excluded;
use crate::Error;

/// A task's key belongs to no session and to no file. Its tombstone keeps the app's files of that task out.
pub(super) fn task_key(agent: Agent, name: &str) -> FileKey {
    FileKey { agent: agent.name().into(), session: String::new(), name: name.to_owned() }
}

/// All that is known of a task, from every copy of its record.
#[derive(Clone, Default)]
pub(crate) struct Known {
    pub(crate) sessions: HashSet<SessionKey>,
    /// The app's files, under each session that they are archived with.
    pub(crate) files: HashSet<FileKey>,
    pub(super) folders: Vec<String>,
    pub(super) lacks_record: bool,
    /// Where its archived transcripts lie within its root. Its memory lies there too, and is of no session.
    pub(super) project_folders: HashSet<PathBuf>,
}

impl Known {
    pub(super) fn add(&mut self, agent: Agent, task: Task) {
        self.sessions.extend(task.sessions.into_iter().map(|id| SessionKey { agent, id }));
        self.folders.extend(task.folders.unwrap_or_default());
    }

    pub(crate) fn is_excluded(&self, excluded: &Excluded) -> bool {
        self.folders.iter().any(|folder| excluded.covers(folder, None))
    }
}

pub(crate) type Tasks = HashMap<FileKey, Known>;

pub(super) fn tasks_in(
    catalog: &Catalog,
    mut read: impl FnMut(&VersionInfo) -> Vec<u8>,
) -> Result<Tasks, Error> {
    let mut tasks = Tasks::new();
    for &agent in Agent::ALL {
        let Some(app) = agent.description().app else { continue };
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
pub(super) fn bytes_of(mut record: impl Read) -> Vec<u8> {
    let mut bytes = Vec::new();
    _ = record.read_to_end(&mut bytes);
    bytes
}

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
    let Some(app) = agent.description().app else { return Ok(None) };
    let task = catalog.file(file)?.places.iter().find_map(|place| app.task_around(&place.path()));
    Ok(task.map(|(name, _)| task_key(agent, &name)))
}
