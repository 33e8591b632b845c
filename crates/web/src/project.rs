//! A project: what is open and what was rejected, its sessions over time, and the files most worked on.

use std::cmp::Reverse;
use std::collections::HashMap;

use anyhow::Result;
use axum::response::Response;
use maud::{Markup, html};
use xscript_distill::overview::Survey;
use xscript_health::summary::Summary;
use xscript_query::{Archive, Condition, Filter, Project, Session};
use xscript_text::units::count;

use crate::filters::Filters;
use crate::frame::{framed, moment};
use crate::notes::Cards;
use crate::server::Site;
use crate::{chart, corrections, failure, links, notes, sessions, written};

pub(crate) fn all(_: &Archive, _: &Summary, sessions: &[Session], _: &Filters) -> Result<Response> {
    let mut by_name: HashMap<&str, Vec<&Session>> = HashMap::new();
    sessions.iter().for_each(|session| by_name.entry(session.project_name()).or_default().push(session));
    let mut projects: Vec<Vec<&Session>> = by_name.into_values().collect();
    projects.sort_by_key(|sessions| Reverse(sessions[0].updated));
    let content = html! {
        h1 { "Projects" }
        ol.sessions {
            @for sessions in &projects {
                @if let Some(project) = &sessions[0].project {
                    li {
                        a.title href=(links::project(project)) { bdi { (project.name()) } }
                        span.about { (moment(sessions[0].updated)) " · " (count(sessions.len(), "session")) " · " bdi { (project.folder()) } }
                    }
                }
            }
        }
    };
    Ok(framed("Projects", None, &content))
}

fn ledger(
    site: &Site,
    archive: &Archive,
    project: &Project,
    sessions: &[Session],
    changed: &str,
) -> Result<Markup> {
    // Naming its folder has the sessions compared with the repository, if that is on this machine.
    let folder = Some(project.folder()).filter(|folder| std::path::Path::new(folder).is_dir());
    let filter = Filter::parse(folder.map(|folder| (Condition::Project, folder)))?;
    let filter = filter.ids(sessions.iter().map(|session| session.id.clone()));
    let survey = Survey::of(archive, &filter, None)?;
    let page = survey.main_page(&survey.flags_for_project());
    let (major, others): (Vec<_>, Vec<_>) = page.filled_sections().partition(|it| notes::is_major(it));
    let mut cards = Cards::new(archive);
    cards.has_buttons = site.host.is_writable()?;
    let changed = survey.notes.notes.iter().find(|note| note.id.as_str() == changed);
    Ok(html! {
        @if cards.has_buttons { @if let Some(note) = changed { (corrections::receipt(note)) } }
        (notes::reach(&page))
        div.brief.major { @for section in major { (cards.section(section)) } }
        @for section in survey.set_aside() { (cards.folded(&section)) }
        @if cards.has_buttons { (corrections::new_note()) }
        div.brief { @for section in others { (cards.section(section)) } }
    })
}

pub(crate) fn page(site: &Site, archive: &Archive, name: &str, filters: &Filters) -> Result<Response> {
    let mut own = site.host.health()?.sessions(archive)?;
    own.retain(|session| session.project_name() == name);
    let Some(project) = own.first().and_then(|session| session.project.as_ref()) else {
        return Ok(failure::not_found(
            "No project has that name. It may have been renamed, or joined with another.",
        ));
    };
    let in_list = filters.clone().of_project(project.folder());
    let content = html! {
        h1 { bdi { (project.name()) } }
        p.faint { bdi { (project.folder()) } " · " a href="#files" { "Files" } " · " a href="#sessions" { (count(own.len(), "session")) } }
        form #filters action="/search" { input type="hidden" name="project" value=(project.folder()); }
        div.ledger { (ledger(site, archive, project, &own, &filters.changed)?) }
        (chart::render(archive, &own, &in_list, "/")?)
        (written::render(archive, project, &own, &filters.file)?)
        (sessions::list(archive, &own, filters)?)
    };
    Ok(framed(project.name(), Some(""), &content))
}
