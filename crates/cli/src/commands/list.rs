//! `xscriptd list`

use anyhow::Result;
use xscript_query::Session;

use crate::Outcome;
use crate::access::is_archive_missing;
use crate::context::Context;
use crate::filters::Filters;
use crate::output::sessions::{short_ids, table};
use crate::output::units::number;
use crate::output::{self, note, say};

const NEWEST: usize = 30;

#[derive(Debug, clap::Args)]
pub struct List {
    /// Show every match, not only the newest 30
    #[arg(long)]
    all: bool,
    /// Print every match as JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    filters: Filters,
}

impl List {
    pub fn run(self, context: &Context) -> Result<Outcome> {
        let filter = self.filters.filter()?;
        let all = match context
            .read(|reader| reader.note_unread().and_then(|()| reader.current_sessions(&context.settings)))
        {
            Err(error) if is_archive_missing(&error) => Vec::new(),
            sessions => sessions?,
        };
        let matches: Vec<&Session> = all.iter().filter(|session| filter.matches(session)).collect();
        if self.json {
            output::json(&matches)?;
        } else if all.is_empty() {
            note!("Nothing is archived yet. Run `xscriptd install` or `xscriptd sync`.");
        } else if matches.is_empty() {
            note!("None of the {} archived sessions matches.", number(all.len()));
        } else {
            let shown = if self.all { matches.len() } else { matches.len().min(NEWEST) };
            let newest: Vec<Session> = matches[..shown].iter().copied().cloned().collect();
            let ids = short_ids(all.iter().map(|it| it.id.as_str()), newest.iter().map(|it| it.id.as_str()));
            say!("{}", table(&newest, &ids).join("\n"))?;
            if shown < matches.len() {
                note!("\nThe newest {shown} of {}; --all shows the rest.", number(matches.len()));
            }
        }
        Ok(Outcome::Done)
    }
}
