//! Takes the part of a long text that is worth quoting.

use std::collections::HashMap;

use crate::actions::clipped;
use crate::pastes::shape;

/// A shorter paragraph only announces the next step.
const SHORTEST_PARAGRAPH: usize = 50;
const SHORTEST_LOG: usize = 3;
const PRINTED_STARTS: [char; 7] = ['[', '/', '$', '{', '}', '<', '\t'];
/// Programs say these in English, whatever the person speaks.
const TROUBLE: [&str; 4] = ["error", "fail", "panic", "exception"];
const PROBLEM_HEADINGS: [&str; 7] =
    ["context", "problem", "why", "background", "motivation", "root cause", "goal"];

fn is_item(line: &str) -> bool {
    let after_number = line.trim_start().trim_start_matches(|it: char| it.is_ascii_digit());
    ["- ", "* ", ". ", ") "].iter().any(|mark| after_number.starts_with(mark))
}

/// Whether a line is indented, starts as no sentence does, or has few letters.
fn looks_printed(line: &str) -> bool {
    let letters = line.chars().filter(|it| it.is_alphabetic() || *it == ' ').count();
    line.starts_with("  ") || line.starts_with(PRINTED_STARTS) || letters * 10 < line.chars().count() * 8
}

/// A request with one line of each pasted log in place of all of it. `None` if it holds no log.
pub(super) fn folded(request: &str) -> Option<String> {
    let lines: Vec<&str> = request.lines().map(str::trim_end).collect();
    let mut shapes: HashMap<String, usize> = HashMap::new();
    lines.iter().for_each(|line| *shapes.entry(shape(line)).or_default() += 1);
    let is_printed = |line: &str| {
        !line.is_empty() && !is_item(line) && (looks_printed(line) || shapes[&shape(line)] >= SHORTEST_LOG)
    };
    // Programs print sentences too, so a log reaches over them. A person sets their own words off, or puts them at an end.
    let mut marked: Vec<Marked<'_>> = Vec::new();
    for paragraph in lines.split(|line| line.is_empty()) {
        let first = paragraph.iter().position(|line| is_printed(line)).unwrap_or(paragraph.len());
        let last = paragraph.iter().rposition(|line| is_printed(line)).unwrap_or(0);
        let mark = |(place, &line)| Marked { line, is_in_log: (first..=last).contains(&place) };
        marked.extend(paragraph.iter().enumerate().map(mark));
    }
    let mut kept = Vec::new();
    let mut has_log = false;
    for run in marked.chunk_by(|one, next| one.is_in_log == next.is_in_log) {
        let printed = run.iter().filter(|it| is_printed(it.line)).count();
        if printed >= SHORTEST_LOG && printed * 3 > run.len() {
            kept.push(format!("{} [… {} more lines]", clipped(most_telling(run), 100), run.len() - 1));
            has_log = true;
        } else {
            kept.extend(run.iter().map(|it| it.line.to_owned()));
        }
    }
    has_log.then(|| kept.join(" "))
}

struct Marked<'a> {
    line: &'a str,
    is_in_log: bool,
}

fn most_telling<'a>(log: &[Marked<'a>]) -> &'a str {
    let lines = || log.iter().map(|it| it.line);
    let trouble = lines().find(|line| TROUBLE.iter().any(|word| line.to_lowercase().contains(word)));
    trouble.or_else(|| lines().find(|line| line.split_whitespace().count() > 2)).unwrap_or(log[0].line)
}

/// Those of a Markdown text that can be read alone: no code, table, aside or bare heading.
pub(super) fn paragraphs(markdown: &str) -> impl Iterator<Item = &str> {
    let outside_fences = markdown.split("```").step_by(2);
    let all = outside_fences.flat_map(|text| text.split("\n\n")).map(str::trim);
    all.filter(|text| {
        text.len() >= SHORTEST_PARAGRAPH
            && !text.starts_with(['|', '>'])
            && (text.contains('\n') || !text.starts_with('#'))
    })
}

/// Whether it is mostly a list, which tells what was done more often than why.
pub(super) fn is_list(paragraph: &str) -> bool {
    paragraph.lines().filter(|line| is_item(line)).count() >= 2
}

/// The part of a plan that says what it is for, or else its first paragraph.
pub(super) fn problem_in(plan: &str) -> Option<&str> {
    let names_it = |section: &&str| {
        let heading = section.lines().next().unwrap_or_default().to_lowercase();
        PROBLEM_HEADINGS.iter().any(|name| {
            heading.trim_start_matches(['#', ' ', '*']).trim_start_matches("the ").starts_with(name)
        })
    };
    let sections = || plan.split("\n#");
    let body = |section: &'_ str| section.find('\n').map_or(section.len(), |end| end + 1);
    let named = sections()
        .filter(names_it)
        .map(|section| section[body(section)..].trim())
        .find(|text| !text.is_empty());
    named.or_else(|| sections().find_map(|section| paragraphs(&section[body(section)..]).next()))
}
