//! Sessions as people read them: short ids, titles and the table.

use std::collections::HashMap;

use console::{style, truncate_str};
use xscript_query::{Session, State};

use super::table::{self, Column};
use super::units::{bytes, moment, number};
use super::{note, text};

const MOST_CANDIDATES: usize = 30;
const LONGEST_PROJECT: usize = 22;
const LONGEST_TITLE: usize = 100;

pub fn project_name(session: &Session) -> String {
    let longest =
        table::screen_width().map_or(LONGEST_PROJECT, |width| (width / 5).clamp(8, LONGEST_PROJECT));
    truncate_str(&text::line(session.project_name()), longest, "…").into_owned()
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
        let kind = style(session.title_prefix()).dim();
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
            format!("{kind}{}{}", if session.title_by.is_some() { "* " } else { "" }, title(session)),
        ]
    };
    let columns = [
        Column::left("ID"),
        Column::left("AGENT").expendable(3),
        Column::left("UPDATED").expendable(1),
        Column::left("STATE").expendable(2),
        Column::left(if is_mixed { "MACHINE" } else { "" }).expendable(2),
        Column::right("TURNS").expendable(4),
        Column::right("SIZE").expendable(5),
        Column::left("PROJECT"),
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
    for line in table(&sessions[..sessions.len().min(MOST_CANDIDATES)], &HashMap::new()) {
        note!("{}", console::strip_ansi_codes(&line));
    }
}
