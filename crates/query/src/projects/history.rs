//! Knows a repository under any path and name by the commits that sessions made in it.

use std::collections::{HashMap, HashSet};

use xscript_index::SessionKey;
use xscript_index::projects::Made;

use super::Checkout;
use crate::family::Families;
use crate::{Archive, Error};

/// Their hashes go on one command line.
const MOST_SESSIONS: usize = 2000;
/// Only a project's latest commits count, since a repository that was begun as a copy of it has the early ones too.
const LATEST: usize = 5;

/// Whose commits a checkout has.
#[derive(Debug, Default)]
pub(super) struct History {
    pub(super) sessions: HashSet<SessionKey>,
    /// By their folders.
    pub(super) projects: HashSet<String>,
}

impl Archive {
    /// Lets a checkout know whose commits it has.
    #[doc(hidden)]
    pub fn compare(&self, checkout: &Checkout) -> Result<(), Error> {
        if checkout.history.get().is_none() {
            if let Some(gap) = &checkout.gap {
                tracing::warn!("sessions of this project's other clones and worktrees may be missing: {gap}");
            }
            _ = checkout.history.set(self.history_in(checkout)?);
        }
        Ok(())
    }

    fn history_in(&self, checkout: &Checkout) -> Result<History, Error> {
        let made = self.index.last_commits(MOST_SESSIONS)?;
        let mut history = History::default();
        if made.is_empty() {
            return Ok(history);
        }
        let hashes: Vec<&str> = made.iter().map(|it| it.hash.as_str()).collect();
        // Without git, a repository is still known by its path.
        let found = checkout.repository().subjects_of(&hashes).unwrap_or_default();
        // Seven digits alone would match some commit of a large repository.
        let is_found = |it: &Made| {
            found.iter().any(|(hash, subject)| hash.starts_with(&it.hash) && subject.starts_with(&it.subject))
        };
        history.sessions = made.iter().filter(|it| is_found(it)).map(|it| it.session.clone()).collect();
        if history.sessions.is_empty() {
            return Ok(history);
        }
        let mut families = Families::new(self);
        let mut latest: HashMap<String, Vec<bool>> = HashMap::new();
        for Made { session, .. } in &made {
            let Some(project) = families.session(session)?.and_then(|it| it.project) else { continue };
            // A session in a folder above goes into one repository after another.
            let is_above = project.group.roots.first().is_some_and(|root| {
                root.is_home_or_above()
                    || checkout.folders.iter().any(|own| own != root && own.below(root).is_some())
            });
            let commits = latest.entry(project.folder().to_owned()).or_default();
            if commits.len() < LATEST && !is_above && !project.group.is_mixed {
                commits.push(history.sessions.contains(session));
            }
        }
        for (project, commits) in latest {
            let here = commits.iter().filter(|is_here| **is_here).count();
            if here > 0 && here * 2 >= commits.len() {
                history.projects.insert(project);
            }
        }
        Ok(history)
    }
}
