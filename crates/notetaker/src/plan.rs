//! What a run that the person asks for would send, and carrying it out.

use std::path::PathBuf;

use anyhow::Result;
use xscript_query::{Archive, Checkout, Error, Filter, Session};

use crate::batch::{Due, Survey, Tally, take_and_keep, work_off};
use crate::caller::{Caller, tokens_in};
use crate::client::{Failure, Model};
use crate::desk::Desk;
use crate::review::{Project, review};

/// More at once only meets the provider's limits sooner.
const CALLS_AT_ONCE: usize = 3;
/// About what a session's notes add to a review.
const BYTES_OF_NOTES: usize = 2000;

pub struct Plan {
    pub survey: Survey,
    /// How many projects will have something to review.
    pub reviews: usize,
    /// About how many it sends in all.
    pub tokens: u64,
    /// All the sessions of each project, also those that the filter leaves out: a later one may close a note.
    projects: Vec<Vec<Session>>,
    /// The repository that the filter names, or else the one that the command is run in.
    top: Option<PathBuf>,
    refresh: bool,
}

impl Plan {
    /// `here` is the repository that the command is run in.
    pub fn of(
        archive: &Archive,
        filter: &Filter,
        here: Option<&Checkout>,
        model: &Model,
        refresh: bool,
    ) -> Result<Plan, Error> {
        let chosen = archive.sessions(filter)?;
        let mut survey = Survey::of(archive, &chosen, refresh)?;
        let mut bytes = survey.due.iter_mut().map(|due| due.measure(archive)).sum::<Result<u64, _>>()?;
        let checkout = filter.checkout().or(here);
        let projects = Project::sessions_by_project(&archive.sessions(&Filter::default())?, &chosen);
        let mut reviews = 0;
        for sessions in &projects {
            let project = Project::of(archive, sessions, checkout, |_| true)?;
            let growth = survey.due.iter().filter(|due| due.session.project_name() == project.name).count();
            if project.is_due(refresh) || growth > 0 {
                reviews += 1;
                bytes += project.bytes(model, growth * BYTES_OF_NOTES);
            }
        }
        let top = checkout.map(|it| it.repository().top().to_owned());
        Ok(Plan { survey, reviews, tokens: tokens_in(bytes), projects, top, refresh })
    }

    pub fn is_empty(&self) -> bool {
        self.survey.due.is_empty() && self.reviews == 0
    }

    /// Of the prompts for the sessions.
    pub fn bytes(&self) -> u64 {
        self.survey.due.iter().filter_map(|due| due.bytes).sum()
    }

    /// `tell` is called as each session ends.
    pub fn take_notes(
        &self,
        desk: &impl Desk,
        caller: &Caller<'_>,
        tell: impl FnMut(&Tally, &Due, Option<&Failure>) + Send,
    ) -> Tally {
        work_off(&self.survey.due, CALLS_AT_ONCE, |due| take_and_keep(desk, caller, due, self.refresh), tell)
    }

    /// Each project has a review of its own. `tell` is given its name as that ends.
    pub fn review(
        &self,
        desk: &impl Desk,
        caller: &Caller<'_>,
        tell: impl Fn(&str, Option<&Failure>),
    ) -> Result<Tally> {
        let mut tally = Tally::default();
        let checkout = self.top.as_deref().and_then(Checkout::around);
        for sessions in &self.projects {
            let project = desk.read(|archive| {
                archive.use_checkout(self.top.as_deref().and_then(Checkout::around));
                Ok(Project::of(archive, sessions, checkout.as_ref(), |_| true)?)
            })?;
            if tally.stopped.is_none() && project.is_due(self.refresh) {
                let failure = review(desk, caller, &project, self.refresh)?;
                tally.add(failure.as_ref());
                tell(&project.name, failure.as_ref());
            }
        }
        Ok(tally)
    }
}
