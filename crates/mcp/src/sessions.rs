//! A session on one line.

use xscript_query::Session;

const LONGEST_FIELD: usize = 200;

fn field(text: &str) -> String {
    let line = text.split_whitespace().collect::<Vec<_>>().join(" ");
    let end = line.floor_char_boundary(LONGEST_FIELD);
    if end < line.len() { format!("{}…", &line[..end]) } else { line }
}

pub(crate) fn project_and_title(session: &Session) -> String {
    let kind = session.title_prefix();
    let (project, title) = (session.folder.as_deref(), session.title.as_deref());
    format!("{} | {kind}{}", field(project.unwrap_or("?")), field(title.unwrap_or("(untitled)")))
}

pub(crate) fn describe(session: &Session) -> String {
    let Session { id, agent, updated, human_turns, .. } = session;
    format!("{id} | {agent} | {updated:.0} | {human_turns} turns | {}", project_and_title(session))
}
