//! Picks the moments out of a transcript's events, in any number of sittings.

use std::collections::VecDeque;

use serde::{Deserialize, Serialize};
use xscript_agents::{
    Action, Answer, Body, Branches, Event, Outcome, Question, Relay, ToolCall, ToolResult, Via, gist,
    start_on_one_line, unwrapped,
};
use xscript_store::VersionId;

use super::moment::{Call, End, Moment, Seen, Stop, What};
use super::todos::Todos;
use crate::work::{Reported, reported_commits};

const LONGEST_WORDS: usize = 360;
const LONGEST_NAME: usize = 140;
const MOST_OPEN_CALLS: usize = 16;
const MOST_QUESTIONS: usize = 16;

#[derive(Clone, Debug, Serialize, Deserialize)]
struct OpenCall {
    id: String,
    call: Call,
    may_commit: bool,
    amends: bool,
    line: u64,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
struct Asked {
    question: Question,
    /// What it will be if no answer comes.
    moment: Moment,
}

/// Its state is a few kilobytes, whatever the length of the transcript.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Watcher {
    #[serde(skip)]
    moments: Vec<Moment>,
    awaits_response: bool,
    calls: VecDeque<OpenCall>,
    asked: Vec<Asked>,
    todos: Todos,
    /// The last plan, until work follows it.
    plan: Option<Moment>,
    end: Option<Moment>,
    pub(crate) branches: Branches,
    /// The last line that `branches` was read for.
    pub(crate) branches_line: u64,
}

fn words(text: &str) -> String {
    let text = Some(unwrapped(text)).filter(|rest| !rest.is_empty()).unwrap_or(text);
    start_on_one_line(text, LONGEST_WORDS, "…")
}

fn name(text: &str) -> String {
    start_on_one_line(text, LONGEST_NAME, "…")
}

fn moment(event: &Event, what: What) -> Moment {
    Moment { line: event.line, time: event.time, what }
}

impl Watcher {
    pub fn add(&mut self, event: &Event) {
        // What a fork inherits is among its parent's notes.
        if event.inherited {
            return;
        }
        super::moment::thin(&mut self.moments);
        match &event.body {
            Body::ToolCall(call) => self.call(call, event),
            Body::ToolResult(result) => self.result(result, event),
            _ if event.delegated => {}
            Body::Human { via: Via::Shell, .. } => {}
            Body::Human { via: Via::Answer, .. } if self.answer(event) => {}
            Body::Human { text, via: Via::Command } => self.hear(event, What::Command(words(text))),
            Body::Human { text, via: Via::Refusal } => self.hear(event, What::Reason(words(text))),
            Body::Human { text, .. } => self.hear(event, What::Said(words(text))),
            Body::Assistant { text } => self.respond(event, End::Reply(words(text))),
            body if body.is_interruption() => {
                self.moments.push(moment(event, What::Stopped(Stop::Interruption)));
                // Claude Code tells of an approved plan as interrupted, if it is carried out in a new session.
                if !matches!(self.end, Some(Moment { what: What::Ended(End::Call(Call::Plan(_))), .. })) {
                    self.end = Some(moment(event, What::Ended(End::Interruption)));
                }
            }
            body => match body.relay() {
                None | Some(Relay::Untaken) => {}
                Some(Relay::Template) if self.awaits_response => {}
                Some(relay) => {
                    self.hear(event, What::Relayed { relay, text: words(gist(relay, body.text())) })
                }
            },
        }
    }

    fn hear(&mut self, event: &Event, what: What) {
        if !matches!(what, What::Command(_)) {
            self.asked.clear();
            self.end = Some(moment(event, What::Ended(End::Request)));
        }
        self.awaits_response = true;
        self.moments.push(moment(event, what));
    }

    fn respond(&mut self, event: &Event, end: End) {
        if std::mem::take(&mut self.awaits_response) {
            self.moments.push(moment(event, What::Responded));
        }
        self.end = Some(moment(event, What::Ended(end)));
    }

    /// Returns false if it answers no question that is known.
    fn answer(&mut self, event: &Event) -> bool {
        let known = self.moments.len();
        for asked in std::mem::take(&mut self.asked) {
            let question = &asked.question;
            let answers: Vec<&Answer> =
                event.answers.iter().filter(|it| question.is_answered_by(it)).collect();
            if answers.is_empty() {
                self.asked.push(asked);
                continue;
            }
            let texts: Vec<&str> = answers.iter().map(|answer| answer.text.as_str()).collect();
            let is_passed_over = |option: &&String| !answers.iter().any(|it| it.picks(option, question));
            let answered = What::Answered {
                asked_on: asked.moment.line,
                question: words(&question.text),
                answer: words(&texts.join("; ")),
                others: question.options.iter().filter(is_passed_over).map(|option| name(option)).collect(),
            };
            self.moments.push(moment(event, answered));
            self.end = Some(moment(event, What::Ended(End::Request)));
        }
        self.moments.len() > known
    }

