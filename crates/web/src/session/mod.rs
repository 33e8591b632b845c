//! A session: whether it is safe, its brief, and then its distillate or its transcript.

mod distilled;
mod sidebar;
mod transcript;

use anyhow::Result;
use axum::response::{Html, IntoResponse, Response};
use maud::html;
use serde::Deserialize;
use xscript_query::{Archive, Reference};

pub(crate) use self::distilled::LastDistillate;
use self::transcript::Start;
use crate::server::Site;
use crate::{frame, links};

/// A longer transcript takes a noticeable time to distil, so the page does not wait for its brief.
const LONGEST_QUICK: u64 = 8 << 20;

#[derive(Default, Deserialize)]
#[serde(default)]
pub(crate) struct View {
    /// The transcript around this line.
    line: Option<u64>,
    /// The transcript from this line.
    from: Option<u64>,
    /// This page of the distillate, from 0, however long that takes.
    page: Option<usize>,
    /// Only the content, for a script to put into another page.
    fragment: bool,
}

pub(crate) fn page(site: &Site, archive: &Archive, wanted: &Reference, view: &View) -> Result<Response> {
    let conversation = archive.conversation(&wanted.source)?;
    let (own, here) = (conversation.source(), links::session(conversation.source()));
    let (number, bytes) = archive.version_of(own)?;
    // A link to a line must not follow the best version to other lines.
    let mut pinned = own.clone();
    pinned.version = Some(number);

    let start = view.line.or(wanted.line).map(Start::Cited).or(view.from.map(Start::From));
    let is_quick = bytes <= LONGEST_QUICK
        && conversation
            .earlier_sources()
            .all(|it| archive.version_of(it).is_ok_and(|(_, bytes)| bytes <= LONGEST_QUICK));
    let tabs = |is_transcript: bool| {
        html! {
            nav.tabs aria-label="Views" {
                a href={ (here) "?page=0#views" } aria-current=[(!is_transcript).then_some("page")] { "Distillate" }
                a href={ (here) "?from=1" } aria-current=[is_transcript.then_some("page")] { "Full transcript" }
            }
        }
    };
    let content = match (start, view.fragment) {
        (Some(start), true) => transcript::render(&conversation, &pinned, start, false)?,
        (None, true) => distilled::brief(&conversation, &pinned, &*site.distillate.of(&conversation)?)?,
        (Some(start), false) => html! {
            (tabs(true))
            (transcript::render(&conversation, &pinned, start, true)?)
        },
        (None, false) if is_quick || view.page.is_some() => {
            let (distillate, page) = (site.distillate.of(&conversation)?, view.page.unwrap_or(0));
            html! {
                @if page == 0 { (distilled::brief(&conversation, &pinned, &distillate)?) }
                div #views { (tabs(false)) }
                (distilled::items(&pinned, &distillate, page))
            }
        }
        (None, false) => html! {
            div data-load={ (here) "?fragment=true" } {
                section.brief { p { "Reading a long session for " a href={ (here) "?page=0" } { "its brief" } "…" } }
            }
            (tabs(true))
            (transcript::render(&conversation, &pinned, Start::From(1), true)?)
        },
    };
    if view.fragment {
        return Ok(Html(content.into_string()).into_response());
    }
    let sidebar = sidebar::render(site, archive, &conversation, number)?;
    let session = conversation.session();
    let content = html! {
        div.session {
            header {
                h1 { (frame::title(session)) }
                p.faint {
                    @if let Some(part) = &own.part { "Its file " (part) " · " }
                    a href=(here) { "Brief" } " · " a href={ (here) "?page=0#views" } { "Distillate" } " · "
                    a href={ (here) "?from=1" } { "Transcript" }
                }
            }
            (sidebar)
            div.column { (content) }
        }
    };
    Ok(frame::page(session.title.as_deref().unwrap_or("Session"), "", &content))
}
