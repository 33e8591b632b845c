//! Checks one decision in the runs with and without a change.

mod chance;
mod confounders;
mod predicate;

use serde::Serialize;
use xscript_query::{Conversation, Error, Session};

pub use self::confounders::Confounder;
pub use self::predicate::{Cited, Finding, Predicate, Quantifier};

/// The arms separate when chance alone would split them so at most this often.
const SIGNIFICANCE: f64 = 0.05;

#[derive(Serialize)]
pub struct Run {
    pub run: String,
    #[serde(flatten)]
    pub finding: Finding,
    #[serde(skip)]
    session: Session,
    #[serde(skip)]
    prompt: Option<String>,
}

#[derive(Serialize)]
pub struct Arm {
    pub hits: usize,
    pub runs: usize,
    /// The runs that made no call of the kind asked for.
    pub without_call: usize,
    pub results: Vec<Run>,
}

#[derive(Serialize)]
pub struct Report {
    pub predicate: String,
    pub a: Option<Arm>,
    pub b: Option<Arm>,
    /// How often chance alone gives a split at least this uneven.
    pub chance: Option<f64>,
    pub separate: Option<bool>,
    pub confounders: Vec<Confounder>,
    /// What could not be compared, because some runs do not record it.
    pub unrecorded: Vec<&'static str>,
}

impl Run {
    pub fn of(name: &str, conversation: &Conversation<'_>, predicate: &Predicate) -> Result<Run, Error> {
        let finding = predicate.evaluate(conversation)?;
        let prompt = confounders::first_prompt(conversation)?;
        Ok(Run { run: name.to_owned(), finding, session: conversation.session().clone(), prompt })
    }
}

impl Arm {
    fn of(results: Vec<Run>) -> Option<Arm> {
        let hits = results.iter().filter(|run| run.finding.met).count();
        let without_call = results.iter().filter(|run| run.finding.candidates == 0).count();
        (!results.is_empty()).then_some(Arm { hits, runs: results.len(), without_call, results })
    }
}

impl Report {
    /// Either arm may be empty.
    pub fn of(predicate: &Predicate, a: Vec<Run>, b: Vec<Run>) -> Report {
        let a = Arm::of(a);
        let b = Arm::of(b);
        let both = a.as_ref().zip(b.as_ref());
        let chance = both.map(|(a, b)| chance::of_split((a.hits, a.runs), (b.hits, b.runs)));
        let (confounders, unrecorded) =
            both.map(|(a, b)| confounders::between(&a.results, &b.results)).unwrap_or_default();
        let separate = chance.map(|chance| chance <= SIGNIFICANCE);
        Report { predicate: predicate.to_string(), a, b, chance, separate, confounders, unrecorded }
    }

    /// How many runs did not meet the predicate.
    pub fn misses(&self) -> usize {
        self.a.iter().chain(&self.b).map(|arm| arm.runs - arm.hits).sum()
    }
}
