//! Finds the citations and quotes in a model's answer, and checks them against the transcript.

use std::collections::HashMap;

use xscript_query::{BriefLine, Conversation, Error, Evidence, Reference, Support};

const OPENING: [char; 5] = ['"', '“', '„', '«', '「'];
const CLOSING: [char; 5] = ['"', '”', '“', '»', '」'];
/// A shorter quote is found almost anywhere, so it must be all that was said.
const SHORTEST_QUOTE: usize = 8;
/// A longer heading is a claim.
const LONGEST_HEADING: usize = 80;

/// From the first quotation mark to the last, since a quote may hold others.
fn quote_in(text: &str) -> &str {
    let quoted = text.split_once(OPENING).and_then(|(_, rest)| rest.rsplit_once(CLOSING));
    quoted.map_or("", |(quote, _)| quote)
}

fn evidence_in(line: &str) -> Vec<Evidence> {
    let mut evidence = Vec::new();
    // From the end, so that a label stops at the next bracket, and a quote at the next label.
    let mut next_bracket = line.len();
    let mut next_label = line.len();
    for (start, _) in line.rmatch_indices('[') {
        let inside = line[start + 1..next_bracket].split_once(']');
        next_bracket = start;
        let Some((source, number)) = inside.and_then(|(inside, _)| Reference::split_label(inside)) else {
            continue;
        };
        evidence.push(Evidence {
            source: source.map(str::to_owned),
            version: None,
            line: number,
            quote: quote_in(&line[start..next_label]).to_owned(),
            support: Support::NoSuchLine,
        });
        next_label = start;
    }
    evidence.reverse();
    evidence
}

/// Without what changes in honest copying: case, spacing, quotation marks, Markdown, and the punctuation at the ends.
fn plain(text: &str) -> String {
    let text = text.replace(['*', '`', '\\', '>', '"', '“', '”', '\'', '‘', '’'], "").to_lowercase();
    text.split_whitespace().collect::<Vec<_>>().join(" ").trim_matches(['.', ',', '…', ' ']).to_owned()
}

fn support(quote: &str, said: &str) -> Support {
    let quote = plain(quote);
    if quote.len() < SHORTEST_QUOTE && (quote.is_empty() || quote != said) {
        Support::NoQuote
    } else if said.contains(&quote) {
        Support::Found
    } else {
        Support::NotFound
    }
}

fn is_claim(line: &BriefLine) -> bool {
    let is_heading = line.text.starts_with('#') && line.text.chars().count() <= LONGEST_HEADING;
    let is_heading = is_heading || line.title().is_some();
    !line.evidence.is_empty() || (!is_heading && line.text.contains(char::is_alphanumeric))
}

pub fn check(answer: &str, conversation: &Conversation<'_>) -> Result<Vec<BriefLine>, Error> {
    let mut lines = lines_of(answer);
    look_in(&mut lines, conversation, true)?;
    judge(&mut lines);
    Ok(lines)
}

/// With none of their evidence found yet.
pub fn lines_of(answer: &str) -> Vec<BriefLine> {
    let line =
        |text: &str| BriefLine { text: text.trim_end().to_owned(), holds: None, evidence: evidence_in(text) };
    answer.trim().lines().map(line).collect()
}

/// `is_the_subject` if a label that names no source means this conversation.
pub fn look_in(
    lines: &mut [BriefLine],
    conversation: &Conversation<'_>,
    is_the_subject: bool,
) -> Result<(), Error> {
    let mut by_line: HashMap<u64, Vec<&mut Evidence>> = HashMap::new();
    for evidence in lines.iter_mut().flat_map(|line| &mut line.evidence) {
        by_line.entry(evidence.line).or_default().push(evidence);
    }
    for entry in conversation.entries() {
        let entry = entry?;
        let cited = by_line.get_mut(&entry.event.line).filter(|_| entry.event.body.role().is_some());
        let Some(cited) = cited else { continue };
        let (source, said) = (entry.source.to_string(), plain(&entry.text()));
        let is_opened = is_the_subject && *entry.source == *conversation.source();
        // One line can hold several events, and any of them will do.
        for evidence in cited.iter_mut().filter(|it| it.support != Support::Found) {
            if evidence.source.as_ref().map_or(is_opened, |cited| *cited == source) {
                evidence.support = support(&evidence.quote, &said);
                evidence.version = conversation.basis(&entry.source).map(|basis| basis.version);
            }
        }
    }
    Ok(())
}

/// Says of each claim whether it holds.
pub fn judge(lines: &mut [BriefLine]) {
    for line in lines.iter_mut().filter(|line| is_claim(line)) {
        let is_found = |evidence: &Evidence| evidence.support == Support::Found;
        line.holds = Some(!line.evidence.is_empty() && line.evidence.iter().all(is_found));
    }
}
