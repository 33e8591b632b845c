//! What every page has around it, and the small pieces that several share.

use axum::http::StatusCode;
use axum::response::{Html, IntoResponse, Response};
use jiff::Timestamp;
use jiff::tz::TimeZone;
use maud::{DOCTYPE, Markup, html};
use xscript_query::{Session, State};

pub(crate) fn page(title: &str, question: &str, content: &Markup) -> Response {
    let page = html! {
        (DOCTYPE)
        html lang="en" {
            head {
                meta charset="utf-8";
                meta name="viewport" content="width=device-width, initial-scale=1";
                title { (title) " · xscriptd" }
                link rel="icon" href="/icon.svg";
                link rel="stylesheet" href="/transcript.css";
                link rel="stylesheet" href="/site.css";
                script src="/site.js" defer {}
            }
            body {
                a.skip href="#content" { "Skip to the content" }
                header.bar {
                    a.brand href="/" { "xscriptd" }
                    form action="/search" role="search" {
                        input #search type="search" name="q" value=(question) aria-label="Search every session"
                            placeholder="Search every session  (Ctrl-K)";
                    }
                }
                main #content { (content) }
            }
        }
    };
    Html(page.into_string()).into_response()
}

pub(crate) fn failure(status: StatusCode, message: &str) -> Response {
    let title = if status == StatusCode::NOT_FOUND { "Not found" } else { "That failed" };
    let content = html! { div.empty { h1 { (title) } p { (message) } p { a href="/" { "All sessions" } } } };
    (status, page(title, "", &content)).into_response()
}

/// In local time.
pub(crate) fn moment(time: Timestamp) -> Markup {
    html! { time datetime=(time) { (time.to_zoned_datetime(TimeZone::system()).strftime("%Y-%m-%d %H:%M")) } }
}

/// Direction marks in a title would reorder what stands beside it.
pub(crate) fn title(session: &Session) -> Markup {
    html! { bdi { (session.title.as_deref().unwrap_or("Untitled session")) } }
}

/// The last part of a project's path, from any system.
pub(crate) fn project_name(cwd: &str) -> &str {
    cwd.rsplit(['/', '\\']).find(|part| !part.is_empty()).unwrap_or(cwd)
}

pub(crate) fn badge(state: State) -> Markup {
    html! { span.badge.(state.name()) { (state.name()) } }
}

pub(crate) fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}
