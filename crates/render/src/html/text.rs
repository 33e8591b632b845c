//! Untrusted text as HTML.

use std::borrow::Cow;
use std::sync::LazyLock;

use maud::{Markup, PreEscaped};
use pulldown_cmark::{Alignment, BrokenLink, Event, LinkType, Options, Parser, Tag, TagEnd};
use regex::{Captures, Regex};

use xscript_text::printable::{COLOUR_CODE, is_unprintable_in_document};

const OPTIONS: Options =
    Options::ENABLE_TABLES.union(Options::ENABLE_STRIKETHROUGH).union(Options::ENABLE_TASKLISTS);

/// Tools print these for a terminal.
fn without_colours(text: &str) -> Cow<'_, str> {
    static CODE: LazyLock<Option<Regex>> = LazyLock::new(|| Regex::new(&format!(r"\x1b{COLOUR_CODE}")).ok());
    CODE.as_ref().map_or(text.into(), |code| code.replace_all(text, ""))
}

/// Text without what a page cannot show. A template still has to escape it.
pub fn readable(text: &str) -> String {
    without_colours(text).replace('\r', "").replace(is_unprintable_in_document, "\u{fffd}")
}

pub(crate) fn is_web_address(address: &str) -> bool {
    address.starts_with("https://") || address.starts_with("http://")
}

/// In a Windows path Markdown would take the backslash of `\.claude` for an escape, and drop it.
pub(crate) fn with_paths_escaped(text: &str) -> String {
    static PATH: LazyLock<Option<Regex>> =
        LazyLock::new(|| Regex::new(r"[^\s`|]*(?:\b[A-Za-z]:\\|\\(?:\.|__)?[A-Za-z0-9])[^\s`|]*").ok());
    let escaped = |prose: &str| {
        let escape = |path: &Captures<'_>| {
            let mut parts = path[0].split('\\');
            let mut escaped = parts.next().unwrap_or_default().to_owned();
            for part in parts {
                // Markdown is also read as it is, so only those are doubled that would be lost.
                escaped += if part.starts_with(char::is_alphanumeric) { r"\" } else { r"\\" };
                escaped += &part.replace('_', r"\_");
            }
            escaped
        };
        PATH.as_ref().map_or(prose.into(), |path| path.replace_all(prose, escape).into_owned())
    };
    let mut result = String::new();
    let mut done = 0;
    for (event, range) in Parser::new_ext(text, OPTIONS).into_offset_iter() {
        let is_verbatim = matches!(
            event,
            Event::Code(_) | Event::InlineHtml(_) | Event::Start(Tag::CodeBlock(_) | Tag::HtmlBlock)
        );
        if is_verbatim && let Some(before) = text.get(done..range.start) {
            result += &escaped(before);
            done = range.end;
            result += &text[range];
        }
    }
    result + &escaped(&text[done..])
}

/// Renders Markdown. HTML in it is shown as text, an image is its description, and only web links stay links.
/// Any other is followed by its target.
pub fn prose(text: &str) -> Markup {
    cited_prose(text, &|_| None)
}

/// As [`prose`], and `[label]` becomes a link wherever `address_of` has one for the label.
pub fn cited_prose(text: &str, address_of: &dyn Fn(&str) -> Option<String>) -> Markup {
    let text = text.replace(|it: char| is_unprintable_in_document(it) && it != '\r', "\u{fffd}");
    let text = with_paths_escaped(&text);
    let cite = |link: BrokenLink<'_>| Some((address_of(&link.reference)?.into(), "".into()));
    let events = Parser::new_with_broken_link_callback(&text, OPTIONS, Some(cite));
    let mut safe = Vec::new();
    // For each open link that is not to stay one, its target and where its text begins.
    let mut links = Vec::new();
    for event in events {
        match event {
            Event::Html(html) | Event::InlineHtml(html) => safe.push(Event::Text(html)),
            Event::Start(Tag::HtmlBlock) => safe.push(Event::Start(Tag::Paragraph)),
            Event::End(TagEnd::HtmlBlock) => safe.push(Event::End(TagEnd::Paragraph)),
            Event::Start(Tag::Image { .. }) | Event::End(TagEnd::Image) => {}
            // A terminal shows each line of a reply as a line, and models write for that.
            Event::SoftBreak => safe.push(Event::HardBreak),
            Event::TaskListMarker(is_done) => {
                safe.push(Event::Text(if is_done { "☑ " } else { "☐ " }.into()))
            }
            // Alignment is written as an inline style, which a strict policy refuses.
            Event::Start(Tag::Table(columns)) => {
                safe.push(Event::Start(Tag::Table(vec![Alignment::None; columns.len()])))
            }
            Event::Start(Tag::Link { link_type, ref dest_url, .. }) => {
                let stays = link_type == LinkType::ShortcutUnknown || is_web_address(dest_url);
                links.push((!stays).then(|| (dest_url.clone(), safe.len())));
                safe.extend(stays.then_some(event));
            }
            Event::End(TagEnd::Link) => match links.pop().flatten() {
                None => safe.push(event),
                Some((target, start)) => {
                    let is_shown =
                        matches!(&safe[start..], [Event::Text(text) | Event::Code(text)] if *text == target);
                    if !is_shown && !target.is_empty() {
                        safe.extend([Event::Text(" (".into()), Event::Code(target), Event::Text(")".into())]);
                    }
                }
            },
            event => safe.push(event),
        }
    }
    let mut html = String::new();
    pulldown_cmark::html::push_html(&mut html, safe.into_iter());
    // A wide table scrolls, which the keyboard must be able to do too.
    PreEscaped(html.replace("<table>", "<table tabindex=\"0\">"))
}
