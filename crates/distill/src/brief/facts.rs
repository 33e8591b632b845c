//! What the tool calls prove: files changed, commits made, builds and tests that passed.

use std::cmp::Reverse;
use std::collections::{BTreeMap, HashSet};

use serde::{Deserialize, Serialize};

use crate::actions::clipped;
use crate::item::{Deed, Ending, Place, Verb};
use crate::pastes::hash;

const LONGEST_COMMAND: usize = 100;
const MOST_FACTS: usize = 50;
const MOST_FILES: usize = 8;
const MOST_COMMANDS: usize = 3;
const MOST_TARGETS: usize = 10_000;

/// A commit, a changed file, or a command in backticks.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Fact {
    pub text: String,
    #[serde(flatten)]
    pub place: Place,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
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
        if deed.target.len() <= LONGEST_COMMAND && deed.is_check() {
            self.commands.add(deed);
        }
    }
}

/// The first of `facts` that fit in their share of `room`, which they are taken from.
fn fitting<'a>(facts: impl Iterator<Item = &'a Fact>, room: &mut usize, share: usize) -> Vec<Fact> {
    let floor = *room - *room / share;
    let mut kept = Vec::new();
    for fact in facts {
        let bytes = fact.text.len() + fact.place.to_string().len() + "; ".len() + 1;
        if *room >= floor + bytes {
            *room -= bytes;
            kept.push(fact.clone());
        }
    }
    kept
}

impl Facts {
    pub(super) fn of(calls: &Calls) -> Facts {
        let files = calls.files.by_frequency().take(MOST_FILES).map(|deed| match deed.times {
            1 => fact(deed.target.clone(), deed),
            times => fact(format!("{} x{times}", deed.target), deed),
        });
        let passed = calls.commands.by_frequency().filter(|last| last.ending == Ending::Worked);
        Facts {
            commits: calls.commits.iter().rev().cloned().collect(),
            files: files.collect(),
            commands: passed
                .take(MOST_COMMANDS)
                .map(|deed| fact(format!("`{}`", deed.target), deed))
                .collect(),
            files_changed: calls.file_hashes.len(),
        }
    }

    /// Those that fit in about `room` bytes.
    pub(super) fn within(&self, mut room: usize) -> Facts {
        let mut commits = fitting(self.commits.iter().rev(), &mut room, 2);
        commits.reverse();
        let files = fitting(self.files.iter(), &mut room, 2);
        let commands = fitting(self.commands.iter(), &mut room, 1);
        Facts { commits, files, commands, files_changed: self.files_changed }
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
            ("Builds and tests that passed".into(), &self.commands),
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
