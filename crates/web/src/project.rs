//! A project: what is open and what was rejected, its sessions over time, and the files most worked on.

use std::cmp::Reverse;
use std::collections::{BTreeMap, HashMap};

use anyhow::Result;
use axum::response::Response;
use maud::{Markup, html};
use xscript_distill::overview::Survey;
use xscript_query::authors::Written;
use xscript_query::{Archive, Condition, Filter, Project, Session};
use xscript_render::html::readable;
use xscript_text::units::{count, day};

use crate::filters::Filters;
use crate::frame::{framed, moment, title};
use crate::server::Site;
use crate::{chart, failure, links, notes, sessions};

const MOST_FILES: usize = 15;
const MOST_SESSIONS: usize = 500;

pub(crate) fn all(site: &Site, archive: &Archive, _filters: &Filters) -> Result<Response> {
    let sessions = site.host.health()?.sessions(archive)?;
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

/// The path within the project. `None` for a file outside it, such as a plan.
fn within(path: &str, session: &Session, project: &Project) -> Option<String> {
    let slashed = |path: &str| path.replace('\\', "/");
    let (path, cwd) = (slashed(path), slashed(session.cwd.as_deref().unwrap_or_default()));
    let is_absolute = path.starts_with('/') || path.get(1..2) == Some(":");
    let whole = if is_absolute { path } else { format!("{cwd}/{}", path.trim_start_matches("./")) };
    let below = |folder: &str| Some(whole.strip_prefix(folder)?.strip_prefix('/')?.to_owned());
    // A worktree may lie within its repository.
    let in_project = below(&slashed(project.folder())).filter(|_| !cwd.contains("worktrees/"));
    in_project.or_else(|| below(&cwd))
}

fn files(archive: &Archive, project: &Project, sessions: &[Session]) -> Result<Markup> {
    let mut by_path: BTreeMap<String, Vec<(&Session, Written)>> = BTreeMap::new();
    for session in sessions.iter().filter(|session| session.is_by_person()).take(MOST_SESSIONS) {
        for written in archive.written_by(session)? {
            if let Some(path) = within(&written.path, session, project) {
                by_path.entry(path).or_default().push((session, written));
            }
        }
    }
    let edits =
        |changes: &[(&Session, Written)]| changes.iter().map(|(_, written)| written.edits).sum::<usize>();
    let mut files: Vec<_> = by_path.into_iter().collect();
    files.iter_mut().for_each(|(_, changes)| changes.dedup_by_key(|(session, _)| &session.id));
    files.sort_by_key(|(_, changes)| Reverse((changes.len(), edits(changes))));
    Ok(html! {
        @if !files.is_empty() { h2 { "Files most worked on" } }
        @for (path, changes) in files.iter().take(MOST_FILES) {
            details.file {
                summary { code { (readable(path)) } " " (count(changes.len(), "session")) ", " (count(edits(changes), "edit")) }
                ul {
                    @for (session, Written { citation, time, edits, .. }) in changes {
                        li {
                            a href=(links::line(&archive.pinned(&citation.source)?, citation.line)) { (title(session)) }
                            span.faint { " " (day(time.unwrap_or(session.updated))) ", " (count(*edits, "edit")) }
                        }
                    }
                }
            }
        }
    })
}

fn brief(archive: &Archive, project: &Project, sessions: &[Session]) -> Result<Markup> {
    // Naming its folder has the sessions compared with the repository, if that is on this machine.
    let folder = Some(project.folder()).filter(|folder| std::path::Path::new(folder).is_dir());
    let filter = Filter::parse(folder.map(|folder| (Condition::Project, folder)))?;
    let filter = filter.ids(sessions.iter().map(|session| session.id.clone()));
    let survey = Survey::of(archive, &filter, None)?;
    Ok(notes::page(archive, &survey.page(&survey.flags_for_project())))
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
        p.faint { bdi { (project.folder()) } " · " a href="#sessions" { (count(own.len(), "session")) } }
        (brief(archive, project, &own)?)
        (chart::render(archive, &own, &in_list, "/")?)
        (files(archive, project, &own)?)
        (sessions::list(archive, &own, filters)?)
    };
    Ok(framed(project.name(), None, &content))
}
