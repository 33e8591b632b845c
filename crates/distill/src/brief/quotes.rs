//! Every sentence that a brief could quote, with its section and its worth.
//!
//! Worth goes by position: most of what matters is in the person's turns and in each turn's last reply, and within
//! those at the start and the end.

use std::collections::HashSet;

use xscript_query::Via;

use super::quote::{Quote, Section, sort_by_worth};
use super::sentences::{Sentence, sentences};
use crate::actions::clipped;
use crate::cues::{OPEN, REASONING, REJECTION};
use crate::item::{Content, Item};
use crate::markdown::{grind_summary, person};
use crate::window::Window;

const HUMAN: f64 = 2.5;
const MID_TURN: f64 = 0.15;
const PLAN: f64 = 0.4;
/// The opening, the pivots and the end count this many times.
const FAVOURED: f64 = 2.0;
const REASONED: f64 = 1.6;
const LABEL: f64 = 0.3;
/// What the last sentences of a turn are worth at least: the question to be answered is there.
const CLOSING: f64 = 0.4;
/// A shorter turn, such as "3 is better", means nothing without what it answers.
const LONGEST_BARE_REPLY: usize = 60;
const MOST_OPEN_TASKS: usize = 12;
/// Enough for a brief of fifty times the usual size.
const MOST_QUOTES: usize = 5000;

/// What is the same for every sentence of a turn.
struct Turn<'a> {
    item: &'a Item,
    text: &'a str,
    speaker: String,
    worth: f64,
    closing: f64,
    section: Section,
    /// Whether what it leaves open can still be open at the end.
    is_late: bool,
    /// The start of the person's answer to it.
    reply: &'a str,
}

/// Whether this is the numbered option that a reply such as "3 is better" names.
fn is_chosen(sentence: &str, reply: &str) -> bool {
    let (number, rest) = sentence.trim_start_matches('*').split_once(['.', ')']).unwrap_or_default();
    let is_option = (1..=2).contains(&number.len())
        && number.bytes().all(|it| it.is_ascii_digit())
        && rest.starts_with([' ', '*']);
    is_option && reply.split(|it: char| !it.is_ascii_alphanumeric()).any(|word| word == number)
}

impl Turn<'_> {
    fn quotes(&self, turn: usize) -> impl Iterator<Item = Quote> {
        let (sentences, is_human) = (sentences(self.text), self.item.is_human());
        let mut rank = 0.0_f64;
        let count = sentences.len();
        let quote = move |(index, sentence): (usize, Sentence<'_>)| {
            let is_closing = index + 2 >= count;
            let is_verdict = index == 0 && self.section == Section::Ending;
            let is_slight = !is_verdict && (sentence.is_label || (sentence.text.len() < 20 && !is_human));
            // "Done." takes no place from the sentence that says what was done.
            let by_position = (1.0 + rank).powf(if is_human { -0.7 } else { -0.5 }).max(if is_closing {
                self.closing
            } else {
                0.0
            });
            rank += if is_slight { 0.0 } else { 1.0 };
            let asks = is_closing && self.section == Section::Ending && sentence.text.ends_with(['?', '？']);
            let section = match self.section {
                Section::Intent => Section::Intent,
                _ if !is_slight && self.is_late && !is_human && (asks || OPEN.is_in(sentence.text)) => {
                    Section::Open
                }
                _ if !is_slight && REJECTION.is_in(sentence.text) => Section::Rejected,
                section => section,
            };
            let is_reasoned = section != self.section || REASONING.is_in(sentence.text);
            let worth = self.worth
                * by_position
                * if is_reasoned { REASONED } else { 1.0 }
                * if is_slight { LABEL } else { 1.0 };
            let worth = if is_chosen(sentence.text, self.reply) { worth.max(HUMAN) } else { worth };
            let (place, speaker, text) =
                (self.item.place.clone(), self.speaker.clone(), sentence.text.to_owned());
            Quote { section, turn, index, place, speaker, text, worth }
        };
        sentences.into_iter().enumerate().map(quote)
    }
}

/// The items of a to-do list that are not ticked off.
fn open_tasks(list: &str, item: &Item, turn: usize) -> Vec<Quote> {
    // A list of one is an update to a single task, and says nothing of the others.
    if list.lines().filter(|line| line.starts_with("- [")).count() <= 1 {
        return Vec::new();
    }
    let quote = |(index, task)| Quote {
        section: Section::Open,
        turn,
        index,
        place: item.place.clone(),
        speaker: "To do".into(),
        text: clipped(task, 200),
        worth: 1.5,
    };
    let tasks = list.lines().filter_map(|line| line.strip_prefix("- [ ] "));
    tasks.take(MOST_OPEN_TASKS).enumerate().map(quote).collect()
}

/// The best quotes so far, each text once.
#[derive(Default)]
struct Shortlist(Vec<Quote>);

impl Shortlist {
    fn add(&mut self, quote: Quote) {
        self.0.push(quote);
        if self.0.len() >= 2 * MOST_QUOTES {
            self.drop_repeats();
            sort_by_worth(&mut self.0);
            self.0.truncate(MOST_QUOTES);
        }
    }

