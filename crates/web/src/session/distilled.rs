//! The brief and the distillate.

use std::sync::{Arc, Mutex, PoisonError};

use maud::{Markup, html};
use xscript_distill::{Brief, Content, Distillate, Item, Kind, Place, RULES, grind_summary};
use xscript_query::{Basis, Conversation, Error, Source};
use xscript_render::html::{cited_prose, prose, readable, typed};

use crate::frame::count;
use crate::links;

const ITEMS_PER_PAGE: usize = 300;
/// A page scrolls, and has no flag that would make room.
const MOST_BRIEF_BYTES: usize = 64_000;

/// The last distillate, so that turning a page does not read the session again.
#[derive(Default)]
pub(crate) struct LastDistillate(Mutex<Option<(Option<Basis>, Arc<Distillate>)>>);

impl LastDistillate {
    pub(super) fn of(&self, conversation: &Conversation<'_>) -> Result<Arc<Distillate>, Error> {
        let (basis, kept) = (conversation.basis(conversation.source()), || {
            self.0.lock().unwrap_or_else(PoisonError::into_inner)
        });
        let last = kept().take().filter(|(read, _)| *read == basis);
        let distillate =
            last.map_or_else(|| Distillate::of(conversation).map(Arc::new), |(_, last)| Ok(last))?;
        *kept() = Some((basis, distillate.clone()));
        Ok(distillate)
    }
}

fn link(own: &Source, place: &Place) -> String {
    links::line(&place.source.as_deref().map_or(own.clone(), Source::parse), place.line)
}

fn notes(own: &Source, brief: &Brief) -> Markup {
    let citation = |place: &Place| html! { a href=(link(own, place)) { "L" (place.line) } };
    html! {
        @if let Some(provenance) = &brief.provenance { p.faint { (readable(provenance)) } }
        @for kind in Kind::ALL {
            @let notes: Vec<_> = brief.notes.iter().filter(|note| note.kind == kind).collect();
            @if !notes.is_empty() || kind <= Kind::Open { h2 { (kind.heading()) } }
            @if notes.is_empty() && kind <= Kind::Open { p.faint { "None found." } }
            ul {
                @for note in notes {
                    li {
                        (readable(&note.text))
                        @if brief.provenance.is_some() && note.by == RULES { span.faint { " (by the rules)" } }
                        @for place in note.places() { " " (citation(&place)) }
                    }
                }
            }
        }
        @if brief.facts().next().is_some() { h2 { "From the tool calls" } }
        dl {
            @for (label, facts) in brief.facts() {
                dt { (label) }
                dd { @for fact in facts { div { code { (readable(fact.text.trim_matches('`'))) } " " (citation(&fact.place)) } } }
            }
        }
    }
}

fn cited(markdown: &str, source: &Source) -> Markup {
    cited_prose(markdown, &|label| links::cited(source, label))
}

pub(super) fn brief(
    conversation: &Conversation<'_>,
    pinned: &Source,
    distillate: &Distillate,
) -> Result<Markup, Error> {
    let kept = conversation.kept_brief()?;
    let page = |kept| notes(pinned, &distillate.findings().brief(conversation, kept, MOST_BRIEF_BYTES));
    Ok(html! {
        section.brief aria-label="Brief" {
            (page(kept.as_ref()))
            @if kept.is_some() { details { summary { "The brief made without a model" } (page(None)) } }
        }
    })
}

fn item(own: &Source, Item { place, abandoned, content }: &Item) -> Markup {
    let fold = |label: &str, headline: &str, body: Markup| html! { details { summary { b { (label) } " " span { (headline) } } (body) } };
    let (class, body) = match content {
        Content::Human { text, pivot, .. } => {
            ("turn human", html! { header { b { "Human" } @if *pivot { "pivot" } } (typed(text)) })
        }
        Content::Assistant { text } => ("turn assistant", prose(text)),
        Content::Plan { text } | Content::Question { text } => {
            let label = if matches!(content, Content::Plan { .. }) { "Plan" } else { "Question" };
            ("plan", html! { details open { summary { b { (label) } } (prose(text)) } })
        }
        Content::Relayed { relay, text } => {
            ("plan", html! { details open { summary { b { (relay.label()) } } (prose(text)) } })
        }
        Content::Actions { actions, .. } => {
            let deeds: Vec<String> = actions.iter().map(|deed| deed.markdown().replace('`', "")).collect();
            let calls = count(actions.iter().map(|deed| deed.times as usize).sum(), "action");
            let list = html! { ul.deeds { @for deed in &deeds { li { (deed) } } } };
            ("call", fold(&calls, &deeds[..deeds.len().min(4)].join("; "), list))
        }
        Content::Refused { tool, text, .. } => {
            ("call failed", fold(&format!("{tool} refused"), text, html! { pre { (text) } }))
        }
        Content::Injected { .. } => return html! {},
        Content::Subagent { transcript } => (
            "aside",
            html! { a.faint href=(links::session(&Source::parse(transcript))) { "Subagent " (transcript.rsplit('/').next().unwrap_or_default()) } },
        ),
        Content::Grind(grind) => {
            let body = html! { (cited(&format!("From line {} {}", place.line, grind_summary(grind)), own)) @for turn in &grind.turns { (item(own, turn)) } };
            (
                "call failed grind",
                fold(
                    "Grind",
                    &format!(
                        "{} of error and edit in {}",
                        count(grind.rounds, "round"),
                        grind.files.join(", ")
                    ),
                    body,
                ),
            )
        }
    };
    html! { div.(class).abandoned[*abandoned] title=[abandoned.then_some("Rewound or edited away")] { a.line href=(link(own, place)) { (place.line) } (body) } }
}

pub(super) fn items(pinned: &Source, distillate: &Distillate, page: usize) -> Markup {
    let mut pages = distillate.items().chunks(ITEMS_PER_PAGE).skip(page);
    html! {
        div.transcript { @for it in pages.next().unwrap_or_default() { (item(pinned, it)) } }
        nav.pages aria-label="Pages" {
            @if let Some(earlier) = page.checked_sub(1) { a rel="prev" href={ "?page=" (earlier) } { "← Earlier" } }
            @if pages.next().is_some() { a rel="next" href={ "?page=" (page + 1) } { "Later →" } }
        }
    }
}
