//! Entries as HTML, for the export and for `xscriptd serve`. This is no part of the stable API.
//!
//! Every piece of transcript text goes through [`escape`] or [`prose`].

mod diff;
mod text;

pub(crate) use self::text::is_web_address;
pub use self::text::{cited_prose, escape, prose};
use crate::export::{remarks, speaker};
use crate::{Action, Body, Entry, Outcome};

/// The style of what is rendered here.
pub const STYLE: &str = include_str!("page.css");
const LONGEST_HEADLINE: usize = 200;
const MOST_IMAGES: usize = 32;

/// What the page around an entry decides.
pub trait Setting {
    /// The id of the entry's element, and the address of its line.
    fn place(&mut self, entry: &Entry) -> (Option<String>, String);

    /// Whether the reader came for this entry.
    fn is_target(&self, _entry: &Entry) -> bool {
        false
    }

    /// The address of the next image in the entry's line, if images are shown.
    fn next_image(&mut self, _entry: &Entry) -> Option<String> {
        None
    }
}

/// The element of an entry, with the link to its line in the margin.
fn element(
    setting: &mut dyn Setting,
    entry: &Entry,
    class: &str,
    content: impl FnOnce(&mut dyn Setting) -> String,
) -> String {
    let (id, address) = setting.place(entry);
    let id = id.map_or(String::new(), |id| format!(r#" id="{}""#, escape(&id)));
    let abandoned = if entry.abandoned { " abandoned" } else { "" };
    let target = if setting.is_target(entry) { " target" } else { "" };
    let (address, citation, line) =
        (escape(&address), escape(&entry.citation().to_string()), entry.event.line);
    let link = format!(r#"<a class="line" href="{address}" title="{citation}">{line}</a>"#);
    format!(r#"<div class="{class}{abandoned}{target}"{id}>{link}{}</div>"#, content(setting))
}

fn images(setting: &mut dyn Setting, entry: &Entry) -> String {
    let addresses = entry
        .event
        .body
        .text()
        .lines()
        .filter(|line| *line == "[image]")
        .take(MOST_IMAGES)
        .map_while(|_| setting.next_image(entry));
    addresses
        .map(|it| format!(r#"<a href="{0}"><img src="{0}" alt="image" loading="lazy"></a>"#, escape(&it)))
        .collect()
}

fn preformatted(entry: &Entry, class: &str) -> String {
    let text = Some(entry.text()).filter(|text| !text.trim().is_empty());
    text.map_or(String::new(), |text| format!(r#"<pre class="{class}">{}</pre>"#, escape(&text)))
}

fn output(setting: &mut dyn Setting, entry: &Entry) -> String {
    preformatted(entry, "output") + &images(setting, entry)
}

fn fold(entry: &Entry, label: &str, is_open: bool, body: &str) -> String {
    let headline = escape(&entry.headline().chars().take(LONGEST_HEADLINE).collect::<String>());
    let open = if is_open { " open" } else { "" };
    format!(
        "<details{open}><summary><b>{}</b> <span>{headline}</span></summary>{body}</details>",
        escape(label)
    )
}

/// What the person typed. People paste logs and code, which Markdown would mangle.
pub fn typed(text: &str) -> String {
    format!(r#"<p class="typed">{}</p>"#, escape(text))
}

/// An entry, and for a tool call its result.
pub fn entry(setting: &mut dyn Setting, entry: &Entry, result: Option<&Entry>) -> String {
    let is_target = [entry].into_iter().chain(result).any(|it| setting.is_target(it));
    let mut turn = |class, text: String| {
        let header = format!("<header><b>{}</b> {}</header>", speaker(entry), remarks(entry).join(" · "));
        element(setting, entry, class, |setting| header + &text + &images(setting, entry))
    };
    let (class, label) = match &entry.event.body {
        Body::Human { text, .. } => return turn("turn human", typed(text)),
        Body::Assistant { text } => return turn("turn assistant", prose(text)),
        Body::ToolCall(call) => {
            let (class, ending) = match result.map(|result| &result.event.body) {
                Some(Body::ToolResult(result)) if result.outcome == Outcome::Error => {
                    ("call failed", " failed")
                }
                Some(Body::ToolResult(result)) if result.outcome == Outcome::Refused => {
                    ("call failed", " refused")
                }
                _ => ("call", ""),
            };
            let (class, input) = match &call.action {
                Action::Plan { text } | Action::Question { text } if !text.is_empty() => {
                    ("plan", prose(text))
                }
                _ => (class, diff::of(call).unwrap_or_else(|| preformatted(entry, "input"))),
            };
            return element(setting, entry, class, |setting| {
                let answer = result
                    .map(|result| element(setting, result, "result", |setting| output(setting, result)));
                let label = format!("{}{ending}", call.tool);
                fold(entry, &label, is_target || class == "plan", &(input + &answer.unwrap_or_default()))
            });
        }
        Body::Injected { kind, .. } => ("aside", kind.as_str()),
        Body::Thinking { .. } => ("aside", "thinking"),
        _ => ("call", "result"),
    };
    element(setting, entry, class, |setting| fold(entry, label, is_target, &output(setting, entry)))
}
