//! Compares what sessions wrote with what their repository holds.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::rc::Rc;
use std::sync::Arc;

use xscript_git::Commit;
use xscript_query::authors::{LineDigest, Subject};
use xscript_query::{Archive, Checkout, Error, Session};

use super::marks::{Fate, Mark};
use super::uncommitted::{Comparison, Past, digests};
use crate::actions::clipped;

#[derive(Clone, Debug, Default)]
pub(super) struct Compared {
    /// Newest first.
    pub(super) marks: Vec<Mark>,
    /// Why some may be missing.
    pub(super) trouble: Option<String>,
}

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

/// `sessions` are newest first. Those of other projects are passed over.
pub(super) fn compare(
    archive: &Archive,
    sessions: &[Arc<Session>],
    checkout: &Checkout,
) -> Result<Compared, Error> {
    archive.compare(checkout)?;
    let is_its = |session: &&Session| session.project.as_ref().is_some_and(|project| checkout.is(project));
    let sessions: Vec<&Session> = sessions.iter().map(Arc::as_ref).filter(is_its).collect();
    let Some(first) = sessions.iter().map(|session| session.started).min() else {
        return Ok(Compared::default());
    };
    let past = match Past::of(checkout.repository(), first.as_second()) {
        Ok(past) => Rc::new(past),
        Err(error) => return Ok(Compared { marks: Vec::new(), trouble: Some(error.to_string()) }),
    };
    let mut comparison = Comparison::new(checkout, past.clone(), first.as_second());
    let mut marks = Vec::new();
    let mut seen = HashSet::new();
    for session in sessions.iter().rev() {
        // A fork has a copy of its parent's edits.
        marks.extend(comparison.uncommitted(archive, session)?.filter(|mark| seen.insert(mark.time)));
    }
    for (undone, revert) in reverts(&past.history.commits) {
        let authors = archive.authors(&Subject::of_commit(undone.clone()), Some(checkout))?;
        let is_listed = |id: &String| sessions.iter().any(|session| session.id == *id);
        let Some(author) = authors.into_iter().find(|it| it.has_written && is_listed(&it.session.id)) else {
            continue;
        };
        let subject = clipped(undone.subject(), 100);
        let evidence = author.evidence.first().map_or("", String::as_str);
        marks.push(Mark {
            kind: Fate::Reverted,
            text: format!(
                "{:.8} “{subject}” was undone by {:.8}. The session {evidence}.",
                undone.hash, revert.hash
            ),
            time: author.time.unwrap_or(author.session.updated),
            session: author.session.id,
            citations: vec![author.citation],
        });
    }
    marks.sort_by_key(|mark| (mark.kind, std::cmp::Reverse(mark.time)));
    Ok(Compared { marks, trouble: comparison.trouble })
}
