//! What led up to one session's work on some code.

use serde::Serialize;
use xscript_agents::{Relay, gist, is_slight, unwrapped};
use xscript_ledger::Form;
use xscript_query::authors::{Author, Prose, Said, Speaker};
use xscript_query::notes::{Note, Origins};
use xscript_query::{Archive, Citation, Error};

use super::excerpts::{is_list, paragraphs, problem_in, without_announcements};
use super::logs::folded;
use super::topic::Topic;
use crate::actions::clipped;
use crate::item::typed;

const LONGEST_QUOTE: usize = 400;
/// A shorter turn, such as "yes, the second one", leans on the one before it.
const SHORTEST_REQUEST: usize = 25;
/// An earlier request is shown too if it is so many times more about the code than the last.
const CLEARLY_BETTER: f64 = 1.5;
/// What is said a passage further from the work counts for this much.
const NEARNESS: f64 = 0.97;
/// The same for a request, with each later one between it and the work.
const REQUEST_NEARNESS: f64 = 0.9;
/// However far back it is, a request can win by being much more about the code.
const LEAST_REQUEST_NEARNESS: f64 = 0.4;
const AFTERWARDS_DISTANCE: usize = 10;
const LIST_DISTANCE: usize = 20;
/// What the agent says that it will do next counts for this much.
const ANNOUNCED: f64 = 0.25;
/// A shorter request, such as "looks good, finish the design", seldom has room for a reason.
const SHORTEST_REASON: usize = 60;

#[derive(Clone, Debug, PartialEq, Serialize)]
pub(super) struct Words {
    pub(super) text: String,
    #[serde(serialize_with = "typed")]
    pub(super) citation: Citation,
}

#[derive(Clone, Debug, Default)]
pub(super) struct Story {
    /// The request in the session that made the plan.
    pub(super) planned: Option<Words>,
    /// An earlier request that is more about the code than the last.
    pub(super) origin: Option<Words>,
    /// The last one before the work.
    pub(super) request: Option<Words>,
    /// What the plan says that it is for.
    pub(super) problem: Option<Words>,
    pub(super) agent: Option<Words>,
    /// The request that the agent was answering with those words.
    pub(super) answered: Option<Words>,
    is_request_a_log: bool,
    /// Those that rest on this stretch of work, open or closed, oldest first.
    pub(super) notes: Vec<Note>,
    /// What its sessions left open, wherever they did.
    pub(super) left_open: Vec<Note>,
}

fn words(said: &Said, text: &str) -> Words {
    Words { text: clipped(text, LONGEST_QUOTE), citation: said.citation.clone() }
}

fn is_request(said: &Said) -> bool {
    matches!(said.speaker, Speaker::Person | Speaker::Relay)
}

fn is_plan(said: &Said) -> bool {
    matches!(said.speaker, Speaker::Relay | Speaker::Proposal)
        && said.text.lines().any(|it| it.starts_with('#'))
}

fn is_stop_with(note: &Note, words: &Citation) -> bool {
    note.form == Some(Form::Stop) && note.citations().contains(words)
}

fn as_request(said: &Said) -> Words {
    let text = match unwrapped(&said.text) {
        "" => &said.text,
        text => text,
    };
    match said.speaker {
        Speaker::Relay if text.contains("Primary Request and Intent") => {
            words(said, gist(Relay::Summary, text))
        }
        Speaker::Relay if is_plan(said) => words(said, gist(Relay::Plan, text)),
        // What can be shown whole is.
        _ if text.len() <= LONGEST_QUOTE => words(said, text),
        _ => words(said, &folded(text).unwrap_or(text.to_owned())),
    }
}

/// The places of the requests in a session's prose.
struct Requests {
    last: usize,
    /// The one that is most about the code, which may be the last.
    best: usize,
    /// The first after the work, or the end.
    next: usize,
}

impl Requests {
    fn in_prose(said: &[Said], topic: &Topic) -> Option<Requests> {
        let is_request = |place: &usize| is_request(&said[*place]);
        let work = said.iter().take_while(|it| it.is_before).count();
        let all: Vec<usize> = (0..work).filter(is_request).collect();
        let text = |place: usize| unwrapped(&said[place].text);
        let telling = || all.iter().copied().filter(|&place| !is_slight(text(place)));
        let last = telling().next_back().or(all.last().copied())?;
        let score = |place: usize| topic.score(text(place));
        let nearest_first = || telling().rev().filter(|&place| place < last);
        let margin = if text(last).len() < SHORTEST_REASON { 1.0 / CLEARLY_BETTER } else { CLEARLY_BETTER };
        let mut to_beat = margin * score(last);
        let mut best = None;
        for (distance, place) in nearest_first().enumerate() {
            let weighed = score(place) * REQUEST_NEARNESS.powf(distance as f64).max(LEAST_REQUEST_NEARNESS);
            if weighed > to_beat {
                to_beat = weighed;
                best = Some(place);
            }
        }
        if best.is_none() && text(last).len() < SHORTEST_REQUEST && score(last) == 0.0 {
            best = nearest_first().find(|&place| text(place).len() >= SHORTEST_REQUEST);
        }
        let best = best.unwrap_or(last);
        Some(Requests { last, best, next: (work..said.len()).find(is_request).unwrap_or(said.len()) })
    }
}

struct Paragraph<'a> {
    /// That of its reply.
    place: usize,
    text: &'a str,
    score: f64,
}

