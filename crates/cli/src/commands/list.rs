//! `xscriptd list`

use std::collections::HashSet;

use anyhow::Result;
use xscript_query::{Session, short_ids};

use crate::Outcome;
use crate::access::is_archive_missing;
use crate::context::Context;
use crate::filters::{Filters, checkout_here, note_nearest};
use crate::output::sessions::table;
use crate::output::units::number;
use crate::output::{self, note, say};

const NEWEST: usize = 30;
/// A larger file with no turns is in a format that is not understood, which must not be hidden.
const LARGEST_EMPTY: u64 = 4096;

/// Whether a session is a subagent of one of `ids`, a program's own, or a file that the client left with no conversation in it.
fn is_minor(session: &Session, ids: &HashSet<&str>) -> bool {
    let has_parent = session.parent.as_ref().is_some_and(|parent| ids.contains(&*parent.id));
    let turns = session.human_turns + session.assistant_turns + session.tool_calls;
    let is_understood = session.unknown_records + session.unreadable_lines == 0;
    let is_empty = turns == 0 && session.title.is_none() && session.bytes <= LARGEST_EMPTY && is_understood;
    is_empty || session.background || (session.is_subagent() && has_parent)
}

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
        } else if matches.is_empty() {
            note!("None of the {} archived sessions matches.", number(all.len()));
        } else {
            let ids = matches.iter().map(|session| session.id.as_str()).collect();
            let found = matches.len();
            let major: Vec<&Session> = matches.iter().copied().filter(|it| !is_minor(it, &ids)).collect();
            let matches = if self.all || major.is_empty() { matches } else { major };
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
