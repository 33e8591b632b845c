//! One repository, with all the folders that it has been in.

use std::sync::Arc;

use serde::{Serialize, Serializer};

use super::folder::Folder;
use crate::Secrets;

/// A repository, with its worktrees, subfolders and clones on any machine. As JSON it is its name.
#[derive(Clone, Debug)]
pub struct Project(pub(crate) Arc<Facts>);

#[derive(Clone, Debug)]
pub(crate) struct Facts {
    pub(crate) name: String,
    /// Without what tells it from another of that name.
    pub(crate) short_name: String,
    pub(crate) folder: String,
    /// The one with most sessions is first.
    pub(crate) roots: Vec<Folder>,
    pub(crate) repositories: Vec<String>,
    /// A few of those that its sessions began on.
    pub(crate) commits: Vec<String>,
}

pub(super) fn last_part(repository: &str) -> &str {
    repository.rsplit('/').next().unwrap_or(repository)
}

impl Project {
    /// Of a folder about which nothing else is known.
    pub(crate) fn alone(root: Folder) -> Project {
        Project(Arc::new(Facts {
            name: root.name().into(),
            short_name: root.name().into(),
            folder: root.spelled(),
            roots: vec![root],
            repositories: Vec::new(),
            commits: Vec::new(),
        }))
    }

    pub(crate) fn masked(self, secrets: Secrets) -> Project {
        let (name, folder) = (secrets.apply(&self.0.name), secrets.apply(&self.0.folder));
        if name == self.0.name && folder == self.0.folder {
            return self;
        }
        Project(Arc::new(Facts { name: name.into(), folder: folder.into(), ..Facts::clone(&self.0) }))
    }

    /// What it is called. No other project of the archive has this name.
    pub fn name(&self) -> &str {
        &self.0.name
    }

    /// Its main folder, or else its address. No other project has the same.
    pub fn folder(&self) -> &str {
        &self.0.folder
    }
}

impl Serialize for Project {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(self.name())
    }
}
