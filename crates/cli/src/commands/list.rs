//! `xscriptd list`

use std::collections::HashMap;

use anyhow::Result;
use console::{style, truncate_str};
use xscript_query::{Relation, Session, State};

use crate::Outcome;
use crate::context::{Context, session_key};
use crate::filters::Filters;
use crate::output::table::{self, Column};
use crate::output::units::{bytes, moment, number};
use crate::output::{self, note, say, text};
use crate::reader::Reader;

const NEWEST: usize = 30;
const SHORTEST_ID: usize = 8;
const LONGEST_PROJECT: usize = 22;
const LONGEST_TITLE: usize = 100;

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

/// Every session, newest first, in the state that it is in now rather than at the last capture.
pub fn current_sessions(context: &Context, reader: &Reader) -> Result<Vec<Session>> {
    let settings = &context.settings;
    let look = |catalog: &_| xscript_archive::changed_states(settings, catalog);
    let (states, sessions) = xscript_archive::beside(&reader.catalog, look, || {
        reader.query.sessions(&xscript_query::Filter::default())
    });
    let (states, mut sessions) = (states?, sessions?);
    for session in sessions.iter_mut().filter(|_| !states.is_empty()) {
        session.state = states.get(&session_key(session)).copied().unwrap_or(session.state);
    }
    Ok(sessions)
}

/// For each wanted id, a prefix that no other has. Codex's ids start with their time, so eight letters are often too few.
pub fn short_ids<'a>(
    all: impl IntoIterator<Item = &'a str>,
    wanted: impl IntoIterator<Item = &'a str>,
) -> HashMap<&'a str, &'a str> {
    let mut ids: Vec<&str> = all.into_iter().collect();
    ids.sort_unstable();
    let short = |id: &'a str| {
        let index = ids.partition_point(|other| *other < id);
        let neighbours =
            [index.checked_sub(1), Some(index + 1)].into_iter().filter_map(|other| ids.get(other?));
        let shared =
            neighbours.map(|other| id.bytes().zip(other.bytes()).take_while(|(a, b)| a == b).count()).max();
        let length = id.ceil_char_boundary(SHORTEST_ID.max(shared.unwrap_or(0) + 1));
        // Ending at a dash of a UUID reads better than ending just after one.
        let length = if length > SHORTEST_ID {
            id[length..].find('-').map_or(length, |dash| length + dash)
        } else {
            length
        };
        (id, &id[..length])
    };
    wanted.into_iter().map(short).collect()
}

/// The last part of a project's path, from any system.
pub fn project_name(session: &Session) -> String {
    let name = session.cwd.as_deref().and_then(|cwd| cwd.rsplit(['/', '\\']).find(|part| !part.is_empty()));
    truncate_str(&text::line(name.unwrap_or_default()), LONGEST_PROJECT, "…").into_owned()
}

pub fn title(session: &Session) -> String {
    truncate_str(&text::line(session.title.as_deref().unwrap_or("(untitled)")), LONGEST_TITLE, "…")
        .into_owned()
}

pub fn table(sessions: &[Session], short_ids: &HashMap<&str, &str>) -> Vec<String> {
    let is_mixed =
        sessions.iter().any(|it| it.state == State::Elsewhere || it.machine != sessions[0].machine);
    let row = |session: &Session| {
        let state = match session.state {
            State::Present | State::Elsewhere => style(session.state.name()).dim(),
            _ => style(session.state.name()).yellow(),
        };
        let kind = match session.parent.as_ref().map(|parent| parent.relation) {
            Some(Relation::Fork) => style("fork: ").dim(),
            Some(Relation::Subagent) => style("subagent: ").dim(),
            None => style(""),
        };
        [
            style(text::line(short_ids.get(session.id.as_str()).copied().unwrap_or(&session.id)))
                .cyan()
                .to_string(),
            session.agent.to_string(),
            moment(session.updated),
            state.to_string(),
            if is_mixed { text::line(&session.machine) } else { String::new() },
            number(session.human_turns),
            bytes(session.bytes),
            project_name(session),
            format!("{kind}{}", title(session)),
        ]
    };
    let columns = [
        Column::left("ID"),
        Column::left("AGENT").expendable(4),
        Column::left("UPDATED").expendable(1),
        Column::left("STATE").expendable(2),
        Column::left(if is_mixed { "MACHINE" } else { "" }).expendable(2),
        Column::right("TURNS").expendable(5),
        Column::right("SIZE").expendable(6),
        Column::left("PROJECT").expendable(3),
        Column::left("TITLE"),
    ];
    table::render(&columns, &sessions.iter().map(row).collect::<Vec<_>>(), table::screen_width())
}

/// Follows the message for an unknown or ambiguous id.
pub fn print_candidates(error: &xscript_query::Error) {
    let sessions = match error {
        xscript_query::Error::UnknownSession { similar, .. } if similar.is_empty() => {
            return note!(
                "`xscriptd list --all` shows what is archived; a session from the last moments may need `xscriptd sync`."
            );
        }
        xscript_query::Error::UnknownSession { similar, .. } => {
            note!("These come close:");
            similar
        }
        xscript_query::Error::AmbiguousSession { candidates, .. } => candidates,
        _ => return,
    };
    for line in table(&sessions[..sessions.len().min(NEWEST)], &HashMap::new()) {
        note!("{}", console::strip_ansi_codes(&line));
    }
}

impl List {
    pub fn run(self, context: &Context) -> Result<Outcome> {
        let filter =
            if self.filters.pruned { self.filters.filter()?.pruned() } else { self.filters.filter()? };
        let all = match context.read(|reader| current_sessions(context, reader)) {
            Err(error) if matches!(error.downcast_ref(), Some(xscript_store::Error::Missing(_))) => {
                Vec::new()
            }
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
            say!(
                "{}",
                table(
                    &newest,
                    &short_ids(all.iter().map(|it| it.id.as_str()), newest.iter().map(|it| it.id.as_str()))
                )
                .join("\n")
            )?;
            if shown < matches.len() {
                note!("\nThe newest {shown} of {}; --all shows the rest.", number(matches.len()));
            }
        }
        Ok(Outcome::Done)
    }
}
