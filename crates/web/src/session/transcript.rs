//! A page of the full transcript.

use std::collections::HashMap;

use jiff::Timestamp;
use maud::{Markup, html};
use xscript_query::{Conversation, Error, Outline, Source, Step, Window};
use xscript_render::Item;
use xscript_render::html::{self, Setting, readable};
use xscript_text::units::{moment, number};

use super::Opened;
use super::pages::{Page, Start};
use super::toolbar::Toolbar;
use crate::links;

struct Lines<'a> {
    source: &'a Source,
    /// False within another transcript's page, whose ids would clash.
    has_ids: bool,
    target: Option<u64>,
    /// The lines so far, each with how many of its images have been shown.
    images: HashMap<u64, usize>,
}

impl Setting for Lines<'_> {
    fn place(&mut self, item: &Item<'_>) -> (Option<String>, String) {
        let line = item.event.line;
        let is_new = !self.images.contains_key(&line);
        self.images.entry(line).or_default();
        ((self.has_ids && is_new).then(|| format!("L{line}")), links::line(self.source, line))
    }

    fn time(&self, time: Timestamp) -> String {
        moment(time)
    }

    fn is_target(&self, item: &Item<'_>) -> bool {
        self.target == Some(item.event.line)
    }

    fn next_image(&mut self, item: &Item<'_>) -> Option<String> {
        let shown = self.images.entry(item.event.line).or_default();
        *shown += 1;
        Some(links::image(self.source, item.event.line, *shown - 1))
    }
}

impl<'a> Lines<'a> {
    fn within_another_page(source: &'a Source) -> Lines<'a> {
        Lines { source, has_ids: false, target: None, images: HashMap::new() }
    }

    fn entry(&mut self, step: &Step) -> Markup {
        let Step::Entry { entry, result } = step else { return html! {} };
        html::item(self, &Item::from(entry), result.as_deref().map(Item::from).as_ref())
    }
}

fn steps(opened: &Opened<'_>, page: &Page, mut lines: Lines<'_>) -> Markup {
    html! {
        @for step in &page.steps {
            @if let Step::Subagent(source) = step {
                @let address = format!("{}?from=1", links::session(source));
                details.subagent {
                    summary { b { "Subagent" } " " span { (readable(&opened.archive.title_of(source))) } }
                    section data-load-when-open={ (address) "&fragment=true" } { a href=(address) { "Open its transcript" } }
                }
            }
            (lines.entry(step))
        }
    }
}

/// Just these lines, for another page.
pub(crate) fn render_lines(
    conversation: &Conversation<'_>,
    pinned: &Source,
    wanted: impl IntoIterator<Item = u64>,
) -> Result<Markup, Error> {
    let mut lines = Lines::within_another_page(pinned);
    let mut shown = Vec::new();
    for window in wanted.into_iter().filter_map(|line| Window::between(Some(line), Some(line))) {
        conversation.outline(&Outline::default().page(window), &mut |step| {
            shown.push(lines.entry(&step));
            Ok::<_, Error>(())
        })?;
    }
    Ok(html! { @for item in shown { (item) } })
}

/// A subagent's first page, within its parent's.
pub(super) fn fragment(opened: &Opened<'_>, start: Start) -> Result<Markup, Error> {
    let page = Page::at(&opened.conversation, start)?;
    let own = links::session(&opened.pinned);
    Ok(html! {
        (steps(opened, &page, Lines::within_another_page(&opened.pinned)))
        @match page.next {
            Some(next) => a href={ (own) "?from=" (next) } { "Read on, on its own page" },
            None => a href=(own) { "Open it on its own page" },
        }
    })
}

pub(super) fn page(opened: &Opened<'_>, start: Start) -> Result<Markup, Error> {
    let Opened { conversation, pinned, turns, .. } = opened;
    let page = Page::at(conversation, start)?;
    let total = conversation.last_line()?.max(page.last).max(page.next.unwrap_or(0));
    let last = page.end(total);
    let here = links::session(pinned);
    let to_turn = |turn: &xscript_query::Turn| links::line(&turn.source, turn.line);
    // Those of earlier files come first.
    let before = turns.partition_point(|turn| turn.source != *pinned || turn.line < page.first);
    let toolbar = Toolbar {
        place: format!("Lines {}–{} of {}", number(page.first), number(last), number(total)),
        start: format!("{here}?from=1"),
        earlier: (page.first > 1).then(|| format!("{here}?before={}", page.first)),
        later: page.next.map(|next| format!("{here}?from={next}")),
        end: format!("{here}?from={total}#end"),
        turn_before: turns[..before].last().map(to_turn),
        turn_after: turns[before..].iter().find(|turn| turn.line > last).map(to_turn),
    };
    let target = if let Start::Cited(line) = start { Some(line) } else { None };
    let go_to = html! {
        form action=(here) { input type="number" name="line" min="1" required placeholder="Line" aria-label="Go to line"; }
    };
    Ok(html! {
        (toolbar.above(&go_to))
        @for earlier in conversation.earlier_sources().filter(|_| page.first == 1) {
            p.faint {
                "This branches off " a href={ (links::session(earlier)) "?from=1" } { (earlier) }
                ", whose later turns are no part of it. The distillate joins the two."
            }
        }
        @if !conversation.pages_show_abandoned() { p.faint { "In a transcript this long, only the distillate marks rewound turns." } }
        @if page.steps.is_empty() { p.empty { "Nothing is said in this file." } }
        div.transcript data-cited=[target] { (steps(opened, &page, Lines { source: pinned, has_ids: true, target, images: HashMap::new() })) }
        (toolbar.below())
    })
}
