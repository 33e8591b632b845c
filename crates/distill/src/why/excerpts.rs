//! Takes the part of a long text that is worth quoting.

use super::logs::is_item;

/// A shorter paragraph only announces the next step.
const SHORTEST_PARAGRAPH: usize = 50;
const ANNOUNCING: [&str; 5] = [" let me ", " let's ", " i'll ", " i’ll ", " i will "];
const PROBLEM_HEADINGS: [&str; 7] =
    ["context", "problem", "why", "background", "motivation", "root cause", "goal"];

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

/// Without the sentences that say what the agent will do next, which name the work and seldom its reason.
pub(super) fn without_announcements(paragraph: &str) -> String {
    let announces = |sentence: &str| {
        let sentence = format!(" {}", sentence.trim_start_matches([' ', '*']).to_lowercase());
        sentence.starts_with(" now ") || ANNOUNCING.iter().any(|words| sentence.contains(words))
    };
    let ends =
        |word: &str| word.ends_with('\n') || word.trim_end_matches([' ', '*']).ends_with(['.', '!', '?']);
    let words: Vec<&str> = paragraph.split_inclusive([' ', '\n']).collect();
    let sentences = words.split_inclusive(|word| ends(word)).map(<[&str]>::concat);
    sentences.filter(|sentence| !announces(sentence)).collect()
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
