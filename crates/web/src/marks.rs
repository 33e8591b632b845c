//! The marks of Markdown in a snippet. No parser can read one, since it is cut and has lost its line breaks.

use std::ops::Range;
use std::sync::LazyLock;

use regex::Regex;

/// Their groups are the marks: of emphasis, headings, links, tables and fences.
const PATTERNS: [&str; 8] = [
    r"\B(\*\*)[^*/\s](?:[^*]*[^*\s])?(\*\*)\B",
    r"(?:^|[\s“])(\*\*)[^*/\s][^*]*…”?$",
    r"^…[^*]*[^*/\s](\*\*)(?:\s|$)",
    r"\s(\*)\w[^*]*\w(\*)\W",
    r"(?:^|[\s“…])(#{2,6} )|^(# )",
    r"(?:^|[\s“…*])(\[)[^\[\]]+(\]\([^)\s]*[/.#][^)\s…]*\)?)",
    r"((?:\| ?:?-{3,}:? ?)+\|)",
    r"(```\w*)",
];
static FINDERS: LazyLock<Vec<Regex>> =
    LazyLock::new(|| PATTERNS.into_iter().filter_map(|pattern| Regex::new(pattern).ok()).collect());

/// The part `range` of `text`, without them. Code stays as it is, with its backticks.
pub(crate) fn unmarked(text: &str, range: Range<usize>) -> String {
    let mut marks = Vec::new();
    for found in FINDERS.iter().flat_map(|finder| finder.captures_iter(text)) {
        marks.extend(found.iter().skip(1).flatten().map(|group| group.range()));
    }
    let is_in_code =
        |mark: &Range<usize>| text[..mark.start].replace("```", "").matches('`').count() % 2 == 1;
    marks.retain(|mark| !is_in_code(mark));
    let is_shown = |place: &usize| range.contains(place) && !marks.iter().any(|mark| mark.contains(place));
    text.char_indices().filter(|(place, _)| is_shown(place)).map(|(_, letter)| letter).collect()
}