    fn plan(&mut self, text: &str, event: &Event) -> Call {
        if !text.trim().is_empty() {
            self.plan = Some(moment(event, What::PlanAlone(name(gist(Relay::Plan, text)))));
        }
        match &self.plan {
            Some(Moment { what: What::PlanAlone(heading), .. }) => Call::Plan(heading.clone()),
            _ => Call::Plan(String::new()),
        }
    }

    fn ask(&mut self, call: &ToolCall, event: &Event) {
        for question in call.questions() {
            let moment = moment(event, What::Unanswered(words(&question.text)));
            self.asked.push(Asked { question, moment });
        }
        self.asked.drain(..self.asked.len().saturating_sub(MOST_QUESTIONS));
    }

    fn call(&mut self, call: &ToolCall, event: &Event) {
        let tool = || {
            let mut action = call.action.clone();
            let targets: Vec<&str> = action.texts_mut().into_iter().map(|text| text.as_str()).collect();
            Call::Tool { tool: name(&call.tool), target: name(&targets.join(" ")) }
        };
        let todos = call.todos();
        let named = match (&call.action, call.written_plan()) {
            _ if event.delegated => tool(),
            (_, Some(plan)) => self.plan(&plan, event),
            (Action::Plan { .. }, _) if !todos.is_empty() => {
                self.todos.add(&todos, event);
                Call::Tool { tool: name(&call.tool), target: String::new() }
            }
            (Action::Plan { text }, _) => self.plan(text, event),
            (Action::Question { text }, _) => {
                self.ask(call, event);
                Call::Question(name(text.lines().next().unwrap_or_default()))
            }
            (Action::Read { .. } | Action::Search { .. }, _) => tool(),
            _ => {
                self.plan = None;
                tool()
            }
        };
        if !event.delegated {
            self.respond(event, End::Call(named.clone()));
        }
        if self.calls.len() == MOST_OPEN_CALLS {
            self.calls.pop_front();
        }
        let may_commit = call.action.may_commit();
        let amends = may_commit && call.input.contains("--amend");
        self.calls.push_back(OpenCall {
            id: call.id.clone(),
            call: named,
            may_commit,
            amends,
            line: event.line,
        });
    }

    fn result(&mut self, result: &ToolResult, event: &Event) {
        let Some(index) = self.calls.iter().rposition(|open| open.id == result.call) else { return };
        if self.calls[index].may_commit {
            for Reported { hash, subject } in reported_commits(&result.text) {
                let is_amendment = self.calls[index].amends;
                self.moments
                    .push(moment(event, What::Committed { hash, subject: name(&subject), is_amendment }));
            }
        }
        if result.outcome == Outcome::Unknown {
            return;
        }
        let Some(OpenCall { call, line, .. }) = self.calls.remove(index) else { return };
        if result.outcome == Outcome::Refused && !result.automatic {
            self.moments.push(Moment { line, time: event.time, what: What::Stopped(Stop::Refusal(call)) });
        }
    }

    /// Those since this was last asked.
    pub(crate) fn take_moments(&mut self) -> Vec<Moment> {
        std::mem::take(&mut self.moments)
    }

    /// What holds if the transcript ends here.
    pub(crate) fn last_moments(&self) -> impl Iterator<Item = Moment> {
        let is_waiting =
            matches!(self.end, Some(Moment { what: What::Ended(End::Call(Call::Question(_))), .. }));
        let unanswered = self.asked.iter().take(if is_waiting { MOST_QUESTIONS } else { 0 });
        self.todos.left().chain(&self.plan).chain(unanswered.map(|it| &it.moment)).chain(&self.end).cloned()
    }

    /// All that it has seen, for a conversation that is watched whole and not by the index.
    pub fn finish(mut self, version: Option<VersionId>, is_taken_back: impl Fn(u64) -> bool) -> Vec<Seen> {
        let seen = |moment: Moment| Seen {
            is_taken_back: is_taken_back(moment.line),
            moment,
            version,
            copies: Default::default(),
        };
        self.take_moments().into_iter().chain(self.last_moments()).map(seen).collect()
    }
}
