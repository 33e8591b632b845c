//! Cuts a text down to the part that matches best.

use std::collections::HashSet;
use std::ops::Range;

/// About two lines of a terminal.
const LENGTH: usize = 240;
const LEAD: usize = 50;
/// In a text with more matches than this, the first ones are as good as any.
const MOST_TRIED: usize = 200;

/// The end of a text to show when nothing in it matches.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Favour {
    Start,
    End,
}

pub(super) fn one_line(text: &str) -> String {
    text.split(|it: char| it.is_whitespace() || it == '\0')
        .filter(|word| !word.is_empty())
        .collect::<Vec<_>>()
        .join(" ")
}

/// The piece of `text` with the most different matches, and those matches within it.
pub(super) fn cut(text: &str, matches: &[Range<usize>], favour: Favour) -> (String, Vec<Range<usize>>) {
    let variety = |index: usize| {
        let near = matches[index..].iter().take_while(|it| it.end <= matches[index].start + LENGTH - LEAD);
        near.filter_map(|it| text.get(it.clone())).map(str::to_lowercase).collect::<HashSet<_>>().len()
    };
    let best = (0..matches.len().min(MOST_TRIED))
        .rev()
        .max_by_key(|&index| variety(index))
        .map(|index| matches[index].start);
    let anchor = best.unwrap_or(if favour == Favour::End { text.len() } else { 0 });
    let mut start =
        text.floor_char_boundary(anchor.saturating_sub(LEAD).min(text.len().saturating_sub(LENGTH)));
    let mut end = text.ceil_char_boundary(start + LENGTH);
    if start > 0 {
        start += text[start..end]
            .find(' ')
            .map(|space| space + 1)
            .filter(|&skip| skip < 20 && start + skip <= anchor)
            .unwrap_or(0);
    }
    if end < text.len() {
        end = text[start..end]
            .rfind(' ')
            .map(|space| start + space)
            .filter(|&space| space + 20 > end)
            .unwrap_or(end);
    }
    let (before, after) = (if start > 0 { "…" } else { "" }, if end < text.len() { "…" } else { "" });
    let shift = |offset: usize| offset.clamp(start, end) - start + before.len();
    let within = matches.iter().map(|it| shift(it.start)..shift(it.end)).filter(|it| !it.is_empty());
    (format!("{before}{}{after}", &text[start..end]), within.collect())
}
