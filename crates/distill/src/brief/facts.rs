//! What the tool calls prove: files changed, commits made, commands that worked.

use std::cmp::Reverse;
use std::collections::{BTreeMap, HashSet};

use serde::Serialize;

use crate::actions::clipped;
use crate::item::{Deed, Ending, Place, Verb};

/// Commands that only look, and so are not worth remembering.
const LOOKING: &str =
    "ls cat head tail sed rg grep find echo printf pwd wc nl git gh which sleep tree stat test mkdir rm cd";
const LONGEST_COMMAND: usize = 100;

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

/// Each target once, the most frequent first, with its last line.
fn by_frequency<'a>(deeds: impl Iterator<Item = &'a Deed>) -> Vec<(u64, &'a Deed)> {
    let mut counts: BTreeMap<&str, (u64, &Deed)> = BTreeMap::new();
    for deed in deeds {
        let count = counts.entry(&deed.target).or_insert((0, deed));
        *count = (count.0 + deed.times, deed);
    }
    let mut counts: Vec<_> = counts.into_values().collect();
    counts.sort_by_key(|(times, deed)| Reverse((*times, deed.place.line)));
    counts
}

fn fitting(facts: impl Iterator<Item = Fact>, room: &mut usize, share: usize) -> Vec<Fact> {
    let floor = *room - *room / share;
    let fits = |fact: &Fact| {
        room.checked_sub(fact.text.len() + fact.place.to_string().len() + 3)
            .filter(|&left| left >= floor)
            .map(|left| *room = left)
            .is_some()
    };
    facts.take(50).filter(fits).collect()
}

impl Facts {
    /// The facts that fit in about `room` bytes.
    pub(super) fn of(deeds: &[Deed], mut room: usize) -> Facts {
        let fact = |text, deed: &Deed| Fact { text, place: deed.place.clone() };
        let ran = || deeds.iter().filter(|deed| deed.verb == Verb::Ran);
        let commits = ran()
            .rev()
            .flat_map(|deed| deed.results.iter().rev().map(move |commit| fact(clipped(commit, 80), deed)));
        // An amended commit keeps its subject, and only its last hash still exists.
        let mut subjects = HashSet::new();
        let commits = commits
            .filter(|it| subjects.insert(it.text.split_once(' ').map(|(_, subject)| subject.to_owned())));
        let mut commits = fitting(commits, &mut room, 2);
        commits.reverse();
        let changed = by_frequency(deeds.iter().filter(|deed| deed.is_change()));
        let files = changed.iter().map(|&(times, deed)| {
            fact(if times > 1 { format!("{} x{times}", deed.target) } else { deed.target.clone() }, deed)
        });
        let files = fitting(files, &mut room, 2);
        let is_notable = |deed: &Deed| {
            deed.target.len() <= LONGEST_COMMAND
                && !LOOKING.split(' ').any(|word| deed.target.split(' ').next() == Some(word))
        };
        let commands = by_frequency(ran().filter(|deed| is_notable(deed)))
            .into_iter()
            .filter(|(_, last)| last.ending == Ending::Worked);
        let commands =
            fitting(commands.map(|(_, deed)| fact(format!("`{}`", deed.target), deed)).take(5), &mut room, 1);
        Facts { commits, files, commands, files_changed: changed.len() }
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
