//! What is still undone at the end. Each thing that is left or put off is held until something later does it.

use super::choices::closing_question;
use super::exchange::{Exchange, Said, join};
use super::note::{Kind, Note, PASSING};
use super::prose::Sentence;
use super::terms::Terms;
use super::todos::Todos;
use super::wording::{
    DEFERRAL, DELIVERY, DONE, LEFT_TO_DO, NO, NOTHING_LEFT, OFFER, PULL_REQUEST, PUT_OFF, TICKET,
    UNDELIVERED, UNDONE, YES,
};

const MOST_HELD: usize = 60;
const MOST_OF_ONE_REPORT: usize = 6;

/// How long something may be taken to stay open when nothing more is said of it.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Span {
    /// It describes the moment, so it holds only if the agent did no more work.
    Moment,
    /// It is a next step, which the person's next "yes" sets going.
    Next,
    /// It was put off on purpose.
    Lasting,
    /// Until something is merged.
    PullRequest,
}

struct Held {
    note: Note,
    terms: Terms,
    span: Span,
    /// How many exchanges with work in them have followed.
    age: usize,
}

#[derive(Default)]
pub(super) struct Backlog {
    held: Vec<Held>,
    pub(super) todos: Todos,
}

fn span_of(sentence: &Sentence) -> Option<Span> {
    let said = &sentence.lower;
    let is_listed = sentence.starts_block && sentence.depth == 1;
    if sentence.is_label || sentence.words() < 3 {
        return PULL_REQUEST.is_in(said).then_some(Span::PullRequest);
    }
    let is_filed = TICKET.is_in(said) && DONE.is_in(said);
    if is_filed
        || (is_listed && PUT_OFF.is_in(&sentence.under))
        || (DEFERRAL.is_in(said) && !sentence.is_question())
    {
        Some(Span::Lasting)
    } else if (is_listed && LEFT_TO_DO.is_in(&sentence.under)) || UNDONE.is_in(said) {
        Some(Span::Next)
    } else if UNDELIVERED.is_in(said) && !NOTHING_LEFT.is_in(said) {
        Some(Span::Moment)
    } else {
        (PULL_REQUEST.is_in(said) && !said.contains("merged")).then_some(Span::PullRequest)
    }
}

impl Backlog {
    fn hold(&mut self, note: Note, span: Span) {
        let terms = note.terms();
        // What is said again is as it was said last.
        self.held.retain(|held| !held.terms.are_within(&terms, 60));
        self.held.push(Held { note, terms, span, age: 0 });
        self.held.drain(..self.held.len().saturating_sub(MOST_HELD));
    }

    /// Takes in what the person says, which may set going or decline what was just proposed.
    pub(super) fn hear(&mut self, turn: &Said) {
        let said = super::prose::lower(&turn.text());
        let terms = Terms::of(&said);
        let is_answer = YES.is_in(&said) || NO.is_in(&said) || xscript_agents::is_slight(&said);
        self.held.retain(|held| {
            held.span != Span::Next || !((is_answer && held.age == 0) || held.terms.are_within(&terms, 40))
        });
        let puts_off =
            |it: &Sentence| (DEFERRAL.is_in(&it.lower) || TICKET.is_in(&it.lower)) && !it.is_question();
        if let Some(index) = turn.sentences.iter().position(puts_off) {
            let passage = turn.with_antecedent(index);
            if Terms::of(&passage).len() >= 3 {
                self.hold(Note::quoting(Kind::Open, 7, vec![turn.quote(&passage)]), Span::Lasting);
            }
        }
    }

    /// Ages what is held by the work of an exchange.
    pub(super) fn age(&mut self, exchange: &Exchange) {
        if exchange.calls > 0 {
            self.held.iter_mut().for_each(|held| held.age += 1);
        }
        self.held.retain(|held| match held.span {
            Span::Moment => held.age == 0,
            Span::Next => held.age <= 2,
            Span::Lasting | Span::PullRequest => true,
        });
    }

