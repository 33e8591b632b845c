//! The first page: whether everything is safe, and the sessions.

use anyhow::Result;
use axum::response::{IntoResponse, Redirect, Response};
use maud::html;
use xscript_health::summary::{Summary, Tone};
use xscript_query::{Archive, Session};

use crate::filters::Filters;
use crate::frame::framed;
use crate::{chart, sessions, verdict};

pub(crate) fn empty(health: &Summary) -> Result<Response> {
    let content = html! {
        @if health.tone() == Tone::Alarm { (verdict::render(health, None, &[])?) }
        div.empty {
            h1 { "Nothing is archived yet" }
            p { "Archive your agents' sessions, and keep doing so: " code { "xscriptd install" } }
            p { "Or just this once: " code { "xscriptd sync" } ". Then reload this page." }
            h2 { "Where it looked" }
            dl { dt { "archive" } dd { (health.report.archive) } (verdict::roots(&health.roots)) }
            p { "Name any other folder under " code { "[roots]" } " in " code { "config.toml" } "." }
        }
    };
    Ok(framed("Sessions", None, &content))
}

pub(crate) fn page(
    archive: &Archive,
    health: &Summary,
    all: &[Session],
    filters: &Filters,
) -> Result<Response> {
    if filters.is_search() {
        return Ok(Redirect::to(&format!("/search{}", filters.on_page(0))).into_response());
    }
    let content = html! {
        (verdict::render(health, Some(archive), all)?)
        (filters.form(all))
        (chart::render(archive, all, filters, "/")?)
        (sessions::list(archive, all, filters)?)
    };
    Ok(framed("Sessions", Some(""), &content))
}
