use anyhow::Result;
use xscript_distill::compare::Cited;

use crate::Outcome;
use crate::context::Context;
use crate::output::{pager, text};

#[derive(Debug, clap::Args)]
pub struct Trace {
    /// The session, any transcript file, or the saved output of `claude -p --output-format stream-json` or
    /// `codex exec --json`
    session: String,
    /// Add what each call returned
    #[arg(long)]
    results: bool,
    /// Add the calls of subagents
    #[arg(long)]
    subagents: bool,
    /// This version, not the best one
    #[arg(long, value_name = "N")]
    version: Option<usize>,
    /// Changes nothing: the output is always JSON Lines
    #[arg(long, hide = true)]
    json: bool,
}

impl Trace {
    pub fn run(self, context: &Context) -> Result<Outcome> {
        let trace = xscript_query::Trace::default().results(self.results).subagents(self.subagents);
        context.converse(&self.session, self.version, |conversation| {
            pager::page(false, |output| {
                conversation.trace(trace, &mut |call| {
                    Ok(writeln!(output, "{}", text::json(&serde_json::to_string(&Cited::from(call))?))?)
                })
            })
        })?;
        Ok(Outcome::Done)
    }
}
