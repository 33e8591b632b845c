//! The pages that say what went wrong, and what to do.

use axum::http::{StatusCode, header};
use axum::response::{IntoResponse, Response};
use maud::{Markup, PreEscaped, html};
use xscript_query::{Error, Source};
use xscript_render::html::{STYLE, readable};

use crate::frame::{self, framed};
use crate::links;

fn page(status: StatusCode, title: &str, message: &str, advice: &Markup) -> Response {
    let content = html! {
        div.empty {
            h1 { (title) }
            p { (readable(message)) }
            (advice)
            p { a href="/" { "Back to all sessions" } }
        }
    };
    (status, framed(title, None, &content)).into_response()
}

pub(crate) fn not_found(message: &str) -> Response {
    let advice = html! { p { "Check the address, or search for it above." } };
    page(StatusCode::NOT_FOUND, "Not found", message, &advice)
}

pub(crate) fn bad_address(message: &str) -> Response {
    let advice = html! {
        p { "Correct the address, or " a href="?" { "open this page without its parameters" } ". A line or a page is a whole number." }
    };
    page(StatusCode::BAD_REQUEST, "That address cannot be used", message, &advice)
}

pub(crate) fn refused(status: StatusCode, message: &str) -> Response {
    page(status, "That was not done", message, &html! { p { "Go back, and reload the page." } })
}

pub(crate) fn of(error: &anyhow::Error) -> Response {
    let message = format!("{error:#}");
    match error.downcast_ref() {
        Some(
            Error::UnknownSession { similar: sessions, .. }
            | Error::AmbiguousSession { candidates: sessions, .. },
        ) => {
            let advice = html! {
                p { @if sessions.is_empty() { "It may be forgotten, or on another machine. Search for it above." } @else { "It may be one of these:" } }
                @for session in sessions.iter().take(10) {
                    p { a href=(links::session(&Source::of(&session.id))) { (frame::title(session)) } }
                }
            };
            page(StatusCode::NOT_FOUND, "Not found", &message, &advice)
        }
        Some(Error::NotInSession { .. }) => not_found(&message),
        Some(Error::BadFilter(_)) => bad_address(&message),
        _ => {
            let advice =
                html! { p { "Reload the page. If it fails again, run " code { "xscriptd status" } "." } };
            page(StatusCode::INTERNAL_SERVER_ERROR, "That failed", &message, &advice)
        }
    }
}

/// For somebody who is not let in, and so cannot load a style sheet. It holds nothing of the request.
pub(crate) fn turned_away(status: StatusCode, title: &str, advice: &Markup) -> Response {
    let body = html! { body.export { main { h1 { (title) } (advice) p { a href="/" { "Back to all sessions" } } } } };
    let page = frame::document(title, &html! { style { (PreEscaped(STYLE)) } }, &body);
    let policy = "default-src 'none'; style-src 'unsafe-inline'; frame-ancestors 'none'";
    (status, [(header::CONTENT_SECURITY_POLICY, policy)], page).into_response()
}
