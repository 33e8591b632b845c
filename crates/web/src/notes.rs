//! A page of notes, each of which opens on the exchange that it rests on.

use std::collections::HashMap;
use std::ops::Range;

use anyhow::Result;
use axum::response::{Html, IntoResponse, Response};
use maud::{Markup, html};
use serde::Deserialize;
use xscript_distill::{Line, Page, Section};
use xscript_ledger::Form;
use xscript_query::notes::{Note, Notes};
use xscript_query::{Archive, Citation, Session, Source};
use xscript_render::html::readable;
use xscript_text::units::day;

use crate::frame::title;
use crate::server::Site;
use crate::session::render_lines;
use crate::{corrections, links};

/// A section shows so many, and folds the rest, unless they are major.
const MOST_SHOWN: usize = 6;
/// A search by kind has the rest.
const MOST_FOLDED: usize = 150;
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

pub(crate) fn is_major(section: &Section) -> bool {
    section.lines.iter().all(|line| line.note.as_ref().is_some_and(Note::is_major))
}

pub(crate) struct Cards<'a> {
    archive: &'a Archive,
    pub has_ids: bool,
    pub has_buttons: bool,
    /// A link must go on meaning its line, whatever the session gains later.
    pinned: HashMap<Source, Source>,
}

impl Cards<'_> {
    pub(crate) fn new(archive: &Archive) -> Cards<'_> {
        Cards { archive, has_ids: false, has_buttons: false, pinned: HashMap::new() }
    }

    fn pin(&mut self, Citation { source, line, .. }: &Citation) -> Citation {
        let pin = || self.archive.pinned(source).unwrap_or(source.clone());
        self.pinned.entry(source.clone()).or_insert_with(pin).at(*line)
    }

    /// `place` is that of the line in the section that is called `name`.
    fn line(&mut self, line: &Line, name: &str, place: usize) -> Markup {
        let cited = line.note.as_ref().map_or(line.citations.clone(), |note| note.citations());
        let mut cited: Vec<Citation> = cited.iter().map(|it| self.pin(it)).collect();
        // One that was added to a session as a whole rests on none of its lines.
        if line.note.as_ref().is_some_and(|note| note.form.is_none() && note.quotes.is_empty()) {
            cited.clear();
        }
        let proof = line.note.as_ref().and_then(|note| note.closed_by.as_ref()?.citation.as_ref());
        let proof = proof.map(|it| self.pin(it));
        let is_record = |note: &Note| note.holds() && matches!(note.form, Some(Form::Request | Form::Commit));
        html! {
            li.note id=[self.has_buttons.then(|| format!("{name}-{place}"))] {
                (opening(&line.text, &cited))
                div.about {
                    @if let Some(time) = line.day { (day(time)) " · " }
                    @if let Some(note) = &line.note {
                        @if line.day.is_some() { a.from href=(links::session(&Source::of(&note.session.id))) { (title(&note.session)) } " · " }
                        @if note.by.is_model() { span.badge.model { "by the model " (readable(note.by.name())) } " " }
                        @if self.has_ids { code { (note.id) } " " }
                    }
                    @for citation in &cited { (link(citation)) }
                    @if let Some(note) = &line.note {
                        // The note is about to leave its place, and the one above it stays.
                        @if self.has_buttons && !is_record(note) { (corrections::buttons(note, &format!("{name}-{}", place.saturating_sub(1)))) }
                        @if let Some(fate) = note.fate(&|_| "a later exchange".into()) {
                            div.proof { (opening(&fate, proof.as_slice())) @if let Some(proof) = &proof { (link(proof)) } }
                        }
                    }
                }
            }
        }
    }

    fn list(&mut self, section: &Section, places: Range<usize>) -> Markup {
        let name = section.heading.to_lowercase().replace(|it: char| !it.is_alphanumeric(), "-");
        html! { ul { @for place in places { (self.line(&section.lines[place], &name, place)) } } }
    }

    pub(crate) fn section(&mut self, section: &Section) -> Markup {
        let Section { heading, lines, .. } = section;
        // The name of a kind gives it its colour.
        let class = lines.first().and_then(|line| line.note.as_ref()).map_or("fate", |note| note.kind.name());
        let shown = if is_major(section) { lines.len() } else { lines.len().min(MOST_SHOWN) };
        let listed = lines.len().min(shown + MOST_FOLDED);
        html! {
            section.notes.(class) {
                h2 { (readable(heading)) @if lines.len() > 1 { " " span.faint { (lines.len()) } } }
                (self.list(section, 0..shown))
                @if listed > shown {
                    details.more {
                        summary { (listed - shown) " more" }
                        (self.list(section, shown..listed))
                        @if lines.len() > listed { p.faint { (lines.len() - listed) " more are left out. A search by kind has them." } }
                    }
                }
            }
        }
    }

    pub(crate) fn folded(&mut self, section: &Section) -> Markup {
        let all = section.lines.len();
        html! {
            @if all > 0 { details.notes { summary { h2 { (section.heading) " " span.faint { (all) } } } (self.list(section, 0..all)) } }
        }
    }
}

fn link(citation: &Citation) -> Markup {
    html! { a.cite href=(links::line(&citation.source, citation.line)) { "L" (citation.line) } " " }
}

/// A text that opens on the exchange that it cites.
fn opening(text: &str, cited: &[Citation]) -> Markup {
    let Some(first) = cited.first() else { return with_code(text) };
    let lines: Vec<String> =
        cited.iter().filter(|it| it.source == first.source).map(|it| it.line.to_string()).collect();
    html! {
        details {
            summary { (with_code(text)) }
            section.transcript data-load-when-open={ (links::to("exchange", &first.source)) "?lines=" (lines.join(",")) } {
                "Follow a line's link to read the exchange."
            }
        }
    }
}

/// Who took the notes, and what a model would add.
pub(crate) fn reach(page: &Page) -> Markup {
    html! { @for line in page.remarks.iter().chain(&page.closing) { p.faint.reach { (with_code(line)) } } }
}

/// Whether the last review of its project has seen a session's notes.
pub(crate) fn review(notes: &Notes, session: &Session) -> Markup {
    let Some(read) = notes.readings.first() else { return html! {} };
    html! {
        p.faint.reach {
            @if let Some(review) = notes.reviews.get(session.project_name()) {
                "Its project was reviewed by " (readable(review.by.name())) " on " (day(review.at))
                @if review.at < read.at { ", before these notes were taken." } @else { ", with these notes." }
            } @else { "Its project is not reviewed yet, so later work may have closed some of these notes." }
        }
    }
}

pub(crate) fn page(archive: &Archive, page: &Page) -> Markup {
    let mut cards = Cards { has_ids: page.has_ids, ..Cards::new(archive) };
    html! { (reach(page)) div.brief { @for section in page.filled_sections() { (cards.section(section)) } } }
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
