//! Puts moments into words. These notes say what happened and quote what was said, and never what it meant.

use std::collections::HashSet;

use jiff::Timestamp;
use xscript_agents::{Progress, is_slight};
use xscript_ledger::{Author, Change, Entry, Form, NoteId, Quote, Statement};

use super::moment::{Call, End, Seen, Stop, What};

const PERSON: &str = "Person";
const AGENT: &str = "Agent";

/// The person has stopped the agent, and has not spoken since.
struct Stopping<'a> {
    seen: &'a Seen,
    text: String,
    /// The request that was taken back.
    request: Option<&'a str>,
}

#[derive(Default)]
struct Notes<'a> {
    statements: Vec<Statement>,
    stopping: Option<Stopping<'a>>,
    requests: HashSet<&'a str>,
}

fn quote(seen: &Seen, speaker: &str, text: &str) -> Quote {
    let version = seen.version.map(|version| version.to_string());
    Quote { version, line: seen.moment.line, speaker: speaker.into(), text: text.into() }
}

fn described(call: &Call) -> String {
    match call {
        Call::Plan(heading) if heading.is_empty() => "a plan".into(),
        Call::Plan(heading) => format!("the plan “{heading}”"),
        Call::Question(question) => format!("the question “{question}”"),
        Call::Tool { tool, target } if target.is_empty() => format!("a call of {tool}"),
        Call::Tool { tool, target } => format!("{tool} `{target}`"),
    }
}

/// Whether the agent responded before anything else happened.
fn got_response(rest: &[Seen]) -> bool {
    rest.first().is_some_and(|next| next.moment.what == What::Responded)
}

impl<'a> Notes<'a> {
    /// A fork's copy of a moment has the same time, and so is the same note.
    fn add(&mut self, form: Form, seen: &Seen, text: String, quotes: Vec<Quote>) -> &mut Statement {
        let time = seen.moment.time;
        let id = NoteId::of(&[&time.unwrap_or_default().as_millisecond().to_string(), &text]);
        let other_options = Vec::new();
        self.statements.push_mut(Statement {
            id,
            kind: form.kind(),
            text,
            time,
            quotes,
            form: Some(form),
            other_options,
        })
    }

    fn add_quoting(&mut self, form: Form, seen: &Seen, speaker: &str, lead: &str, words: &str) {
        self.add(form, seen, format!("{lead}“{words}”"), vec![quote(seen, speaker, words)]);
    }

    fn stop(&mut self, seen: &'a Seen, text: String, request: Option<&'a str>) {
        // One key press can refuse several calls, and then be told of as an interruption too.
        if self.stopping.as_ref().is_none_or(|earlier| request.is_some() && earlier.request.is_none()) {
            self.stopping = Some(Stopping { seen, text, request });
        }
    }

    fn end_stop(&mut self, next: &Seen, words: &str) {
        let Some(Stopping { seen, text, request }) = self.stopping.take() else { return };
        // It was only sent again.
        if request == Some(words) {
            return;
        }
        let first = quote(seen, PERSON, request.unwrap_or_default());
        self.add(
            Form::Stop,
            next,
            format!("{text}, and said next: “{words}”"),
            vec![first, quote(next, PERSON, words)],
        );
    }

    fn request(&mut self, seen: &Seen, words: &'a str) {
        self.end_stop(seen, words);
        // "Yes" and "go on" say nothing by themselves, and neither do the same words again.
        let says_something = !words.is_empty() && (self.requests.is_empty() || !is_slight(words));
        if says_something && self.requests.insert(words) {
            self.add_quoting(Form::Request, seen, PERSON, "", words);
        }
    }

    fn commit(&mut self, seen: &Seen, hash: &str, subject: &str, is_amendment: bool) {
        // Only the last hash of an amended commit still exists.
        let ending = format!(" “{subject}”");
        let is_replaced = |it: &Statement| it.form == Some(Form::Commit) && it.text.ends_with(&ending);
        if is_amendment && let Some(earlier) = self.statements.iter().rposition(is_replaced) {
            self.statements.remove(earlier);
        }
        let quotes = vec![quote(seen, "Commit", hash), quote(seen, "Commit", subject)];
        self.add(Form::Commit, seen, format!("Committed {hash}{ending}"), quotes);
    }

