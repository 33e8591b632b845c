//! Follows a distillate from exchange to exchange, and takes the notes of each.

use xscript_agents::Question;
use xscript_query::{Relay, Via};

use super::exchange::{AGENT, Exchange, Origin, PERSON, PLAN, Request, Said};
use super::intent::{self, Wishes};
use super::note::{Kind, Note, Quote};
use super::open::Backlog;
use super::terms::Terms;
use super::{choices, objections};
use crate::actions::clipped;
use crate::item::{Content, Deed, Ending, Item, Place, Verb};

/// More than any page holds.
const MOST_NOTES: usize = 1000;
const MOST_REQUESTS: usize = 8;
const MOST_FILES: usize = 3;
const MOST_QUESTIONS: usize = 32;

/// Something put to the person through a tool.
enum Proposal {
    Question { place: Place, text: String },
    Refused(Quote),
}

#[derive(Default)]
pub(crate) struct Taker {
    notes: Vec<Note>,
    before: Option<Exchange>,
    current: Exchange,
    /// The last reply, which is cut into sentences only if it proves to matter.
    reply: Option<(Place, String)>,
    proposal: Option<Proposal>,
    /// The questions that have no answer yet. Several calls may ask at once.
    asked: Vec<(Place, Question)>,
    /// The last plan, until work on it begins.
    plan: Option<Said>,
    /// A turn that was rewound, which may only have been typed again.
    rewound: Option<Said>,
    /// The last rewound turn, until it proves to have had an answer. Clients also remove a prompt that failed.
    unanswered: Option<Said>,
    outcome: Option<Said>,
    failing_check: Option<Deed>,
    wishes: Wishes,
    backlog: Backlog,
}

impl Taker {
    pub(crate) fn push(&mut self, item: &Item) {
        let place = &item.place;
        match &item.content {
            Content::Human { text, via: Via::Prompt, .. } if item.abandoned => {
                self.unanswered = Some(Said::typed(PERSON, place, text));
            }
            Content::Assistant { .. } | Content::Actions { .. } | Content::Plan { .. } if item.abandoned => {
                self.rewound = self.rewound.take().or(self.unanswered.take());
            }
            _ if item.abandoned => {}
            Content::Human { via: Via::Shell, .. } => {}
            Content::Human { answers, .. } if !answers.is_empty() && !self.asked.is_empty() => {
                self.proposal = None;
                let is_answered = |(_, question): &mut (Place, Question)| {
                    answers.iter().any(|it| question.is_answered_by(it))
                };
                for (asked, question) in self.asked.extract_if(.., is_answered) {
                    self.notes.extend(choices::of_question(&asked, &question, place, answers));
                }
            }
            Content::Human { text, via, .. } => self.hear(place, text, *via),
            Content::Relayed { relay, text } => {
                let said = intent::relayed(*relay, place, text);
                if *relay == Relay::Plan {
                    self.read_plan(said.clone());
                }
                self.request(Request { said, origin: Origin::Relayed(*relay) });
            }
            Content::Assistant { text } => {
                self.current.first_reply.get_or_insert_with(|| Said::written(AGENT, place, text));
                self.current.is_cut_short = false;
                self.reply = Some((place.clone(), text.clone()));
            }
            Content::Plan { todos, .. } if !todos.is_empty() => self.backlog.todos.add(todos, place),
            Content::Plan { text, .. } => self.read_plan(Said::written(PLAN, place, text)),
            Content::Question { text, questions } => {
                self.asked.drain(..self.asked.len().saturating_sub(MOST_QUESTIONS));
                self.asked.extend(questions.iter().map(|question| (place.clone(), question.clone())));
                self.proposal = Some(Proposal::Question { place: place.clone(), text: text.clone() });
            }
            Content::Refused { tool, text, automatic: false } => {
                let text = self
                    .plan
                    .as_ref()
                    .filter(|plan| plan.place == *place)
                    .map_or(format!("{tool} {text}"), heading_of);
                let call =
                    Quote { place: place.clone(), speaker: "Refused".into(), text: clipped(&text, 140) };
                self.proposal = Some(Proposal::Refused(call));
            }
            Content::Actions { actions, .. } => actions.iter().for_each(|deed| self.act(deed)),
            Content::Grind(grind) => {
                self.current.calls += 2 * grind.rounds as u64;
                self.current.is_cut_short = true;
                self.begin_work();
            }
            _ => {}
        }
    }

    fn act(&mut self, deed: &Deed) {
        self.current.calls += deed.times;
        self.current.is_cut_short = true;
        if deed.is_change() || deed.verb == Verb::Delegated {
            self.begin_work();
        }
        let changed = &mut self.current.changed;
        if deed.is_change() && changed.len() < MOST_FILES && !changed.contains(&deed.target) {
            changed.push(deed.target.clone());
        }
        if deed.is_check() && deed.ending != Ending::Unknown {
            self.failing_check = (deed.ending == Ending::Failed).then(|| deed.clone());
        }
        // Whoever commits has seen the failure, and has mended or accepted it.
        if deed.verb == Verb::Ran && !deed.results.is_empty() {
            self.failing_check = None;
        }
        if deed.verb == Verb::Ran && deed.target.contains(" pr merge") && deed.ending == Ending::Worked {
            self.backlog.merged();
        }
    }

