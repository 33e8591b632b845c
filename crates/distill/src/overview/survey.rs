//! All that a page of many sessions is made from.

use std::collections::{BTreeMap, HashSet};
use std::sync::Arc;

use xscript_ledger::Form;
use xscript_query::notes::{Note, Notes, Origins};
use xscript_query::{Archive, Checkout, Error, Filter, Secrets, Session};

use super::recent::Recent;
use super::shipped::{Compared, compare};
use crate::actions::clipped;

const LONGEST_NAME: usize = 60;
/// A first guess at how much of a page each session takes.
const BYTES_PER_SESSION: usize = 400;

pub struct Survey<'a> {
    /// Those of any substance, newest first.
    pub sessions: Vec<Arc<Session>>,
    /// Also those from outside the filter's times.
    pub notes: Notes,
    /// Those of `sessions` whose notes were not gathered, since the newer ones overfill the page.
    pub(super) older: Vec<Arc<Session>>,
    pub(super) is_of_one_project: bool,
    secrets: Secrets,
    pub(super) filter: &'a Filter,
    pub(super) checkout: Option<&'a Checkout>,
    pub(super) compared: Compared,
}

/// Whether a person began it, and it got further than a greeting.
pub fn has_substance(session: &Session) -> bool {
    let has_subject = session.title.as_deref().is_some_and(|title| !xscript_agents::is_slight(title));
    let has_turns = session.assistant_turns + session.human_turns > 0;
    session.is_by_person()
        && has_turns
        && (has_subject || session.title_by.is_some() || session.tool_calls > 5)
}

/// Whether so little happened in it that a model may not be asked about it.
pub fn is_short(session: &Session) -> bool {
    let has_few_turns = session.human_turns < 2 && session.assistant_turns + session.tool_calls < 6;
    has_few_turns || session.assistant_turns == 0
}

/// A session that records no folder has a project with no name.
pub(super) fn named(project: &str) -> &str {
    if project.is_empty() { "No project" } else { project }
}

/// No page of many sessions tells how each ended, unless somebody has done something with that note.
fn is_of_use(note: &Note) -> bool {
    let is_untouched = note.holds() && note.settled_by.is_none() && note.joined.is_empty();
    let is_mere_ending = note.form == Some(Form::Ending) && is_untouched;
    note.form.is_none() || (has_substance(&note.session) && !is_mere_ending)
}

fn by_person(sessions: Vec<Session>) -> Vec<Arc<Session>> {
    let mut sessions = Vec::from_iter(sessions.into_iter().filter(Session::is_by_person).map(Arc::new));
    // It has taken over the room of the whole sessions.
    sessions.shrink_to_fit();
    sessions
}

impl<'a> Survey<'a> {
    /// If the filter names a repository on this machine, or else one is given, its sessions are compared with it.
    pub fn of(
        archive: &Archive,
        filter: &'a Filter,
        here: Option<&'a Checkout>,
    ) -> Result<Survey<'a>, Error> {
        Survey::of_these(archive, archive.sessions(filter)?, filter, here, is_of_use)
    }

    /// As [`Survey::of`], but it goes back only as far as it takes to fill `max_bytes`.
    pub fn for_page(
        archive: &Archive,
        filter: &'a Filter,
        here: Option<&'a Checkout>,
        max_bytes: usize,
    ) -> Result<Survey<'a>, Error> {
        let sessions = by_person(archive.sessions(filter)?);
        let mut survey = Survey::without_notes(archive, &sessions, filter, here)?;
        let mut most = max_bytes / BYTES_PER_SESSION + 1;
        loop {
            let Recent { read, older } = Recent::among(archive, &sessions, most)?;
            survey.gather(archive, &read, is_of_use)?;
            // The page counts the commits that sessions have made since a review.
            let is_reviewed = |session: &Arc<Session>| {
                let review = survey.notes.reviews.get(session.project_name());
                review.is_none_or(|review| session.updated <= review.until)
            };
            if older.is_empty() || (survey.story().least_bytes() > max_bytes && older.iter().all(is_reviewed))
            {
                return Ok(Survey { older, ..survey });
            }
            most *= 4;
        }
    }

    /// `sessions` are some that pass the filter, newest first.
    pub(super) fn of_these(
        archive: &Archive,
        sessions: Vec<Session>,
        filter: &'a Filter,
        here: Option<&'a Checkout>,
        is_kept: fn(&Note) -> bool,
    ) -> Result<Survey<'a>, Error> {
        let sessions = by_person(sessions);
        let mut survey = Survey::without_notes(archive, &sessions, filter, here)?;
        survey.gather(archive, &sessions, is_kept)?;
        Ok(survey)
    }

    fn without_notes(
        archive: &Archive,
        sessions: &[Arc<Session>],
        filter: &'a Filter,
        here: Option<&'a Checkout>,
    ) -> Result<Survey<'a>, Error> {
        let sessions = Vec::from_iter(sessions.iter().filter(|session| has_substance(session)).cloned());
        let checkout = filter.checkout().or(here);
        let compared = match checkout {
            Some(checkout) => compare(archive, &sessions, checkout)?,
            None => Compared::default(),
        };
        let is_of_one_project =
            sessions.windows(2).all(|pair| pair[0].project_name() == pair[1].project_name());
        Ok(Survey {
            sessions,
            notes: Notes::default(),
            older: Vec::new(),
            is_of_one_project,
            secrets: archive.secrets(),
            filter,
            checkout,
            compared,
        })
    }

    fn gather(
        &mut self,
        archive: &Archive,
        sessions: &[Arc<Session>],
        is_kept: fn(&Note) -> bool,
    ) -> Result<(), Error> {
        self.notes = archive.notes_where(sessions, Origins::LedgerAndRules, is_kept)?;
        // A note that is joined to one from another time must speak for itself.
        let within = self.notes.notes.iter().filter(|note| self.filter.includes(note.time));
        let within: HashSet<_> = within.map(|note| note.id.clone()).collect();
        for note in &mut self.notes.notes {
            note.same_as.take_if(|root| !within.contains(root));
        }
        Ok(())
    }

    /// A project is named after a folder, which can hold a credential too.
    pub(super) fn shown(&self, project: &str) -> String {
        clipped(&self.secrets.apply(named(project)), LONGEST_NAME)
    }

    /// Those of `brief` that choose its project, if it is of one.
    pub fn flags_for_project(&self) -> String {
        let project = self.sessions.first().and_then(|session| session.project.as_ref());
        match project.and_then(|project| xscript_text::printable::shell_word(project.folder())) {
            Some(folder) if self.is_of_one_project && self.secrets.apply(&folder) == folder => {
                format!(" --project {folder}")
            }
            _ => String::new(),
        }
    }

    /// Those within the filter's times that have a place among other sessions' notes, newest first.
    pub(super) fn current(&self) -> impl Iterator<Item = &Note> {
        self.notes.notes.iter().rev().filter(|note| note.stands_alone() && self.filter.includes(note.time))
    }

    pub(super) fn projects(&self) -> BTreeMap<&str, Vec<&Session>> {
        let mut projects: BTreeMap<&str, Vec<&Session>> = BTreeMap::new();
        for session in &self.sessions {
            projects.entry(session.project_name()).or_default().push(session);
        }
        projects
    }
}
