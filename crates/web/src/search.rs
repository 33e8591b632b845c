//! Ranked exchanges, each opening at its line.

use anyhow::Result;
use axum::response::Response;
use maud::{Markup, html};
use xscript_query::{Archive, Excerpt, Filter, Hit, Session};

use crate::filters::Filters;
use crate::frame::{self, badge, moment, title};
use crate::server::Site;
use crate::{Health, links};

const PER_PAGE: usize = 20;
const MOST_PAGES: usize = 25;

fn excerpt(Excerpt { role, snippet, highlights, .. }: &Excerpt) -> Markup {
    let piece = |range| snippet.get(range).unwrap_or_default();
    let ends = [0].into_iter().chain(highlights.iter().map(|range| range.end));
    html! {
        dt.(role) { @match *role { "human" => "you", "tool_call" => "tool", role => (role) } }
        dd {
            @for (end, range) in ends.zip(highlights) { (piece(end..range.start)) mark { (piece(range.clone())) } }
            (piece(highlights.last().map_or(0, |range| range.end)..snippet.len()))
        }
    }
}

fn hit(hit: &Hit, health: &Health) -> Markup {
    html! {
        li {
            @if let Some(session) = hit.session.clone().map(|session| health.update(session)) {
                a.title href=(links::line(&hit.citation.source, hit.citation.line)) { (title(&session)) }
                div.about {
                    (moment(hit.time.unwrap_or(session.updated))) " · " (session.agent)
                    @if let Some(project) = &session.project { " · " bdi { (project.name()) } }
                    " · line " (hit.citation.line) @if hit.citation.source.part.is_some() { " of another of its files" } " " (badge(session.state))
                }
            }
            dl { @for part in hit.proposal.iter().chain([&hit.excerpt]).chain(&hit.reply) { (excerpt(part)) } }
        }
    }
}

pub(crate) fn page(site: &Site, archive: &Archive, filters: &Filters) -> Result<Response> {
    let (health, all) = (site.host.health()?, archive.sessions(&Filter::default())?);
    let all: Vec<Session> = all.into_iter().map(|session| health.update(session)).collect();
    let filter = filters.filter()?.with_current_states(health.states.clone());
    let page = filters.page.min(MOST_PAGES - 1);
    let hits = archive.search(&filters.q, &filter, (page + 1) * PER_PAGE + 1)?;
    let mut pages = hits.chunks(PER_PAGE).skip(page);
    let content = html! {
        h1 { "Search" }
        (filters.form(&all))
        @match pages.next() {
            Some(hits) => ol.hits { @for it in hits { (hit(it, &health)) } },
            None if filters.q.trim().is_empty() => p.empty { "Ask in plain words, such as “where did I reject Redis”. Put a phrase in quotes." },
            None => p.empty { "Nothing matches. Tool output is not indexed; " code { "xscriptd search --raw" } " reads that too." },
        }
        nav.pages aria-label="Pages" {
            @if let Some(better) = page.checked_sub(1) { a rel="prev" href=(filters.on_page(better)) { "← Better matches" } }
            @if pages.next().is_some() && page + 1 < MOST_PAGES { a rel="next" href=(filters.on_page(page + 1)) { "More →" } }
        }
    };
    Ok(frame::page(if filters.q.is_empty() { "Search" } else { &filters.q }, &filters.q, &content))
}