    fn read_plan(&mut self, plan: Said) {
        self.notes.extend(objections::of_document(&plan));
        self.backlog.read_plan(&plan);
        self.plan = Some(plan);
    }

    fn begin_work(&mut self) {
        if let Some(plan) = self.plan.take().filter(|plan| plan.speaker == PLAN) {
            let note = Note::quoting(Kind::Decided, 6, vec![plan.quote(&heading_of(&plan))]);
            self.notes.push(note.introduced("Went ahead with this."));
        }
    }

    fn hear(&mut self, place: &Place, text: &str, via: Via) {
        let said = Said::typed(PERSON, place, text);
        self.asked.clear();
        if let (Some(Proposal::Refused(call)), Via::Refusal) = (self.proposal.take(), via) {
            return self.notes.push(Note::quoting(Kind::Rejected, 8, vec![call, said.quote(&said.text())]));
        }
        self.unanswered = None;
        if let Some(rewound) = self.rewound.take() {
            let terms = Terms::of(&rewound.text());
            if terms.len() >= 2 && !terms.are_within(&Terms::of(text), 50) {
                let note = Note::quoting(Kind::Rejected, 4, vec![rewound.quote(&rewound.opening(120))]);
                self.notes.push(note.introduced("Asked for, and then rewound."));
            }
        }
        self.request(Request { said, origin: Origin::Person(via) });
    }

    fn request(&mut self, request: Request) {
        if self.current.is_answered() {
            self.end_exchange();
            self.failing_check = None;
        }
        if self.current.requests.len() < MOST_REQUESTS {
            self.current.requests.push(request);
        }
    }

    fn end_exchange(&mut self) {
        let mut exchange = std::mem::take(&mut self.current);
        exchange.last_reply = self.reply.take().map(|(place, text)| Said::written(AGENT, &place, &text));
        self.wishes.add(&exchange, self.before.as_ref());
        let spoken = exchange.requests.iter().filter(|request| request.is_spoken());
        for (index, Request { said, .. }) in spoken.enumerate() {
            let asked = self.before.as_ref().and_then(Exchange::report).filter(|_| index == 0);
            let mut notes = asked.map(|reply| choices::of_answer(reply, said)).unwrap_or_default();
            if notes.iter().all(|note| note.kind != Kind::Rejected) {
                notes.extend(objections::of_turn(said, &exchange, self.before.as_ref()));
            }
            if notes.is_empty() && self.before.is_some() {
                notes.extend(objections::resolve_in(said));
            }
            self.notes.extend(notes);
            self.backlog.hear(said);
        }
        self.backlog.age(&exchange);
        if let Some(report) = exchange.report() {
            self.notes.extend(objections::of_document(report));
            self.backlog.read(report);
            // The report on a commit says less than the one on the work.
            if self.outcome.is_none()
                || exchange.requests.iter().any(Request::is_request)
                || !exchange.changed.is_empty()
            {
                self.outcome = Some(report.clone());
            }
        }
        self.before = Some(exchange);
        if self.notes.len() > 2 * MOST_NOTES {
            self.notes.sort_by_key(|note| std::cmp::Reverse(note.weight));
            self.notes.truncate(MOST_NOTES);
        }
    }

    /// In the order of a page.
    pub(crate) fn finish(mut self) -> Vec<Note> {
        if self.current.is_answered() || self.current.requests.iter().any(Request::is_request) {
            self.end_exchange();
        }
        let last = self.before.unwrap_or_default();
        let mut notes = self.notes;
        notes.extend(self.backlog.finish(&last));
        if let Some(plan) = self.plan.filter(|plan| plan.speaker == PLAN) {
            let note = Note::quoting(Kind::Open, 8, vec![plan.quote(&heading_of(&plan))]);
            notes.push(note.introduced("Not begun in this session."));
        }
        if let Some(Proposal::Question { place, text }) = self.proposal {
            let quote = Quote { place, speaker: "Question".into(), text: clipped(&text, 260) };
            notes.push(Note::quoting(Kind::Open, 7, vec![quote]).introduced("Not answered."));
        }
        if let Some(Deed { target, place, .. }) = self.failing_check {
            let quote = Quote { place, speaker: "Command".into(), text: target.clone() };
            notes.push(Note::new(
                Kind::Open,
                6,
                format!("The last build or test failed: `{target}`"),
                vec![quote],
            ));
        }
        notes.extend(self.outcome.map(|report| {
            Note::quoting(Kind::Outcome, 8, vec![report.quote_up_to(&report.opening(140), 400)])
        }));
        notes.retain(|note| note.quotes.iter().any(|quote| !quote.text.is_empty()));
        // Inherited lines come before the session's own.
        notes.sort_by_key(|note| (note.kind, note.source.is_none(), note.lines.first().copied()));
        let mut seen = std::collections::HashSet::new();
        notes.retain(|note| seen.insert((note.kind, note.text.clone())));
        self.wishes.finish().into_iter().chain(notes).collect()
    }
}

fn heading_of(plan: &Said) -> String {
    let is_telling = |text: &&String| Terms::of(text).len() >= 2;
    plan.sentences.iter().map(|sentence| &sentence.text).find(is_telling).cloned().unwrap_or_default()
}
