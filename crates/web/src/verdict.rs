//! What `status` says.

use anyhow::Result;
use maud::{Markup, html};
use xscript_query::{Archive, Session, State};

use crate::{Fact, Health, Tone, Trouble, frame, links};

const MOST_NAMED: usize = 5;

pub(crate) fn facts(facts: &[Fact]) -> Markup {
    html! { @for Fact { label, text } in facts { dt { (label) } dd { (text) } } }
}

fn trouble(trouble: &Trouble, archive: Option<&Archive>, sessions: &[Session]) -> Result<Markup> {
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

pub(crate) fn render(health: &Health, archive: Option<&Archive>, sessions: &[Session]) -> Result<Markup> {
    Ok(html! {
        section.verdict.alarm[health.tone == Tone::Alarm].caution[health.tone == Tone::Caution] {
            h1 { (health.verdict) }
            @if let Some(install) = &health.install { p { "Nothing is archiving new sessions. Start the service: " code { (install) } } }
            dl { (facts(&health.facts)) (facts(&health.roots)) }
            @for it in &health.troubles { (trouble(it, archive, sessions)?) }
        }
    })
}
