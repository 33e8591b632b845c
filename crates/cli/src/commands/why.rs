//! `xscriptd why`

use std::path::Path;

use anyhow::Result;
use xscript_query::authors::Subject;

use crate::Outcome;
use crate::context::Context;
use crate::filters::real_folder;
use crate::output::{self, markdown, note, text};

const USUAL_LIMIT: usize = 5;

#[derive(Debug, clap::Args)]
pub struct Why {
    /// A commit, or a file with a line or a range of lines
    #[arg(value_name = "COMMIT | PATH[:LINE[-LINE]]")]
    code: String,
    /// The most sessions to print [default: 5, or all with --json]
    #[arg(long, short = 'n', value_name = "N")]
    limit: Option<usize>,
    /// Print JSON
    #[arg(long)]
    json: bool,
    /// Do not use a pager
    #[arg(long)]
    no_pager: bool,
}

impl Why {
    pub fn run(self, context: &Context) -> Result<Outcome> {
        let subject = Subject::parse(&self.code, &real_folder(Path::new("."))?)?;
        let limit = self.limit.unwrap_or(if self.json { usize::MAX } else { USUAL_LIMIT });
        let why = context.read(|reader| {
            reader.note_unread()?;
            Ok(xscript_distill::why::Why::of(&reader.query, &subject, limit)?)
        })?;
        if self.json
            && let Some(caveat) = &why.caveat
        {
            note!("{}", text::line(caveat));
        }
        match self.json {
            true => output::json(&why.reasons)?,
            false => markdown::print(&why.markdown, !self.no_pager)?,
        }
        Ok(Outcome::Done)
    }
}
