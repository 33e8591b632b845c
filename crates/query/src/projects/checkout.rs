//! What git knows of the repository in which a command is run.

use std::collections::HashMap;
use std::path::Path;
use std::sync::{Mutex, PoisonError};

use xscript_agents::repository_name;
use xscript_git::Repository;
use xscript_index::projects::{Folder, last_part};

use super::project::Project;

/// A repository on this machine.
#[derive(Debug)]
pub struct Checkout {
    repository: Repository,
    /// Its worktrees, and the folders that it was cloned from. The main one is first.
    pub(crate) folders: Vec<Folder>,
    /// Its remotes, as `host/owner/name`.
    pub(crate) remotes: Vec<String>,
    /// Whether it has each commit that was asked about.
    commits: Mutex<HashMap<String, bool>>,
}

impl Checkout {
    /// The one that an absolute path is in. Without `git`, only its top folder is known.
    pub fn around(path: &Path) -> Option<Checkout> {
        let repository = Repository::around(path)?;
        let urls = repository.remotes();
        let origins =
            urls.iter().map(|url| url.trim_start_matches("file://")).filter(|url| url.starts_with('/'));
        let origins = origins.map(|url| url.trim_end_matches("/.git").to_owned());
        Some(Checkout {
            folders: repository.worktrees().into_iter().chain(origins).map(|it| Folder::new(&it)).collect(),
            remotes: urls.iter().filter_map(|url| repository_name(url)).collect(),
            repository,
            commits: Mutex::default(),
        })
    }

    /// Its working tree.
    pub fn repository(&self) -> &Repository {
        &self.repository
    }

    fn has_commit(&self, hash: &str) -> bool {
        let mut known = self.commits.lock().unwrap_or_else(PoisonError::into_inner);
        *known
            .entry(hash.to_owned())
            .or_insert_with(|| matches!(self.repository.commit_called(hash), Ok(Some(_))))
    }

    fn is_called(&self, name: &str) -> bool {
        let mut names =
            self.folders.iter().map(Folder::name).chain(self.remotes.iter().map(|it| last_part(it)));
        names.any(|own| own.eq_ignore_ascii_case(name))
    }

    /// Whether both have remotes, and none of the same name. A fork has its original's.
    pub(crate) fn is_surely_not(&self, project: &Project) -> bool {
        let theirs = &project.0.repositories;
        !self.remotes.is_empty()
            && !theirs.is_empty()
            && !theirs.iter().any(|it| self.is_called(last_part(it)))
    }

    /// Whether this is that project.
    pub fn is(&self, project: &Project) -> bool {
        let facts = &project.0;
        let is_here = |root: &Folder| self.folders.iter().any(|own| root.below(own).is_some());
        facts.repositories.iter().any(|repository| self.remotes.contains(repository))
            || (facts.roots.iter().any(is_here) && !self.is_surely_not(project))
            || (self.is_called(&facts.short_name) && facts.commits.iter().any(|hash| self.has_commit(hash)))
    }

    /// The path within the repository of a file that a session of this project named.
    pub fn path_within(&self, path: &str, cwd: &str, project: &Project) -> Option<String> {
        let file = if Folder::is_absolute(path) { Folder::new(path) } else { Folder::new(cwd).join(path) };
        // A worktree can lie within another, so the deepest top is the right one.
        let here = self.folders.iter().filter_map(|top| file.below(top)).min_by_key(|rest| rest.len());
        let elsewhere =
            || project.0.roots.iter().filter_map(|top| file.below(top)).max_by_key(|rest| rest.len());
        let within = here.or_else(elsewhere)?;
        // Where the top of a worktree is, only its convention tells.
        let is_unsure = within.split('/').any(|part| part.contains("worktrees") || part == "..");
        (!is_unsure).then(|| within.trim_start_matches("./").to_owned())
    }
}
