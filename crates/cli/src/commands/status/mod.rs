//! `xscriptd status`: a report is gathered, then shown as text or JSON.

pub mod view;

use anyhow::Result;
use xscript_agents::Reach;
use xscript_health::expected;
use xscript_health::report::Report;
use xscript_health::summary::Summary;

use crate::access::is_archive_missing;
use crate::context::Context;
use crate::{Outcome, output};

#[derive(Debug, clap::Args)]
pub struct Status {
    /// Print JSON
    #[arg(long)]
    json: bool,
    /// Print only the first line, for a shell prompt or cron
    #[arg(long, conflicts_with = "json")]
    short: bool,
    /// Accept that an archive which has vanished is gone for good, and stop reporting it
    #[arg(long)]
    acknowledge: bool,
}

pub fn report(context: &Context) -> Result<Report> {
    match context.read(|reader| Report::gather(context, Some(reader.view()), Reach::Projects)) {
        Err(error) if is_archive_missing(&error) => Report::gather(context, None, Reach::Projects),
        report => report,
    }
}

impl Status {
    pub fn run(self, context: &Context) -> Result<Outcome> {
        if self.acknowledge
            && let Some(lost) = expected::vanished(context)?
        {
            expected::forget(context)?;
            // With no archive there yet, the service notes the new one when it starts.
            _ = expected::note(context, lost.keeper);
        }
        let report = report(context)?;
        let outcome = Outcome::attention_if(report.needs_attention);
        if self.json {
            output::json(&report)?;
        } else if self.short {
            output::say!("{}", view::verdict(&report))?;
        } else {
            output::say!("{}", view::render(context, &Summary::of(context, report)).join("\n"))?;
        }
        Ok(outcome)
    }
}
