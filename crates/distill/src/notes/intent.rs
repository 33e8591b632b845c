//! What the person came for, and what else they spent the session on.

use xscript_agents::{gist, is_slight};
use xscript_query::{Relay, Via};

use super::choices::pick;
use super::exchange::{Exchange, Origin, Request, Said};
use super::note::{Kind, Note};
use super::prose::lower;
use super::terms::Terms;
use super::wording::YES;
use crate::cues::COMPLAINT;

const LONGEST_INTENT: usize = 420;
const MOST_LATER: usize = 3;
/// A later request counts if it took this many calls, and a tenth of all.
const FEWEST_CALLS: u64 = 15;
/// A request that changed nothing, and took no more calls or a longer report than this, was an errand.
const ERRAND_CALLS: u64 = 12;
const ERRAND_REPORT: usize = 700;

struct Wish {
    note: Note,
    /// With those of the turns that only kept it going.
    calls: u64,
    is_errand: bool,
    is_summary: bool,
}

#[derive(Default)]
pub(super) struct Wishes {
    wishes: Vec<Wish>,
    calls: u64,
}

impl Request {
    /// Whether it asks for something by name, unlike "yes", "commit" and "/model opus".
    pub(super) fn is_request(&self) -> bool {
        let text = self.said.text();
        let is_setting =
            self.origin == Origin::Person(Via::Command) && text.split(' ').count() <= 2 && text.len() < 30;
        !is_slight(&text) && !is_setting
    }
}

/// A relayed request as it is quoted.
pub(super) fn relayed(relay: Relay, place: &crate::Place, text: &str) -> Said {
    match relay {
        Relay::Plan => Said::written(relay.label(), place, text),
        Relay::Summary => {
            let start = text.find(gist(relay, text)).unwrap_or(0);
            Said::written(relay.label(), place, text[start..].split("\n\n").next().unwrap_or_default())
        }
        _ => Said::typed(relay.label(), place, text),
    }
}

fn note_of(request: &Request, exchange: &Exchange) -> Note {
    let said = &request.said;
    let mut words = said.opening(LONGEST_INTENT / 2);
    if let Some(heading) = said.sentences.first().filter(|first| first.is_label && said.sentences.len() > 1) {
        words = format!("{}: {words}", heading.text.trim_end_matches(':'));
    }
    let mut quotes = vec![said.quote_up_to(&words, LONGEST_INTENT)];
    // "Look into this", with an address, says nothing without what the agent found there.
    let own_words: Vec<&str> = words.split(' ').filter(|word| !word.contains("://")).collect();
    if words.contains("://") && Terms::of(&own_words.join(" ")).len() < 5 {
        quotes.extend(exchange.report().map(|report| report.quote(&report.opening(100))));
    }
    Note::quoting(Kind::Intent, 9, quotes)
}

impl Wishes {
    pub(super) fn add(&mut self, exchange: &Exchange, before: Option<&Exchange>) {
        self.calls += exchange.calls;
        let goes_on = |request: &Request| {
            let start = lower(&request.said.opening(40));
            let picked = before.and_then(Exchange::report).and_then(|reply| pick(reply, &request.said));
            let is_reaction = YES.is_in(&start) || COMPLAINT.is_in(&start) || picked.is_some();
            !self.wishes.is_empty() && request.is_spoken() && is_reaction
        };
        let request = exchange.requests.iter().find(|request| request.is_request() && !goes_on(request));
        let Some(request) = request else {
            if let Some(last) = self.wishes.last_mut() {
                last.calls += exchange.calls;
                last.is_errand &= exchange.changed.is_empty();
            }
            return;
        };
        let is_brief = exchange.report().is_some_and(|report| report.bytes <= ERRAND_REPORT);
        let is_small = (1..=ERRAND_CALLS).contains(&exchange.calls) && exchange.changed.is_empty();
        let is_errand = is_brief && is_small && request.is_spoken() && request.said.bytes < 200;
        let mut note = note_of(request, exchange);
        // A summary tells what the work was for, and the turn after it where that work was taken next.
        if let Some(summary) = self.wishes.pop_if(|last| last.is_summary) {
            note = Note::quoting(Kind::Intent, 9, [summary.note.quotes, note.quotes].concat());
        }
        let is_summary = request.origin == Origin::Relayed(Relay::Summary);
        let is_errand = is_errand && note.quotes.len() == 1;
        self.wishes.push(Wish { note, calls: exchange.calls, is_errand, is_summary });
        if self.wishes.len() > 200 {
            self.wishes = std::mem::take(self).chosen();
        }
    }

    /// The first that was more than an errand, and the later ones that took most work.
    fn chosen(mut self) -> Vec<Wish> {
        let first = self.wishes.iter().take(5).position(|wish| !wish.is_errand).unwrap_or(0);
        let mut later = self.wishes.split_off((first + 1).min(self.wishes.len()));
        let mut calls: Vec<u64> = later.iter().map(|wish| wish.calls).collect();
        calls.sort_unstable();
        let least = calls.iter().rev().nth(MOST_LATER).map_or(0, |calls| calls + 1);
        later.retain(|wish| wish.calls >= least.max(FEWEST_CALLS).max(self.calls / 10));
        later.iter_mut().for_each(|wish| wish.note.weight = 4);
        self.wishes.pop().into_iter().chain(later).collect()
    }

    pub(super) fn finish(self) -> Vec<Note> {
        self.chosen().into_iter().map(|wish| wish.note).collect()
    }
}
