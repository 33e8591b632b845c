//! A page of notes, each of which opens on the exchange that it rests on.

use std::collections::HashMap;

use anyhow::Result;
use axum::response::{Html, IntoResponse, Response};
use maud::{Markup, html};
use serde::Deserialize;
use xscript_distill::{Line, Page, Section};
use xscript_query::{Archive, Citation, Source};
use xscript_render::html::readable;
use xscript_text::units::day;

use crate::frame::title;
use crate::links;
use crate::server::Site;
use crate::session::render_lines;

/// A section shows so many, and folds the rest.
const MOST_SHOWN: usize = 6;
/// A search by kind has the rest.
const MOST_FOLDED: usize = 150;
/// More than any note cites.
const MOST_LINES: usize = 8;

/// A note is plain text, but for the backticks that it quotes.
fn with_code(text: &str) -> Markup {
    let text = readable(text);
    let pieces: Vec<&str> = text.split('`').collect();
    let are_paired = pieces.len() % 2 == 1;
    html! {
        @if are_paired { @for (index, piece) in pieces.iter().enumerate() { @if index % 2 == 1 { code { (piece) } } @else { (piece) } } }
        @else { (text) }
    }
}

struct Cards<'a> {
    archive: &'a Archive,
    has_ids: bool,
    /// A link must go on meaning its line, whatever the session gains later.
    pinned: HashMap<Source, Source>,
}

impl Cards<'_> {
    fn pin(&mut self, source: &Source) -> Source {
        let pin = || self.archive.pinned(source).unwrap_or(source.clone());
        self.pinned.entry(source.clone()).or_insert_with(pin).clone()
    }

    fn line(&mut self, line: &Line) -> Markup {
        let cited = line.note.as_ref().map_or(line.citations.clone(), |note| note.citations());
        let cited: Vec<Citation> = cited.iter().map(|it| self.pin(&it.source).at(it.line)).collect();
        let exchange = cited.first().map(|first| {
            let lines: Vec<String> =
                cited.iter().filter(|it| it.source == first.source).map(|it| it.line.to_string()).collect();
            format!("{}?lines={}", links::to("exchange", &first.source), lines.join(","))
        });
        html! {
            li.note {
                @if let Some(exchange) = exchange {
                    details {
                        summary { (with_code(&line.text)) }
                        section.transcript data-load-when-open=(exchange) { "Follow a line's link to read the exchange." }
                    }
                } @else { (with_code(&line.text)) }
                div.about {
                    @if let Some(time) = line.day { (day(time)) " · " }
                    @if let Some(note) = &line.note {
                        @if line.day.is_some() { a.from href=(links::session(&Source::of(&note.session.id))) { (title(&note.session)) } " · " }
                        @if note.by.is_model() { span.badge.model { "by the model " (readable(note.by.name())) } " " }
                        @if let Some(fate) = note.fate(&Citation::to_string) { (readable(&fate)) " · " }
                        @if self.has_ids { code { (note.id) } " " }
                    }
                    @for citation in &cited { a.cite href=(links::line(&citation.source, citation.line)) { "L" (citation.line) } " " }
                }
            }
        }
    }

    fn section(&mut self, Section { heading, lines, .. }: &Section) -> Markup {
        // The name of a kind gives it its colour.
        let class = lines.iter().find_map(|line| line.note.as_ref()).map_or("fate", |note| note.kind.name());
        let (shown, rest) = lines.split_at(lines.len().min(MOST_SHOWN));
        let (folded, left_out) = rest.split_at(rest.len().min(MOST_FOLDED));
        html! {
            section.notes.(class) {
                h2 { (heading) @if lines.len() > 1 { " " span.faint { (lines.len()) } } }
                ul { @for line in shown { (self.line(line)) } }
                @if !folded.is_empty() {
                    details.more {
                        summary { (folded.len()) " more" }
                        ul { @for line in folded { (self.line(line)) } }
                        @if !left_out.is_empty() { p.faint { (left_out.len()) " more are left out. A search by kind has them." } }
                    }
                }
            }
        }
    }
}

pub(crate) fn page(archive: &Archive, page: &Page) -> Markup {
    let mut cards = Cards { archive, has_ids: page.has_ids, pinned: HashMap::new() };
    html! {
        @for remark in &page.remarks { p.faint { (readable(remark)) } }
        div.brief { @for section in page.filled_sections() { (cards.section(section)) } }
        @for line in &page.closing { p.faint { (with_code(line)) } }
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