    fn drop_repeats(&mut self) {
        let mut seen = HashSet::new();
        self.0.retain(|quote| seen.insert(quote.text.clone()));
    }
}

/// Gathers the quotes. Turns are numbered from 0, in the order that they were pushed.
#[derive(Default)]
pub(super) struct Candidates {
    window: Window,
    /// The number of the window's first turn.
    start: usize,
    opening: Option<usize>,
    first_reply: Option<usize>,
    /// Those of the last to-do list.
    open_tasks: Vec<Quote>,
    shortlist: Shortlist,
}

impl Candidates {
    pub(super) fn push(&mut self, item: Item) {
        match &item.content {
            Content::Actions { .. } | Content::Injected { .. } | Content::Subagent { .. } => return,
            Content::Plan { text } if !item.abandoned => {
                self.open_tasks = open_tasks(text, &item, self.start + self.window.items().len());
            }
            _ => {}
        }
        let due = self.window.push(item);
        if due > 0 {
            self.quote(due);
        }
    }

    pub(super) fn finish(mut self) -> Vec<Quote> {
        self.quote(self.window.items().len());
        self.shortlist.0.splice(..0, self.open_tasks);
        self.shortlist.drop_repeats();
        self.shortlist.0
    }

    /// Takes the quotes of the oldest turns in the window. Only the last window holds the end of the session.
    fn quote(&mut self, due: usize) {
        let items = self.window.items();
        let start = self.start;
        let is_last = due == items.len();
        let live = |is_wanted: fn(&Item) -> bool| {
            (start..start + items.len())
                .filter(move |turn| !items[turn - start].abandoned && is_wanted(&items[turn - start]))
        };
        let has_substance =
            |item: &Item| matches!(&item.content, Content::Human { text, .. } if text.len() > 15);
        let opening = self.opening.or(live(has_substance).next()).or(live(Item::is_human).next());
        let first_reply = self.first_reply.or(live(Item::is_human).find(|&index| Some(index) > opening));
        let is_reply = |item: &Item| matches!(item.content, Content::Assistant { .. });
        let ending = if is_last { live(is_reply).next_back() } else { None };
        let late = if is_last { live(Item::is_human).nth_back(2).unwrap_or(0) } else { usize::MAX };
        let quotes = &mut self.shortlist;
        for (index, item) in (start..).zip(&items[..due]) {
            let next = items.get(index - start + 1).map(|next| &next.content);
            let reply = if let Some(Content::Human { text, .. }) = next { text.as_str() } else { "" };
            let is_answered_barely = (1..=LONGEST_BARE_REPLY).contains(&reply.len());
            // What the model first made of the request belongs to the opening.
            let answer = if first_reply == Some(index + 1) { FAVOURED } else { 1.0 };
            let closing = if is_answered_barely { 2.0 * CLOSING } else { CLOSING };
            let turn = |text, speaker: &str, worth| Turn {
                item,
                text,
                speaker: speaker.into(),
                worth,
                closing,
                section: Section::Decisions,
                is_late: index >= late,
                reply: if item.is_human() {
                    ""
                } else {
                    &reply[..reply.floor_char_boundary(LONGEST_BARE_REPLY)]
                },
            };
            let whole = |section, speaker: &str, text, worth| Quote {
                section,
                turn: index,
                index: 0,
                place: item.place.clone(),
                speaker: speaker.into(),
                text,
                worth,
            };
            let turn = match &item.content {
                Content::Human { text, .. } if item.abandoned => {
                    Turn { section: Section::Rejected, ..turn(text, "**Human**, then rewound", 1.0) }
                }
                _ if item.abandoned => continue,
                Content::Human { text, via, .. } if Some(index) == opening => {
                    Turn { section: Section::Intent, ..turn(text, &person(*via, false), HUMAN * FAVOURED) }
                }
                Content::Human { text, via, pivot } => {
                    let section = if *via == Via::Refusal { Section::Rejected } else { Section::Decisions };
                    Turn {
                        section,
                        closing: CLOSING,
                        ..turn(text, &person(*via, *pivot), if *pivot { HUMAN * FAVOURED } else { HUMAN })
                    }
                }
                Content::Assistant { text } if Some(index) == ending => {
                    Turn { section: Section::Ending, ..turn(text, "Assistant", FAVOURED) }
                }
                Content::Assistant { text } => {
                    turn(text, "Assistant", if reply.is_empty() { MID_TURN } else { answer })
                }
                Content::Question { text } => turn(text, "Question", 1.0),
                Content::Plan { text } if !text.starts_with("- [") => {
                    Turn { closing: 0.0, is_late: false, ..turn(text, "Plan", PLAN) }
                }
                Content::Refused { tool, text } => {
                    quotes.add(whole(
                        Section::Rejected,
                        "Refused",
                        clipped(&format!("{tool} {text}"), 120),
                        1.5,
                    ));
                    continue;
                }
                Content::Grind(grind) => {
                    quotes.add(whole(Section::Decisions, "Grind", grind_summary(grind), 1.0));
                    continue;
                }
                _ => continue,
            };
            turn.quotes(index).for_each(|quote| quotes.add(quote));
        }
        self.opening = opening;
        self.first_reply = first_reply;
        self.start += due;
        self.window.remove(due);
    }
}
