//! What ties one session to some code, and whether that is enough.

use std::collections::{BTreeSet, HashSet};

use xscript_git::Commit;
use xscript_index::{Committed, Done, Edit, LineDigest};
use xscript_text::units::count;

use super::subject::{Lines, Subject};

/// The clocks of two machines may differ by this many seconds.
const SLACK: i64 = 15 * 60;
/// An edit this shortly before a commit of its file is likely to be in it.
const JUST_BEFORE: i64 = 30 * 60;
/// Fewer like lines are often written by chance.
const FEW_LINES: usize = 3;
const SLIGHT_SHARE: f64 = 0.1;
/// A shorter subject is written in many repositories.
const DISTINCT_SUBJECT: usize = 30;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Kinship {
    Same,
    Unknown,
    Different,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Fit {
    /// The same name in another folder.
    Name,
    /// A file at the top, as every repository has a README.
    Top,
    /// The same folders too.
    Path,
}

pub(super) fn fit(edited: &str, paths: &[String]) -> Fit {
    let edited = format!("/{}", edited.replace('\\', "/").trim_start_matches("./").to_lowercase());
    let of_one = |path: &String| {
        let path = format!("/{}", path.replace('\\', "/").trim_start_matches('/').to_lowercase());
        let shorter = if path.len() < edited.len() { &path } else { &edited };
        match edited.ends_with(&path) || path.ends_with(&edited) {
            true if shorter.matches('/').count() > 1 => Fit::Path,
            true => Fit::Top,
            false => Fit::Name,
        }
    };
    paths.iter().map(of_one).max().unwrap_or(Fit::Name)
}

/// The subjects that a commit has, and those that it had before it was squashed.
pub(super) fn subjects_of(commit: &Commit) -> impl Iterator<Item = &str> {
    let subject = commit.subject().trim();
    let unnumbered = subject.rsplit_once(" (#").map_or(subject, |(rest, _)| rest);
    [unnumbered].into_iter().chain(commit.squashed_subjects()).filter(|subject| subject.len() >= 3)
}

/// Whether `subject` is all of a reported subject, or a whole line of the message in a command.
pub(super) fn has_subject(text: &str, subject: &str) -> bool {
    let is_bound = |next: Option<char>| next.is_none_or(|it| matches!(it, '"' | '\'' | '\n' | '\r'));
    text.match_indices(subject).any(|(start, _)| {
        is_bound(text[..start].chars().next_back()) && is_bound(text[start + subject.len()..].chars().next())
    })
}

pub(super) fn has_hash(reported: Option<&str>, commit: &Commit) -> bool {
    reported.is_some_and(|hash| commit.hash.starts_with(hash) || hash.starts_with(&commit.hash))
}

struct RecentEdit {
    path: String,
    done: Done,
    minutes_before: i64,
}

#[derive(Default)]
pub(super) struct Evidence {
    /// With the place of their file in the subject.
    wrote: HashSet<(usize, LineDigest)>,
    removed: HashSet<(usize, LineDigest)>,
    files: BTreeSet<String>,
    best_fit: Option<Fit>,
    /// The edit that wrote most, and how much.
    main_edit: Option<(usize, Done)>,
    pub(super) edits: Vec<Done>,
    /// The last edit of one of the files, if that was just before a commit of it.
    recent_edit: Option<RecentEdit>,
    by_hash: Option<Committed>,
    by_subject: Option<(String, Committed)>,
    /// Whether the commit's first making and the session's command were at one time.
    is_timely: bool,
}

impl Evidence {
    pub(super) fn add_edit(&mut self, subject: &Subject, number: usize, edit: &Edit) {
        let paths = &subject.files[number].paths;
        let waits = subject
            .commits
            .iter()
            .filter_map(|commit| Some(commit.authored.saturating_sub(edit.done.second?)));
        if let Some(wait) = waits.filter(|wait| (0..JUST_BEFORE).contains(wait)).min()
            && fit(&edit.path, paths) > Fit::Name
        {
            let path = paths.first().cloned().unwrap_or_default();
            self.recent_edit = Some(RecentEdit { path, done: edit.done, minutes_before: wait / 60 });
        }
        self.add_lines(subject, number, edit);
    }

    /// An edit without the lines that are accounted for here.
    pub(super) fn rest_of(&self, number: usize, edit: &Edit) -> Edit {
        let mut rest = edit.clone();
        rest.added.retain(|line| !self.wrote.contains(&(number, *line)));
        rest.removed.retain(|line| !self.removed.contains(&(number, *line)));
        rest
    }

    pub(super) fn add_lines(&mut self, subject: &Subject, number: usize, edit: &Edit) {
        let Lines { paths, added, removed } = &subject.files[number];
        let fit = fit(&edit.path, paths);
        let is_by =
            |latest: i64| edit.done.second.is_none_or(|second| second <= latest.saturating_add(SLACK));
        let commit = subject.commits.first().filter(|_| subject.is_commit);
        let is_in_time = commit.is_some_and(|commit| is_by(commit.authored.max(commit.committed)));
        let wrote: Vec<_> =
            edit.added.iter().filter(|line| added.get(line).is_some_and(|&it| is_by(it))).collect();
        let took: Vec<_> = edit.removed.iter().filter(|line| is_in_time && removed.contains(line)).collect();
        // The file may have been moved before it was committed, but a few like lines show nothing.
        let lines = wrote.len() + took.len();
        if lines < if fit == Fit::Name { 5 } else { 1 } {
            return;
        }
        let before = self.wrote.len() + self.removed.len();
        self.wrote.extend(wrote.into_iter().map(|line| (number, *line)));
        self.removed.extend(took.into_iter().map(|line| (number, *line)));
        let new = self.wrote.len() + self.removed.len() - before;
        if self.main_edit.is_none_or(|(most, _)| new > most) {
            self.main_edit = Some((new, edit.done));
        }
        if new >= FEW_LINES {
            self.edits.push(edit.done);
        }
        self.files.insert(paths.first().cloned().unwrap_or_default());
        self.best_fit = self.best_fit.max(Some(fit));
    }

    pub(super) fn add_commit(&mut self, commit: &Commit, made: &Committed) {
        if has_hash(made.hash.as_deref(), commit) {
            self.by_hash.get_or_insert(made.clone());
        }
        let second = made.done.second;
        let is_in_time =
            second.is_none_or(|second| second <= commit.authored.max(commit.committed).saturating_add(SLACK));
        if let Some(subject) =
            subjects_of(commit).find(|subject| is_in_time && has_subject(&made.text, subject))
        {
            self.by_subject.get_or_insert((subject.to_owned(), made.clone()));
            self.is_timely |=
                second.is_some_and(|second| second.abs_diff(commit.authored) <= SLACK.unsigned_abs());
        }
    }

    fn share(&self, subject: &Subject) -> f64 {
        let added: usize = subject.files.iter().map(|file| file.added.len()).sum();
        let removed: usize = subject.files.iter().map(|file| file.removed.len()).sum();
        // To remove a line says less than to write one.
        (2 * self.wrote.len() + self.removed.len()) as f64 / (2 * added + removed).max(1) as f64
    }

    /// Drops what could be chance. Returns how strong the rest is, or `None` if nothing is left.
    pub(super) fn weigh(&mut self, subject: &Subject, kinship: Kinship) -> Option<f64> {
        let lines = self.wrote.len() + self.removed.len();
        let has_commit = self.by_hash.is_some() || (self.by_subject.is_some() && self.is_timely);
        let fewest = match (kinship, self.best_fit) {
            _ if has_commit => 1,
            (Kinship::Different, _) => usize::MAX,
            (Kinship::Same, _) | (_, Some(Fit::Path)) => 1,
            _ => 3,
        };
        // The larger a commit, the more of its lines have been written before, by anybody.
        let share = self.share(subject);
        let is_little = (lines < 3 && share < 0.1) || (lines < 20 && share < 0.02);
        let is_stray = subject.is_commit && is_little && !has_commit;
        if lines < fewest || is_stray {
            self.main_edit = None;
            self.edits.clear();
            self.wrote.clear();
            self.removed.clear();
        }
        let has_lines = self.main_edit.is_some();
        let is_distinct =
            |(subject, _): &(String, _)| subject.len() >= DISTINCT_SUBJECT && kinship != Kinship::Different;
        self.by_subject.take_if(|it| !(has_commit || has_lines || is_distinct(it)));
        self.recent_edit.take_if(|RecentEdit { path, .. }| match kinship {
            Kinship::Same => false,
            Kinship::Unknown => !path.contains('/') && !has_lines,
            Kinship::Different => true,
        });
        // Whoever committed a line is not thereby the one who wrote it.
        let of_commit = if subject.is_commit { 1.0 } else { 0.3 };
        let parts = [
            (has_lines, 0.4 + 2.0 * self.share(subject)),
            (self.by_hash.is_some(), of_commit),
            (self.by_subject.is_some(), of_commit * if self.is_timely { 0.7 } else { 0.4 }),
            (self.recent_edit.is_some() && (subject.is_commit || !has_lines), 0.2),
        ];
        parts
            .into_iter()
            .filter(|(holds, _)| *holds)
            .map(|(_, weight)| weight)
            .reduce(|sum, weight| sum + weight)
    }

    /// The line that shows it best.
    pub(super) fn place(&self) -> Option<Done> {
        let commit = self.by_hash.as_ref().or(self.by_subject.as_ref().map(|(_, made)| made));
        let edit = self.main_edit.map(|(_, done)| done);
        edit.or(self.recent_edit.as_ref().map(|edit| edit.done)).or(commit.map(|made| made.done))
    }

    pub(super) fn has_edited(&self) -> bool {
        self.main_edit.is_some() || self.recent_edit.is_some()
    }

    pub(super) fn is_slight(&self, subject: &Subject) -> bool {
        let least = if self.wrote.len() + self.removed.len() < FEW_LINES { 0.5 } else { SLIGHT_SHARE };
        self.share(subject) < least && !(subject.is_commit && self.commit_subject().is_some())
    }

    pub(super) fn commit_subject(&self) -> Option<&str> {
        let by_hash = self.by_hash.as_ref().map(|made| &made.text);
        by_hash.or(self.by_subject.as_ref().map(|(subject, _)| subject)).map(String::as_str)
    }

    pub(super) fn has_written(&self) -> bool {
        !self.wrote.is_empty()
    }

    /// Each piece in words, the strongest first.
    pub(super) fn told(&self, subject: &Subject) -> Vec<String> {
        let added: usize = subject.files.iter().map(|file| file.added.len()).sum();
        let files = match Vec::from_iter(&self.files)[..] {
            _ if !subject.is_commit => String::new(),
            [only] => format!(" in {only}"),
            _ => format!(" in {}", count(self.files.len(), "file")),
        };
        let mut told = Vec::new();
        match self.wrote.len() {
            0 if self.removed.is_empty() => {}
            0 => told.push(format!("removed {} of its lines{files}", self.removed.len())),
            _ if added == 1 => told.push(format!("wrote the line{files}")),
            wrote => told.push(format!("wrote {wrote} of its {added} distinctive lines{files}")),
        }
        if let Some(Committed { hash: Some(hash), text, .. }) = &self.by_hash {
            told.push(format!("made the commit {hash} “{text}”"));
        } else if let Some((subject, _)) = &self.by_subject {
            let when = if self.is_timely { ", at the commit's time" } else { "" };
            told.push(format!("committed with the subject “{subject}”{when}"));
        }
        if let Some(RecentEdit { path, minutes_before, .. }) = &self.recent_edit
            && (subject.is_commit || self.wrote.is_empty())
        {
            let but = if told.is_empty() { ", though none of its lines is in it" } else { "" };
            told.push(format!("edited {path} {minutes_before} min before the commit{but}"));
        }
        told
    }
}
