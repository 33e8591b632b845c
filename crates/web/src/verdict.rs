//! What `status` says.

use anyhow::Result;
use maud::{Markup, html};
use xscript_health::problem::Problem;
use xscript_health::summary::{Fact, RootLine, Summary, Tone};
use xscript_query::{Archive, Session, State};

use crate::{frame, links};

const MOST_NAMED: usize = 5;

pub(crate) fn roots(roots: &[RootLine]) -> Markup {
    html! {
        @for RootLine { agent, folder, sessions, remarks } in roots {
            dt { (agent) }
            dd { (folder) ": " (sessions) @if !sessions.is_empty() && !remarks.spans.is_empty() { ", " } (remarks) }
        }
    }
}

fn trouble(trouble: &Problem, archive: Option<&Archive>, sessions: &[Session]) -> Result<Markup> {
    // A terminal has room only for their ids.
    let is_named = |session: &&Session| {
        let is_about_it = trouble.kind == "shrunk" && session.state == State::Shrunk;
        is_about_it
            || trouble.fix.contains(&session.id)
            || trouble.examples.iter().any(|it| it.contains(&session.id))
    };
    let named: Vec<&Session> = sessions.iter().filter(is_named).take(MOST_NAMED).collect();
    let is_only_an_id = |example: &&String| {
        named.iter().any(|it| it.id.starts_with(example.rsplit(':').next().unwrap_or_default()))
    };
    Ok(html! {
        div.trouble {
            (trouble.what)
            @if let Some(archive) = archive {
                @for session in &named { div { a href=(links::session(&archive.cite(session)?)) { (frame::title(session)) } } }
            }
            @for example in trouble.examples.iter().filter(|it| !is_only_an_id(it)) { div.faint { (example) } }
            div { "Fix: " code { (trouble.fix) } }
        }
    })
}

pub(crate) fn render(health: &Summary, archive: Option<&Archive>, sessions: &[Session]) -> Result<Markup> {
    Ok(html! {
        section.verdict.alarm[health.tone() == Tone::Alarm].caution[health.tone() == Tone::Caution] {
            h1 { (health.verdict) }
            @if let Some(install) = &health.install { p { "Nothing is archiving new sessions. Start the service: " code { (install) } } }
            dl { @for Fact { label, text } in &health.facts { dt { (label) } dd { (text) } } (roots(&health.roots)) }
            @for it in &health.report.problems { (trouble(it, archive, sessions)?) }
        }
    })
}
