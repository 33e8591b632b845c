//! One page of quotes. It selects and never rewrites, so it invents nothing.

mod facts;
mod quote;
mod quotes;
mod sentences;

use std::collections::HashSet;

use serde::Serialize;
use xscript_query::{Conversation, Error};
use xscript_text::printable::{is_unprintable_in_block, spelled_out};

pub use self::facts::Fact;
use self::facts::{Calls, Facts};
use self::quote::{Quote, sort_by_worth};
use self::quotes::Candidates;
use crate::distiller::distil;
use crate::item::{Item, Place};
use crate::markdown;

/// The size of a brief unless another is asked for.
pub const DEFAULT_BRIEF_BYTES: usize = 8000;
/// The facts from the tool calls get at most this part of the page.
const FACTS_SHARE: usize = 8;
const GAP: &str = " … ";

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
    sort_by_worth(&mut quotes);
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

/// What a brief of any size is chosen from. It takes a few megabytes at most.
pub struct Highlights {
    session: String,
    pub(crate) heading: String,
    quotes: Vec<Quote>,
    calls: Calls,
}

impl Highlights {
    /// Reads the whole conversation. Secrets are masked if they are in `conversation`.
    pub fn of(conversation: &Conversation<'_>) -> Result<Highlights, Error> {
        Highlights::watching(conversation, &mut |_| {})
    }

    pub(crate) fn watching(
        conversation: &Conversation<'_>,
        watch: &mut dyn FnMut(&Item),
    ) -> Result<Highlights, Error> {
        let mut calls = Calls::default();
        let mut candidates = Candidates::default();
        distil(conversation, &mut |deed| calls.add(deed), &mut |item| {
            watch(&item);
            candidates.push(item);
            Ok::<_, Error>(())
        })?;
        let session = conversation.session().id.clone();
        Ok(Highlights {
            session,
            heading: markdown::heading(conversation),
            quotes: candidates.finish(),
            calls,
        })
    }

    /// A brief whose Markdown is at most `max_bytes` long.
    pub fn brief(&self, max_bytes: usize) -> Brief {
        let facts = Facts::of(&self.calls, max_bytes / FACTS_SHARE);
        let mut room = max_bytes;
        let mut if_it_fits = |text: String| {
            room.checked_sub(printed_length(&text)).map(|left| room = left).map_or(String::new(), |()| text)
        };
        let (heading, footing) = (if_it_fits(self.heading.clone()), if_it_fits(facts.markdown()));
        let quotes = select(self.quotes.clone(), room);
        Brief {
            session: self.session.clone(),
            markdown: heading + &render(&quotes) + &footing,
            quotes,
            facts,
        }
    }
}
