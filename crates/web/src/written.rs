//! The files of a project that its sessions wrote, and why they did.

use std::cmp::Reverse;
use std::collections::{BTreeMap, HashSet};

use anyhow::Result;
use maud::{Markup, html};
use xscript_distill::why;
use xscript_query::authors::Written;
use xscript_query::{Archive, Project, Session};
use xscript_render::html::readable;
use xscript_text::units::{count, day};

use crate::frame::title;
use crate::links;
use crate::marks::unmarked;
use crate::notes::Cards;

const MOST_SHOWN: usize = 15;
/// Each takes the reading of a session. Older ones get a link.
const MOST_EXPLAINED: usize = 12;

struct Change<'a> {
    session: &'a Session,
    written: Written,
}

/// The path within the project. `None` for a file outside it, such as a plan.
fn within(path: &str, session: &Session, project: &Project) -> Option<String> {
    let slashed = |path: &str| path.replace('\\', "/");
    let (path, cwd) = (slashed(path), slashed(session.cwd.as_deref().unwrap_or_default()));
    // A shell wrote to a variable, whose value is not known.
    if path.starts_with(['$', '~']) || path.contains("${") || path.contains("$(") {
        return None;
    }
    let is_absolute = path.starts_with('/') || path.get(1..2) == Some(":");
    let whole = if is_absolute { path } else { format!("{cwd}/{path}") };
    let mut parts = Vec::new();
    for part in whole.split('/').filter(|part| *part != ".") {
        if part == ".." { _ = parts.pop() } else { parts.push(part) }
    }
    let whole = parts.join("/");
    let below = |folder: &str| Some(whole.strip_prefix(folder)?.strip_prefix('/')?.to_owned());
    // A worktree may lie within its repository.
    let in_project = below(&slashed(project.folder())).filter(|_| !cwd.contains("worktrees/"));
    in_project.or_else(|| below(&cwd))
}

fn edits(changes: &[Change<'_>]) -> usize {
    changes.iter().map(|change| change.written.edits).sum()
}

fn reasons(archive: &Archive, changes: &[Change<'_>]) -> Result<Markup> {
    let mut cards = Cards::new(archive);
    let mut explained = |Change { session, written }: &Change<'_>| -> Result<Markup> {
        let mut section = why::of_written(archive, session, written)?;
        section.lines.iter_mut().for_each(|line| line.text = unmarked(&line.text, 0..line.text.len()));
        Ok(cards.section(&section))
    };
    Ok(html! {
        @for change in changes.iter().take(MOST_EXPLAINED) { (explained(change)?) }
        @for Change { session, written: Written { citation, time, .. } } in changes.iter().skip(MOST_EXPLAINED) {
            p {
                a href=(links::line(&archive.pinned(&citation.source)?, citation.line)) { (title(session)) }
                span.faint { " " (day(time.unwrap_or(session.updated))) }
            }
        }
    })
}

/// The row of the file `chosen` is open. That is in the address, so that Back finds it so.
pub(crate) fn render(
    archive: &Archive,
    project: &Project,
    sessions: &[Session],
    chosen: &str,
) -> Result<Markup> {
    let mut by_path: BTreeMap<String, Vec<Change<'_>>> = BTreeMap::new();
    for session in sessions.iter().filter(|session| session.is_by_person()) {
        for written in archive.written_by(session)? {
            if let Some(path) = within(&written.path, session, project) {
                by_path.entry(path).or_default().push(Change { session, written });
            }
        }
    }
    for changes in by_path.values_mut() {
        changes.dedup_by_key(|change| &change.session.id);
        // A fork has a copy of its parent's edits.
        let mut seen = HashSet::new();
        changes.retain(|Change { written, .. }| {
            written.time.is_none() || seen.insert((written.time, written.edits))
        });
    }
    let mut files = Vec::from_iter(by_path);
    files.sort_by_key(|(_, changes)| Reverse((changes.len(), edits(changes))));
    let rows = |files: &[(String, Vec<Change<'_>>)]| -> Result<Markup> {
        Ok(html! {
            @for (path, changes) in files {
                @let is_open = path == chosen;
                div.file id=[is_open.then_some("file")] {
                    a href=(if is_open { "?#files".into() } else { format!("?file={}#file", links::encoded(path)) }) aria-expanded=(is_open) {
                        code { (readable(path)) } " " (count(changes.len(), "session")) ", " (count(edits(changes), "edit"))
                    }
                    @if is_open { (reasons(archive, changes)?) }
                }
            }
        })
    };
    let (shown, folded) = files.split_at(files.len().min(MOST_SHOWN));
    Ok(html! {
        @if !shown.is_empty() { h2 #files { "Files, the most worked on first" } }
        (rows(shown)?)
        @if !folded.is_empty() {
            details open[folded.iter().any(|(path, _)| path == chosen)] { summary { (count(folded.len(), "more file")) } (rows(folded)?) }
        }
    })
}
