//! What the tool calls show: the files that were changed, and the builds and tests that were run.

use std::cmp::Reverse;
use std::collections::{BTreeMap, HashSet};

use serde::Serialize;
use xscript_query::{Conversation, Error, Outcome};

use crate::actions::clipped;
use crate::cues::CHECK;
use crate::distiller::distil;
use crate::item::{Deed, Place, Verb};
use crate::pastes::hash;

const LONGEST_COMMAND: usize = 100;
const LONGEST_PATH: usize = 200;
const MOST_FILES: usize = 8;
const MOST_COMMANDS: usize = 3;
const MOST_TARGETS: usize = 10_000;

/// A commit, a changed file, or a command in backticks.
#[derive(Clone, Debug, Serialize)]
pub(crate) struct Fact {
    pub(crate) text: String,
    #[serde(flatten)]
    pub(crate) place: Place,
}

#[derive(Clone, Debug, Default, Serialize)]
pub struct Facts {
    /// Those changed most.
    pub(crate) files: Vec<Fact>,
    pub(crate) files_changed: usize,
    /// Those whose last run reported no error. A pipe can hide one, so no page says that they passed.
    commands: Vec<Fact>,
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
pub(crate) struct Calls {
    files: Targets,
    file_hashes: HashSet<u64>,
    commands: Targets,
}

impl Calls {
    pub(crate) fn add(&mut self, deed: &Deed) {
        if deed.is_change() {
            self.files.add(deed);
            self.file_hashes.insert(hash(&deed.target));
        }
        if deed.verb == Verb::Ran && deed.target.len() <= LONGEST_COMMAND && CHECK.is_in(&deed.target) {
            self.commands.add(deed);
        }
    }

    pub(crate) fn facts(&self) -> Facts {
        let fact = |text: String, deed: &Deed| Fact { text, place: deed.place.clone() };
        let files = self.files.by_frequency().take(MOST_FILES).map(|deed| match deed.times {
            1 => fact(clipped(&deed.target, LONGEST_PATH), deed),
            times => fact(format!("{} x{times}", clipped(&deed.target, LONGEST_PATH)), deed),
        });
        let worked = self.commands.by_frequency().filter(|last| last.outcome == Outcome::Ok);
        let commands = worked.take(MOST_COMMANDS).map(|deed| fact(format!("`{}`", deed.target), deed));
        Facts { files: files.collect(), files_changed: self.file_hashes.len(), commands: commands.collect() }
    }
}

impl Facts {
    /// Reads the whole conversation.
    pub fn of(conversation: &Conversation<'_>) -> Result<Facts, Error> {
        let mut calls = Calls::default();
        distil(conversation, &mut |deed| calls.add(deed), &mut |_| Ok::<_, Error>(()))?;
        Ok(calls.facts())
    }
}
