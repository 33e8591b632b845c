//! The marks of Markdown in a snippet. No parser can read one, since it is cut and has lost its line breaks.

use std::ops::Range;
use std::sync::LazyLock;

use regex::Regex;

/// Their groups are the marks: of emphasis, headings, links and fences.
const PATTERNS: [&str; 7] = [
    r"\B(\*\*)[^*/\s](?:[^*]*[^*\s])?(\*\*)\B",
    r"(?:^|[\s“])(\*\*)[^*/\s][^*]*…”?$",
    r"^…[^*]*[^*/\s](\*\*)(?:\s|$)",
    r"\s(\*)\w[^*]*\w(\*)\W",
    r"(?:^|[\s“…])(#{2,6} )|^(# )",
    r"(?:^|[\s“…*])(\[)[^\[\]]+(\]\([^)\s]*[/.#][^)\s…]*\)?)",
    r"(```\w*)",
];
static FINDERS: LazyLock<Vec<Regex>> =
    LazyLock::new(|| PATTERNS.into_iter().filter_map(|pattern| Regex::new(pattern).ok()).collect());
/// A table's rule, or the end of one row and the start of the next. Without either, a bar may be a pipe.
static TABLE: LazyLock<Option<Regex>> = LazyLock::new(|| Regex::new(r"\| \||[|…] ?:?-{2,}:? ?\|").ok());
/// All that stands between two cells.
static BORDER: LazyLock<Option<Regex>> =
    LazyLock::new(|| Regex::new(r"(?:\||^…:?-+:? ?\|)(?: ?:?-+:? ?(?:\||…$)| \|)*").ok());

/// The part `range` of `text`, without them, and with a dot between cells. Code stays as it is, with its backticks.
pub(crate) fn unmarked(text: &str, range: Range<usize>) -> String {
    let mut marks = Vec::new();
    for found in FINDERS.iter().flat_map(|finder| finder.captures_iter(text)) {
        marks.extend(found.iter().skip(1).flatten().map(|group| group.range()));
    }
    let mut borders = Vec::new();
    if TABLE.as_ref().is_some_and(|table| table.is_match(text)) {
        borders.extend(BORDER.iter().flat_map(|border| border.find_iter(text)).map(|found| found.range()));
    }
    let is_in_prose =
        |mark: &Range<usize>| text[..mark.start].replace("```", "").matches('`').count().is_multiple_of(2);
    marks.retain(is_in_prose);
    borders.retain(is_in_prose);
    let mut shown = String::new();
    for (place, letter) in text.char_indices().filter(|(place, _)| range.contains(place)) {
        if borders.iter().any(|border| border.start == place) {
            shown.push('·');
        } else if !marks.iter().chain(&borders).any(|mark| mark.contains(&place)) {
            shown.push(letter);
        }
    }
    shown
}
