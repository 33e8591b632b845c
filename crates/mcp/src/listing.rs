//! The `list` and `search` tools.

use std::num::NonZero;

use xscript_ledger::Kind;
use xscript_query::{Archive, Error, State, worth_listing};

use crate::arguments::{List, Search};
use crate::page::Page;
use crate::project::name_nearest;
use crate::reply::Reply;
use crate::sessions::{describe, project_and_title};

const SESSIONS: usize = 30;
const HITS: usize = 10;
/// Hits are all held in memory.
const MOST_HITS: usize = 1000;

pub(crate) fn list(archive: &Archive, list: &List) -> Result<Reply, Error> {
    let filter = list.filter()?;
    let matches = archive.sessions(&filter)?;
    let sessions = worth_listing(matches.iter().collect());
    let limit = list.limit.map_or(SESSIONS, NonZero::get);
    let mut page = Page::at(list.offset);
    if sessions.is_empty() {
        name_nearest(archive, &filter, &mut page)?;
    }
    for session in sessions.iter().take(limit) {
        page.push(&format!("{}\n", describe(session)));
    }
    let mut note = match sessions.len() {
        0 => "No archived session matches.".into(),
        count if count > limit => {
            format!("These are the newest {limit} of {count}; a higher limit gives more.")
        }
        _ => "That is all. `brief` gives one page on a session.".into(),
    };
    if sessions.len() < matches.len() {
        let number = matches.len() - sessions.len();
        note +=
            &format!(" Subagents, background and empty sessions left out: {number}; `search` covers them.");
    }
    Ok(Reply::of_page(&page, &note))
}

pub(crate) fn search(archive: &Archive, search: &Search) -> Result<Reply, Error> {
    let filter = search.list.filter()?;
    let limit = search.list.limit.map_or(HITS, NonZero::get).min(MOST_HITS);
    let hits = match search.kind.as_deref().map(Kind::named) {
        Some(None) => {
            return Ok(Reply::failure("kind is one of intent, decided, rejected, open and outcome"));
        }
        Some(Some(kind)) => {
            archive.search_notes(&search.query, kind, &filter, false)?.into_iter().take(limit).collect()
        }
        None if search.raw => archive.search_raw(&search.query, &filter, limit)?,
        None => archive.search(&search.query, &filter, limit)?,
    };

    let mut page = Page::at(search.list.offset);
    if !search.raw {
        archive.unknown_words(&search.query)?.iter().for_each(|word| page.push(&format!("{word}\n")));
    }
    if hits.is_empty() {
        name_nearest(archive, &filter, &mut page)?;
    }
    for hit in &hits {
        let about = hit.session.as_ref().map(|session| {
            let time = hit.time.unwrap_or(session.updated);
            let pruned = if session.state == State::Pruned { " | pruned" } else { "" };
            format!(" | {} | {time:.0} | {}{pruned}", session.agent, project_and_title(session))
        });
        page.push(&format!("{}{}\n", hit.citation, about.unwrap_or_default()));
        for excerpt in hit.proposal.iter().chain([&hit.excerpt]).chain(&hit.reply) {
            page.push(&format!("  [L{}] {}: {}\n", excerpt.line, excerpt.role, excerpt.snippet));
        }
        hit.note.iter().for_each(|note| page.push(&format!("  {}\n", note.tag())));
    }
    let note = match hits.len() {
        0 if search.raw => "No hits.",
        0 => "No hits. Tool output is searched only with raw.",
        MOST_HITS => "No search gives more hits than these; narrow it.",
        count if count == limit => "Give a citation to `read`. A higher limit may give more hits.",
        _ => "Give a citation to `read`.",
    };
    Ok(Reply::of_page(&page, note))
}
