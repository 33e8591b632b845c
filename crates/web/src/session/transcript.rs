//! A page of the full transcript.

use std::collections::HashMap;

use maud::{Markup, PreEscaped, html};
use xscript_query::{Conversation, Error, Outline, Source, Step, Window};
use xscript_render::Item;
use xscript_render::html::{self, Setting};

use crate::links;

const LINES_PER_PAGE: u64 = 300;
const LINES_BEFORE_TARGET: u64 = 20;
/// A page of long outputs ends early.
const LONGEST_PAGE: usize = 1 << 20;

/// Where a page starts.
#[derive(Clone, Copy)]
pub(super) enum Start {
    From(u64),
    /// A little before this line, which is marked.
    Cited(u64),
}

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

    fn is_target(&self, item: &Item<'_>) -> bool {
        self.target == Some(item.event.line)
    }

    fn next_image(&mut self, item: &Item<'_>) -> Option<String> {
        let shown = self.images.entry(item.event.line).or_default();
        *shown += 1;
        Some(format!("{}?line={}&index={}", links::to("image", self.source), item.event.line, *shown - 1))
    }
}

enum Stop {
    /// The next page starts at this line.
    Full(u64),
    Failed(Error),
}

impl From<Error> for Stop {
    fn from(error: Error) -> Stop {
        Stop::Failed(error)
    }
}

fn subagent(source: &Source) -> Markup {
    let address = format!("{}?from=1", links::session(source));
    html! {
        details.subagent {
            summary { b { "Subagent" } " " span { (source.name()) } }
            section data-load-when-open={ (address) "&fragment=true" } { a href=(address) { "Open its transcript" } }
        }
    }
}

pub(super) fn render(
    conversation: &Conversation<'_>,
    pinned: &Source,
    start: Start,
    is_alone: bool,
) -> Result<Markup, Error> {
    let (window, target) = match start {
        Start::From(line) => (Window::from_line(line), None),
        Start::Cited(line) => (Window::from_line(line.saturating_sub(LINES_BEFORE_TARGET)), Some(line)),
    };
    let first = window.first;
    let mut lines = Lines { source: pinned, has_ids: is_alone, target, images: HashMap::new() };
    let (mut page, mut reached) = (String::new(), 0);
    let ending = conversation.outline(&Outline::default().page(window), &mut |step| {
        match step {
            Step::Entry { entry, result } => {
                let line = entry.event.line;
                let is_full = line >= first.saturating_add(LINES_PER_PAGE) || page.len() > LONGEST_PAGE;
                if is_full && line > reached && reached >= target.unwrap_or(1) {
                    return Err(Stop::Full(line));
                }
                reached = result.as_ref().map_or(line, |result| result.event.line).max(reached);
                let result = result.as_deref().map(Item::from);
                page += &html::item(&mut lines, &Item::from(&entry), result.as_ref()).into_string();
            }
            Step::Subagent(source) => page += &subagent(&source).into_string(),
            _ => {}
        }
        Ok(())
    });
    let next = match ending {
        Ok(()) => None,
        Err(Stop::Full(line)) => Some(line),
        Err(Stop::Failed(error)) => return Err(error),
    };
    let from = |line: u64| format!("{}?from={line}", links::session(pinned));
    Ok(html! {
        @if first > 1 {
            nav.pages aria-label="Earlier lines" { a rel="prev" href=(from(first.saturating_sub(LINES_PER_PAGE).max(1))) { "← Before line " (first) } }
        } @else {
            @for earlier in conversation.earlier_sources() {
                p.faint {
                    "This branches off " a href={ (links::session(earlier)) "?from=1" } { (earlier) }
                    ", whose later turns are no part of it. The distillate joins the two."
                }
            }
        }
        @if !conversation.pages_show_abandoned() { p.faint { "In a transcript this long, only the distillate marks rewound turns." } }
        @if page.is_empty() { p.empty { "Nothing is said from line " (first) " on." } }
        div.transcript { (PreEscaped(page)) }
        nav.pages aria-label="Later lines" {
            @if is_alone && (next.is_some() || first > 1) {
                form action=(links::session(pinned)) { input type="number" name="line" min="1" required placeholder="Go to line" aria-label="Go to line"; }
            }
            @if let Some(next) = next { a rel="next" href=(from(next)) { "From line " (next) " →" } }
        }
    })
}
