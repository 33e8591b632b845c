//! What git knows of the repository in which a command is run.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, OnceLock, PoisonError};

use xscript_agents::repository_name;
use xscript_git::{Remotes, Repository};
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
    /// Those that stand for it, as `host/owner/name`.
    pub(crate) remotes: Vec<String>,
    /// With the others, such as what it was forked from.
    all_remotes: Vec<String>,
    pub(super) gap: Option<xscript_git::Error>,
    /// Whether each other working tree that was asked about is of another repository.
    strangers: Mutex<HashMap<PathBuf, bool>>,
    commits: Mutex<HashMap<String, bool>>,
    /// Once an archive has been compared with it.
    pub(super) history: OnceLock<History>,
}

/// The one on this machine whose top is this very folder.
pub(super) fn repository_at(folder: &Folder) -> Option<Repository> {
    let path = PathBuf::from(folder.spelled());
    if path.is_absolute() { Repository::at(&path) } else { None }
}

fn seems_a_copy(folder: &Folder) -> bool {
    folder.ancestors().any(|it| it.home().is_some())
}

impl Checkout {
    /// The one that an absolute path is in. Without `git`, only its top folder is known.
    pub fn around(path: &Path) -> Option<Checkout> {
        Repository::around(path).map(Checkout::of)
    }

    fn of(repository: Repository) -> Checkout {
        let (mut worktrees, gap) = match repository.listed_worktrees() {
            Ok(listed) => (listed, None),
            Err(error) => (Vec::new(), Some(error)),
        };
        worktrees.push(repository.top().to_string_lossy().into_owned());
        let Remotes { own: urls, all } = repository.remotes();
        let origins =
            urls.iter().map(|url| url.trim_start_matches("file://")).filter(|url| url.starts_with('/'));
        let origins = origins.map(|url| url.trim_end_matches("/.git").to_owned());
        Checkout {
            folders: worktrees.into_iter().chain(origins).map(|it| Folder::new(&it)).collect(),
            remotes: urls.iter().filter_map(|url| repository_name(url)).collect(),
            all_remotes: all.iter().filter_map(|url| repository_name(url)).collect(),
            gap,
            strangers: Mutex::default(),
            repository,
            commits: Mutex::default(),
            history: OnceLock::new(),
        }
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
            self.folders.iter().map(Folder::name).chain(self.all_remotes.iter().map(|it| last_part(it)));
        names.any(|own| own.eq_ignore_ascii_case(name))
    }

    fn has_commit_of(&self, project: &Project) -> bool {
        project.group.commits.iter().any(|hash| self.has_commit(hash))
    }

    fn has_other_remote(&self, project: &Project) -> bool {
        let theirs = &project.group.repositories;
        !self.remotes.is_empty() && !theirs.is_empty() && !theirs.iter().any(|it| self.remotes.contains(it))
    }

    /// Whether it is not even a fork of that project, which would have its remote, or its name and its commits.
    pub(crate) fn is_surely_not(&self, project: &Project) -> bool {
        let theirs = &project.group.repositories;
        if !self.has_other_remote(project) || theirs.iter().any(|it| self.all_remotes.contains(it)) {
            return false;
        }
        let is_namesake = theirs.iter().any(|it| self.is_called(last_part(it)));
        !is_namesake || !(project.group.commits.is_empty() || self.has_commit_of(project))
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
        // A repository that was begun as a copy has the commits of its original.
        if self.has_other_remote(project) {
            return false;
        }
        project.group.repositories.iter().any(|repository| self.remotes.contains(repository))
            || self.history.get().is_some_and(|history| history.projects.contains(project.folder()))
            || (self.is_called(&project.short_name) && self.has_commit_of(project))
    }

    fn lies_where(&self, project: &Project) -> bool {
        let facts = &project.group;
        // One of its worktrees may have been put with another repository of its name.
        let has_own_top = self.gap.is_none() && !facts.roots.iter().all(Folder::is_known_by_name);
        let mut roots = facts.roots.iter().filter(|root| !(has_own_top && root.is_known_by_name()));
        let is_here = roots.any(|root| self.has_root(root) && !facts.left.contains(root));
        // A repository can be renamed on its host.
        is_here && (!self.is_surely_not(project) || self.has_commit_of(project))
    }

