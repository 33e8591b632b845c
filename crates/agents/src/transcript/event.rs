//! The events that transcripts of all agents have in common.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::{Action, Answer};

#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Event {
    /// The 1-based physical line. One line may give several events.
    pub line: u64,
    /// When it was recorded; the start of the session where records have no time.
    pub time: Option<Timestamp>,
    /// The model in use, as far as the transcript has said.
    pub model: Option<String>,
    /// The git branch, as far as the transcript has said.
    pub branch: Option<String>,
    /// Whether a Codex fork or subagent copied this from its parent.
    pub inherited: bool,
    /// Whether a subagent did this, in a file that it shares with its parent.
    pub delegated: bool,
    pub body: Body,
    /// What the text of a [`Via::Answer`] is made of.
    #[doc(hidden)]
    pub answers: Vec<Answer>,
}

/// What an [`Event`] holds.
///
/// An image is `[image]` in any text, and no text is much longer than [`LONGEST_TEXT`](crate::LONGEST_TEXT).
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Body {
    /// Words of the person.
    Human {
        /// The words, without what the client wrapped around them.
        text: String,
        /// How they were said.
        via: Via,
    },
    Assistant {
        text: String,
    },
    /// Text that the client or another agent put into the conversation.
    Injected {
        /// A short label, such as `task`, `compaction`, `skill` or `system-reminder`. The set is open.
        kind: String,
        text: String,
    },
    /// The model's reasoning, where it is readable.
    Thinking {
        /// The reasoning, or its summary.
        text: String,
    },
    /// The model asked for a tool.
    ToolCall(ToolCall),
    ToolResult(ToolResult),
    /// What a response of the model cost.
    Usage(Usage),
}

impl Body {
    /// The name of the role in output, such as `tool_call`. Usage is no part of the conversation and has none.
    pub fn role(&self) -> Option<&'static str> {
        match self {
            Body::Human { .. } => Some("human"),
            Body::Assistant { .. } => Some("assistant"),
            Body::Injected { .. } => Some("injected"),
            Body::Thinking { .. } => Some("thinking"),
            Body::ToolCall(_) => Some("tool_call"),
            Body::ToolResult(_) => Some("tool_result"),
            Body::Usage(_) => None,
        }
    }

    /// What this says of the session's purpose, if it is injected text that stands in for a request.
    pub fn relay(&self) -> Option<Relay> {
        let Body::Injected { kind, .. } = self else { return None };
        serde_json::from_value(kind.as_str().into()).ok()
    }

    /// Whether it tells that the person cut the agent short.
    #[doc(hidden)]
    pub fn is_interruption(&self) -> bool {
        matches!(self, Body::Injected { kind, .. } if kind == "interrupt" || kind == "turn_aborted")
    }

    /// The text; of a tool call, its input.
    pub fn text(&self) -> &str {
        match self {
            Body::Human { text, .. }
            | Body::Assistant { text }
            | Body::Injected { text, .. }
            | Body::Thinking { text }
            | Body::ToolCall(ToolCall { input: text, .. })
            | Body::ToolResult(ToolResult { text, .. }) => text,
            Body::Usage(_) => "",
        }
    }
}

/// How the person said something.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Via {
    /// An ordinary prompt.
    Prompt,
    /// A prompt typed while a turn was running.
    Queued,
    /// A slash command with arguments. The text is `/name arguments`.
    Command,
    /// Answers to the question tool, one on each line.
    Answer,
    /// The reason given for refusing a tool call.
    Refusal,
    /// A shell command run with `!`.
    Shell,
    /// The objective of a goal, which the client then pursues by itself.
    Goal,
    /// Speech, as the client transcribed it.
    Voice,
}

