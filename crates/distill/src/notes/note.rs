//! One thing worth remembering of a session.

use serde::{Deserialize, Serialize};

use super::terms::Terms;
use crate::item::Place;

/// The `by` of a note that no model wrote.
pub const RULES: &str = "rules";
/// An open note of no more weight than this, such as "not pushed yet", is true only for a while.
pub(crate) const PASSING: u8 = 4;
const MOST_LINES: usize = 4;

/// What a note is about. The order is that of a page.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Kind {
    Intent,
    /// What was turned down or undone.
    Rejected,
    /// What was still undone at the end.
    Open,
    Decided,
    Outcome,
}

impl Kind {
    /// In the order of a page.
    pub const ALL: [Kind; 5] = [Kind::Intent, Kind::Rejected, Kind::Open, Kind::Decided, Kind::Outcome];

    /// What stands above its notes.
    pub fn heading(self) -> &'static str {
        match self {
            Kind::Intent => "Intent",
            Kind::Rejected => "Rejected",
            Kind::Open => "Open",
            Kind::Decided => "Decided",
            Kind::Outcome => "Outcome",
        }
    }

    /// As it is in JSON.
    pub fn name(self) -> &'static str {
        match self {
            Kind::Intent => "intent",
            Kind::Rejected => "rejected",
            Kind::Open => "open",
            Kind::Decided => "decided",
            Kind::Outcome => "outcome",
        }
    }

    /// The kind with this name, in any case.
    pub fn named(name: &str) -> Option<Kind> {
        Kind::ALL.into_iter().find(|kind| kind.heading().eq_ignore_ascii_case(name))
    }
}

/// Words of the transcript that a note rests on.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Quote {
    #[serde(flatten)]
    pub place: Place,
    pub speaker: String,
    /// The words, without their Markdown.
    pub text: String,
}

/// It stands alone, names its subject, and cites its lines.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Note {
    pub kind: Kind,
    /// One line of plain text.
    pub text: String,
    /// One to four physical lines.
    pub lines: Vec<u64>,
    /// The file of those lines, unless it is the one that was opened.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub source: Option<String>,
    /// `rules`, or a model's name.
    pub by: String,
    pub quotes: Vec<Quote>,
    /// From 1 to 9. The lightest go first when a page is full.
    pub weight: u8,
}

impl Note {
    /// The first quote decides which file is cited.
    pub(crate) fn new(kind: Kind, weight: u8, text: String, quotes: Vec<Quote>) -> Note {
        let source = quotes.first().and_then(|quote| quote.place.source.clone());
        let mut lines = Vec::new();
        for Quote { place, .. } in &quotes {
            if place.source == source && !lines.contains(&place.line) && lines.len() < MOST_LINES {
                lines.push(place.line);
            }
        }
        lines.sort_unstable();
        Note { kind, text, lines, source, by: RULES.into(), quotes, weight }
    }

    /// A note that is its quotes, each after the name of its speaker.
    pub(crate) fn quoting(kind: Kind, weight: u8, quotes: Vec<Quote>) -> Note {
        let text = quotes.iter().map(Quote::attributed).collect::<Vec<_>>().join(" ");
        Note::new(kind, weight, text, quotes)
    }

    /// Puts a few words of explanation in front.
    pub(crate) fn introduced(self, lead: &str) -> Note {
        Note { text: format!("{lead} {}", self.text), ..self }
    }

    /// The words that say what it is about, without those that the rules put around them.
    pub(crate) fn terms(&self) -> Terms {
        match self.by == RULES {
            true => {
                Terms::of(&self.quotes.iter().map(|quote| quote.text.as_str()).collect::<Vec<_>>().join(" "))
            }
            false => Terms::of(&self.text),
        }
    }

    /// Its lines, as they are cited.
    pub fn places(&self) -> impl Iterator<Item = Place> {
        self.lines.iter().map(|&line| Place { line, source: self.source.clone() })
    }
}

impl Quote {
    pub(crate) fn attributed(&self) -> String {
        format!("{}: “{}”", self.speaker, self.text)
    }
}
