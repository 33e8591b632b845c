//! Ranked exchanges, each opening at its line.

use anyhow::Result;
use axum::response::Response;
use maud::{Markup, html};
use xscript_health::summary::Summary;
use xscript_query::{Archive, Excerpt, Filter, Hit, Session};
use xscript_text::units::count;

use crate::filters::Filters;
use crate::frame::{Paging, badge, framed, moment, title};
use crate::marks::unmarked;
use crate::{links, sessions};

const PER_PAGE: usize = 20;
const MOST_HITS: usize = 500;

fn excerpt(Excerpt { role, snippet, highlights, .. }: &Excerpt) -> Markup {
    // A plan is a call too, but in a command the backticks are the shell's.
    let is_command = *role == "tool_call" && unmarked(snippet, 0..snippet.len()) == *snippet;
    let piece = |range| unmarked(snippet, range).replace('`', if is_command { "`" } else { "" });
    let ends = [0].into_iter().chain(highlights.iter().map(|range| range.end));
    html! {
        dt.(role) { @match *role { "human" => "you", "tool_call" => "tool", role => (role) } }
        dd {
            @for (end, range) in ends.zip(highlights) { (piece(end..range.start)) mark { (piece(range.clone())) } }
            (piece(highlights.last().map_or(0, |range| range.end)..snippet.len()))
        }
    }
}

fn hit(archive: &Archive, hit: &Hit, health: &Summary) -> Result<Markup> {
    Ok(html! {
        li {
            @if let Some(session) = hit.session.clone().map(|session| health.shown(archive, session)) {
                a.title href=(links::line(&archive.pinned(&hit.citation.source)?, hit.citation.line)) { (title(&session)) }
                div.about {
                    (moment(hit.time.unwrap_or(session.updated))) " · " (sessions::origin(&session))
                    " · line " (hit.citation.line) @if hit.citation.source.part.is_some() { " of another of its files" } " " (badge(session.state))
                }
            }
            dl { @for part in hit.proposal.iter().chain([&hit.excerpt]).chain(&hit.reply) { (excerpt(part)) } }
            @if let Some(note) = &hit.note { div.about { (note.tag()) } }
        }
    })
}

fn unknown_words(archive: &Archive, filters: &Filters) -> Result<Markup> {
    let respelled = |word: &str, near: &str| {
        let mut filters = filters.clone();
        filters.q = filters.q.to_lowercase().replace(&word.to_lowercase(), near);
        filters.on_page(0)
    };
    Ok(html! {
        @for unknown in archive.unknown_words(&filters.q)? {
            p.faint {
                "No session has the " @if unknown.word.contains(' ') { "phrase" } @else { "word" } " “" (unknown.word) "”."
                @if let Some(near) = &unknown.near { " Did you mean " a href=(respelled(&unknown.word, near)) { (near) } "?" }
                @if let Some(beginning) = &unknown.beginning { " Words that begin with “" (beginning) "” were tried." }
            }
        }
    })
}

fn nothing(archive: &Archive, filters: &Filters, place: &str) -> Result<Markup> {
    let mut unquoted = filters.clone();
    unquoted.q.retain(|letter| !matches!(letter, '"' | '“' | '”'));
    let has_hits_without = || archive.search(&filters.q, &Filter::default(), 1).map(|hits| !hits.is_empty());
    Ok(html! {
        div.empty {
            @if !filters.is_search() {
                p { "Ask in plain words, such as “where did I reject Redis”. Put a phrase in quotes." }
            } @else if filters.is_narrowed() && (filters.q.trim().is_empty() || has_hits_without()?) {
                p { "Nothing matches with these filters." }
                (filters.ways_out())
            } @else {
                p { "Nothing matches. Tool output is not indexed; " code { "xscriptd search --raw" } " reads that too." }
            }
            @if unquoted.q != filters.q {
                p { "Words in quotes must stand together. " a href=(unquoted.on_page(0)) { "Search without the quotes" } "." }
            }
            @if filters.is_search() {
                p.faint { "It looked in " (place) "." }
            }
        }
    })
}

pub(crate) fn page(
    archive: &Archive,
    health: &Summary,
    all: &[Session],
    filters: &Filters,
) -> Result<Response> {
    let filter = filters.filter(all)?.with_current_states(health.states().clone());
    let mut hits = match filters.kind()? {
        Some(kind) => archive.search_notes(&filters.q, kind, &filter, false)?,
        None => archive.search(&filters.q, &filter, MOST_HITS + 1)?,
    };
    let has_more = hits.len() > MOST_HITS;
    hits.truncate(MOST_HITS);
    let paging = Paging::new(filters.page, hits.len(), PER_PAGE);
    let content = html! {
        h1 { "Search" }
        (filters.form(all))
        (unknown_words(archive, filters)?)
        @if hits.is_empty() {
            @let searched = count(archive.passing(&filter, all)?.len(), "session");
            (nothing(archive, filters, &format!("{searched} of the archive at {}", health.report.archive))?)
        } @else {
            h2 { @if has_more { "The best " } (count(hits.len(), "hit")) span.faint { " · " (paging.place()) } }
            ol.hits { @for it in paging.of(&hits) { (hit(archive, it, health)?) } }
        }
        (paging.links(["Better matches", "More"], |page| filters.on_page(page)))
    };
    let title = if filters.q.is_empty() { "Search" } else { &filters.q };
    Ok(framed(title, Some(&filters.q), &content))
}
