//! The excluded projects: their folders in every spelling, their worktrees and their clones.

use std::collections::{BTreeSet, HashMap};
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use unicode_normalization::UnicodeNormalization;
use xscript_agents::{Agent, Project};
use xscript_index::SessionRow;
use xscript_index::projects::{
    Folder, Group, Grouping, Home, Mounts, Moves, Sign, Spot, Workplace, last_part, top_of,
};

use crate::Settings;

/// Where in an excluded project a session has been. It counts only for as long as that project is excluded.
#[derive(Clone, PartialEq, Eq, Hash, Deserialize, Serialize)]
pub(super) struct Stay {
    pub(super) folder: String,
    pub(super) repository: Option<String>,
}

#[derive(Clone, Default)]
pub(crate) struct Excluded {
    /// Everything below these is excluded.
    tops: Vec<Folder>,
    /// Those, and the folders below them in which sessions are known to have begun.
    folders: BTreeSet<PathBuf>,
    repositories: Vec<String>,
    /// By which a worktree is known whose path says no more.
    names: Vec<String>,
    /// Such worktrees that are known to be another project's.
    spared: Vec<Folder>,
    /// The containers in which only one repository is known to have been mounted, and that is excluded.
    containers: HashMap<Spot, String>,
    mounts: Mounts,
    pub(super) moves: Moves,
    /// The folders that a project has moved from, and in which sessions have begun since.
    reused: Vec<Folder>,
}

/// Finder writes names decomposed. The clients record them composed.
fn spellings(path: PathBuf) -> Vec<PathBuf> {
    let text = path.to_string_lossy();
    vec![text.nfc().collect::<String>().into(), text.nfd().collect::<String>().into()]
}

impl Excluded {
    pub(crate) fn as_configured(settings: &Settings) -> Excluded {
        let repositories = settings.excluded_repositories.clone();
        Excluded { repositories, ..Excluded::default() }.with_folders(&settings.excluded)
    }

    pub(super) fn with_folders(mut self, more: &[PathBuf]) -> Excluded {
        // The clients record a folder with its links resolved.
        let written = more.iter().cloned().flat_map(spellings);
        let resolved = written.clone().filter_map(|path| path.canonicalize().ok()).flat_map(spellings);
        self.folders.extend(written.chain(resolved));
        self.tops = self.folders.iter().map(|path| Folder::new(&path.to_string_lossy())).collect();
        self.tops.dedup();
        self
    }

    /// With what else belongs to the same projects, to go by where sessions have worked.
    pub(crate) fn widened(&self, workplaces: &BTreeSet<Workplace>, moves: Moves) -> Excluded {
        let moved = |it: &Workplace| Workplace {
            moved_to: it.moved_to.clone().or(moves.of_folder(it.folder())),
            ..it.clone()
        };
        let mut grouping = Grouping::of(&workplaces.iter().map(|it| (moved(it), 1)).collect());
        self.tops.iter().for_each(|top| grouping.add_folder(top));
        let mounts = grouping.mounts.clone();
        let (within, others): (Vec<Group>, Vec<Group>) =
            grouping.groups().into_iter().partition(|it| self.has(it));
        let mut wider = Excluded { moves, mounts: mounts.clone(), ..self.clone() };
        wider.reused.extend(workplaces.iter().filter_map(|it| it.moved_to.as_deref()).map(Folder::new));
        for group in within {
            for sign in group.signs {
                if let (Sign::Root(spot), Some(repository)) = (sign, group.repositories.first()) {
                    wider.containers.insert(spot, repository.clone());
                }
            }
            // Other repositories are mounted at the same path.
            wider.tops.extend(group.roots.into_iter().filter(|root| !mounts.cover(root)));
            wider.repositories.extend(group.repositories);
            wider.names.extend(group.name);
        }
        for group in others {
            let is_known = !group.repositories.is_empty() && !wider.repositories.is_empty();
            if is_known || !group.roots.iter().all(Folder::is_known_by_name) {
                wider.spared.extend(group.roots.into_iter().filter(Folder::is_known_by_name));
            }
        }
        let begun_within = workplaces.iter().filter(|it| {
            let is_shared = mounts.cover(&Folder::new(&it.cwd));
            wider.covers(&it.cwd, if is_shared { None } else { it.repository.as_deref() })
        });
        let begun_within: Vec<PathBuf> = begun_within.map(|it| PathBuf::from(&it.cwd)).collect();
        wider.folders.extend(begun_within);
        wider
    }