    /// Whether this is that project.
    pub fn is(&self, project: &Project) -> bool {
        self.lies_where(project) || self.is_known_as(project)
    }

    /// Whether a folder within it is in another repository, or in a worktree of one. A submodule is neither.
    fn has_nested(&self, folder: &Folder) -> bool {
        let mut between = folder.ancestors().take_while(|it| !self.folders.contains(it));
        // Without git, its own worktrees are not known from others.
        let is_another = |it: Repository| it.is_main() || (self.gap.is_none() && it.is_linked_worktree());
        self.contains(folder) && between.any(|it| repository_at(&it).is_some_and(is_another))
    }

    /// Whether a folder that seems to be in a copy of it is on this machine, and git says there that it is not.
    fn is_false_copy(&self, folder: &Folder) -> bool {
        let guessed = || folder.ancestors().filter(seems_a_copy).find_map(|it| repository_at(&it));
        let Some(repository) = self.gap.is_none().then(guessed).flatten() else { return false };
        let mut known = self.strangers.lock().unwrap_or_else(PoisonError::into_inner);
        *known.entry(repository.top().to_owned()).or_insert_with(|| {
            let other = Checkout::of(repository);
            other.gap.is_none()
                && !other.folders.iter().any(|it| self.folders.contains(it))
                && !other.remotes.iter().any(|it| self.remotes.contains(it))
        })
    }

    /// Whether a session worked on this repository, and not on one around it, within it or once in its place.
    pub(super) fn holds(&self, session: &Session) -> bool {
        let (Some(project), Some(folder)) = (&session.project, &session.folder) else { return false };
        let folder = Folder::new(folder);
        if self.has_nested(&folder) {
            return false;
        }
        if self.contains(&folder) && !project.group.left.contains(&folder) {
            let was_moved_here = session.folder != session.cwd;
            let began_here = || session.commit.as_ref().is_some_and(|hash| self.has_commit(hash));
            return was_moved_here || !self.is_surely_not(project) || self.is(project) || began_here();
        }
        if project.group.is_mixed && project.group.repositories.is_empty() {
            return self.history.get().is_some_and(|history| history.sessions.contains(&session.key()));
        }
        // By its paths alone, this may have been taken for a subfolder of a repository that it only lies in.
        let may_be_copy = self.gap.is_some() || seems_a_copy(&folder);
        let is_around = |root: &Folder| {
            let is_own = self.contains(root) || (may_be_copy && self.has_root(root));
            !is_own && self.folders.iter().any(|own| own.below(root).is_some())
        };
        if project.group.roots.iter().any(|root| is_around(root) && folder.below(root).is_some()) {
            return false;
        }
        // It may once have had that remote, but what is done under it elsewhere is another's.
        if self.has_other_remote(project) && !self.has_root(&top_of(&folder.spelled())) {
            return false;
        }
        self.is(project) && !self.is_false_copy(&folder)
    }

    /// The path within the repository of a file that a session of this project named.
    pub fn path_within(&self, path: &str, cwd: &str, project: &Project) -> Option<String> {
        let file = if Folder::is_absolute(path) { Folder::new(path) } else { Folder::new(cwd).join(path) };
        // A worktree can lie within another, so the deepest top is the right one.
        let here = self.folders.iter().filter_map(|top| file.below(top)).min_by_key(|rest| rest.len());
        let elsewhere =
            || project.group.roots.iter().filter_map(|top| file.below(top)).max_by_key(|rest| rest.len());
        let within = here.or_else(elsewhere)?;
        // Where the top of a worktree is, only its convention tells.
        let is_unsure = within.split('/').any(|part| part.contains("worktrees") || part == "..");
        (!is_unsure).then(|| within.trim_start_matches("./").to_owned())
    }
}