    pub(super) fn merged(&mut self) {
        self.held.retain(|held| held.span != Span::PullRequest);
    }

    /// Drops what a report says is done, and holds what it leaves.
    pub(super) fn read(&mut self, report: &Said) {
        for sentence in report.sentences.iter().filter(|it| span_of(it).is_none() && !it.is_question()) {
            if DONE.is_in(&sentence.lower) || DONE.is_in(&sentence.under) {
                let done = Terms::of(&sentence.text);
                self.held.retain(|held| held.span == Span::PullRequest || !held.terms.are_within(&done, 40));
                self.todos.tick_off(&done);
            }
            if sentence.lower.contains("merged") {
                self.merged();
            }
        }
        self.todos.reported();
        self.hold_from(report, |_| true);
    }

    /// A plan's next steps are about to be taken, so only what it puts off counts.
    pub(super) fn read_plan(&mut self, plan: &Said) {
        self.hold_from(plan, |span| span == Span::Lasting);
    }

    fn hold_from(&mut self, said: &Said, is_wanted: fn(Span) -> bool) {
        let mut last_block = 0;
        let mut count = 0;
        for (index, sentence) in said.sentences.iter().enumerate() {
            let Some(span) = span_of(sentence).filter(|&span| is_wanted(span)) else { continue };
            if sentence.block == last_block || count == MOST_OF_ONE_REPORT {
                continue;
            }
            last_block = sentence.block;
            count += 1;
            let passage = said.in_context(index);
            let weight = match span {
                Span::Lasting => 6,
                Span::Next | Span::PullRequest => 5,
                Span::Moment => PASSING - 1,
            };
            let note = Note::quoting(Kind::Open, weight, vec![said.quote(&passage)]);
            let note = match span {
                Span::PullRequest => note.introduced("Not merged within the session."),
                _ if PUT_OFF.is_in(&sentence.under) => note.introduced("Put off."),
                _ if LEFT_TO_DO.is_in(&sentence.under) => note.introduced("Left to do."),
                _ => note,
            };
            self.hold(note, span);
        }
    }

    /// `last` is the session's last exchange.
    pub(super) fn finish(mut self, last: &Exchange) -> Vec<Note> {
        if let Some(report) = last.report()
            && let Some(index) = closing_question(report)
        {
            let question = report.in_context(index);
            // "Anything else?" leaves nothing open.
            let subject = OFFER.removed_from(&super::prose::lower(&question));
            if Terms::of(&subject).len() >= 2 && !DELIVERY.is_in(&super::prose::lower(&question)) {
                let note = Note::quoting(Kind::Open, 7, vec![report.quote(&question)]);
                self.hold(note.introduced("Not answered."), Span::Moment);
            }
        } else if let Some(report) = last.report() {
            let is_option =
                |it: &&Sentence| it.under.starts_with("options") && it.depth == 1 && it.starts_block;
            let options = join(report.sentences.iter().filter(is_option));
            if !options.is_empty() {
                self.hold(
                    Note::quoting(Kind::Open, 7, vec![report.quote(&options)]).introduced("Not chosen yet."),
                    Span::Moment,
                );
            }
        } else if let Some(request) = last.requests.iter().rfind(|request| request.is_request()) {
            let mut quotes = vec![request.said.quote(&request.said.opening(120))];
            quotes.extend(last.last_reply.iter().map(|remark| remark.quote(&remark.opening(120))));
            let lead =
                if last.is_answered() { "The session ends in the middle of this." } else { "Not answered." };
            self.hold(Note::quoting(Kind::Open, 8, quotes).introduced(lead), Span::Moment);
        }
        let weighed = |held: Held| Note { weight: held.note.weight + u8::from(held.age == 0), ..held.note };
        self.held.into_iter().map(weighed).chain(self.todos.open()).collect()
    }
}
