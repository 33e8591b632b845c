//! `xscriptd why`

use std::path::Path;

use anyhow::Result;
use xscript_query::authors::Asked;

use crate::Outcome;
use crate::context::Context;
use crate::filters::real_folder;
use crate::output::scrubbing::Scrubbing;
use crate::output::{note, text};

const USUAL_LIMIT: usize = 5;

#[derive(Debug, clap::Args)]
pub struct Why {
    /// A commit, a range A..B, a folder, or a file as PATH[:LINE[-LINE]]
    code: String,
    /// The most sessions to print for a commit or a file [default: 5, or all with --json]
    #[arg(long, short = 'n', value_name = "N")]
    limit: Option<usize>,
    /// Also remove home paths, user names and e-mail addresses
    #[arg(long)]
    scrub: bool,
    /// Print JSON
    #[arg(long)]
    json: bool,
    /// Do not use a pager
    #[arg(long)]
    no_pager: bool,
}

impl Why {
    pub fn run(self, context: &Context) -> Result<Outcome> {
        let asked = Asked::parse(&self.code, &real_folder(Path::new("."))?)?;
        let limit = self.limit.unwrap_or(if self.json { usize::MAX } else { USUAL_LIMIT });
        let why = context.read(|reader| {
            reader.note_unread()?;
            Ok(xscript_distill::why::Why::of(&reader.query, &asked, limit)?)
        })?;
        if self.json
            && let Some(caveat) = &why.caveat
        {
            note!("{}", text::line(caveat));
        }
        let scrubbing = Scrubbing::new(context, self.scrub, &why.markdown)?;
        match self.json {
            true => scrubbing.print_json(&why.reasons)?,
            false => scrubbing.print_page(&why.markdown, !self.no_pager)?,
        }
        scrubbing.finish();
        Ok(Outcome::Done)
    }
}
