//! Keeps the formatting of Markdown and disarms what a viewer would load or run: HTML, images and script links.

use pulldown_cmark::{BrokenLink, Event, LinkType, Options, Parser, Tag};

use crate::html::{is_web_address, with_paths_escaped};

/// Escaping one thing can bring another to life. Only a text made to do so takes more rounds than this.
const ROUNDS: usize = 4;

fn is_unsafe_address(address: &str) -> bool {
    address.contains(':') && !is_web_address(address)
}

/// For each byte, whether it is part of something live.
fn live_bytes(text: &str) -> Vec<bool> {
    let mut live = vec![false; text.len()];
    // Viewers differ on tables, whose cells cut through code spans.
    for options in [Options::empty(), Options::ENABLE_TABLES] {
        // Another turn may define what an image refers to.
        let defined_elsewhere = |_: BrokenLink<'_>| Some(("".into(), "".into()));
        let mut events =
            Parser::new_with_broken_link_callback(text, options, Some(defined_elsewhere)).into_offset_iter();
        let mut ranges: Vec<_> = events
            .by_ref()
            .filter(|(event, _)| match event {
                Event::Html(_) | Event::InlineHtml(_) | Event::Start(Tag::Image { .. }) => true,
                Event::Start(Tag::Link { link_type, dest_url, .. }) => {
                    *link_type != LinkType::Email && is_unsafe_address(dest_url)
                }
                _ => false,
            })
            .map(|(_, range)| range)
            .collect();
        let definitions = events.reference_definitions().iter().map(|(_, definition)| definition);
        ranges.extend(definitions.filter(|it| is_unsafe_address(&it.dest)).map(|it| it.span.clone()));
        for range in ranges {
            live.get_mut(range).unwrap_or_default().fill(true);
        }
    }
    live
}

fn escaped(text: &str, is_live: impl Fn(usize) -> bool) -> String {
    let mut result = String::with_capacity(text.len());
    for (at, character) in text.char_indices() {
        match character {
            '<' if is_live(at) => result.push_str("&lt;"),
            '[' if is_live(at) => result.push_str("&#91;"),
            _ => result.push(character),
        }
    }
    result
}

/// The same Markdown, with nothing live in it and its Windows paths whole.
pub fn disarmed(text: &str) -> String {
    let mut text = with_paths_escaped(text);
    for _ in 0..ROUNDS {
        let live = live_bytes(&text);
        let next = escaped(&text, |at| live[at]);
        if next == text {
            return text;
        }
        text = next;
    }
    escaped(&text, |_| true)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_only_looks_like_code_or_an_unknown_reference_is_disarmed() {
        for (text, live) in [
            ("<!-- ` -->\n`<img src=x>`", "<img"),
            ("a|b\n-|-\n`x|<img src=x>`", "<img"),
            ("![picture][elsewhere]", "!["),
            ("[elsewhere]: javascript:x", "[elsewhere]"),
        ] {
            assert!(!disarmed(text).contains(live), "{text}");
        }
    }

    #[test]
    fn code_and_web_links_are_kept() {
        let text = "`Vec<u8>` items[0] [a](https://example.com)\n```\n<b>vec![1]</b>\n```";
        assert_eq!(disarmed(text), text);
    }
}
