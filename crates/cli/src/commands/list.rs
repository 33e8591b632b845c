use anyhow::Result;
use xscript_query::{Session, short_ids, worth_listing};

use crate::Outcome;
use crate::access::is_archive_missing;
use crate::context::Context;
use crate::filters::{Filters, checkout_here, note_nearest};
use crate::output::sessions::table;
use crate::output::units::number;
use crate::output::{self, note, say};

const NEWEST: usize = 30;

#[derive(Debug, clap::Args)]
pub struct List {
    /// Show every match, not only the newest 30, and subagents, background and empty sessions too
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
        let (all, passes) = match context.read(|reader| {
            reader.note_unread()?;
            reader.query.use_checkout(checkout_here());
            let all = reader.current_sessions(&context.settings)?;
            let passes: Vec<bool> =
                all.iter().map(|it| reader.query.passes(&filter, it)).collect::<Result<_, _>>()?;
            if !passes.contains(&true) {
                note_nearest(&reader.query, &filter)?;
            }
            Ok((all, passes))
        }) {
            Err(error) if is_archive_missing(&error) => Default::default(),
            sessions => sessions?,
        };
        let matches: Vec<&Session> =
            all.iter().zip(passes).filter_map(|(it, passes)| passes.then_some(it)).collect();
        if self.json {
            output::json(&matches)?;
        } else if all.is_empty() {
            note!("Nothing is archived yet. Run `xscriptd install` or `xscriptd sync`.");
            super::sync::note_exclusions(context);
        } else if matches.is_empty() {
            note!("None of the {} archived sessions matches.", number(all.len()));
        } else {
            let found = matches.len();
            let matches = if self.all { matches } else { worth_listing(matches) };
            let shown = if self.all { matches.len() } else { matches.len().min(NEWEST) };
            let newest: Vec<Session> = matches[..shown].iter().copied().cloned().collect();
            let ids = short_ids(all.iter().map(|it| it.id.as_str()), newest.iter().map(|it| it.id.as_str()));
            say!("{}", table(&newest, &ids).join("\n"))?;
            if shown < matches.len() {
                note!("\nThe newest {shown} of {}; --all shows the rest.", number(matches.len()));
            }
            if matches.len() < found {
                note!(
                    "\nSubagents, background and empty sessions left out: {}; --all shows them.",
                    number(found - matches.len())
                );
            }
            if newest.iter().any(|session| session.title_by.is_some()) {
                note!("* A model's title.");
            }
        }
        Ok(Outcome::Done)
    }
}
