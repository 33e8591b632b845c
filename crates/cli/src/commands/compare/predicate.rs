//! The decision that is checked in each run.

use std::fmt;

use clap::ValueEnum;
use regex::Regex;
use serde::Serialize;
use xscript_query::{Action, Conversation, Error, Session, Trace};

use crate::commands::trace::Cited;

/// As `trace` names them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum)]
#[value(rename_all = "snake_case")]
enum Kind {
    Shell,
    Read,
    Edit,
    Write,
    Search,
    WebSearch,
    Fetch,
    Plan,
    Question,
    Subagent,
    Other,
}

impl Kind {
    fn of(action: &Action) -> Kind {
        match action {
            Action::Shell { .. } => Kind::Shell,
            Action::Read { .. } => Kind::Read,
            Action::Edit { .. } => Kind::Edit,
            Action::Write { .. } => Kind::Write,
            Action::Search { .. } => Kind::Search,
            Action::WebSearch { .. } => Kind::WebSearch,
            Action::Fetch { .. } => Kind::Fetch,
            Action::Plan { .. } => Kind::Plan,
            Action::Question { .. } => Kind::Question,
            Action::Subagent { .. } => Kind::Subagent,
            _ => Kind::Other,
        }
    }
}

#[derive(Debug, clap::Args)]
#[command(next_help_heading = "Predicate")]
pub struct Predicate {
    /// Consider only calls of these kinds, with commas between [default: all]
    #[arg(long, value_delimiter = ',')]
    kind: Vec<Kind>,
    /// Consider only calls that match this
    #[arg(long, value_name = "PATTERN", allow_hyphen_values = true)]
    matching: Option<Regex>,
    #[command(flatten)]
    claim: Claim,
    /// Consider the calls of subagents too
    #[arg(long)]
    subagents: bool,
}

#[derive(Debug, clap::Args)]
#[group(required = true, multiple = false)]
struct Claim {
    /// The first of those calls matches this
    #[arg(long, value_name = "PATTERN", allow_hyphen_values = true)]
    first: Option<Regex>,
    /// The last of them matches this
    #[arg(long, value_name = "PATTERN", allow_hyphen_values = true)]
    last: Option<Regex>,
    /// At least one of them matches this
    #[arg(long, value_name = "PATTERN", allow_hyphen_values = true)]
    any: Option<Regex>,
    /// None of them matches this
    #[arg(long, value_name = "PATTERN", allow_hyphen_values = true)]
    none: Option<Regex>,
}

impl Claim {
    /// The words for the one that was given, and its pattern.
    fn given(&self) -> Option<(&'static str, &Regex)> {
        let all = [
            ("the first", &self.first),
            ("the last", &self.last),
            ("at least one", &self.any),
            ("none", &self.none),
        ];
        all.into_iter().find_map(|(words, pattern)| Some((words, pattern.as_ref()?)))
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

pub fn has_answered(session: &Session) -> bool {
    session.assistant_turns + session.tool_calls > 0
}

impl Predicate {
    pub fn evaluate(&self, conversation: &Conversation<'_>) -> Result<Finding, Error> {
        let (mut finding, mut has_matched) = (Finding::default(), false);
        conversation.trace(Trace::default().subagents(self.subagents), &mut |call| {
            let mut subjects = call.subjects(conversation.session().cwd.as_deref());
            subjects.retain(|subject| self.matching.as_ref().is_none_or(|pattern| pattern.is_match(subject)));
            // Codex's script is only the wrapper of the calls that follow it.
            let is_wrapper = call.tool == "exec" && call.action == Action::Other;
            let is_of_kind =
                (self.kind.is_empty() && !is_wrapper) || self.kind.contains(&Kind::of(&call.action));
            // What a fork inherits was decided in another run.
            if is_of_kind && !subjects.is_empty() && !call.inherited {
                finding.candidates += 1;
                let matches = self
                    .claim
                    .given()
                    .is_some_and(|(_, pattern)| subjects.iter().any(|it| pattern.is_match(it)));
                let decides = match self.claim {
                    Claim { first: Some(_), .. } => finding.candidates == 1,
                    Claim { last: Some(_), .. } => true,
                    _ => matches && !has_matched,
                };
                if decides {
                    (has_matched, finding.subject, finding.call) =
                        (matches, Some(subjects.join(" ")), Some(call.into()));
                }
            }
            Ok::<_, Error>(())
        })?;
        let answered = has_answered(conversation.session());
        Ok(Finding { met: answered && has_matched != self.claim.none.is_some(), answered, ..finding })
    }
}

impl fmt::Display for Predicate {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let kinds: Vec<_> =
            self.kind.iter().filter_map(Kind::to_possible_value).map(|it| it.get_name().to_owned()).collect();
        write!(
            formatter,
            "Of the {} calls",
            if kinds.is_empty() { "tool".into() } else { kinds.join(" and ") }
        )?;
        self.matching.iter().try_for_each(|pattern| write!(formatter, " that match /{pattern}/"))?;
        self.claim
            .given()
            .map_or(Ok(()), |(words, pattern)| write!(formatter, ", {words} matches /{pattern}/."))
    }
}
