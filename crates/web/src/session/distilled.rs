//! The notes and the distillate.

use std::sync::{Arc, Mutex, PoisonError};

use maud::{Markup, html};
use xscript_distill::{Content, Distillate, Item, Place, grind_summary, session_page};
use xscript_query::notes::{Notes, Origins};
use xscript_query::{Basis, Conversation, Error, Source};
use xscript_render::INHERITED_PROMPT;
use xscript_render::html::{cited_prose, prose, readable, typed};
use xscript_text::units::count;

use super::Opened;
use super::toolbar::Toolbar;
use crate::frame::Paging;
use crate::{links, notes};

const ITEMS_PER_PAGE: usize = 300;
const MOST_IMAGES: usize = 32;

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

fn file_of(opened: &Opened<'_>, place: &Place) -> Source {
    let Some(source) = &place.source else { return opened.pinned.clone() };
    opened.archive.pinned(source).unwrap_or(source.clone())
}

pub(super) fn brief(opened: &Opened<'_>, distillate: &Distillate) -> Result<Markup, Error> {
    let all = opened.conversation.notes(Origins::LedgerAndRules, &[])?;
    let page = |notes: &Notes| session_page(&opened.conversation, notes, &distillate.facts);
    Ok(html! {
        (notes::review(&all, opened.conversation.session()))
        (notes::page(opened.archive, &page(&all)))
        @if !all.readings.is_empty() {
            @let recorded = page(&all.clone().without_models());
            details.facts {
                summary { b { "The notes made without a model" } }
                (notes::page(opened.archive, &xscript_distill::Page { closing: Vec::new(), ..recorded }))
            }
        }
    })
}

fn images(opened: &Opened<'_>, place: &Place, text: &str) -> Markup {
    html! {
        @for index in 0..text.matches("[image]").count().min(MOST_IMAGES) {
            @let address = links::image(&file_of(opened, place), place.line, index);
            a href=(address) { img src=(address) alt="image" loading="lazy"; }
        }
    }
}

fn is_inherited(opened: &Opened<'_>, place: &Place) -> bool {
    if opened.conversation.session().parent.is_none() {
        return false;
    }
    let file = file_of(opened, place);
    !opened.turns.iter().any(|turn| turn.line == place.line && turn.source == file)
}

fn has_own_turn(opened: &Opened<'_>, items: &[Item]) -> bool {
    items.iter().any(|item| match &item.content {
        Content::Human { .. } => !is_inherited(opened, &item.place),
        Content::Grind(grind) => has_own_turn(opened, &grind.turns),
        _ => false,
    })
}

fn item(opened: &Opened<'_>, Item { place, abandoned, content }: &Item) -> Markup {
    let fold = |label: &str, headline: &str, body: Markup| html! { details { summary { b { (label) } " " span { (headline) } } (body) } };
    let unfolded =
        |label: &str, text: &str| html! { details open { summary { b { (label) } } (prose(text)) } };
    let (class, body) = match content {
        Content::Human { text, .. } if is_inherited(opened, place) => (
            "turn inherited",
            html! { header { b { (INHERITED_PROMPT) } } (typed(text)) (images(opened, place, text)) },
        ),
        Content::Human { text, pivot, .. } => (
            "turn human",
            html! { header { b { "Human" } @if *pivot { "pivot" } } (typed(text)) (images(opened, place, text)) },
        ),
        Content::Assistant { text } => ("turn assistant", prose(text)),
        Content::Plan { text } => ("plan", unfolded("Plan", text)),
        Content::Question { text } => ("plan", unfolded("Question", text)),
        Content::Relayed { relay, text } => ("plan", unfolded(relay.label(), text)),
        Content::Actions { actions, .. } => {
            let deeds: Vec<String> = actions.iter().map(|deed| deed.markdown().replace('`', "")).collect();
            let calls = count(actions.iter().map(|deed| deed.times).sum::<u64>(), "action");
            let list = html! { ul.deeds { @for deed in &deeds { li { (deed) } } } };
            ("call", fold(&calls, &deeds[..deeds.len().min(4)].join("; "), list))
        }
        Content::Refused { tool, text, .. } => {
            ("call failed", fold(&format!("{tool} refused"), text, html! { pre { (text) } }))
        }
        Content::Injected { .. } => return html! {},
        Content::Subagent { transcript } => (
            "aside",
            html! { a.faint href=(links::session(transcript)) { "Subagent: " (readable(&opened.archive.title_of(transcript))) } },
        ),
        Content::Grind(grind) => {
            let summary = format!("From line {} {}", place.line, grind_summary(grind));
            let summary = cited_prose(&summary, &|label| links::cited(&opened.pinned, label));
            let body = html! { (summary) @for turn in &grind.turns { (item(opened, turn)) } };
            let headline =
                format!("{} of error and edit in {}", count(grind.rounds, "round"), grind.files.join(", "));
            ("call failed grind", fold("Grind", &headline, body))
        }
    };
    html! { div.(class).abandoned[*abandoned] title=[abandoned.then_some("Rewound or edited away")] { a.line href=(links::line(&file_of(opened, place), place.line)) { (place.line) } (body) } }
}

pub(super) fn items(opened: &Opened<'_>, distillate: &Distillate, page: usize) -> Markup {
    let paging = Paging::new(page, distillate.items.len(), ITEMS_PER_PAGE);
    let address = |page: usize| format!("?page={page}#views");
    let has_turn = |page: &usize| {
        distillate.items.chunks(ITEMS_PER_PAGE).nth(*page).is_some_and(|it| has_own_turn(opened, it))
    };
    let toolbar = Toolbar {
        place: paging.place(),
        start: address(0),
        earlier: paging.earlier().map(address),
        later: paging.later().map(address),
        end: format!("?page={}#end", paging.pages - 1),
        turn_before: (0..paging.page).rfind(has_turn).map(|page| format!("?page={page}#last-turn")),
        turn_after: (paging.page + 1..paging.pages)
            .find(has_turn)
            .map(|page| format!("?page={page}#first-turn")),
    };
    html! {
        (toolbar.above(&html! {}))
        div.transcript { @for it in paging.of(&distillate.items) { (item(opened, it)) } }
        (toolbar.below())
    }
}
