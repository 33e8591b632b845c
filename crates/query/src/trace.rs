//! The tool calls of a conversation, each with how it ended.

use std::collections::{HashMap, HashSet, VecDeque};
use std::hash::{BuildHasher, RandomState};
use std::path::Path;

use jiff::Timestamp;
use serde::Serialize;
use serde_json::Value;

use crate::entry::input_of;
use crate::{
    Action, Body, Citation, Conversation, Entry, Error, Outcome, Outline, Step, ToolCall, ToolResult,
};

/// What [`Conversation::trace`] gives.
#[derive(Clone, Copy, Debug, Default)]
#[must_use]
pub struct Trace {
    subagents: bool,
    results: bool,
}

impl Trace {
    /// Whether to include the calls of subagents, after the call that started each.
    pub fn subagents(self, subagents: bool) -> Trace {
        Trace { subagents, ..self }
    }

    /// Whether to include what each call returned.
    pub fn results(self, results: bool) -> Trace {
        Trace { results, ..self }
    }
}

/// A tool call, in terms common to all agents.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Call {
    /// Where it was made.
    #[serde(flatten)]
    pub citation: Citation,
    /// When.
    pub time: Option<Timestamp>,
    /// The agent's own name for the tool.
    pub tool: String,
    /// What it does.
    #[serde(flatten)]
    pub action: Action,
    #[serde(skip_serializing_if = "Option::is_none")]
    path: Option<String>,
    /// The whole input.
    pub input: Value,
    /// How it ended.
    pub outcome: Outcome,
    /// What it returned, if that was asked for and is recorded.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub result: Option<String>,
    /// Whether a subagent made it.
    pub subagent: bool,
    /// Whether it is on a branch that was rewound or edited away.
    pub abandoned: bool,
    /// Whether a Codex fork has it from its parent.
    pub inherited: bool,
}

impl Call {
    fn new(entry: &Entry, call: &ToolCall, subagent: bool) -> Call {
        let path = match &call.action {
            Action::Read { paths } | Action::Edit { paths } | Action::Write { paths } => {
                paths.first().cloned()
            }
            _ => None,
        };
        Call {
            citation: entry.citation(),
            time: entry.event.time,
            tool: call.tool.clone(),
            action: call.action.clone(),
            path,
            input: input_of(call),
            outcome: Outcome::Unknown,
            result: None,
            subagent,
            abandoned: entry.abandoned,
            inherited: entry.event.inherited,
        }
    }

    /// What it acts on: its command, each of its paths, its query. Paths within `folder` are made relative to it.
    /// Of a tool that is not known, this is its name and its input.
    pub fn subjects(&self, folder: Option<&str>) -> Vec<String> {
        let relative = |path: &String| {
            let within = folder.and_then(|folder| Path::new(path).strip_prefix(folder).ok()?.to_str());
            within.unwrap_or(path).trim_start_matches("./").to_owned()
        };
        match &self.action {
            Action::Read { paths } | Action::Edit { paths } | Action::Write { paths } => {
                paths.iter().map(relative).collect()
            }
            Action::Search { pattern, path } => {
                [pattern.clone()].into_iter().chain(path.iter().map(relative)).collect()
            }
            Action::Shell { command: text }
            | Action::WebSearch { query: text }
            | Action::Fetch { url: text }
            | Action::Plan { text }
            | Action::Question { text }
            | Action::Subagent { task: text } => vec![text.trim().to_owned()],
            _ => vec![format!("{} {}", self.tool, self.input)],
        }
    }
}

/// Calls are numbered in order, from 0.
enum Traffic<'a> {
    Call { entry: &'a Entry, call: &'a ToolCall, subagent: bool },
    Answer(usize, &'a ToolResult),
}

impl Conversation<'_> {
    /// Gives every tool call once, in order, until `visit` fails.
    pub fn trace<E: From<Error>>(
        &self,
        trace: Trace,
        visit: &mut dyn FnMut(Call) -> Result<(), E>,
    ) -> Result<(), E> {
        // Calls wait for their results. A first reading keeps one that never comes from holding up the rest.
        let mut answers: Vec<u8> = Vec::new();
        self.traffic(trace, &mut |traffic| {
            match traffic {
                Traffic::Call { .. } => answers.push(0),
                Traffic::Answer(number, _) => answers[number] = answers[number].saturating_add(1),
            }
            Ok::<_, Error>(())
        })?;
        let mut waiting = VecDeque::new();
        let mut given = 0;
        self.traffic(trace, &mut |traffic| {
            match traffic {
                Traffic::Call { entry, call, subagent } => {
                    let answers_due = answers.get(given + waiting.len()).copied().unwrap_or(0);
                    waiting.push_back((Call::new(entry, call, subagent), answers_due));
                }
                Traffic::Answer(number, result) => {
                    if let Some((call, answers_due)) =
                        number.checked_sub(given).and_then(|index| waiting.get_mut(index))
                    {
                        call.outcome = result.outcome;
                        *answers_due = answers_due.saturating_sub(1);
                        if trace.results {
                            call.result.get_or_insert_default().push_str(&result.text);
                        }
                    }
                }
            }
            while let Some((call, _)) = waiting.pop_front_if(|(_, answers_due)| *answers_due == 0) {
                given += 1;
                visit(call)?;
            }
            Ok::<_, E>(())
        })?;
        waiting.into_iter().try_for_each(|(call, _)| visit(call))
    }

    fn traffic<E: From<Error>>(
        &self,
        trace: Trace,
        visit: &mut dyn FnMut(Traffic<'_>) -> Result<(), E>,
    ) -> Result<(), E> {
        let outline = Outline::default().unpaired();
        let outline = if trace.subagents { outline.with_subagents() } else { outline };
        let (mut open, mut seen, hasher) = (HashMap::new(), HashSet::new(), RandomState::new());
        let (mut depth, mut count) = (0_usize, 0);
        self.outline(&outline, &mut |step| {
            match step {
                Step::Subagent(_) => depth += 1,
                Step::SubagentEnd => depth -= 1,
                Step::Entry { entry, .. } if entry.event.delegated && !trace.subagents => {}
                Step::Entry { entry, .. } => match &entry.event.body {
                    Body::ToolCall(call) => {
                        // Some providers number their calls anew in each response, so an id alone is no proof.
                        let has_identity = !call.id.is_empty() && entry.event.time.is_some();
                        if !has_identity
                            || seen.insert(hasher.hash_one((&call.id, entry.event.time, &call.input)))
                        {
                            open.insert((entry.source.clone(), call.id.clone()), count);
                            count += 1;
                            visit(Traffic::Call {
                                entry: &entry,
                                call,
                                subagent: depth > 0 || entry.event.delegated,
                            })?;
                        }
                    }
                    Body::ToolResult(result) => {
                        let key = (entry.source.clone(), result.call.clone());
                        let is_final = result.outcome != Outcome::Unknown;
                        if let Some(number) =
                            if is_final { open.remove(&key) } else { open.get(&key).copied() }
                        {
                            visit(Traffic::Answer(number, result))?;
                        }
                    }
                    _ => {}
                },
            }
            Ok(())
        })
    }
}