    /// Whether a whole project is excluded. To exclude a folder within a repository is not to exclude the repository.
    fn has(&self, project: &Group) -> bool {
        let is_top = |root: &Folder| {
            let is_subfolder = project.roots.iter().any(|other| other != root && root.below(other).is_some());
            let Some(top) = self.tops.iter().find(|top| root.below(top).is_some()) else { return false };
            let mut names = root.below(top).unwrap_or_default().split('/').chain([top.name()]);
            let is_named =
                |name: &str| project.repositories.iter().any(|it| last_part(it).eq_ignore_ascii_case(name));
            // As a Python package lies in its repository.
            let is_package = top.parent().is_some_and(|above| is_named(above.name()));
            !is_subfolder
                && !is_package
                && !root.is_known_by_name()
                && (project.repositories.is_empty() || names.any(is_named))
        };
        project.roots.iter().any(is_top)
            || project.repositories.iter().any(|it| self.repositories.contains(it))
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.tops.is_empty()
    }

    pub(crate) fn folders(&self) -> impl Iterator<Item = &Path> {
        self.folders.iter().map(PathBuf::as_path)
    }

    /// The excluded folder that a file is of, to go by its path within a root.
    pub(crate) fn folder_of(&self, agent: Agent, path: &Path) -> Option<&Path> {
        self.folders().find(|folder| agent.layout().project(path, folder) == Project::Inside)
    }

    /// Whether an archived session began in an excluded project, also if its path alone does not say so.
    pub(crate) fn has_begun(&self, session: &SessionRow) -> bool {
        Workplace::of(session, &self.moves).is_some_and(|workplace| {
            let moved_to = Some(workplace.folder().to_owned());
            self.stay_in(&Workplace { moved_to, ..workplace }).is_some()
        })
    }

    /// Where in an excluded project the sessions of a workplace have begun, if they have.
    pub(super) fn stay_in(&self, workplace: &Workplace) -> Option<Stay> {
        let mounted = self.containers.get(&self.mounts.spot_of(workplace));
        let repository = workplace.repository.as_ref().or(mounted).cloned();
        let moved_to = workplace.moved_to.clone().or(self.moves.of_folder(&workplace.cwd));
        let mut folders = [workplace.cwd.clone()].into_iter().chain(moved_to);
        let folder = folders.find(|folder| self.covers(folder, repository.as_deref()))?;
        Some(Stay { folder, repository })
    }

    /// Whether a session that works in this folder, and says that it is of this repository, is in an excluded project.
    pub(crate) fn covers(&self, cwd: &str, repository: Option<&str>) -> bool {
        let is_within = |folder: &Folder, tops: &[Folder]| tops.iter().any(|top| folder.below(top).is_some());
        let covers = |path: &str| {
            let folder = Folder::new(path);
            let is_named = matches!(folder.home(), Some(Home::Named(name)) if self.names.contains(&name));
            is_within(&folder, &self.tops)
                || is_within(&top_of(path), &self.tops)
                || (is_named && !is_within(&folder, &self.spared))
        };
        let has_moved_in = || self.moves.of_folder(cwd).is_some_and(|now| covers(&now));
        covers(cwd)
            || (!is_within(&Folder::new(cwd), &self.reused) && has_moved_in())
            || self.repositories.iter().any(|excluded| Some(excluded.as_str()) == repository)
    }
}
