//! A project is a repository, not a path. This tells which one each session is of.

mod checkout;
mod project;

use std::collections::HashMap;
use std::sync::Arc;

use xscript_index::SessionRow;
pub use xscript_index::projects::Move;
pub(crate) use xscript_index::projects::{Folder, top_of};
use xscript_index::projects::{Grouping, Moves, Sign};

pub use self::checkout::Checkout;
pub use self::project::Project;
use crate::{Archive, Error};

/// The projects of an archive at one time.
#[derive(Debug)]
pub(crate) struct Projects {
    by_sign: HashMap<Sign, Project>,
    moves: Moves,
    /// What it was worked out from.
    generation: i64,
    stored_moves: Vec<u8>,
}

impl Projects {
    /// The folder that a session is resumed in now.
    pub(crate) fn folder_of(&self, row: &SessionRow) -> Option<String> {
        let recorded = row.renamed_to.as_ref().or(row.cwd.as_ref())?;
        Some(self.moves.now(recorded, Some(&row.key.id)).unwrap_or_else(|| recorded.clone()))
    }

    pub(crate) fn of(&self, folder: &str, repository: Option<&String>) -> Project {
        let top = top_of(folder);
        let named = repository.and_then(|repository| self.by_sign.get(&Sign::Repository(repository.clone())));
        let known = named.or_else(|| self.by_sign.get(&Sign::Root(top.key().to_owned())));
        known.cloned().unwrap_or_else(|| Project::alone(top))
    }
}

impl Archive {
    /// Takes in what git knows of the folder that a command is run in.
    #[doc(hidden)]
    pub fn use_checkout(&self, checkout: Option<Checkout>) {
        self.checkout.replace(checkout);
        self.projects.take();
    }

    /// Takes in moves that have not been stored.
    #[doc(hidden)]
    pub fn assume_moves(&self, moves: &[Move]) {
        self.assumed_moves.replace(moves.iter().map(Move::line).collect());
    }

    pub(crate) fn projects(&self) -> Result<Arc<Projects>, Error> {
        let generation = self.index.generation().map_err(Error::catalog)?;
        // Sessions can be listed and restored without them.
        let mut stored_moves = self.store.moves().unwrap_or_default();
        stored_moves.extend(format!("\n{}", self.assumed_moves.borrow()).bytes());
        let is_current =
            |known: &Arc<Projects>| known.generation == generation && known.stored_moves == stored_moves;
        if let Some(known) = self.projects.borrow().clone().filter(is_current) {
            return Ok(known);
        }
        let moves = Moves::parse(&stored_moves);
        let mut grouping = Grouping::default();
        for (workplace, sessions) in self.index.workplaces().map_err(Error::catalog)? {
            grouping.add(&workplace, sessions, &moves);
        }
        if let Some(checkout) = &*self.checkout.borrow() {
            grouping.add_checkout(&checkout.folders, checkout.remotes.first());
        }
        let by_sign = project::by_sign(grouping.groups());
        let projects = Arc::new(Projects { by_sign, moves, generation, stored_moves });
        self.projects.replace(Some(projects.clone()));
        Ok(projects)
    }
}
