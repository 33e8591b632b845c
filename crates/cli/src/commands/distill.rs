//! `xscriptd distill`

use anyhow::Result;

use crate::Outcome;
use crate::context::Context;
use crate::conversations::distil;
use crate::output::{self, pager, text};

#[derive(Debug, clap::Args)]
pub struct Distill {
    /// The session, or any transcript file
    session: String,
    /// This version, not the best one
    #[arg(long, value_name = "N")]
    version: Option<usize>,
    /// Do not use a pager
    #[arg(long)]
    no_pager: bool,
    /// Print JSON, not Markdown
    #[arg(long)]
    json: bool,
}

impl Distill {
    pub fn run(self, context: &Context) -> Result<Outcome> {
        let distillate = context.converse(&self.session, self.version, distil)?;
        if self.json {
            output::json(&distillate)?;
        } else {
            pager::page(!self.no_pager, |output| {
                Ok(output.write_all(text::block(&distillate.markdown()).as_bytes())?)
            })?;
        }
        Ok(Outcome::Done)
    }
}
