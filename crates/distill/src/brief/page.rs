//! Fits a brief to its page.

use serde::Serialize;
use xscript_query::{Conversation, KeptBrief};
use xscript_text::printable::block;
use xscript_text::units::{agreeing, count, moment};

use super::facts::{Fact, Facts};
use crate::markdown;
use crate::model::Page;
use crate::notes::{Kind, Note, Quote, RULES};

/// The facts from the tool calls get at most this part of the page.
const FACTS_SHARE: usize = 8;
const NONE_FOUND: &str = "None found.\n";
/// Room for the line that says what was left out.
const FOOTNOTE_BYTES: usize = 70;

/// A quote under the name that its section had in release 0.1.0.
#[derive(Clone, Debug, Serialize)]
struct SectionQuote {
    section: &'static str,
    #[serde(flatten)]
    quote: Quote,
}

/// What the person wanted, turned down, left open and chose, and how it ended.
///
/// As JSON it is `{session, title, notes, markdown, quotes, facts}`, and with a model's brief also what [`Page`] has.
#[derive(Clone, Debug, Serialize)]
pub struct Brief {
    session: String,
    /// What the session was about.
    pub title: String,
    /// In the order of the page.
    pub notes: Vec<Note>,
    /// How many notes did not fit.
    pub left_out: usize,
    pub markdown: String,
    quotes: Vec<SectionQuote>,
    facts: Facts,
    #[serde(flatten)]
    by_model: Option<Page>,
    /// Who wrote it and how far it can be trusted, if a model did.
    #[serde(skip)]
    pub provenance: Option<String>,
}

fn old_section(kind: Kind) -> &'static str {
    match kind {
        Kind::Intent => "intent",
        Kind::Rejected => "rejected",
        Kind::Open => "open",
        Kind::Decided => "decisions",
        Kind::Outcome => "ending",
    }
}

fn provenance(kept: &KeptBrief) -> String {
    let mut text = format!("Written by the model {} on {}.", kept.brief.model, moment(kept.written));
    let failed = kept.brief.lines.iter().filter(|line| line.holds == Some(false)).count();
    if failed > 0 {
        let (its, is) = (agreeing(failed, "its", "their"), agreeing(failed, "is", "are"));
        text += &format!(" {} failed {its} check and {is} left out.", count(failed, "claim"));
    }
    if kept.stale {
        text += " Stale: the session has changed since, and notes by the rules cover the rest.";
    }
    text
}

fn bullet(note: &Note, marks_rules: bool) -> String {
    let places: Vec<String> = note.places().map(|place| place.to_string()).collect();
    let mark = if marks_rules && note.by == RULES { " (by the rules)" } else { "" };
    format!("- {}{mark} {}\n", note.text, places.join(" "))
}

fn sections(notes: &[Note], all: &[Note], marks_rules: bool) -> String {
    let mut text = String::new();
    for kind in Kind::ALL {
        let bullets: String =
            notes.iter().filter(|it| it.kind == kind).map(|it| bullet(it, marks_rules)).collect();
        let is_empty = all.iter().all(|note| note.kind != kind) && kind <= Kind::Open;
        if is_empty || !bullets.is_empty() {
            text += &format!("\n## {}\n{}", kind.heading(), if is_empty { NONE_FOUND } else { &bullets });
        }
    }
    text
}

/// The heaviest notes that fit in `room`, in the order that they had.
fn fitting(all: &[Note], room: usize, marks_rules: bool) -> Vec<Note> {
    if block(&sections(all, all, marks_rules)).len() <= room {
        return all.to_vec();
    }
    let mut room = room.saturating_sub(sections(&[], all, marks_rules).len() + FOOTNOTE_BYTES);
    let mut order: Vec<usize> = (0..all.len()).collect();
    order.sort_by_key(|&index| std::cmp::Reverse((all[index].weight, index)));
    let mut kinds = Vec::new();
    order.retain(|&index| {
        let note = &all[index];
        let heading =
            if kinds.contains(&note.kind) { 0 } else { "\n## \n".len() + note.kind.heading().len() };
        let Some(left) = room.checked_sub(heading + block(&bullet(note, marks_rules)).len()) else {
            return false;
        };
        room = left;
        kinds.push(note.kind);
        true
    });
    order.sort_unstable();
    order.into_iter().map(|index| all[index].clone()).collect()
}

impl Brief {
    pub(super) fn new(
        conversation: &Conversation<'_>,
        kept: Option<&KeptBrief>,
        all: Vec<Note>,
        facts: &Facts,
        max_bytes: usize,
    ) -> Brief {
        let session = conversation.session();
        let by_model = kept.and_then(|kept| kept.brief.title()).filter(|_| session.name.is_none());
        let title =
            by_model.map(str::to_owned).or(conversation.own_title()).unwrap_or("Untitled session".into());
        let provenance = kept.map(provenance);
        let mut markdown = markdown::heading(conversation, &title);
        markdown.extend(provenance.iter().map(|text| format!("\n> {text}\n")));
        let facts = facts.within(max_bytes / FACTS_SHARE);
        let footing = facts.markdown();
        let room = max_bytes.saturating_sub(block(&markdown).len() + block(&footing).len());
        let notes = fitting(&all, room, kept.is_some());
        markdown += &sections(&notes, &all, kept.is_some());
        markdown += &footing;
        let left_out = all.len() - notes.len();
        if left_out > 0 {
            markdown += &format!("\n{} left out; `brief --max-bytes` makes room.\n", count(left_out, "note"));
        }
        markdown.truncate(markdown.floor_char_boundary(max_bytes));
        let mut quotes = Vec::new();
        for note in &notes {
            let section = old_section(note.kind);
            quotes.extend(note.quotes.iter().map(|quote| SectionQuote { section, quote: quote.clone() }));
        }
        let by_model = kept.map(Page::of);
        Brief {
            session: session.id.clone(),
            title,
            notes,
            left_out,
            markdown,
            quotes,
            facts,
            by_model,
            provenance,
        }
    }

    /// What the tool calls prove, under each label.
    pub fn facts(&self) -> impl Iterator<Item = (String, &[Fact])> {
        self.facts.labelled()
    }
}
