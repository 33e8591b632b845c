//! Separates what the person typed from what Codex sends in their name.

use crate::transcript::content::{head_of, text_in};
use crate::transcript::json::Json;
use crate::transcript::markup::{inside, opening_tag};

const NOTICES: &[(&str, &str)] = &[
    ("# AGENTS.md instructions", "instructions"),
    ("Another language model started to solve this problem", "compaction"),
    ("Warning: apply_patch was requested via", "warning"),
    ("Warning: The maximum number of unified exec processes", "warning"),
];

const TAGS: &[&str] = &[
    "codex_internal_context",
    "environment_context",
    "goal_context",
    "heartbeat",
    "hook_prompt",
    "recommended_plugins",
    "skill",
    "subagent_notification",
    "turn_aborted",
    "user_action",
    "user_instructions",
    SHELL,
];

/// The kind of a command that the person ran, with its output.
pub(super) const SHELL: &str = "user_shell_command";

/// The editor extension puts open files and the selection before this.
const REQUEST: &str = "## My request for Codex:";

/// What a block of a user message is.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Part<'a> {
    Typed,
    Injected(&'a str),
    /// A tag before or after an image.
    Frame,
}

/// The blocks of a user's response item.
pub(super) fn parts(item: Json<'_>) -> impl Iterator<Item = (Json<'_>, Part<'_>)> {
    let mut labels = item.get("internal_chat_message_metadata_passthrough").get("content_item_kinds").items();
    item.get("content").items().map(move |block| {
        let label = labels.next().unwrap_or_default().word();
        let head = text_in(block).map(head_of).unwrap_or_default();
        let part = match injected_kind(&head) {
            _ if head == "</image>" || opening_tag(&head) == Some("image") && head.ends_with('>') => {
                Part::Frame
            }
            Some(kind) => Part::Injected(kind),
            None if matches!(label, "" | "unknown") || label.starts_with("user.") => Part::Typed,
            None => Part::Injected(label),
        };
        (block, part)
    })
}

pub(super) fn injected_kind(text: &str) -> Option<&'static str> {
    let text = text.trim_start();
    match opening_tag(text) {
        Some(tag) => TAGS.iter().copied().find(|known| *known == tag),
        None => NOTICES.iter().find(|(start, _)| text.starts_with(start)).map(|(_, kind)| *kind),
    }
}

/// The editor's context, if any, and the person's request.
pub(super) fn split_request(text: &str) -> (&str, &str) {
    text.split_once(REQUEST).filter(|_| text.trim_start().starts_with('#')).unwrap_or(("", text))
}

/// The folder in an `environment_context`.
pub(super) fn folder(context: &str) -> Option<&str> {
    let in_prose =
        || context.lines().find_map(|line| line.trim().strip_prefix("Current working directory: "));
    inside(context, "cwd").or_else(in_prose).filter(|folder| !folder.is_empty())
}
