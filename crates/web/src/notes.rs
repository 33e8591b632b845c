//! Notes, each of which opens on the exchange that it rests on.

use anyhow::Result;
use axum::response::{Html, IntoResponse, Response};
use maud::{Markup, html};
use serde::Deserialize;
use xscript_distill::{Note, RULES};
use xscript_query::{Archive, Source};
use xscript_render::html::readable;

use crate::links;
use crate::server::Site;
use crate::session::render_lines;

/// A section shows so many, and folds the rest.
const MOST_SHOWN: usize = 6;
/// More than any note cites.
const MOST_LINES: usize = 8;

/// A note is plain text, but for the backticks that it quotes.
pub(crate) fn with_code(text: &str) -> Markup {
    let text = readable(text);
    let pieces: Vec<&str> = text.split('`').collect();
    let are_paired = pieces.len() % 2 == 1;
    html! {
        @if are_paired { @for (index, piece) in pieces.iter().enumerate() { @if index % 2 == 1 { code { (piece) } } @else { (piece) } } }
        @else { (text) }
    }
}

/// `source` is the pinned file of its lines. `about` says where it is from, among those of other sessions.
pub(crate) fn note(note: &Note, source: &Source, about: &Markup) -> Markup {
    let lines: Vec<String> = note.lines.iter().map(u64::to_string).collect();
    html! {
        li.note {
            details {
                summary { (with_code(&note.text)) }
                section.transcript data-load-when-open={ (links::to("exchange", source)) "?lines=" (lines.join(",")) } {
                    "Follow a line's link to read the exchange."
                }
            }
            div.about {
                (about)
                @if note.by != RULES { span.badge.model { "by the model " (readable(&note.by)) } " " }
                @for &line in &note.lines { a.cite href=(links::line(source, line)) { "L" (line) } " " }
            }
        }
    }
}

/// `class` is the name of a kind, which gives it its colour.
pub(crate) fn section(class: &str, heading: &str, items: &[Markup]) -> Markup {
    let (shown, folded) = items.split_at(items.len().min(MOST_SHOWN));
    html! {
        section.notes.(class) {
            h2 { (heading) @if items.len() > 1 { " " span.faint { (items.len()) } } }
            @if items.is_empty() { p.faint { "None found." } } @else { ul { @for item in shown { (item) } } }
            @if !folded.is_empty() { details.more { summary { (folded.len()) " more" } ul { @for item in folded { (item) } } } }
        }
    }
}

#[derive(Deserialize)]
pub(crate) struct Cited {
    lines: String,
}

/// A fragment, for a script to put into a page.
pub(crate) fn exchange(_site: &Site, archive: &Archive, wanted: &str, cited: &Cited) -> Result<Response> {
    let source = archive.pinned(&archive.resolve(wanted)?.source)?;
    let conversation = archive.conversation(&source)?;
    let lines: Vec<u64> =
        cited.lines.split(',').filter_map(|line| line.parse().ok()).take(MOST_LINES).collect();
    let markup = render_lines(&conversation, &source, conversation.exchange_around(&lines)?)?;
    Ok(Html(markup.into_string()).into_response())
}
