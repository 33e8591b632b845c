//! An archive open only for looking, whether or not a writer runs.

use std::path::{Path, PathBuf};

use xscript_index::Index;
use xscript_store::{Duty, FileKey, Store};

use crate::{Error, Settings};

#[derive(Clone, Copy)]
pub struct View<'a> {
    pub store: &'a Store,
    pub index: &'a Index,
}

impl View<'_> {
    /// Whether the catalog and the index have all that a command could add to them.
    pub fn is_ready(&self) -> Result<bool, Error> {
        let catalog = self.index.catalog();
        if catalog.epoch()?.is_none() || !catalog.has_roles()? {
            return Ok(false);
        }
        let has_room = || self.store.room().is_ok_and(|room| !room.is_exhausted());
        Ok(!self.index.has_work()? || self.has_daemon() || !has_room())
    }

    /// The session whose whole id is `wanted`, or what goes if the file at `path` is forgotten. The name is empty for a
    /// session. Unlike a query, this also finds one that is forgotten, or of which only side files are archived.
    pub fn doomed_by_name(
        &self,
        settings: &Settings,
        wanted: &str,
        path: &Path,
    ) -> Result<Option<FileKey>, Error> {
        let catalog = self.index.catalog();
        let (agent, id) = wanted.split_once(':').map_or((None, wanted), |(agent, id)| (Some(agent), id));
        let mut agents = catalog.agents_with(id)?;
        agents.retain(|it| agent.is_none_or(|agent| agent == it));
        if let Ok([agent]) = <[String; 1]>::try_from(agents) {
            return Ok(Some(FileKey { agent, session: id.to_owned(), name: String::new() }));
        }
        for (root, within) in settings.roots_of(path) {
            if let Some(mut file) = catalog.file_at(&root.path, within)? {
                if !file.session.is_empty() {
                    file.name.clear();
                }
                return Ok(Some(file));
            }
        }
        Ok(None)
    }

    pub fn has_daemon(&self) -> bool {
        self.store.is_locked(Duty::Daemon)
    }
}

pub fn is_archive_missing(error: &(dyn std::error::Error + 'static)) -> bool {
    let cause = match error.downcast_ref() {
        Some(Error::Store(cause)) => Some(cause),
        _ => error.downcast_ref(),
    };
    matches!(cause, Some(xscript_store::Error::Missing(_)))
}

/// The catalog or the index, if an error says that building that again would help.
pub fn corrupt_file(error: &(dyn std::error::Error + 'static)) -> Option<PathBuf> {
    let cause = if let Some(Error::Catalog(cause)) = error.downcast_ref() {
        Some(cause)
    } else if let Some(cause) = error.downcast_ref::<std::io::Error>() {
        cause.get_ref()?.downcast_ref()
    } else {
        error.downcast_ref()
    };
    match cause? {
        xscript_index::Error::NeedsRebuild { path, .. } => Some(path.clone()),
        _ => None,
    }
}
