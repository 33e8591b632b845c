//! Separates what the person typed from what Codex sends in their name.

use serde::Deserialize;

use crate::Answer;
use crate::transcript::content::{head_of, text_in};
use crate::transcript::json::Json;
use crate::transcript::markup::{inside, opening_tag, split_after};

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
    "task-notification",
    "turn_aborted",
    "user_action",
    "user_instructions",
    SHELL,
];

/// The kind of a command that the person ran, with its output.
pub(super) const SHELL: &str = "user_shell_command";

/// The editor extension and the desktop app put files, the selection or a page before one of these.
const REQUESTS: &[&str] = &["## My request for Codex:", "## My request:"];
/// The first paragraph of a session that begins with an approved plan.
const PLAN_LEAD: &str = "A previous agent produced the plan below";
const QUESTION_REPLY: &str = "send_user_message_question_reply";

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Part<'a> {
    Typed,
    Injected(&'a str),
    /// A tag before or after an image.
    Frame,
}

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

/// The client's context, if any, and the person's request.
pub(super) fn split_request(text: &str) -> (&str, &str) {
    let text = text.trim_start();
    if text.starts_with(['#', '<'])
        && let Some(split) = REQUESTS.iter().find_map(|heading| text.split_once(heading))
    {
        return split;
    }
    // People write tags too, but seldom with such names.
    let mut rest = text;
    while let Some(tag) = opening_tag(rest).filter(|tag| tag.contains('-') || tag.ends_with("context"))
        && let Some((_, after)) = split_after(rest, tag)
    {
        rest = after.trim_start();
    }
    text.split_at(text.len() - rest.len())
}

/// The plan in a prompt that the client wrote.
pub(super) fn plan(text: &str) -> Option<&str> {
    Some(text.strip_prefix(PLAN_LEAD)?.split_once('\n')?.1)
}

/// What the person answered in the desktop app's form.
pub(super) fn answers(text: &str) -> Option<Vec<Answer>> {
    #[derive(Deserialize)]
    struct Reply {
        answer: String,
    }
    let json =
        inside(text, QUESTION_REPLY).filter(|_| opening_tag(text.trim_start()) == Some(QUESTION_REPLY))?;
    let replies: Vec<Reply> = serde_json::from_str(json).ok()?;
    let replies = replies.into_iter().enumerate();
    Some(replies.map(|(position, reply)| Answer::new("", position, reply.answer)).collect())
}

/// The folder in an `environment_context`.
pub(super) fn folder(context: &str) -> Option<&str> {
    let in_prose =
        || context.lines().find_map(|line| line.trim().strip_prefix("Current working directory: "));
    inside(context, "cwd").or_else(in_prose).filter(|folder| !folder.is_empty())
}
