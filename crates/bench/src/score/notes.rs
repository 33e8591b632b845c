//! Scores the notes of briefs against keys that list all that was rejected and left open.

use anstream::println;
use anyhow::Result;
use serde::Deserialize;
use xscript_distill::{Brief, DEFAULT_BRIEF_BYTES, NoteJson as Note};
use xscript_ledger::Kind;
use xscript_query::{Archive, Source};

use super::key::normal;

/// The weight of an item that is worth a reminder in six months.
const IMPORTANT: u8 = 2;

#[derive(Deserialize)]
pub struct NotesKey {
    session: String,
    intent: Intent,
    rejected: Vec<Item>,
    open: Vec<Item>,
}

#[derive(Deserialize)]
struct Intent {
    lines: Vec<u64>,
}

#[derive(Deserialize)]
struct Item {
    weight: u8,
    lines: Vec<u64>,
    names: Vec<String>,
}

impl Item {
    fn is_matched_by(&self, note: &Note) -> bool {
        let shares_line = note.source.is_none() && note.lines.iter().any(|line| self.lines.contains(line));
        shares_line && self.names.iter().any(|name| normal(&note.text).contains(&normal(name)))
    }
}

#[derive(Default)]
struct Score {
    sessions: usize,
    notes: usize,
    right_notes: usize,
    items: usize,
    found_items: usize,
    right_intents: usize,
    bytes: usize,
}

impl Score {
    fn add(&mut self, key: &NotesKey, brief: &Brief) {
        let of_kind = |kind| brief.notes.iter().filter(move |note| note.kind == kind);
        for (kind, items) in [(Kind::Rejected, &key.rejected), (Kind::Open, &key.open)] {
            self.notes += of_kind(kind).count();
            self.right_notes +=
                of_kind(kind).filter(|note| items.iter().any(|it| it.is_matched_by(note))).count();
            let important = || items.iter().filter(|item| item.weight == IMPORTANT);
            self.items += important().count();
            self.found_items +=
                important().filter(|it| of_kind(kind).any(|note| it.is_matched_by(note))).count();
        }
        let cites_intent = |note: &Note| note.lines.iter().any(|line| key.intent.lines.contains(line));
        self.right_intents += usize::from(of_kind(Kind::Intent).next().is_some_and(cites_intent));
        self.sessions += 1;
        self.bytes += brief.markdown.len();
    }

    fn print(&self, name: &str) {
        let share =
            |part: usize, all: usize| format!("{:.2} ({part}/{all})", part as f64 / all.max(1) as f64);
        let (precision, recall) = (share(self.right_notes, self.notes), share(self.found_items, self.items));
        let intent = format!("{}/{}", self.right_intents, self.sessions);
        println!("{name:24} {precision:16} {recall:16} {intent:7} {}", self.bytes / self.sessions.max(1));
    }
}

/// The keys take turns between two halves, so that rules can be developed on one and judged on the other.
pub fn score(archive: &Archive, keys: &[NotesKey]) -> Result<()> {
    let mut halves = [Score::default(), Score::default()];
    let mut all = Score::default();
    for (index, key) in keys.iter().enumerate() {
        let brief = Brief::of(&archive.conversation(&Source::of(&key.session))?, DEFAULT_BRIEF_BYTES)?;
        halves[index % 2].add(key, &brief);
        all.add(key, &brief);
    }
    println!("{:24} {:16} {:16} {:7} mean bytes", "Rejected and open", "precision", "recall", "intent");
    halves[0].print("keys 1, 3, 5, ...");
    halves[1].print("keys 2, 4, 6, ...");
    all.print("all");
    Ok(())
}
