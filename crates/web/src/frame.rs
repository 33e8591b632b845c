//! What every page has around it, and the small pieces that several share.

use axum::response::{Html, IntoResponse, Response};
use jiff::Timestamp;
use maud::{DOCTYPE, Markup, html};
use xscript_query::{Session, State};
use xscript_text::units;

pub(crate) fn document(title: &str, assets: &Markup, body: &Markup) -> Response {
    let page = html! {
        (DOCTYPE)
        html lang="en" {
            head {
                meta charset="utf-8";
                meta name="viewport" content="width=device-width, initial-scale=1";
                title { (title) " · xscriptd" }
                (assets)
            }
            (body)
        }
    };
    Html(page.into_string()).into_response()
}

/// `question` is what is in the search field, on a page with filters. The field is then part of their form.
pub(crate) fn framed(title: &str, question: Option<&str>, content: &Markup) -> Response {
    let prompt = if question.is_some() { "Search these sessions" } else { "Search every session" };
    let assets = html! {
        link rel="icon" href="/icon.svg";
        @for sheet in ["/transcript.css", "/site.css", "/project.css"] { link rel="stylesheet" href=(sheet); }
        script src="/site.js" defer {}
    };
    let body = html! {
        body {
            header.bar {
                a.skip href="#content" { "Skip to the content" }
                a.brand href="/" { "xscriptd" }
                a href="/projects" { "Projects" }
                form action="/search" role="search" {
                    input #search type="search" name="q" value=[question] form=[question.map(|_| "filters")]
                        autocomplete="off" aria-label=(prompt) placeholder={ (prompt) "  (Ctrl-K)" };
                }
            }
            main #content { (content) }
        }
    };
    document(title, &assets, &body)
}

/// In local time.
pub(crate) fn moment(time: Timestamp) -> Markup {
    html! { time datetime=(time) { (units::moment(time)) } }
}

/// Direction marks in a title would reorder what stands beside it.
pub(crate) fn title(session: &Session) -> Markup {
    html! { bdi { (session.title.as_deref().unwrap_or("Untitled session")) } }
}

pub(crate) fn badge(state: State) -> Markup {
    html! { span.badge.(state.name()) { (state.name()) } }
}

/// One page of a list, counted from 0. One past the end is the last.
#[derive(Clone, Copy)]
pub(crate) struct Paging {
    pub page: usize,
    pub pages: usize,
    size: usize,
}

impl Paging {
    pub(crate) fn new(wanted: usize, items: usize, size: usize) -> Paging {
        let pages = items.div_ceil(size).max(1);
        Paging { page: wanted.min(pages - 1), pages, size }
    }

    pub(crate) fn of<T>(self, items: &[T]) -> &[T] {
        items.chunks(self.size).nth(self.page).unwrap_or_default()
    }

    pub(crate) fn earlier(self) -> Option<usize> {
        self.page.checked_sub(1)
    }

    pub(crate) fn later(self) -> Option<usize> {
        Some(self.page + 1).filter(|later| *later < self.pages)
    }

    pub(crate) fn place(self) -> String {
        format!("Page {} of {}", self.page + 1, self.pages)
    }

    pub(crate) fn links(self, [earlier, later]: [&str; 2], address: impl Fn(usize) -> String) -> Markup {
        html! {
            @if self.pages > 1 {
                nav.pages aria-label="Pages" {
                    @if let Some(page) = self.earlier() { a rel="prev" href=(address(page)) data-key="[" { "← " (earlier) } }
                    span.faint { (self.place()) }
                    @if let Some(page) = self.later() { a rel="next" href=(address(page)) data-key="]" { (later) " →" } }
                }
            }
        }
    }
}
