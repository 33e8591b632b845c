//! `xscriptd compare`

mod chance;
mod confounders;
mod predicate;
mod view;

use std::collections::HashSet;
use std::path::PathBuf;

use anyhow::Result;
use serde::Serialize;

use self::confounders::{Circumstances, Confounder};
use self::predicate::{Finding, Predicate};
use super::usage_error;
use crate::context::Context;
use crate::{Outcome, output};

/// The arms separate when chance alone would split them so at most this often.
const SIGNIFICANCE: f64 = 0.05;

const EXAMPLE: &str = "\
Example: of the shell commands that run tests, is the first the scoped one?
  xscriptd compare --a with/*.jsonl --b without/*.jsonl \\
      --kind shell --matching 'vitest|jest' --first '^pnpm vitest run cart$'

Patterns are regular expressions, found anywhere in a call's command, path or query.
With one arm, the exit status is 0 if every run met the predicate, and 3 if not.";

#[derive(Debug, clap::Args)]
#[command(after_help = EXAMPLE, group = clap::ArgGroup::new("arms").required(true).multiple(true))]
pub struct Compare {
    /// The runs with the change: sessions, or files that `trace` can read
    #[arg(long, num_args = 1.., value_name = "RUN", group = "arms")]
    a: Vec<String>,
    /// The runs without it
    #[arg(long, num_args = 1.., value_name = "RUN", group = "arms")]
    b: Vec<String>,
    /// Print JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    predicate: Predicate,
}

#[derive(Serialize)]
struct Run {
    /// As it was given.
    run: String,
    #[serde(flatten)]
    finding: Finding,
    #[serde(skip)]
    circumstances: Circumstances,
}

#[derive(Serialize)]
struct Arm {
    hits: usize,
    runs: usize,
    /// The runs that made no call of the kind asked for.
    without_call: usize,
    results: Vec<Run>,
}

#[derive(Serialize)]
struct Report {
    predicate: String,
    a: Option<Arm>,
    b: Option<Arm>,
    /// How often chance alone gives a split at least this uneven.
    chance: Option<f64>,
    separate: Option<bool>,
    confounders: Vec<Confounder>,
    /// What could not be compared, because some runs do not record it.
    unrecorded: Vec<&'static str>,
}

impl Compare {
    fn arm(&self, context: &Context, names: &[String], seen: &mut HashSet<PathBuf>) -> Result<Option<Arm>> {
        let run = |name: &String| {
            context.converse(name, None, |conversation| {
                let source = PathBuf::from(conversation.source().to_string());
                let (finding, circumstances) =
                    (self.predicate.evaluate(conversation)?, Circumstances::of(conversation)?);
                if !seen.insert(source.canonicalize().unwrap_or(source)) {
                    usage_error(&format!(
                        "the run {name} is given twice, and would count twice; give each run once"
                    ));
                }
                Ok(Run { run: name.clone(), finding, circumstances })
            })
        };
        let results: Vec<Run> = names.iter().map(run).collect::<Result<_>>()?;
        let count = |holds: fn(&Finding) -> bool| results.iter().filter(|run| holds(&run.finding)).count();
        let (hits, without_call) = (count(|it| it.met), count(|it| it.candidates == 0));
        Ok((!results.is_empty()).then_some(Arm { hits, runs: results.len(), without_call, results }))
    }

    pub fn run(self, context: &Context) -> Result<Outcome> {
        let mut seen = HashSet::new();
        let (a, b) = (self.arm(context, &self.a, &mut seen)?, self.arm(context, &self.b, &mut seen)?);
        let both = a.as_ref().zip(b.as_ref());
        let chance = both.map(|(a, b)| chance::of_split((a.hits, a.runs), (b.hits, b.runs)));
        let (confounders, unrecorded) =
            both.map(|(a, b)| confounders::between(&a.results, &b.results)).unwrap_or_default();
        let has_failed_check = both.is_none() && a.iter().chain(&b).any(|arm| arm.hits < arm.runs);
        let separate = chance.map(|chance| chance <= SIGNIFICANCE);
        let report =
            Report { predicate: self.predicate.to_string(), a, b, chance, separate, confounders, unrecorded };
        if self.json {
            output::json(&report)?;
        } else {
            output::say!("{}", view::render(&report).join("\n"))?;
        }
        Ok(Outcome::attention_if(has_failed_check))
    }
}
