//! What git knows of the repository in which a command is run.

use std::collections::HashMap;
use std::path::Path;
use std::sync::{Mutex, OnceLock, PoisonError};

use xscript_agents::repository_name;
use xscript_git::Repository;
use xscript_index::projects::{Folder, last_part, top_of};

use super::history::History;
use super::project::Project;
use crate::Session;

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
    /// Once an archive has been compared with it.
    pub(super) history: OnceLock<History>,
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
            history: OnceLock::new(),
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

    pub(super) fn is_called(&self, name: &str) -> bool {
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

    fn contains(&self, folder: &Folder) -> bool {
        self.folders.iter().any(|own| folder.below(own).is_some())
    }

    /// Whether a project's root is in it, or is what its path says that it is a worktree or a numbered copy of.
    fn has_root(&self, root: &Folder) -> bool {
        self.contains(root) || self.folders.iter().any(|own| top_of(&own.spelled()) == *root)
    }

    /// Whether this is that project, wherever either lies.
    fn is_known_as(&self, project: &Project) -> bool {
        let facts = &project.0;
        facts.repositories.iter().any(|repository| self.remotes.contains(repository))
            || self.history.get().is_some_and(|history| history.projects.contains(project.folder()))
            || (self.is_called(&facts.short_name) && facts.commits.iter().any(|hash| self.has_commit(hash)))
    }

    fn lies_where(&self, project: &Project) -> bool {
        let facts = &project.0;
        let is_here = facts.roots.iter().any(|root| self.has_root(root) && !facts.left.contains(root));
        // A repository can be renamed on its host.
        is_here && (!self.is_surely_not(project) || facts.commits.iter().any(|hash| self.has_commit(hash)))
    }

    /// Whether this is that project.
    pub fn is(&self, project: &Project) -> bool {
        self.lies_where(project) || self.is_known_as(project)
    }

    /// Whether a folder within it is in a repository of its own. A submodule has only a file for `.git`.
    fn has_nested(&self, folder: &Folder) -> bool {
        let mut between = folder.ancestors().take_while(|it| !self.folders.contains(it));
        self.contains(folder) && between.any(|it| Path::new(&it.spelled()).join(".git").is_dir())
    }

    /// Whether a session worked on this repository, and not on one around it, within it or once in its place.
    pub(super) fn holds(&self, session: &Session) -> bool {
        let (Some(project), Some(folder)) = (&session.project, &session.folder) else { return false };
        let folder = Folder::new(folder);
        if self.has_nested(&folder) {
            return false;
        }
        if self.contains(&folder) && !project.0.left.contains(&folder) {
            let was_moved_here = session.folder != session.cwd;
            let began_here = || session.commit.as_ref().is_some_and(|hash| self.has_commit(hash));
            return was_moved_here || !self.is_surely_not(project) || self.is(project) || began_here();
        }
        if project.0.is_mixed && project.0.repositories.is_empty() {
            return self.history.get().is_some_and(|history| history.sessions.contains(&session.key()));
        }
        // By its paths alone, this may have been taken for a subfolder of a repository that it only lies in.
        let is_around =
            |root: &Folder| !self.has_root(root) && self.folders.iter().any(|own| own.below(root).is_some());
        if project.0.roots.iter().any(|root| is_around(root) && folder.below(root).is_some()) {
            return false;
        }
        self.is(project)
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
