use anyhow::Result;
use xscript_distill::{write_json, write_markdown};

use crate::Outcome;
use crate::context::Context;
use crate::output::{pager, text};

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
        context.converse(&self.session, self.version, |conversation| {
            pager::page(!self.no_pager && !self.json, |output| match self.json {
                true => {
                    write_json(conversation, &mut |piece| Ok(output.write_all(text::json(piece).as_bytes())?))
                }
                false => write_markdown(conversation, &mut |piece| {
                    Ok(output.write_all(text::block(piece).as_bytes())?)
                }),
            })
        })?;
        Ok(Outcome::Done)
    }
}
