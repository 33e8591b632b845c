//! `xscriptd` with no command.

use anyhow::Result;
use xscript_agents::Agent;
use xscript_health::expected;

use super::status::{self, view};
use crate::Outcome;
use crate::context::Context;
use crate::output::say;

const FIRST_STEPS: &str = "Nothing is archived yet. Next:

  xscriptd install          Archive everything, and keep doing so
  xscriptd sync             Or archive it just this once";

const LATER_STEPS: &str = "  xscriptd status           Is everything safe?
  xscriptd list --pruned    Sessions that now exist only in the archive
  xscriptd restore ID       Bring one back, ready to resume
  xscriptd search WORDS     Find where something was decided
  xscriptd serve            Read the archive in a browser";

pub fn run(context: &Context) -> Result<Outcome> {
    let is_new = !context.has_archive();
    say!(
        "xscriptd keeps every transcript of your coding agents, and brings pruned\nsessions back: {}.\n",
        Agent::titles("and")
    )?;
    if !is_new || expected::keeper(context).is_some() {
        let report = status::report(context)?;
        say!("{}", view::fitted_verdict(&report))?;
        let worst = report.problems.iter().find(|problem| problem.needs_attention);
        say!("{}", worst.map_or(String::new(), |problem| format!("Fix: {}\n", problem.first_step())))?;
    }
    say!("{}\n  xscriptd --help           Every command", if is_new { FIRST_STEPS } else { LATER_STEPS })?;
    Ok(Outcome::Done)
}
