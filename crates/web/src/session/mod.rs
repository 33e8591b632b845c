//! A session: whether it is safe, its notes, and then its distillate or its transcript.

mod commands;
mod distilled;
mod pages;
mod sidebar;
mod toolbar;
mod transcript;

use std::collections::HashMap;

use anyhow::Result;
use axum::response::{Html, IntoResponse, Redirect, Response};
use maud::{Markup, html};
use serde::Deserialize;
use xscript_query::{Archive, Body, Conversation, Session, Source, Turn};

pub(crate) use self::distilled::LastDistillate;
use self::pages::Start;
pub(crate) use self::transcript::render_lines;
use crate::frame::{self, framed};
use crate::server::Site;
use crate::{links, sessions};

/// A longer transcript takes a noticeable time to distil, so the page does not wait for its notes.
const LONGEST_QUICK: u64 = 8 << 20;

#[derive(Default, Deserialize)]
#[serde(default)]
pub(crate) struct View {
    /// The page of the transcript that has this line, which is marked.
    line: Option<u64>,
    /// The page that has this line.
    from: Option<u64>,
    /// The page before the one that starts at this line.
    before: Option<u64>,
    /// The call that started the subagent of this name.
    call: Option<String>,
    /// This page of the distillate, from 0, however long that takes.
    page: Option<usize>,
    /// Only the content, for a script to put into another page.
    fragment: bool,
}

struct Opened<'a> {
    archive: &'a Archive,
    conversation: Conversation<'a>,
    /// For links to lines, which must not follow the session to other lines.
    pinned: Source,
    turns: Vec<Turn>,
}

fn line_of_call(conversation: &Conversation<'_>, subagent: &str) -> Result<u64> {
    let mut calls = HashMap::new();
    for entry in conversation.entries() {
        let entry = entry?;
        if let Body::ToolCall(call) = &entry.event.body {
            calls.insert(call.id.clone(), entry.event.line);
        }
        if let Body::ToolResult(result) = &entry.event.body
            && result.subagent.as_deref().is_some_and(|id| !id.is_empty() && subagent.ends_with(id))
            && *entry.source == *conversation.source()
        {
            return Ok(calls.get(&result.call).copied().unwrap_or(entry.event.line));
        }
    }
    Ok(1)
}

impl Opened<'_> {
    fn is_quick(&self) -> bool {
        let mut sources = self.conversation.earlier_sources().chain([self.conversation.source()]);
        sources.all(|it| self.archive.version_of(it).is_ok_and(|(_, bytes)| bytes <= LONGEST_QUICK))
    }

    fn content(&self, site: &Site, start: Option<Start>, page: Option<usize>) -> Result<Markup> {
        let here = links::session(self.conversation.source());
        let tabs = |is_transcript: bool| {
            html! {
                nav #views .tabs aria-label="Views" {
                    a href={ (here) "?page=0#views" } aria-current=[(!is_transcript).then_some("page")] { "Distillate" }
                    a href={ (here) "?from=1" } aria-current=[is_transcript.then_some("page")] { "Full transcript" }
                }
            }
        };
        Ok(match start {
            Some(start) => html! { (tabs(true)) (transcript::page(self, start)?) },
            None if page.is_some() || self.is_quick() => {
                let (distillate, page) = (site.distillate.of(&self.conversation)?, page.unwrap_or(0));
                html! {
                    @if page == 0 { (distilled::brief(self, &distillate)?) }
                    (tabs(false))
                    (distilled::items(self, &distillate, page))
                }
            }
            None => html! {
                div data-load={ (here) "?fragment=true" } {
                    p.faint { "Reading a long session for " a href={ (here) "?page=0" } { "its notes" } "…" }
                }
                (tabs(true))
                (transcript::page(self, Start::From(1))?)
            },
        })
    }

    /// What this file is, where it is not simply the session.
    fn belonging(&self, whole: &Session) -> Result<Markup> {
        let (own, main) = (self.conversation.source(), self.archive.cite(whole)?);
        let started_by = |parent: &Source, session: &Session| {
            html! {
                "A subagent of " a href=(links::session(parent)) { (frame::title(session)) } ". "
                a href={ (links::session(parent)) "?call=" (links::encoded(own.name())) } { "Go to the call that started it" } ". "
            }
        };
        let parent = whole.parent.as_ref().filter(|_| whole.is_subagent());
        let is_subagents_file =
            self.conversation.subagents()?.iter().any(|it| own.part.is_some() && it.part == own.part);
        Ok(html! {
            @if let Some(parent) = parent.and_then(|parent| self.archive.session(&parent.id).ok()) {
                (started_by(&self.archive.cite(&parent)?, &parent))
            } @else if is_subagents_file {
                (started_by(&main, whole))
            } @else if own.part.is_some() {
                "An earlier file of " a href=(links::session(&main)) { (frame::title(whole)) } ". "
            }
            @if let Some(number) = own.version {
                "This is version " (number) ", and not " a href=(links::session(&main)) { "the fullest one" } "."
            }
        })
    }
}

pub(crate) fn page(site: &Site, archive: &Archive, wanted: &str, view: &View) -> Result<Response> {
    let wanted = archive.resolve(wanted)?;
    let conversation = archive.conversation(&wanted.source)?;
    let pinned = archive.pinned(conversation.source())?;
    if let Some(subagent) = &view.call {
        let line = line_of_call(&conversation, subagent)?;
        return Ok(Redirect::to(&links::line(&pinned, line)).into_response());
    }
    let opened = Opened { archive, pinned, turns: conversation.turns()?, conversation };
    let cited = view.line.or(wanted.line).map(Start::Cited);
    let start = cited.or(view.from.map(Start::From)).or(view.before.map(Start::Before));
    if view.fragment {
        let content = match start {
            Some(start) => transcript::fragment(&opened, start)?,
            None => distilled::brief(&opened, &*site.distillate.of(&opened.conversation)?)?,
        };
        return Ok(Html(content.into_string()).into_response());
    }
    let health = site.host.health()?;
    let whole = health.shown(archive, opened.conversation.session().clone());
    let own = health.shown(archive, opened.conversation.as_opened());
    let content = html! {
        div.session {
            header {
                h1 { (frame::title(&own)) }
                p.about {
                    (frame::moment(own.updated)) " · " (sessions::origin(&own)) " · "
                    a href=(links::session(opened.conversation.source())) { "Notes" } " · " a href="#about" { "Your turns, and details" }
                }
                p.about { (opened.belonging(&whole)?) }
                (commands::render(site, &opened, &health, &whole)?)
            }
            div.column { (opened.content(site, start, view.page)?) }
            (sidebar::render(&opened, &own)?)
        }
    };
    Ok(framed(own.title.as_deref().unwrap_or("Session"), None, &content))
}
