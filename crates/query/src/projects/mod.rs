//! A project is a repository, not a path. This tells which one each session is of.

mod checkout;
mod history;
mod nearest;
mod project;
mod wanted;

use std::collections::HashMap;
use std::sync::Arc;

pub(crate) use xscript_index::projects::top_of;
pub use xscript_index::projects::{Folder, Move, Said};
use xscript_index::projects::{Grouping, Mounts, Moves, Sign, Workplace};

pub use self::checkout::Checkout;
pub use self::nearest::Nearest;
pub use self::project::Project;
pub(crate) use self::wanted::Wanted;
use crate::{Archive, Error};

#[derive(Debug)]
pub(crate) struct Projects {
    by_sign: HashMap<Sign, Project>,
    mounts: Mounts,
    pub(crate) moves: Moves,
    /// What it was worked out from.
    generation: i64,
    stored_moves: Vec<u8>,
}

impl Projects {
    pub(crate) fn of(&self, workplace: &Workplace) -> Project {
        let named = || self.by_sign.get(&Sign::Repository(workplace.repository.clone()?));
        let at_folder = || {
            let project = self.by_sign.get(&Sign::Root(self.mounts.spot_of(workplace)))?;
            if !project.group.is_mixed {
                return Some(project);
            }
            Sign::of_commit(workplace).and_then(|commit| self.by_sign.get(&commit)).or(Some(project))
        };
        named().or_else(at_folder).cloned().unwrap_or_else(|| Project::alone(top_of(workplace.folder())))
    }
}

impl Archive {
    #[doc(hidden)]
    pub fn use_checkout(&self, checkout: Option<Checkout>) {
        self.checkout.replace(checkout);
        self.projects.take();
    }

    #[doc(hidden)]
    pub fn assume_moves(&self, moves: &[Move]) {
        self.assumed_moves.replace(moves.iter().map(Move::line).collect());
    }

    pub(crate) fn projects(&self) -> Result<Arc<Projects>, Error> {
        let generation = self.index.generation()?;
        // Sessions can be listed and restored without them.
        let mut stored_moves = self.store.moves().unwrap_or_default();
        stored_moves.extend(format!("\n{}", self.assumed_moves.borrow()).bytes());
        let is_current =
            |known: &Arc<Projects>| known.generation == generation && known.stored_moves == stored_moves;
        if let Some(known) = self.projects.borrow().clone().filter(is_current) {
            return Ok(known);
        }
        let moves = Moves::parse(&stored_moves);
        let workplaces = self.index.workplaces(&moves)?;
        let mut grouping = Grouping::of(&workplaces).parting_namesakes();
        if let Some(checkout) = &*self.checkout.borrow() {
            grouping.add_checkout(&checkout.folders, checkout.remotes.first());
        }
        for folder in grouping.nested_folders() {
            if let Some(main) = checkout::repository_at(&folder).and_then(|it| it.main_top()) {
                grouping.add_checkout(&[Folder::new(&main.to_string_lossy()), folder], None);
            }
        }
        let mounts = grouping.mounts.clone();
        let by_sign = project::by_sign(grouping.groups());
        let projects = Arc::new(Projects { by_sign, mounts, moves, generation, stored_moves });
        self.projects.replace(Some(projects.clone()));
        Ok(projects)
    }
}
