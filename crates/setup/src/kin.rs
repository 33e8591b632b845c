//! The worktrees and remotes of excluded projects, which only git knows of. Commands ask it, and remember the answer
//! for the daemon, whose own process opens no project's folder.

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::path::{Path, PathBuf};

use anyhow::Result;
use serde::{Deserialize, Serialize};
use xscript_agents::repository_name;
use xscript_git::Repository;

use crate::config::{self, RecordedPath};

/// How far below an excluded folder repositories are looked for.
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

pub fn path(home: &Path) -> PathBuf {
    config::state_folder(home).join("excluded.toml")
}

fn key(path: &Path) -> String {
    RecordedPath(path.to_owned()).into()
}

/// By the configuration file. If this cannot be read, the next command that asks git writes it anew.
fn read(home: &Path) -> BTreeMap<String, Known> {
    config::read(&path(home)).ok().flatten().unwrap_or_default()
}

/// What was learned of those entries that are still there.
pub(crate) fn recall(home: &Path, config_path: &Path, entries: &[PathBuf]) -> Known {
    let mut known = read(home).remove(&key(config_path)).unwrap_or_default();
    known.retain(|entry, _| entries.iter().any(|it| key(it) == *entry));
    known
}

pub(crate) fn remember(home: &Path, config_path: &Path, known: &Known) -> Result<()> {
    let mut all = read(home);
    if all.insert(key(config_path), known.clone()).unwrap_or_default() == *known {
        return Ok(());
    }
    config::write(&path(home), "sync", &all)
}

/// Adds what git says now, and returns its failures.
pub(crate) fn learn(known: &mut Known, entries: &[PathBuf]) -> Vec<anyhow::Error> {
    let mut failures = Vec::new();
    for entry in entries {
        let Ok(folder) = entry.canonicalize() else { continue };
        let kin = known.entry(key(entry)).or_default();
        for repository in repositories_in(&folder) {
            if let Err(error) = kin.add(&repository, &folder) {
                failures.push(error.into());
            }
        }
    }
    known.retain(|_, kin| *kin != Kin::default());
    failures
}

/// The nearest first. What lies within a repository, such as a submodule, is not a project of its own.
fn repositories_in(excluded: &Path) -> Vec<Repository> {
    let mut repositories = Vec::new();
    let mut folders = VecDeque::from([(excluded.to_owned(), 0)]);
    for _ in 0..MOST_FOLDERS {
        let Some((folder, depth)) = folders.pop_front() else { break };
        if let Some(repository) = Repository::at(&folder) {
            repositories.push(repository);
        } else if depth < DEEPEST {
            let entries = folder.read_dir().into_iter().flatten().flatten();
            let below = entries.filter(|entry| entry.file_type().is_ok_and(|kind| kind.is_dir()));
            folders.extend(below.take(MOST_FOLDERS).map(|entry| (entry.path(), depth + 1)));
        }
    }
    repositories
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
