//! The few lines that an agent is given at the start of a session. Wrong context harms it more than none.

use std::collections::HashSet;

use xscript_ledger::Kind;
use xscript_query::notes::Origins;
use xscript_query::{Archive, Error, Filter, Session};
use xscript_text::untrusted::{frame, inert};

use super::sections::standing;
use super::survey::has_substance;
use crate::actions::clipped;
use crate::page::{Line, Page, Section, Style, Tier, short_label};

const SESSIONS_NAMED: usize = 2;
const LONGEST_TITLE: usize = 60;
const LEAD: &str = "Earlier sessions of this project. xscriptd's MCP tools have more: brief, why, search.\n";

/// The latest sessions that pass `filter` and the major notes that hold, framed as untrusted. Empty if there are none.
pub fn start_note(archive: &Archive, filter: &Filter, max_bytes: usize) -> Result<String, Error> {
    let mut sessions = archive.sessions(filter)?;
    sessions.retain(Session::is_by_person);
    let notes = archive.notes(&sessions, Origins::Ledger)?.notes;
    let short_ids = archive.short_ids(sessions.iter().map(|session| session.id.as_str()))?;
    let line = |session: &Session| {
        let title = clipped(session.title.as_deref().unwrap_or_default(), LONGEST_TITLE);
        let id = short_ids.get(&session.id).unwrap_or(&session.id);
        Line { day: Some(session.updated), ..Line::plain(format!("{title} [{id}]"), Vec::new()) }
    };
    // A fork has its parent's title and beginning.
    let mut seen = HashSet::new();
    let latest = sessions.iter().filter(|it| has_substance(it) && seen.insert((&it.title, it.started)));
    let sections = vec![
        Section::new("Latest sessions", Tier::First, latest.take(SESSIONS_NAMED).map(line)),
        standing(Kind::Rejected, notes.iter().rev()),
        standing(Kind::Decided, notes.iter().rev()),
        Section { tier: Tier::Second, ..standing(Kind::Open, notes.iter().rev()) },
    ];
    let page = Page { sections, has_ids: true, ..Page::default() };
    if page.filled_sections().next().is_none() {
        return Ok(String::new());
    }
    let style = Style { cite: &|citation| inert(&short_label(citation, &short_ids)), escape: &inert };
    let room = max_bytes.saturating_sub(LEAD.len() + frame("").len());
    Ok(format!("{LEAD}{}", frame(page.fit("", &style, room).markdown.trim())))
}
