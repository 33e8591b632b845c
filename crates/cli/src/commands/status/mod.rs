//! `xscriptd status`: a report is gathered, then shown as text or JSON.

mod coverage;
mod problems;
mod remotes;
pub mod report;
pub mod view;

use anyhow::Result;

use self::report::Report;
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

impl Status {
    pub fn run(self, context: &Context) -> Result<Outcome> {
        if self.acknowledge && context.vanished_archive()?.is_some() {
            context.stop_expecting_archive()?;
            // With no archive there yet, the service notes the new one when it starts.
            _ = context.expect_archive();
        }
        let report = Report::gather(context)?;
        if self.json {
            output::json(&report)?;
        } else if self.short {
            output::say!("{}", view::verdict(&report))?;
        } else {
            output::say!("{}", view::render(context, &report).join("\n"))?;
        }
        Ok(Outcome::attention_if(report.needs_attention))
    }
}
