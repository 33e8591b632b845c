//! Events as HTML, for the export and for `xscriptd serve`.
//!
//! The templates escape what they are given. Transcript text first goes through [`readable`], or else [`prose`].

mod text;

use jiff::Timestamp;
use maud::{Markup, html};
use xscript_agents::{Action, Body, Relay, ToolCall};

pub use self::text::{cited_prose, prose, readable};
pub(crate) use self::text::{is_web_address, with_paths_escaped};
use crate::document::{Item, in_utc};

pub const STYLE: &str = include_str!("page.css");
const LONGEST_HEADLINE: usize = 200;
const MOST_IMAGES: usize = 32;

/// What the page around an item decides.
pub trait Setting {
    /// The id of the item's element, and the address of its line.
    fn place(&mut self, item: &Item<'_>) -> (Option<String>, String);

    fn time(&self, time: Timestamp) -> String {
        in_utc(time)
    }

    /// Whether the reader came for this item.
    fn is_target(&self, _item: &Item<'_>) -> bool {
        false
    }

    /// The address of the next image in the item's line, if images are shown.
    fn next_image(&mut self, _item: &Item<'_>) -> Option<String> {
        None
    }
}

/// The element of an item, with the link to its line in the margin.
fn element(
    setting: &mut dyn Setting,
    item: &Item<'_>,
    class: &str,
    content: impl FnOnce(&mut dyn Setting) -> Markup,
) -> Markup {
    let (id, address) = setting.place(item);
    html! {
        div.(class).abandoned[item.abandoned].target[setting.is_target(item)] id=[id.as_deref().map(readable)] {
            a.line href=(readable(&address)) title=(readable(&item.citation())) { (item.event.line) }
            (content(setting))
        }
    }
}

fn images(setting: &mut dyn Setting, item: &Item<'_>) -> Markup {
    let marks = item.event.body.text().lines().filter(|line| *line == "[image]").take(MOST_IMAGES);
    html! {
        @for address in marks.map_while(|_| setting.next_image(item)) {
            a href=(address) { img src=(address) alt="image" loading="lazy"; }
        }
    }
}

fn preformatted(item: &Item<'_>, class: &str) -> Markup {
    html! { @if !item.text.trim().is_empty() { pre.(class) tabindex="0" { (readable(&item.text)) } } }
}

fn diff(patch: &str) -> Markup {
    let class = |line: &str| match line.chars().next() {
        Some('+') => "added",
        Some('-') => "removed",
        Some('@' | '*') => "hunk",
        _ => "same",
    };
    html! { pre.input.diff tabindex="0" { @for line in patch.lines() { span.(class(line)) { (readable(line)) "\n" } } } }
}

fn output(setting: &mut dyn Setting, item: &Item<'_>) -> Markup {
    html! { (preformatted(item, "output")) (images(setting, item)) }
}

fn fold(item: &Item<'_>, label: &str, is_open: bool, body: Markup) -> Markup {
    let headline: String = item.headline.chars().take(LONGEST_HEADLINE).collect();
    html! { details open[is_open] { summary { b { (readable(label)) } " " span { (readable(&headline)) } } (body) } }
}

/// What the person typed. People paste logs and code, which Markdown would mangle.
pub fn typed(text: &str) -> Markup {
    html! { p.typed { (readable(text)) } }
}

fn turn(setting: &mut dyn Setting, item: &Item<'_>, class: &str, text: Markup) -> Markup {
    element(setting, item, class, |setting| {
        html! { header { b { (item.speaker()) } " " (item.remarks(|time| setting.time(time)).join(" · ")) } (text) (images(setting, item)) }
    })
}

fn tool_call(
    setting: &mut dyn Setting,
    item: &Item<'_>,
    call: &ToolCall,
    result: Option<&Item<'_>>,
) -> Markup {
    let failure = result.and_then(Item::failure);
    let label = failure.map_or(call.tool.clone(), |failure| format!("{} {failure}", call.tool));
    let (class, input) = match &call.action {
        Action::Plan { text } | Action::Question { text } if !text.is_empty() => ("plan", prose(text)),
        _ => {
            let input = call.patch().map_or_else(|| preformatted(item, "input"), |patch| diff(&patch));
            (if failure.is_some() { "call failed" } else { "call" }, input)
        }
    };
    let is_open =
        class == "plan" || setting.is_target(item) || result.is_some_and(|it| setting.is_target(it));
    element(setting, item, class, |setting| {
        let body = html! {
            (input)
            @if let Some(result) = result { (element(setting, result, "result", |setting| output(setting, result))) }
        };
        fold(item, &label, is_open, body)
    })
}

/// An item, and for a tool call its result.
pub fn item(setting: &mut dyn Setting, item: &Item<'_>, result: Option<&Item<'_>>) -> Markup {
    if let Some(relay) = item.event.body.relay().filter(|relay| *relay != Relay::Task) {
        return element(setting, item, "plan", |_| fold(item, relay.label(), true, prose(&item.text)));
    }
    let (class, label) = match &item.event.body {
        Body::Human { text, .. } if item.event.inherited => {
            return turn(setting, item, "turn inherited", typed(text));
        }
        Body::Human { text, .. } => return turn(setting, item, "turn human", typed(text)),
        Body::Assistant { text } => return turn(setting, item, "turn assistant", prose(text)),
        Body::ToolCall(call) => return tool_call(setting, item, call, result),
        Body::Injected { kind, .. } => ("aside", kind.as_str()),
        Body::Thinking { .. } => ("aside", "thinking"),
        _ => item.failure().map_or(("call", "result"), |failure| ("call failed", failure)),
    };
    element(setting, item, class, |setting| fold(item, label, setting.is_target(item), output(setting, item)))
}
