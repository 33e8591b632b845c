//! Turns the claims of a model's brief that passed their check into notes.

use xscript_query::{BriefLine, KeptBrief, Reference, Source};

use crate::item::Place;
use crate::notes::{Kind, Note, Quote};

/// A claim that holds. One with no kind is filed as decided.
pub(crate) struct Claim {
    pub(crate) note: Note,
    pub(crate) has_kind: bool,
}

fn kind_in(label: &str) -> Option<Kind> {
    Kind::named(label.trim_matches(|it: char| !it.is_alphabetic()))
}

/// Where the evidence of a line begins.
fn first_label(text: &str) -> Option<usize> {
    let is_label = |&start: &usize| {
        let inside = text[start + 1..].split(['[', ']']).next().unwrap_or_default();
        Reference::split_label(inside).is_some()
    };
    text.match_indices('[').map(|(start, _)| start).find(is_label)
}

/// Its kind if it names one, and its words without that and without its evidence.
fn split(line: &BriefLine) -> (Option<Kind>, &str) {
    let text = line.text.trim_start_matches(['-', '*', '#', ' ']);
    let before = first_label(text).map_or(text, |start| &text[..start]).trim_end_matches([' ', '(']);
    // A model may put its evidence first.
    let words =
        if before.split_once(':').map_or(before, |(_, rest)| rest).trim().is_empty() { text } else { before };
    match words.split_once([':', ']']).and_then(|(label, rest)| Some((kind_in(label)?, rest))) {
        Some((kind, rest)) => (Some(kind), rest.trim_start_matches(['*', ' '])),
        None => (None, words),
    }
}

/// `opened` is the file whose lines need no name.
pub(crate) fn claims(kept: &KeptBrief, opened: &Source) -> Vec<Claim> {
    let read = (kept.source != *opened).then(|| kept.source.to_string());
    claims_in(&kept.brief.lines, &kept.brief.model, read)
}

/// `read` is the file of the labels that name none.
pub(crate) fn claims_in(lines: &[BriefLine], model: &str, read: Option<String>) -> Vec<Claim> {
    let mut heading = None;
    let mut claims = Vec::new();
    for line in lines {
        if line.holds.is_none() && line.text.starts_with('#') {
            heading = kind_in(&line.text);
        }
        if line.holds != Some(true) {
            continue;
        }
        let quotes = line.evidence.iter().map(|evidence| Quote {
            place: Place { line: evidence.line, source: evidence.source.clone().or(read.clone()) },
            speaker: "Quoted".into(),
            text: evidence.quote.clone(),
        });
        let (kind, text) = split(line);
        let kind = kind.or(heading);
        let weight = if kind == Some(Kind::Intent) { 9 } else { 8 };
        let note = Note::new(kind.unwrap_or(Kind::Decided), weight, text.to_owned(), quotes.collect());
        claims.push(Claim { note: Note { by: model.to_owned(), ..note }, has_kind: kind.is_some() });
    }
    claims
}
