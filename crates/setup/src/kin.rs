//! The worktrees and remotes of excluded projects, which only git knows of. Commands ask it, and remember the answer
//! for the daemon, whose own process opens no project's folder.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use xscript_agents::repository_name;
use xscript_git::Repository;

use crate::Remembered;
use crate::config::RecordedPath;
use crate::roots::topmost;

const DEEPEST: usize = 3;
const MOST_FOLDERS: usize = 1000;

/// What belongs to an excluded folder, and lies outside it.
#[derive(Clone, Default, PartialEq, Deserialize, Serialize)]
#[serde(default)]
pub struct Kin {
    /// One that has been removed stays, since its sessions do.
    pub worktrees: BTreeSet<PathBuf>,
    /// As `host/owner/name`.
    pub repositories: BTreeSet<String>,
}

/// By the entry of `exclude`.
pub(crate) type Known = BTreeMap<String, Kin>;

pub fn remembered(home: &Path, config_path: &Path) -> Remembered {
    Remembered::new(home, "excluded.toml", config_path)
}

fn key(path: &Path) -> String {
    RecordedPath(path.to_owned()).into()
}

/// What was learned of those entries that are still there.
pub(crate) fn recall(home: &Path, config_path: &Path, entries: &[PathBuf]) -> Known {
    let mut known: Known = remembered(home, config_path).get().ok().flatten().unwrap_or_default();
    known.retain(|entry, _| entries.iter().any(|it| key(it) == *entry));
    known
}

/// Adds what git says now, and returns its failures.
pub(crate) fn learn(known: &mut Known, entries: &[PathBuf]) -> Vec<anyhow::Error> {
    let mut failures = Vec::new();
    for entry in entries {
        let Ok(folder) = entry.canonicalize() else { continue };
        let kin = known.entry(key(entry)).or_default();
        // What lies within a repository, such as a submodule, is not a project of its own.
        for repository in topmost(&folder, DEEPEST, MOST_FOLDERS, Repository::at) {
            if let Err(error) = kin.add(&repository, &folder) {
                failures.push(error.into());
            }
        }
    }
    known.retain(|_, kin| *kin != Kin::default());
    failures
}

impl Kin {
    fn add(&mut self, repository: &Repository, excluded: &Path) -> Result<(), xscript_git::Error> {
        let worktrees: Vec<PathBuf> = repository.listed_worktrees()?.into_iter().map(PathBuf::from).collect();
        let is_subfolder = worktrees.iter().any(|top| top != excluded && excluded.starts_with(top));
        // Another project's worktree that was merely put in the folder does not take that project along.
        let is_guest =
            repository.top() != excluded && !worktrees.first().is_some_and(|main| main.starts_with(excluded));
        if is_subfolder || is_guest {
            return Ok(());
        }
        self.worktrees.extend(worktrees.into_iter().filter(|top| !top.starts_with(excluded)));
        self.repositories.extend(repository.remotes().own.iter().filter_map(|url| repository_name(url)));
        Ok(())
    }
}
