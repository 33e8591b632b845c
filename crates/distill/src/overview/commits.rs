//! The commits by which a project's notes are judged.

use std::collections::HashSet;

use jiff::Timestamp;
use xscript_git::Repository;
use xscript_ledger::{Form, Review};
use xscript_query::notes::Note;

#[derive(Clone, Debug)]
pub struct Landed {
    pub hash: String,
    pub time: Timestamp,
    pub subject: String,
    /// The subjects that were squashed into it.
    pub squashed: Vec<String>,
}

pub fn commits_on_main(repository: &Repository, since: Timestamp) -> Result<Vec<Landed>, xscript_git::Error> {
    let landed = |commit: xscript_git::Commit| Landed {
        time: Timestamp::from_second(commit.committed).unwrap_or_default(),
        subject: commit.subject().to_owned(),
        squashed: commit.squashed_subjects().map(str::to_owned).collect(),
        hash: commit.hash,
    };
    Ok(repository.main_line(since.as_second())?.into_iter().rev().map(landed).collect())
}

/// The hashes that have reached the main branch since a review, if git can tell.
pub fn commits_since(repository: &Repository, review: &Review) -> Option<HashSet<String>> {
    let then = repository.commit_called(review.tip.as_ref()?).ok()??;
    let now = repository.main_tip().ok()??;
    repository.commits_between(&then, &now).ok().map(HashSet::from_iter)
}

/// For when the repository is not at hand.
pub fn commits_made<'a>(notes: impl IntoIterator<Item = &'a Note>) -> Vec<Landed> {
    let landed = |note: &Note| {
        let [hash, subject] = &note.quotes[..] else { return None };
        Some(Landed {
            hash: hash.text.clone(),
            time: note.time,
            subject: subject.text.clone(),
            squashed: Vec::new(),
        })
    };
    notes.into_iter().filter(|note| note.form == Some(Form::Commit)).filter_map(landed).collect()
}
