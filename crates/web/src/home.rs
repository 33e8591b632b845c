//! The first page: whether everything is safe, and the sessions.

use anyhow::Result;
use axum::response::Response;
use maud::{Markup, html};
use xscript_query::{Archive, Filter, Relation, Session, Source};

use crate::filters::Filters;
use crate::frame::{self, badge, count, moment, title};
use crate::server::Site;
use crate::{Health, chart, links};

const PER_PAGE: usize = 50;

fn verdict(health: &Health) -> Markup {
    html! {
        section.verdict.alarm[health.needs_attention] {
            h1 { (health.verdict) }
            dl { @for (label, fact) in &health.facts { dt { (label) } dd { (fact) } } }
            @for trouble in &health.troubles {
                div.trouble {
                    (trouble.what)
                    @for example in &trouble.examples { div.faint { (example) } }
                    div { "Fix: " code { (trouble.fix) } }
                }
            }
        }
    }
}

fn row(session: &Session, source: &Source, shows_machine: bool) -> Markup {
    html! {
        li {
            a href=(links::session(source)) {
                span.title {
                    @match session.parent.as_ref().map(|parent| parent.relation) {
                        Some(Relation::Fork) => span.faint { "fork: " },
                        Some(Relation::Subagent) => span.faint { "subagent: " },
                        None => {}
                    }
                    (title(session))
                }
                span.about {
                    (moment(session.updated)) " · " (session.agent)
                    @if let Some(project) = &session.project { " · " bdi { (project.name()) } }
                    @if shows_machine { " · " (session.machine) }
                    " · " (count(session.human_turns as usize, "turn"))
                }
                (badge(session.state))
            }
        }
    }
}

pub(crate) fn empty(site: &Site) -> Result<Response> {
    let health = site.host.health()?;
    let content = html! {
        @if health.needs_attention { (verdict(&health)) }
        div.empty {
            h1 { "Nothing is archived yet" }
            p { "Archive your agents' sessions, and keep doing so:" }
            p { code { "xscriptd install" } }
            p { "Or just this once: " code { "xscriptd sync" } ". Then reload this page." }
        }
    };
    Ok(frame::page("Sessions", "", &content))
}

pub(crate) fn page(site: &Site, archive: &Archive, filters: &Filters) -> Result<Response> {
    let (health, all) = (site.host.health()?, archive.sessions(&Filter::default())?);
    let all: Vec<Session> = all.into_iter().map(|session| health.update(session)).collect();
    let Some(newest) = all.first() else { return empty(site) };
    let shows_machine = all.iter().any(|session| session.machine != newest.machine);
    let filter = filters.filter()?;
    let matches: Vec<&Session> = all.iter().filter(|session| filter.matches(session)).collect();
    let mut pages = matches.chunks(PER_PAGE).skip(filters.page);
    let content = html! {
        (verdict(&health))
        (chart::render(&matches, filters))
        h2 { (count(matches.len(), "session")) }
        (filters.form(&all))
        @match pages.next() {
            Some(page) => ol.sessions { @for session in page { (row(session, &archive.cite(session)?, shows_machine)) } },
            None => p.empty { "No session matches these filters." },
        }
        nav.pages aria-label="Pages" {
            @if let Some(newer) = filters.page.checked_sub(1) { a rel="prev" href=(filters.on_page(newer)) { "← Newer" } }
            @if pages.next().is_some() { a rel="next" href=(filters.on_page(filters.page + 1)) { "Older →" } }
        }
    };
    Ok(frame::page("Sessions", "", &content))
}
