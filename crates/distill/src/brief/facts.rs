//! What the tool calls prove: files changed, commits made, commands that worked.

use std::cmp::Reverse;
use std::collections::{BTreeMap, HashSet};

use serde::Serialize;

use crate::actions::clipped;
use crate::item::{Deed, Ending, Place, Verb};
use crate::pastes::hash;

/// Commands that only look, and so are not worth remembering.
const LOOKING: &str =
    "ls cat head tail sed rg grep find echo printf pwd wc nl git gh which sleep tree stat test mkdir rm cd";
const LONGEST_COMMAND: usize = 100;
const MOST_FACTS: usize = 50;
const MOST_TARGETS: usize = 10_000;

/// A commit, a changed file, or a command in backticks.
#[derive(Clone, Debug, Serialize)]
pub struct Fact {
    /// Which.
    pub text: String,
    /// Its last line.
    #[serde(flatten)]
    pub place: Place,
}

#[derive(Clone, Debug, Default, Serialize)]
pub(super) struct Facts {
    pub(super) commits: Vec<Fact>,
    pub(super) files: Vec<Fact>,
    pub(super) commands: Vec<Fact>,
    /// How many files were changed, whether or not they all fit.
    pub(super) files_changed: usize,
}

/// The last call on each target, with the `times` of them all. Of very many targets, the rarest are dropped.
#[derive(Default)]
struct Targets(BTreeMap<String, Deed>);

impl Targets {
    fn add(&mut self, deed: &Deed) {
        let times = deed.times + self.0.get(&deed.target).map_or(0, |earlier| earlier.times);
        self.0.insert(deed.target.clone(), Deed { times, ..deed.clone() });
        if self.0.len() > MOST_TARGETS {
            let frequent = self.by_frequency().take(MOST_TARGETS / 2);
            self.0 = frequent.map(|deed| (deed.target.clone(), deed.clone())).collect();
        }
    }

    fn by_frequency(&self) -> impl Iterator<Item = &Deed> {
        let mut deeds: Vec<&Deed> = self.0.values().collect();
        deeds.sort_by_key(|deed| Reverse((deed.times, deed.place.line)));
        deeds.into_iter()
    }
}

/// What is remembered of the calls.
#[derive(Default)]
pub(super) struct Calls {
    /// The newest first.
    commits: Vec<Fact>,
    files: Targets,
    file_hashes: HashSet<u64>,
    commands: Targets,
}

fn fact(text: String, deed: &Deed) -> Fact {
    Fact { text, place: deed.place.clone() }
}

fn subject(commit: &Fact) -> Option<&str> {
    Some(commit.text.split_once(' ')?.1)
}

impl Calls {
    pub(super) fn add(&mut self, deed: &Deed) {
        if deed.is_change() {
            self.files.add(deed);
            self.file_hashes.insert(hash(&deed.target));
        }
        if deed.verb != Verb::Ran {
            return;
        }
        for commit in deed.results.iter().map(|commit| fact(clipped(commit, 80), deed)) {
            // An amended commit keeps its subject, and only its last hash still exists.
            self.commits.retain(|earlier| subject(earlier) != subject(&commit));
            self.commits.insert(0, commit);
            self.commits.truncate(MOST_FACTS);
        }
        let only_looks = LOOKING.split(' ').any(|word| deed.target.split(' ').next() == Some(word));
        if deed.target.len() <= LONGEST_COMMAND && !only_looks {
            self.commands.add(deed);
        }
    }
}

fn fitting(facts: impl Iterator<Item = Fact>, room: &mut usize, share: usize) -> Vec<Fact> {
    let floor = *room - *room / share;
    let fits = |fact: &Fact| {
        room.checked_sub(fact.text.len() + fact.place.to_string().len() + 3)
            .filter(|&left| left >= floor)
            .map(|left| *room = left)
            .is_some()
    };
    facts.take(MOST_FACTS).filter(fits).collect()
}

impl Facts {
    /// The facts that fit in about `room` bytes.
    pub(super) fn of(calls: &Calls, mut room: usize) -> Facts {
        let mut commits = fitting(calls.commits.iter().cloned(), &mut room, 2);
        commits.reverse();
        let files = calls.files.by_frequency().map(|deed| match deed.times {
            1 => fact(deed.target.clone(), deed),
            times => fact(format!("{} x{times}", deed.target), deed),
        });
        let files = fitting(files, &mut room, 2);
        let worked = calls.commands.by_frequency().filter(|last| last.ending == Ending::Worked);
        let commands =
            fitting(worked.map(|deed| fact(format!("`{}`", deed.target), deed)).take(5), &mut room, 1);
        Facts { commits, files, commands, files_changed: calls.file_hashes.len() }
    }

    pub(super) fn labelled(&self) -> impl Iterator<Item = (String, &[Fact])> {
        let files = match self.files.len() {
            shown if shown < self.files_changed => {
                format!("Files changed ({shown} of {})", self.files_changed)
            }
            _ => "Files changed".to_owned(),
        };
        let all = [
            ("Commits".into(), &self.commits[..]),
            (files, &self.files),
            ("Commands that worked".into(), &self.commands),
        ];
        all.into_iter().filter(|(_, facts)| !facts.is_empty())
    }

    pub(super) fn markdown(&self) -> String {
        let line = |(label, facts): (String, &[Fact])| {
            let facts: Vec<String> =
                facts.iter().map(|fact| format!("{} {}", fact.text, fact.place)).collect();
            format!("- {label}: {}\n", facts.join("; "))
        };
        let lines: String = self.labelled().map(line).collect();
        if lines.is_empty() { lines } else { format!("\n## From the tool calls\n{lines}") }
    }
}
