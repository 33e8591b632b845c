//! Takes the part of a long text that is worth quoting.

use std::collections::HashMap;

use crate::pastes::shape;

/// A shorter paragraph only announces the next step.
const SHORTEST_PARAGRAPH: usize = 50;
const SHORTEST_LOG: usize = 5;
const PROBLEM_HEADINGS: [&str; 7] =
    ["context", "problem", "why", "background", "motivation", "root cause", "goal"];

fn is_prose(line: &str) -> bool {
    let letters = line.chars().filter(|it| it.is_alphabetic() || *it == ' ').count();
    !line.starts_with("  ") && letters * 10 >= line.chars().count() * 8
}

/// A request with the first line of each pasted log in place of all of it. `None` if it holds no log.
pub(super) fn folded(request: &str) -> Option<String> {
    let lines: Vec<&str> = request.lines().filter(|line| !line.trim().is_empty()).collect();
    let mut shapes: HashMap<String, usize> = HashMap::new();
    lines.iter().for_each(|line| *shapes.entry(shape(line)).or_default() += 1);
    let is_typed = |line: &str| is_prose(line) && (shapes[&shape(line)] < 3 || line.starts_with(['-', '*']));
    let mut kept = Vec::new();
    let mut has_log = false;
    for run in lines.chunk_by(|one, next| is_typed(one) == is_typed(next)) {
        if run.len() < SHORTEST_LOG || is_typed(run[0]) {
            kept.push(run.join(" "));
        } else {
            kept.push(format!("{} [… {} more lines]", crate::actions::clipped(run[0], 100), run.len() - 1));
            has_log = true;
        }
    }
    has_log.then(|| kept.join(" "))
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
    let is_item = |line: &&str| line.starts_with("- ") || line.starts_with(|it: char| it.is_ascii_digit());
    paragraph.lines().filter(is_item).count() >= 2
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
