//! The files in which a session's entries are kept, and the briefs of earlier releases as entries.

use jiff::Timestamp;

use crate::brief::{BriefLine, ModelBrief};
use crate::entry::{Author, Change, Entry, Reading, read_entries};
use crate::statement::{Kind, Quote, Statement};

const BRIEF: &str = "xscriptd/brief";

/// The name of the file that one machine appends to.
pub fn ledger_name(machine: &str) -> String {
    format!("{BRIEF}-ledger/{machine}")
}

/// The name of the file whose versions are the briefs that releases 0.1.0 and 0.2.0 kept.
pub fn brief_name(part: Option<&str>) -> String {
    part.map_or(BRIEF.into(), |part| format!("{BRIEF}/{part}"))
}

fn kind_in(label: &str) -> Option<Kind> {
    Kind::named(label.trim_matches(|it: char| !it.is_alphabetic()))
}

/// Its words without its evidence, unless the model put that first.
fn words_of(line: &BriefLine) -> &str {
    let text = line.text.trim_start_matches(['-', '*', '#', ' ']);
    let starts = line.evidence.iter().filter_map(|evidence| match &evidence.source {
        Some(source) => text.find(&format!("[{source}:")),
        None => text.find(&format!("[L{}]", evidence.line)),
    });
    let before = starts.min().map_or(text, |start| &text[..start]).trim_end_matches([' ', '(']);
    let after_label = before.split_once(':').map_or(before, |(_, rest)| rest);
    if after_label.trim().is_empty() { text } else { before }
}

/// One that names no kind, on its line or in its heading, is filed as decided.
fn statement_of(session: &str, line: &BriefLine, heading: Option<Kind>) -> Statement {
    let words = words_of(line);
    let (kind, text) = match words.split_once([':', ']']) {
        Some((label, rest)) if let Some(kind) = kind_in(label) => (kind, rest.trim_start_matches(['*', ' '])),
        _ => (heading.unwrap_or(Kind::Decided), words),
    };
    let quotes = line.evidence.iter().map(|evidence| Quote {
        version: evidence.version.clone(),
        line: evidence.line,
        speaker: "Quoted".into(),
        text: evidence.quote.clone(),
    });
    Statement::new(session, kind, text.to_owned(), None, quotes.collect())
}

fn changes_of(session: &str, brief: ModelBrief) -> Vec<Change> {
    let mut changes = Vec::new();
    let mut heading = None;
    for line in &brief.lines {
        match line.holds {
            None if line.text.starts_with('#') => heading = kind_in(&line.text),
            Some(true) => changes.push(Change::Add(statement_of(session, line, heading))),
            _ => {}
        }
    }
    changes.push(Change::Read(Reading {
        title: brief.title().map(str::to_owned),
        basis: brief.read,
        reach: None,
        max_bytes: brief.max_bytes,
        is_afresh: true,
        failed: brief.lines.into_iter().filter(|line| line.holds == Some(false)).collect(),
    }));
    changes
}

/// What `bytes` of a session's file with either name hold. `written` is when that version began.
pub fn entries_in(session: &str, name: &str, written: Timestamp, bytes: &[u8]) -> Vec<Entry> {
    if name.starts_with(&ledger_name("")) {
        return read_entries(bytes);
    }
    let Ok(brief) = serde_json::from_slice::<ModelBrief>(bytes) else { return Vec::new() };
    let part = name.strip_prefix(&brief_name(Some(""))).map(str::to_owned);
    let by = Author::Model(brief.model.clone());
    let entry = |change| Entry { at: written, by: by.clone(), part: part.clone(), change };
    changes_of(session, brief).into_iter().map(entry).collect()
}
