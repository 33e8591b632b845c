//! A list of sessions.

use anyhow::Result;
use maud::{Markup, html};
use xscript_query::{Archive, Session};
use xscript_text::units::count;

use crate::filters::Filters;
use crate::frame::{Paging, badge, moment, title};
use crate::links;

const PER_PAGE: usize = 50;

pub(crate) fn origin(session: &Session) -> Markup {
    html! {
        (session.agent)
        @if let Some(project) = &session.project { " · " a href=(links::project(project)) { bdi { (project.name()) } } }
    }
}

fn row(archive: &Archive, session: &Session, shows_machine: bool) -> Result<Markup> {
    Ok(html! {
        li {
            a.title href=(links::session(&archive.cite(session)?)) {
                @if session.parent.is_some() { span.faint { (session.title_prefix()) } }
                (title(session))
            }
            span.about {
                (moment(session.updated)) " · " (origin(session))
                @if shows_machine { " · " (session.machine) }
                " · " (count(session.human_turns, "turn"))
            }
            (badge(session.state))
        }
    })
}

pub(crate) fn list(archive: &Archive, all: &[Session], filters: &Filters) -> Result<Markup> {
    let filter = filters.filter(all)?;
    let matches = archive.passing(&filter, all)?;
    let found = matches.len();
    let matches = filters.shown(matches);
    let shows_machine = all.windows(2).any(|pair| pair[0].machine != pair[1].machine);
    let paging = Paging::new(filters.page, matches.len(), PER_PAGE);
    Ok(html! {
        h2 #sessions { (count(matches.len(), "session")) }
        @if matches.is_empty() {
            div.empty { p { "No session matches these filters. It looked at " (count(all.len(), "archived session")) "." } (filters.nearest(archive, &filter)?) (filters.ways_out()) }
        } @else {
            ol.sessions { @for session in paging.of(&matches) { (row(archive, session, shows_machine)?) } }
        }
        @if matches.len() < found {
            p.faint { "Subagents, background and empty sessions left out: " (found - matches.len()) "; a search covers them." }
        }
        (paging.links(["Newer", "Older"], |page| format!("{}#sessions", filters.on_page(page))))
    })
}