    fn end(&mut self, seen: &Seen, end: &End) {
        let text = match end {
            End::Reply(words) => {
                return self.add_quoting(Form::Ending, seen, AGENT, "The agent's last words: ", words);
            }
            End::Request => "The record ends before the agent responded to the person's last words.".into(),
            End::Interruption => "The record ends with an interruption.".into(),
            End::Call(call) => format!("The record ends at {}.", described(call)),
        };
        self.add(Form::Ending, seen, text, vec![quote(seen, "End", "")]);
    }

    fn take(&mut self, seen: &'a Seen, rest: &[Seen]) {
        match &seen.moment.what {
            What::Gap => {
                self.stopping = None;
                let text = "The session is too long for notes on its middle, which begins here.".into();
                self.add(Form::Request, seen, text, vec![quote(seen, "Gap", "")]);
            }
            // It stays in the repository, whatever becomes of the conversation.
            What::Committed { hash, subject, is_amendment } => {
                self.commit(seen, hash, subject, *is_amendment)
            }
            // A client also removes a prompt that failed.
            What::Said(words) if seen.is_taken_back && got_response(rest) => {
                self.stop(seen, format!("Took back “{words}”"), Some(words));
            }
            _ if seen.is_taken_back => {}
            What::Said(words) => self.request(seen, words),
            What::Command(words) if got_response(rest) => self.request(seen, words),
            What::Command(_) => {}
            What::Reason(words) if self.stopping.is_some() => self.end_stop(seen, words),
            What::Reason(words) => self.request(seen, words),
            What::Relayed { relay, text } => {
                self.stopping = None;
                self.requests.insert(text);
                self.add_quoting(Form::Request, seen, relay.label(), &format!("{}: ", relay.label()), text);
            }
            What::Responded => {}
            What::Answered { asked_on, question, answer, others } => {
                let asked = Quote { line: *asked_on, ..quote(seen, "Question", question) };
                let text = format!("Asked “{question}”, answered “{answer}”");
                let quotes = vec![asked, quote(seen, PERSON, answer)];
                self.add(Form::Answer, seen, text, quotes).other_options = others.clone();
            }
            What::Stopped(Stop::Interruption) => self.stop(seen, "Interrupted the agent".into(), None),
            What::Stopped(Stop::Refusal(call)) => {
                self.stop(seen, format!("Stopped at {}", described(call)), None)
            }
            What::Todo { text, progress: Progress::Cancelled } => {
                self.add_quoting(Form::Cancelled, seen, "To do", "To-do cancelled: ", text);
            }
            What::Todo { text, .. } => {
                self.add_quoting(Form::LooseEnd, seen, "To do", "To-do not ticked off: ", text)
            }
            What::PlanAlone(heading) => {
                self.add_quoting(
                    Form::LooseEnd,
                    seen,
                    "Plan",
                    "Plan with no work after it in its session: ",
                    heading,
                );
            }
            What::Unanswered(question) => {
                self.add_quoting(Form::LooseEnd, seen, "Question", "Question with no answer: ", question);
            }
            What::Ended(end) => self.end(seen, end),
        }
    }

    fn finish(mut self) -> Vec<Statement> {
        // With nothing said after it, a plan that was stopped at may as well have been approved for a new session.
        if let Some(Stopping { seen, text, request }) = self.stopping.take()
            && matches!(seen.moment.what, What::Said(_) | What::Stopped(Stop::Refusal(Call::Tool { .. })))
        {
            let quotes = vec![quote(seen, PERSON, request.unwrap_or_default())];
            self.add(Form::Stop, seen, text, quotes);
        }
        self.statements
    }
}

/// The notes that everybody gets of a conversation, with or without a model.
pub fn by_the_rules(moments: &[Seen]) -> Vec<Entry> {
    let mut notes = Notes::default();
    for (index, seen) in moments.iter().enumerate() {
        notes.take(seen, &moments[index + 1..]);
    }
    let entry = |statement| Entry {
        at: Timestamp::UNIX_EPOCH,
        by: Author::Rules,
        part: None,
        change: Change::Add(statement),
    };
    notes.finish().into_iter().map(entry).collect()
}
