//! One page of quotes. It selects and never rewrites, so it invents nothing.

mod facts;
mod quotes;
mod sentences;

use std::collections::HashSet;

use serde::Serialize;
use xscript_query::printable::{is_unprintable_in_block, spelled_out};

pub use self::facts::Fact;
use self::facts::Facts;
use crate::Distillate;
use crate::item::Place;

/// The size of a brief unless another is asked for.
pub const DEFAULT_BRIEF_BYTES: usize = 8000;
/// The facts from the tool calls get at most this part of the page.
const FACTS_SHARE: usize = 8;
/// Shorter sentences are not worth more for being shorter still.
const SHORT_SENTENCE: usize = 60;
const GAP: &str = " … ";

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
#[serde(rename_all = "snake_case")]
enum Section {
    Intent,
    Decisions,
    Rejected,
    Open,
    Ending,
}

impl Section {
    fn heading(self) -> &'static str {
        match self {
            Section::Intent => "\n## Intent\n",
            // A confident diagnosis is often overturned, so the order is kept and said.
            Section::Decisions => {
                "\n## Decisions and pivots, in order (later ones may overturn earlier ones)\n"
            }
            Section::Rejected => "\n## Rejected or deferred\n",
            Section::Open => "\n## Still open\n",
            Section::Ending => "\n## How it ended\n",
        }
    }
}

#[derive(Clone, Debug, Serialize)]
struct Quote {
    section: Section,
    #[serde(skip)]
    turn: usize,
    /// Its place among the sentences of its turn.
    #[serde(skip)]
    index: usize,
    #[serde(flatten)]
    place: Place,
    #[serde(serialize_with = "without_emphasis")]
    speaker: String,
    text: String,
    #[serde(skip)]
    worth: f64,
}

fn without_emphasis<S: serde::Serializer>(speaker: &str, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.serialize_str(&speaker.replace('*', ""))
}

impl Quote {
    fn lead(&self) -> String {
        format!("- {} {}: ", self.place, self.speaker)
    }
}

/// The person's intent, the decisions, what was rejected, what is open and how it ended, in their own words.
///
/// As JSON it is `{session, markdown, quotes: [{section, line, speaker, text}], facts}`.
#[derive(Clone, Debug, Serialize)]
pub struct Brief {
    session: String,
    markdown: String,
    quotes: Vec<Quote>,
    facts: Facts,
}

impl Brief {
    /// The quotes, in the order of the page.
    pub fn turns(&self) -> impl Iterator<Item = Quoted<'_>> {
        turns(&self.quotes)
    }

    /// What the tool calls prove, under each label.
    pub fn facts(&self) -> impl Iterator<Item = (String, &[Fact])> {
        self.facts.labelled()
    }

    /// The page.
    pub fn markdown(&self) -> String {
        self.markdown.clone()
    }
}

/// What a text takes once its control characters are spelled out for a terminal.
fn printed_length(text: &str) -> usize {
    spelled_out(text, is_unprintable_in_block).len()
}

/// The quotes worth most for their length that fit in `room`, in the order of the page.
fn select(mut quotes: Vec<Quote>, mut room: usize) -> Vec<Quote> {
    let density = |quote: &Quote| quote.worth / (quote.text.len().max(SHORT_SENTENCE) as f64).sqrt();
    quotes.sort_by(|one, other| density(other).total_cmp(&density(one)).then(other.turn.cmp(&one.turn)));
    let (mut sections, mut turns) = (HashSet::new(), HashSet::new());
    quotes.retain(|quote| {
        let heading = if sections.contains(&quote.section) { 0 } else { quote.section.heading().len() };
        let lead = if turns.contains(&(quote.section, quote.turn)) {
            GAP.len()
        } else {
            printed_length(&quote.lead()) + 1
        };
        let Some(left) = room.checked_sub(heading + lead + printed_length(&quote.text)) else { return false };
        room = left;
        sections.insert(quote.section);
        turns.insert((quote.section, quote.turn));
        true
    });
    quotes.sort_by_key(|quote| (quote.section, quote.turn, quote.index));
    quotes
}

/// What a brief quotes of one turn.
#[derive(Clone, Debug)]
pub struct Quoted<'a> {
    /// The heading that it stands under.
    pub section: &'static str,
    /// Its line.
    pub place: &'a Place,
    /// Who spoke, as Markdown.
    pub speaker: &'a str,
    /// The sentences, with `…` where some are left out.
    pub text: String,
}

fn turns(quotes: &[Quote]) -> impl Iterator<Item = Quoted<'_>> {
    quotes.chunk_by(|one, next| (one.section, one.turn) == (next.section, next.turn)).map(|turn| {
        let mut text = turn[0].text.clone();
        for pair in turn.windows(2) {
            text.extend([if pair[0].index + 1 == pair[1].index { " " } else { GAP }, &pair[1].text]);
        }
        let section = turn[0].section.heading().trim_matches(['\n', '#', ' ']);
        Quoted { section, place: &turn[0].place, speaker: &turn[0].speaker, text }
    })
}

fn render(quotes: &[Quote]) -> String {
    let line = |Quoted { place, speaker, text, .. }| format!("- {place} {speaker}: {text}\n");
    let sections = quotes.chunk_by(|one, next| one.section == next.section);
    sections
        .map(|section| {
            section[0].section.heading().to_owned() + &turns(section).map(line).collect::<String>()
        })
        .collect()
}

impl Distillate {
    /// A brief whose Markdown is at most `max_bytes` long.
    pub fn brief(&self, max_bytes: usize) -> Brief {
        let facts = Facts::of(&self.deeds, max_bytes / FACTS_SHARE);
        let mut room = max_bytes;
        let mut if_it_fits = |text: String| {
            room.checked_sub(printed_length(&text)).map(|left| room = left).map_or(String::new(), |()| text)
        };
        let (heading, footing) = (if_it_fits(self.heading()), if_it_fits(facts.markdown()));
        let quotes = select(quotes::quotes(&self.items), room);
        Brief {
            session: self.session.id.clone(),
            markdown: heading + &render(&quotes) + &footing,
            quotes,
            facts,
        }
    }
}