/// The paragraph of the agent's replies that is most about the code, and of like ones the nearest to the work.
fn explanation<'a>(stretch: &'a [Said], topic: &Topic) -> Option<Paragraph<'a>> {
    let work = stretch.iter().take_while(|it| it.is_before).count();
    let mut best: Option<Paragraph<'_>> = None;
    for (place, said) in stretch.iter().enumerate().filter(|(_, it)| it.speaker == Speaker::Agent) {
        // What is said afterwards mostly tells what was done, and not why.
        let distance = if said.is_before { work - place } else { AFTERWARDS_DISTANCE + place - work };
        for paragraph in paragraphs(&said.text) {
            let distance = distance + if is_list(paragraph) { LIST_DISTANCE } else { 0 };
            let told = topic.score(&without_announcements(paragraph));
            let about = told.max(ANNOUNCED * topic.score(paragraph));
            let score = (0.01 + about) * NEARNESS.powf(distance as f64);
            if best.as_ref().is_none_or(|best| score > best.score) {
                best = Some(Paragraph { place, text: paragraph, score });
            }
        }
    }
    best
}

impl Story {
    fn add_notes(&mut self, archive: &Archive, prose: &Prose, requests: &Requests) -> Result<(), Error> {
        let first = &prose.said[requests.best].citation;
        let end = prose.said.get(requests.next).map_or(u64::MAX, |next| next.citation.line);
        let is_within = |it: &Citation| it.source == first.source && (first.line..end).contains(&it.line);
        let notes = archive.notes(std::slice::from_ref(&prose.session), Origins::LedgerAndRules)?.notes;
        for note in
            notes.into_iter().filter(|note| note.kind.can_change() && !note.is_covered && note.part.is_none())
        {
            // It would only give the request a second time.
            let is_request = note.form == Some(Form::Stop) && !is_within(&note.citation);
            if !is_request && note.citations().iter().any(is_within) {
                self.notes.push(note);
            } else if note.kind == xscript_ledger::Kind::Open {
                self.left_open.push(note);
            }
        }
        Ok(())
    }

    /// `about` has words that tell of the code.
    pub(super) fn of(archive: &Archive, author: &Author, about: &str) -> Result<Story, Error> {
        let mut story = Story::default();
        let prose = archive.prose_around(author)?;
        let said = &prose.said;
        let topic = Topic::new(about, said);
        let Some(mut requests) = Requests::in_prose(said, &topic) else { return Ok(story) };
        // With no edit to go by, the last request before the commit is no likelier than any other.
        if !author.has_edited {
            requests.last = requests.best;
        }
        // The work may be the writing of the plan.
        let is_its_plan = |it: &Said| is_plan(it) && (it.is_before || it.citation == author.citation);
        if let Some(place) = (requests.best..requests.next).rfind(|&place| is_its_plan(&said[place])) {
            let plan = &said[place];
            story.problem = problem_in(&plan.text).map(|problem| words(plan, problem));
            let about = gist(Relay::Plan, &plan.text);
            let asking_for_it = |said: &[Said]| Requests::in_prose(said, &Topic::new(about, said));
            // The request that led to the plan is a better origin than one that only shares words with the code.
            let is_nearer = topic.score(&plan.text) > topic.score(&said[requests.best].text);
            if plan.speaker == Speaker::Proposal && place < requests.last && is_nearer {
                requests.best = asking_for_it(&said[..place]).map_or(requests.best, |asking| asking.best);
            }
            if plan.speaker == Speaker::Relay
                && let Some(planning) = archive.prose_of_planning(&prose.session, &plan.text)?
                && let Some(requests) = asking_for_it(&planning.said)
            {
                story.planned = Some(as_request(&planning.said[requests.best]));
                story.add_notes(archive, &planning, &requests)?;
            }
        }
        let stretch = &said[requests.best..requests.next];
        story.request = Some(as_request(&said[requests.last]));
        if requests.best != requests.last {
            story.origin = Some(as_request(&said[requests.best]));
        }
        story.is_request_a_log = folded(unwrapped(&said[requests.best].text)).is_some();
        if let Some(Paragraph { place, text, .. }) = explanation(stretch, &topic) {
            story.agent = Some(words(&stretch[place], text));
            let is_telling = |it: &&Said| is_request(it) && !is_slight(unwrapped(&it.text));
            story.answered = stretch[..place].iter().rfind(is_telling).map(as_request);
        }
        story.add_notes(archive, &prose, &requests)?;
        // What was said on stopping the agent is in that note, and only steered an earlier request.
        let last = &said[requests.last].citation;
        if story.origin.is_some() && story.notes.iter().any(|note| is_stop_with(note, last)) {
            story.request = story.origin.take();
        }
        Ok(story)
    }

    /// The requests, oldest first, each once. One that the agent answered is left to a note that quotes it.
    pub(super) fn requests(&self) -> Vec<&Words> {
        let is_noted = |it: &Words| self.notes.iter().any(|note| is_stop_with(note, &it.citation));
        let last = self.request.as_ref().map_or(0, |it| it.citation.line);
        let answered = self.answered.as_ref().filter(|it| it.citation.line < last && !is_noted(it));
        let mut requests: Vec<&Words> = self.origin.iter().chain(answered).chain(&self.request).collect();
        requests.dedup_by_key(|it| &it.text);
        requests
    }

    /// The plan's or the agent's words, where they tell more than the request.
    pub(super) fn explanation(&self) -> Option<&Words> {
        let by_agent = if self.is_request_a_log { self.agent.as_ref() } else { None };
        self.problem.as_ref().or(by_agent)
    }

    /// The one quote that tells most of why.
    pub(super) fn reason(&self) -> Option<&Words> {
        self.explanation().or(self.origin.as_ref()).or(self.request.as_ref())
    }
}
