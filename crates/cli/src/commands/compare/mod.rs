mod view;

use std::collections::HashSet;
use std::path::PathBuf;

use anyhow::Result;
use clap::builder::PossibleValuesParser;
use regex::Regex;
use xscript_distill::compare::{Predicate, Quantifier, Report, Run};
use xscript_query::Action;

use crate::context::Context;
use crate::outcome::usage_error;
use crate::{Outcome, output};

const EXAMPLE: &str = "\
Example: of the shell commands that run tests, is the first the scoped one?
  xscriptd compare --a with/*.jsonl --b without/*.jsonl \\
      --kind shell --matching 'vitest|jest' --first '^pnpm vitest run cart$'

A pattern is a regular expression, sought in a call's command, path or query.
With one arm, the exit status is 0 if every run met the predicate, and 3 if not.";

#[derive(Debug, clap::Args)]
#[command(override_usage = "xscriptd compare [OPTIONS] --a <RUN>... [--b <RUN>...] <PREDICATE>")]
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
    calls: Calls,
}

#[derive(Debug, clap::Args)]
#[command(next_help_heading = "Predicate")]
struct Calls {
    /// Consider only calls of these kinds, with commas between [default: all]
    #[arg(long, value_delimiter = ',', value_parser = PossibleValuesParser::new(Action::KINDS))]
    kind: Vec<String>,
    /// Consider only calls that match this
    #[arg(long, value_name = "PATTERN", allow_hyphen_values = true)]
    matching: Option<Regex>,
    #[command(flatten)]
    claim: Claim,
    /// Consider the calls of subagents too
    #[arg(long)]
    subagents: bool,
}

#[derive(Debug, clap::Args)]
#[group(required = true, multiple = false)]
struct Claim {
    /// The first of those calls matches this
    #[arg(long, value_name = "PATTERN", allow_hyphen_values = true)]
    first: Option<Regex>,
    /// The last of them matches this
    #[arg(long, value_name = "PATTERN", allow_hyphen_values = true)]
    last: Option<Regex>,
    /// At least one of them matches this
    #[arg(long, value_name = "PATTERN", allow_hyphen_values = true)]
    any: Option<Regex>,
    /// None of them matches this
    #[arg(long, value_name = "PATTERN", allow_hyphen_values = true)]
    none: Option<Regex>,
}

impl Calls {
    fn predicate(self) -> Predicate {
        let (quantifier, pattern) = match self.claim {
            Claim { first: Some(pattern), .. } => (Quantifier::First, pattern),
            Claim { last: Some(pattern), .. } => (Quantifier::Last, pattern),
            Claim { any: Some(pattern), .. } => (Quantifier::Any, pattern),
            Claim { none: Some(pattern), .. } => (Quantifier::None, pattern),
            _ => usage_error(&"give one of --first, --last, --any and --none"),
        };
        Predicate {
            kinds: self.kind,
            matching: self.matching,
            quantifier,
            pattern,
            subagents: self.subagents,
        }
    }
}

impl Compare {
    pub fn run(self, context: &Context) -> Result<Outcome> {
        let predicate = self.calls.predicate();
        let mut seen = HashSet::new();
        let mut read = |name: &String| {
            context.converse(name, None, |conversation| {
                let run = Run::of(name, conversation, &predicate)?;
                let source = PathBuf::from(conversation.source().to_string());
                if !seen.insert(source.canonicalize().unwrap_or(source)) {
                    usage_error(&format!(
                        "the run {name} is given twice, and would count twice; give each run once"
                    ));
                }
                Ok(run)
            })
        };
        let a = self.a.iter().map(&mut read).collect::<Result<_>>()?;
        let b = self.b.iter().map(&mut read).collect::<Result<_>>()?;
        let report = Report::of(&predicate, a, b);
        if self.json {
            output::json(&report)?;
        } else {
            output::say!("{}", view::render(&report).join("\n"))?;
        }
        let has_one_arm = report.a.is_none() || report.b.is_none();
        Ok(Outcome::attention_if(has_one_arm && report.misses() > 0))
    }
}
