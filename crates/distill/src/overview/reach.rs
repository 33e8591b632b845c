//! Who took the notes on a page, how far they and the review reach, and what a model would add.

use std::collections::BTreeSet;

use xscript_ledger::{Review, Weight};
use xscript_query::Session;
use xscript_query::notes::Note;
use xscript_text::units::{count, day, number};

use super::commits::{Landed, commits_made, commits_on_main, commits_since};
use super::survey::{Survey, has_substance, is_short};
use crate::page::{Page, usual_model};

const MOST_PROJECTS_TOLD: usize = 5;

impl Survey<'_> {
    /// What has come since a review, in words and as a number.
    fn since_review(&self, sessions: &[&Session], review: &Review) -> (String, usize) {
        let later = sessions.iter().filter(|session| session.updated > review.until).count();
        let project = sessions.first().and_then(|session| session.project.as_ref());
        let checkout = self.checkout.filter(|checkout| project.is_some_and(|project| checkout.is(project)));
        let count_later = |commits: Vec<Landed>| commits.iter().filter(|it| it.time > review.until).count();
        let on_main = checkout.and_then(|it| match commits_since(it.repository(), review) {
            Some(hashes) => Some(hashes.len()),
            None => commits_on_main(it.repository(), review.until).ok().map(count_later),
        });
        let whose = if on_main.is_some() { "" } else { " by sessions" };
        let is_own = |note: &&Note| project.is_some_and(|it| it.name() == note.session.project_name());
        let commits =
            on_main.unwrap_or_else(|| count_later(commits_made(self.notes.notes.iter().filter(is_own))));
        let text = format!("since then {} and {}{whose}", count(later, "session"), count(commits, "commit"));
        (text, later + commits)
    }

    /// A page with only its remarks and its closing. `flags` are those that choose these sessions.
    pub(super) fn reach(&self, flags: &str) -> Page {
        let projects = self.projects();
        let mut remarks = Vec::new();
        let mut is_behind = false;
        for (&name, sessions) in &projects {
            let mut readings: Vec<_> = self.notes.readings.iter().filter(|it| it.part.is_none()).collect();
            readings.retain(|it| it.session.project_name() == name && has_substance(&it.session));
            let models: BTreeSet<&str> = readings.iter().map(|read| read.model.as_str()).collect();
            if models.is_empty() {
                is_behind |= !sessions.iter().all(|session| is_short(session));
                continue;
            }
            let stale = readings.iter().filter(|read| read.is_stale).count();
            let mut remark =
                if projects.len() > 1 { format!("{}: notes", self.shown(name)) } else { "Notes".into() };
            let models = Vec::from_iter(models).join(" and ");
            remark += &format!(
                " by {models} on {} of {}",
                number(readings.len()),
                count(sessions.len(), "session")
            );
            if stale > 0 {
                remark += &format!(", of which {} went on afterwards", number(stale));
            }
            is_behind |= stale > 0;
            match self.notes.reviews.get(name) {
                Some(review) => {
                    let (since, news) = self.since_review(sessions, review);
                    remark += &format!(". Reviewed by {} on {}; {since}.", review.by.name(), day(review.at));
                    is_behind |= news > 0;
                }
                None => remark += ". Not reviewed yet.",
            }
            remarks.push(remark);
        }
        if remarks.len() > MOST_PROJECTS_TOLD {
            remarks = vec![format!(
                "A model has taken notes on {}. The page of each says how far.",
                count(remarks.len(), "project")
            )];
        }
        let mut closing = Vec::new();
        if is_behind || self.current().any(is_unreviewed) {
            let flags = if flags.is_empty() { " --all" } else { flags };
            let gain = match remarks.is_empty() {
                true => "add what is still open, what was turned down and why, and which decisions hold",
                false => "bring the notes and their review up to date",
            };
            closing.push(format!("A model would {gain}: `xscriptd brief{flags} --model {}`", usual_model()));
        }
        Page { remarks, closing, ..Page::default() }
    }
}

pub(super) fn is_unreviewed(note: &Note) -> bool {
    note.holds() && note.form.is_none() && note.kind.can_change() && note.weight == Weight::Unweighed
}
