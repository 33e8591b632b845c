//! Compares what sessions wrote with what their repository holds.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::rc::Rc;

use xscript_git::Commit;
use xscript_query::authors::{LineDigest, Subject};
use xscript_query::{Archive, Checkout, Error, Filter, Session};

use super::gathered::{DatedNote, Gathered};
use super::marks::{Fate, Mark};
use super::taken_up::{is_about, mark};
use super::uncommitted::{Comparison, Past, digests};
use crate::actions::clipped;
use crate::notes::Terms;

/// The lines that a commit adds, and those that it removes.
fn effect(commit: &Commit) -> [BTreeSet<LineDigest>; 2] {
    let added = commit.files.iter().flat_map(|file| &file.added).map(String::as_str);
    let removed = commit.files.iter().flat_map(|file| &file.removed).map(String::as_str);
    [digests(added).collect(), digests(removed).collect()]
}

/// Each commit that is undone, with the one that undoes it: by its message, or by being its exact opposite.
fn reverts(commits: &[Commit]) -> Vec<(&Commit, &Commit)> {
    let mut by_effect: HashMap<_, &Commit> = HashMap::new();
    let mut pairs: Vec<(&Commit, &Commit)> = Vec::new();
    for (index, commit) in commits.iter().enumerate().rev() {
        let [added, removed] = effect(commit);
        let hash = commit.message.split_once("This reverts commit ").and_then(|(_, rest)| rest.get(..12));
        let subject =
            commit.subject().strip_prefix("Revert \"").and_then(|rest| Some(rest.rsplit_once('"')?.0));
        let is_named = |it: &&Commit| {
            hash.is_some_and(|hash| it.hash.starts_with(hash)) || subject == Some(it.subject())
        };
        let named = hash.or(subject).and_then(|_| commits[index + 1..].iter().find(is_named));
        let opposite = || {
            by_effect
                .get(&[removed.clone(), added.clone()])
                .copied()
                .filter(|_| added.len() + removed.len() >= 3)
        };
        if let Some(undone) = named.or_else(opposite) {
            // To undo a revert brings the work back.
            match pairs.iter().position(|(_, revert)| revert.hash == undone.hash) {
                Some(position) => _ = pairs.remove(position),
                None => pairs.push((undone, commit)),
            }
        }
        by_effect.insert([added, removed], commit);
    }
    pairs
}

/// The number of the pull request that a note names.
fn pull_request(text: &str) -> Option<&str> {
    let (_, rest) = text.split_once("/pull/")?;
    rest.split(|it: char| !it.is_ascii_digit()).next().filter(|number| !number.is_empty())
}

fn closing_commit(open: &DatedNote, commits: &[(&Commit, Terms)]) -> Option<Mark> {
    let wanted = open.note.terms();
    let merges = |subject: &str| {
        pull_request(&open.note.text).is_some_and(|number| {
            subject.ends_with(&format!("(#{number})"))
                || subject.starts_with(&format!("Merge pull request #{number} "))
        })
    };
    let is_later = |commit: &Commit| commit.authored > open.time.as_second();
    let (commit, _) = commits
        .iter()
        .rfind(|(it, terms)| merges(it.subject()) || (is_later(it) && is_about(&wanted, terms)))?;
    Some(mark(open, &format!("commit {:.8} {}", commit.hash, clipped(commit.subject(), 100)), None))
}

impl Gathered {
    /// The notes of the sessions that pass `filter`, within its times, and what became of them. If the filter names a
    /// repository on this machine, or else one is given, its sessions are compared with it.
    pub fn of(
        archive: &Archive,
        filter: &Filter,
        here: Option<&Checkout>,
        with_models: bool,
    ) -> Result<Gathered, Error> {
        let mut gathered = Gathered::notes_of(archive, filter, with_models)?;
        gathered.close_by_sessions();
        if let Some(checkout) = filter.checkout().or(here) {
            gathered.compare_with(archive, checkout)?;
        }
        gathered.marks.sort_by_key(|mark| (mark.kind, std::cmp::Reverse(mark.time)));
        Ok(gathered)
    }

    fn compare_with(&mut self, archive: &Archive, checkout: &Checkout) -> Result<(), Error> {
        let is_its = |session: &Session| session.project.as_ref().is_some_and(|project| checkout.is(project));
        let sessions: Vec<Session> =
            self.sessions.iter().map(|it| it.session.clone()).filter(is_its).collect();
        let Some(first) = sessions.iter().map(|session| session.started).min() else { return Ok(()) };
        let past = match Past::of(checkout.repository(), first.as_second()) {
            Ok(past) => Rc::new(past),
            Err(error) => {
                self.trouble = Some(error.to_string());
                return Ok(());
            }
        };
        let history = &past.history;
        let mut comparison = Comparison::new(checkout, past.clone(), first.as_second());
        let mut seen = HashSet::new();
        for session in sessions.iter().rev() {
            // A fork has a copy of its parent's edits.
            self.marks
                .extend(comparison.uncommitted(archive, session)?.filter(|mark| seen.insert(mark.time)));
        }
        self.trouble = comparison.trouble;
        for (undone, revert) in reverts(&history.commits) {
            let authors = archive.authors(&Subject::of_commit(undone.clone()), Some(checkout))?;
            let is_listed = |id: &String| sessions.iter().any(|session| session.id == *id);
            let Some(author) = authors.into_iter().find(|it| it.has_written && is_listed(&it.session.id))
            else {
                continue;
            };
            let subject = clipped(undone.subject(), 100);
            let evidence = author.evidence.first().map_or("", String::as_str);
            self.marks.push(Mark {
                kind: Fate::Reverted,
                text: format!(
                    "{:.8} “{subject}” was undone by {:.8}. The session {evidence}.",
                    undone.hash, revert.hash
                ),
                time: author.time.unwrap_or(author.session.updated),
                session: author.session.id,
                citations: vec![author.citation.to_string()],
            });
        }
        let subjects: Vec<_> =
            history.commits.iter().map(|commit| (commit, Terms::of(commit.subject()))).collect();
        let is_listed = |open: &DatedNote| sessions.iter().any(|session| session.id == open.session);
        self.close(|_, open| is_listed(open).then(|| closing_commit(open, &subjects)).flatten());
        Ok(())
    }
}
