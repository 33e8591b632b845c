//! The decision that is checked in each run.

use std::fmt;

use regex::Regex;
use serde::Serialize;
use xscript_query::{Action, Call, Conversation, Error, Trace};

/// Which of the calls must match.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Quantifier {
    First,
    Last,
    Any,
    None,
}

/// Of the calls of these `kinds` that are `matching`, the first, the last, any or none matches `pattern`.
pub struct Predicate {
    /// Of [`Action::KINDS`]; empty for all.
    pub kinds: Vec<String>,
    pub matching: Option<Regex>,
    pub quantifier: Quantifier,
    pub pattern: Regex,
    pub subagents: bool,
}

/// A call as `trace` and `compare` print it.
#[derive(Serialize)]
pub struct Cited {
    #[serde(flatten)]
    pub call: Call,
    pub citation: String,
}

impl From<Call> for Cited {
    fn from(call: Call) -> Cited {
        Cited { citation: call.citation.to_string(), call }
    }
}

/// What a predicate comes to in one run.
#[derive(Default, Serialize)]
pub struct Finding {
    pub met: bool,
    /// False for a run that failed before the model said or did anything. Such a run meets nothing.
    pub answered: bool,
    /// How many calls were considered.
    pub candidates: usize,
    /// The one that decides. There is none where it takes all of them.
    pub call: Option<Cited>,
    /// The command or paths of that call.
    pub subject: Option<String>,
}

impl Predicate {
    pub(super) fn evaluate(&self, conversation: &Conversation<'_>) -> Result<Finding, Error> {
        let session = conversation.session();
        let answered = session.assistant_turns + session.tool_calls > 0;
        let mut finding = Finding { answered, ..Finding::default() };
        let mut has_matched = false;
        conversation.trace(Trace::default().subagents(self.subagents), &mut |call| {
            let mut subjects = call.subjects(session.cwd.as_deref());
            subjects.retain(|subject| self.matching.as_ref().is_none_or(|pattern| pattern.is_match(subject)));
            // A script is only the wrapper of the calls that follow it.
            let is_wrapper =
                call.action == Action::Other && session.agent.description().script_tool == Some(&call.tool);
            let is_of_kind = (self.kinds.is_empty() && !is_wrapper)
                || self.kinds.iter().any(|kind| kind == call.action.kind());
            // What a fork inherits was decided in another run.
            if !is_of_kind || subjects.is_empty() || call.inherited {
                return Ok(());
            }
            finding.candidates += 1;
            let matches = subjects.iter().any(|subject| self.pattern.is_match(subject));
            let decides = match self.quantifier {
                Quantifier::First => finding.candidates == 1,
                Quantifier::Last => true,
                Quantifier::Any | Quantifier::None => matches && !has_matched,
            };
            if decides {
                has_matched = matches;
                finding.subject = Some(subjects.join(" "));
                finding.call = Some(call.into());
            }
            Ok::<_, Error>(())
        })?;
        let wants_match = self.quantifier != Quantifier::None;
        finding.met = finding.answered && has_matched == wants_match;
        Ok(finding)
    }
}

impl fmt::Display for Predicate {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let kinds = if self.kinds.is_empty() { "tool".into() } else { self.kinds.join(" and ") };
        let matching =
            self.matching.as_ref().map_or(String::new(), |pattern| format!(" that match /{pattern}/"));
        let which = match self.quantifier {
            Quantifier::First => "the first",
            Quantifier::Last => "the last",
            Quantifier::Any => "at least one",
            Quantifier::None => "none",
        };
        write!(formatter, "Of the {kinds} calls{matching}, {which} matches /{}/.", self.pattern)
    }
}