/// A request that is no turn of the person in this session.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Relay {
    /// A plan that was approved before the context was cleared.
    Plan,
    /// A message from a chat or a webhook.
    Channel,
    /// The prompt of a scheduled task.
    Scheduled,
    /// The summary with which a continued session begins.
    Summary,
    /// What a subagent was told to do.
    Task,
    /// A command's template, in which the person's words may stand.
    Template,
    /// A message that the person queued, and the agent did not take.
    Untaken,
}

impl Relay {
    /// The `kind` of its [`Body::Injected`].
    pub fn kind(self) -> &'static str {
        match self {
            Relay::Plan => "plan",
            Relay::Channel => "channel",
            Relay::Scheduled => "scheduled",
            Relay::Summary => "summary",
            Relay::Task => "task",
            Relay::Template => "template",
            Relay::Untaken => "untaken",
        }
    }

    /// What it is called on a page.
    pub fn label(self) -> &'static str {
        match self {
            Relay::Plan => "Approved plan",
            Relay::Channel => "Through a channel",
            Relay::Scheduled => "Scheduled task",
            Relay::Summary => "Summary of the earlier session",
            Relay::Task => "Task",
            Relay::Template => "Template of the command",
            Relay::Untaken => "Queued, and not taken",
        }
    }
}

/// A request for a tool.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct ToolCall {
    /// What its [`ToolResult`] refers to. Empty if the client wrote none.
    pub id: String,
    /// The agent's own name for the tool.
    pub tool: String,
    /// The whole input, always valid JSON. Free text, and an input that had to be clipped, is a JSON string.
    pub input: String,
    /// What it does, in terms common to all agents.
    pub action: Action,
    /// Whether a script of Codex's code mode made the call. The script is an earlier call of its own.
    pub scripted: bool,
}

impl ToolCall {
    pub(crate) fn new(id: &str, tool: &str, input: String, action: Action) -> ToolCall {
        ToolCall { id: id.to_owned(), tool: tool.to_owned(), input, action, scripted: false }
    }

    /// The plan, if this call writes one to a file. Claude Code then asks for approval without repeating it.
    pub fn written_plan(&self) -> Option<String> {
        let Action::Write { paths } = &self.action else { return None };
        paths.first().filter(|path| path.ends_with(".md") && path.replace('\\', "/").contains("/plans/"))?;
        let input: serde_json::Value = serde_json::from_str(&self.input).ok()?;
        Some(input.get("content")?.as_str()?.to_owned())
    }
}

/// The answer to a [`ToolCall`]. One whose outcome is unknown may be followed by another that tells it.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct ToolResult {
    /// The id of the call.
    pub call: String,
    pub text: String,
    pub outcome: Outcome,
    /// The subagent that the call started: Claude Code's agent id, or a Codex thread id.
    pub subagent: Option<String>,
    /// Whether a rule refused the call, or a run with nobody to ask.
    pub automatic: bool,
}

/// How a tool call ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Outcome {
    Ok,
    /// It failed or was interrupted.
    Error,
    /// The person or a permission rule did not let it run.
    Refused,
    /// The transcript does not say, as for a command that was still running.
    Unknown,
}

/// The cost of one response of a model.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Usage {
    /// Names the response in every file that holds a copy. Keep the last usage of each to count it once.
    pub response: String,
    pub tokens: Tokens,
}

/// Counts of tokens that do not overlap.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Tokens {
    /// Input that was neither read from the cache nor written to it.
    pub input: u64,
    /// Input written to the cache.
    pub cache_write: u64,
    /// Input read from the cache.
    pub cache_read: u64,
    /// Output, reasoning included.
    pub output: u64,
}

impl Tokens {
    /// How much each running count has grown. One that has fallen gives 0.
    pub(crate) fn since(self, before: Tokens) -> Tokens {
        Tokens {
            input: self.input.saturating_sub(before.input),
            cache_write: self.cache_write.saturating_sub(before.cache_write),
            cache_read: self.cache_read.saturating_sub(before.cache_read),
            output: self.output.saturating_sub(before.output),
        }
    }
}
