//! The `list` and `search` tools. Each fills a page and returns the note that ends it.

use xscript_query::{Archive, Error, Filter, Relation, Session};

use crate::arguments::Arguments;
use crate::page::Page;

const SESSIONS: usize = 30;
const HITS: usize = 10;
/// Hits are all held in memory.
const MOST_HITS: usize = 1000;
const LONGEST_FIELD: usize = 200;

fn field(text: &str) -> String {
    let line = text.split_whitespace().collect::<Vec<_>>().join(" ");
    let end = line.floor_char_boundary(LONGEST_FIELD);
    if end < line.len() { format!("{}…", &line[..end]) } else { line }
}

fn project_and_title(session: &Session) -> String {
    let kind = match session.parent.as_ref().map(|parent| parent.relation) {
        Some(Relation::Fork) => "fork: ",
        Some(Relation::Subagent) => "subagent: ",
        None => "",
    };
    let (project, title) = (session.cwd.as_deref(), session.title.as_deref());
    format!("{} | {kind}{}", field(project.unwrap_or("?")), field(title.unwrap_or("(untitled)")))
}

/// A session on one line.
pub(crate) fn describe(session: &Session) -> String {
    let Session { id, agent, updated, human_turns, .. } = session;
    format!("{id} | {agent} | {updated:.0} | {human_turns} turns | {}", project_and_title(session))
}

pub(crate) fn list(
    archive: &Archive,
    arguments: &Arguments,
    filter: &Filter,
    page: &mut Page,
) -> Result<String, Error> {
    let (sessions, limit) = (archive.sessions(filter)?, arguments.limit.unwrap_or(SESSIONS));
    for session in sessions.iter().take(limit) {
        page.push(&format!("{}\n", describe(session)));
    }
    Ok(match sessions.len() {
        0 => "No archived session matches.".into(),
        count if count > limit => {
            format!("These are the newest {limit} of {count}; a higher limit gives more.")
        }
        _ => "That is all. `brief` gives one page on a session.".into(),
    })
}

pub(crate) fn search(
    archive: &Archive,
    arguments: &Arguments,
    filter: &Filter,
    page: &mut Page,
) -> Result<String, Error> {
    let limit = arguments.limit.unwrap_or(HITS).min(MOST_HITS);
    let hits = match arguments.raw {
        true => archive.search_raw(&arguments.query, filter, limit)?,
        false => archive.search(&arguments.query, filter, limit)?,
    };
    for hit in &hits {
        let about = hit.session.as_ref().map(|session| {
            let time = hit.time.unwrap_or(session.updated);
            format!(" | {} | {time:.0} | {}", session.agent, project_and_title(session))
        });
        page.push(&format!("{}{}\n", hit.citation, about.unwrap_or_default()));
        for excerpt in hit.proposal.iter().chain([&hit.excerpt]).chain(&hit.reply) {
            page.push(&format!("  [L{}] {}: {}\n", excerpt.line, excerpt.role, excerpt.snippet));
        }
    }
    let note = match hits.len() {
        0 if arguments.raw => "No hits.",
        0 => "No hits. Tool output is searched only with raw.",
        MOST_HITS => "No search gives more hits than these; narrow it.",
        count if count == limit => "Give a citation to `read`. A higher limit may give more hits.",
        _ => "Give a citation to `read`.",
    };
    Ok(note.into())
}
