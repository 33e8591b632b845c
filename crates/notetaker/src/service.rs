//! What the service does with its model: notes on the sessions that have gone quiet, and then reviews.

use std::collections::HashSet;
use std::path::Path;
use std::time::Duration;

use anyhow::Result;
use jiff::{SignedDuration, Timestamp};
use xscript_query::{Archive, Filter, Session};
use xscript_setup::Setup;
use xscript_setup::config::Briefs;

use crate::batch::{Due, Survey, Tally, take_and_keep};
use crate::budget::Budget;
use crate::caller::{Caller, tokens_in};
use crate::client::{Failure, Model};
use crate::desk::Desk;
use crate::review::{Project, review};

const TIMEOUT: Duration = Duration::from_secs(600);
const BETWEEN_REVIEWS: SignedDuration = SignedDuration::from_hours(24);

struct Run<'a, D> {
    desk: &'a D,
    setup: &'a Setup,
    wishes: &'a Briefs,
    budget: &'a Budget<'a>,
    caller: Caller<'a>,
    tally: Tally,
    /// The last that was the model's fault.
    failure: Option<Failure>,
}

impl<D: Desk> Run<'_, D> {
    fn count(&mut self, failure: Option<&Failure>) {
        self.tally.add(failure);
        if let Some(failure) = failure.filter(|failure| failure.is_the_models()) {
            self.failure = Some(failure.clone());
        }
    }

    /// The projects that have something to review, the most active first.
    fn due_projects(&self, sessions: &[Session]) -> Result<Vec<Project>> {
        self.desk.read(|archive| {
            let mut due = Vec::new();
            for sessions in Project::sessions_by_project(sessions, &archive.noted_sessions()?) {
                let project = Project::of(archive, &sessions, None, |top| self.may_send_commits(top))?;
                due.extend(project.is_due(false).then_some(project));
            }
            Ok(due)
        })
    }

    fn may_review(&self, project: &Project) -> bool {
        let last = project.last_review.as_ref().map(|review| review.at);
        let last = last.max(self.budget.briefing().last_try_at(&project.name));
        last.is_none_or(|last| Timestamp::now().duration_since(last).abs() >= BETWEEN_REVIEWS)
    }

    /// Returns those that failed. `reviews` are the projects for whose review some of the day is set aside.
    fn take_notes(&mut self, due: Vec<Due>, mut reviews: HashSet<String>) -> Result<Vec<(Session, Failure)>> {
        let quiet = SignedDuration::from_mins(self.wishes.quiet_minutes.into());
        let mut failures = Vec::new();
        for mut due in due {
            let is_quiet = Timestamp::now().duration_since(due.session.updated) >= quiet;
            if !is_quiet || self.budget.briefing().has_given_up(&self.wishes.model, &due.session) {
                continue;
            }
            if self.tally.stopped.is_some() || !self.budget.leaves_room(0, reviews.len()) {
                break;
            }
            let tokens = tokens_in(self.desk.read(|archive| Ok(due.measure(archive)?))?);
            // One that no day has room for fails without a call.
            if tokens <= self.wishes.tokens_per_day && !self.budget.leaves_room(tokens, reviews.len()) {
                break;
            }
            let failure = take_and_keep(self.desk, &self.caller, &due, false).err();
            self.count(failure.as_ref());
            match failure {
                Some(Failure::Interrupted) => {}
                Some(failure) => failures.push((due.session, failure)),
                None => {
                    self.budget.briefing().note_success(&self.wishes.model, &due.session);
                    reviews.insert(due.session.project_name().to_owned());
                }
            }
        }
        Ok(failures)
    }

    fn review_projects(&mut self, sessions: &[Session]) -> Result<()> {
        let mut waiting = 0;
        for project in self.due_projects(sessions)? {
            if self.tally.stopped.is_some() || !self.may_review(&project) {
                waiting += 1;
                continue;
            }
            let failure = review(self.desk, &self.caller, &project, false)?;
            waiting += usize::from(failure.is_some());
            if !matches!(failure, Some(Failure::Interrupted)) {
                self.count(failure.as_ref());
                self.budget.briefing().note_try_at(&project.name);
            }
        }
        self.budget.briefing().reviews_waiting = waiting;
        Ok(())
    }

    /// Those that have been in no excluded project, and in none but the named ones.
    fn allowed_sessions(&self, archive: &Archive) -> Result<Vec<Session>> {
        let is_named = |folder: Option<&str>| self.wishes.covers(folder, &self.setup.home);
        let excluded = xscript_archive::excluded_sessions(&self.setup.settings, archive.index())?;
        let excluded: HashSet<_> = excluded.into_iter().map(|it| it.key).collect();
        let mut allowed = Vec::new();
        for session in archive.sessions(&Filter::default())? {
            let homes = [session.cwd.as_deref(), session.folder.as_deref()];
            if excluded.contains(&session.key()) || !homes.into_iter().any(is_named) {
                continue;
            }
            let is_at_home =
                |folder: &str| homes.iter().flatten().any(|home| Path::new(folder).starts_with(home));
            let visits =
                if is_named(None) { Vec::new() } else { archive.index().visits(Some(&session.key()))? };
            if visits.iter().all(|it| is_at_home(&it.folder) || is_named(Some(&it.folder))) {
                allowed.push(session);
            }
        }
        Ok(allowed)
    }

    /// The subjects of a repository's commits tell of all its folders.
    fn may_send_commits(&self, top: &Path) -> bool {
        let has_excluded = self.setup.settings.excluded.iter().any(|folder| folder.starts_with(top));
        !has_excluded && self.wishes.covers(top.to_str(), &self.setup.home)
    }

    fn work(mut self) -> Result<()> {
        let (sessions, survey) = self.desk.read(|archive| {
            let sessions = self.allowed_sessions(archive)?;
            let survey = Survey::of(archive, &sessions, false)?;
            Ok((sessions, survey))
        })?;
        let model = &self.wishes.model;
        let due = survey.due.len();
        self.budget.briefing().briefed = survey.up_to_date;
        self.budget.briefing().keep_failures_of(model, survey.due.iter().map(|due| &due.session));
        let projects = self.due_projects(&sessions)?;
        let reviews = projects.into_iter().filter(|it| self.may_review(it)).map(|it| it.name).collect();
        let failures = self.take_notes(survey.due, reviews)?;
        let briefed = self.tally.done;
        self.review_projects(&sessions)?;

        let mut briefing = self.budget.briefing();
        if self.tally.done + self.tally.failed > 0 || due + briefing.reviews_waiting == 0 {
            let is_models_fault = self.tally.done == 0 || self.tally.stopped.is_some();
            briefing.set_trouble(self.failure.as_ref().filter(|_| is_models_fault));
        }
        failures.iter().for_each(|(session, failure)| briefing.note_failure(model, session, failure));
        briefing.waiting = (due - briefed).saturating_sub(briefing.failing());
        Ok(())
    }
}

/// Records how it went, for `status`. Returns whether there was trouble.
pub fn run_for_service(desk: &impl Desk, setup: &Setup) -> Result<bool> {
    let Some(wishes) = &setup.briefs else { return Ok(false) };
    let budget = Budget::new(setup, wishes);
    let ran = Model::named(&wishes.model, setup).and_then(|model| {
        let caller = Caller::new(&model, TIMEOUT).within(&budget);
        Run { desk, setup, wishes, budget: &budget, caller, tally: Tally::default(), failure: None }.work()
    });
    let mut briefing = budget.briefing();
    if let Err(error) = ran {
        briefing.trouble = Some(format!("{error:#}"));
    }
    briefing.looked = Some(Timestamp::now());
    briefing.write(setup)?;
    Ok(briefing.trouble.is_some())
}
