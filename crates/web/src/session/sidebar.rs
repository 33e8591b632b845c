//! The person's turns, and what belongs to a session.

use anyhow::Result;
use maud::{Markup, html};
use xscript_query::{Relation, Session, Source};
use xscript_render::html::readable;
use xscript_text::units::count;

use super::Opened;
use crate::frame::moment;
use crate::links;

const MOST_LISTED: usize = 6;

fn about(opened: &Opened<'_>, session: &Session, main: &Source) -> Markup {
    html! {
        dl {
            dt { "Agent" } dd { (session.agent) " " (session.client_version.as_deref().unwrap_or_default()) }
            @if let Some(cwd) = &session.cwd { dt { "Folder" } dd { (cwd) } }
            @if let Some(branch) = &session.branch { dt { "Branch" } dd { (branch) } }
            @if !session.models.is_empty() { dt { "Models" } dd { (session.models.join(", ")) } }
            dt { "Machine" } dd { (session.machine) }
            dt { "Started" } dd { (moment(session.started)) }
            dt { "Last turn" } dd { (moment(session.updated)) }
            dt { "Size" } dd { (count(opened.turns.len(), "turn")) ", " (count(session.tool_calls, "call")) }
            dt { "Id" } dd { a href=(links::session(main)) { (session.id) } }
            @if let Some(parent) = &session.parent && opened.conversation.source().part.is_none() {
                dt { @if parent.relation == Relation::Fork { "Fork of" } @else { "Started by" } }
                dd {
                    @match opened.archive.session(&parent.id) {
                        Ok(it) => a href=(links::session(&Source::of(&parent.id))) { (crate::frame::title(&it)) },
                        Err(_) => { (parent.id) ", which is not archived" }
                    }
                }
            }
        }
    }
}

/// `session` has the figures of the file that was opened.
pub(super) fn render(opened: &Opened<'_>, session: &Session) -> Result<Markup> {
    let Opened { archive, conversation, pinned, turns } = opened;
    let own = conversation.source();
    let (transcript, main) = (archive.transcript(session)?, archive.cite(session)?);
    let in_version = |number| {
        let mut source = main.clone();
        source.version = Some(number);
        links::session(&source)
    };
    Ok(html! {
        aside #about aria-label="Your turns, and details" {
            @if !turns.is_empty() {
                h2 { "Your turns" }
                ol.outline {
                    @for turn in turns { li { a href=(links::line(&turn.source, turn.line)) { (readable(&turn.opening)) } } }
                }
            }
            h2 { "About" }
            (about(opened, session, &main))
            h2 { "Download" }
            div.buttons {
                @for (label, format) in [("Markdown", "md"), ("HTML", "html"), ("JSON", "json")] {
                    a.button href={ (links::to("export", own)) "?format=" (format) } download { (label) }
                }
            }
            @if transcript.versions().len() > 1 {
                h2 #versions { "Versions" }
                ol.versions {
                    @for it in transcript.versions() {
                        @let is_open = own.part.is_none() && Some(it.number) == pinned.version;
                        li {
                            a href=(in_version(it.number)) aria-current=[is_open.then_some("page")] { (moment(it.archived)) }
                            " " (count(it.human_turns + it.assistant_turns, "message"))
                            @for (applies, mark) in [(it.best, "best"), (it.current, "current"), (it.damaged, "damaged")] { @if applies { ", " (mark) } }
                        }
                    }
                }
            }
            @for (kind, children) in [("fork", conversation.forks()?), ("subagent", conversation.subagents()?)] {
                @if own.part.is_none() && !children.is_empty() {
                    details open[children.len() <= MOST_LISTED] {
                        summary { h2 { (count(children.len(), kind)) } }
                        ul.children { @for it in &children { li { a href=(links::session(it)) { (readable(&archive.title_of(it))) } } } }
                    }
                }
            }
        }
    })
}
