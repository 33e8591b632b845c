//! Tells the output that a person pasted from the words that they typed. In doubt, a line was typed.

use std::collections::HashMap;

use crate::actions::clipped;
use crate::pastes::shape;

const SHORTEST_LOG: usize = 3;
/// Fewer sentences may well begin alike.
const FEWEST_ALIKE: usize = 5;
const PRINTED_STARTS: [char; 7] = ['[', '/', '$', '{', '}', '<', '\t'];
/// Programs say these in English, whatever the person speaks.
const TROUBLE: [&str; 4] = ["error", "fail", "panic", "exception"];

struct Marked<'a> {
    line: &'a str,
    is_printed: bool,
    /// Programs print sentences too, so a log reaches over those within a paragraph.
    is_in_log: bool,
}

/// Whether it begins as an item of a list does, or with a pasted image.
pub(super) fn is_item(line: &str) -> bool {
    let Some((mark, rest)) = line.trim_start().split_once(' ') else { return false };
    let is_numbering = mark.len() <= 3 && mark.ends_with(['.', ')']);
    (is_numbering || ["-", "*", "[", "[x]", "[Image"].contains(&mark)) && !rest.starts_with(' ')
}

/// Whether it is indented, starts as no sentence does, or has many digits and signs.
fn looks_printed(line: &str) -> bool {
    let signs = line.chars().filter(|it| it.is_ascii_digit() || it.is_ascii_punctuation()).count();
    line.starts_with("  ") || line.starts_with(PRINTED_STARTS) || signs * 5 > line.chars().count()
}

fn marked<'a>(paragraph: &[&'a str], shapes: &HashMap<String, usize>) -> Vec<Marked<'a>> {
    let is_list = paragraph.iter().filter(|line| is_item(line)).count() * 3 >= paragraph.len();
    let is_printed = |place: usize| {
        let line = paragraph[place];
        let is_repeated = shapes[&shape(line)] >= FEWEST_ALIKE;
        // That is where a person puts their words, and a program its verdict.
        let is_at_an_end =
            (place == 0 || place + 1 == paragraph.len()) && line.starts_with(char::is_alphabetic);
        !is_list && !is_at_an_end && !is_item(line) && (is_repeated || looks_printed(line))
    };
    let first = (0..paragraph.len()).find(|&place| is_printed(place)).unwrap_or(paragraph.len());
    let last = (0..paragraph.len()).rfind(|&place| is_printed(place)).unwrap_or(0);
    let mark = |(place, &line)| Marked {
        line,
        is_printed: is_printed(place),
        is_in_log: (first..=last).contains(&place),
    };
    paragraph.iter().enumerate().map(mark).collect()
}

fn most_telling<'a>(log: &[Marked<'a>]) -> &'a str {
    let lines = || log.iter().map(|it| it.line);
    let trouble = lines().find(|line| TROUBLE.iter().any(|word| line.to_lowercase().contains(word)));
    trouble.or_else(|| lines().find(|line| line.split_whitespace().count() > 2)).unwrap_or(log[0].line)
}

/// A request with one line of each pasted log in place of all of it. `None` if it holds no log.
pub(super) fn folded(request: &str) -> Option<String> {
    let lines: Vec<&str> = request.lines().map(str::trim_end).collect();
    let mut shapes: HashMap<String, usize> = HashMap::new();
    lines.iter().for_each(|line| *shapes.entry(shape(line)).or_default() += 1);
    let paragraphs = lines.split(|line| line.is_empty());
    let lines: Vec<Marked<'_>> = paragraphs.flat_map(|paragraph| marked(paragraph, &shapes)).collect();
    let mut kept = Vec::new();
    let mut has_log = false;
    for run in lines.chunk_by(|one, next| one.is_in_log == next.is_in_log) {
        let printed = run.iter().filter(|it| it.is_printed).count();
        if printed >= SHORTEST_LOG && printed * 3 > run.len() {
            kept.push(format!("{} [… {} more lines]", clipped(most_telling(run), 100), run.len() - 1));
            has_log = true;
        } else {
            kept.extend(run.iter().map(|it| it.line.to_owned()));
        }
    }
    has_log.then(|| kept.join(" "))
}
