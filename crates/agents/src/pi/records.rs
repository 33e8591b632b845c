//! What the entries of a Pi session mean, in versions 1 to 3.

use serde::{Deserialize, Serialize};

use super::files::Files;
use crate::transcript::content::text_of;
use crate::transcript::digest::Digest;
use crate::transcript::format::Format;
use crate::transcript::history::Chain;
use crate::transcript::json::Json;
use crate::transcript::markup::{opening_tag, split_after};
use crate::transcript::recorder::{LONGEST_FOLDER, Recorder};
use crate::{Answer, Layout, Outcome, Parent, Relation, Role, Tokens, Via};

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Records {
    /// Whether the messages with the role `user` are another agent's.
    is_subagent: bool,
    chain: Chain,
}

impl Format for Records {
    fn may_branch(&mut self, entry: Json) -> bool {
        entry.kind() != "session" && self.chain.jumps(entry.get("id"), entry.get("parentId"))
    }

    fn start(&mut self, role: Role) {
        self.is_subagent = role == Role::Subagent;
    }

    fn read(&mut self, entry: Json, recorder: &mut Recorder) {
        match entry.kind() {
            "session" => header(entry, recorder),
            "message" => message(entry, self.is_subagent, recorder),
            "model_change" => recorder.model(entry.get("modelId")),
            "session_info" => recorder.given_title(entry.get("name")),
            "custom_message" => recorder.injected_content("extension", entry.get("content")),
            kind @ ("compaction" | "branch_summary") => {
                recorder.injected_content(kind, entry.get("summary"));
                usage(entry, entry, recorder);
            }
            "usage" => usage(entry, entry, recorder),
            "thinking_level_change" | "label" | "custom" | "context_edit" => {}
            _ => recorder.unknown(),
        }
    }
}

fn header(entry: Json, recorder: &mut Recorder) {
    recorder.standing().has_header = true;
    recorder.folder(entry.get("cwd"));
    recorder.model(entry.get("modelId").or(entry.get("model")));
    if recorder.summary().parent.is_none()
        && let Some(path) = entry.get("parentSession").or(entry.get("branchedFrom")).bounded(LONGEST_FOLDER)
    {
        recorder.summary().parent = Some(Parent { id: session_id(&path), relation: Relation::Fork });
    }
}

/// The id under which the transcript at `path` is archived.
fn session_id(path: &str) -> String {
    let below = path
        .rsplit_once("sessions/")
        .or_else(|| path.rsplit_once("sessions\\"))
        .map_or(path, |(_, below)| below);
    let parts: Vec<&str> = ["sessions"].into_iter().chain(below.split(['/', '\\'])).collect();
    Files.identify(&parts).map_or_else(|| path.to_owned(), |identity| identity.session)
}

fn message(entry: Json, is_subagent: bool, recorder: &mut Recorder) {
    let message = entry.get("message");
    let content = message.get("content");
    recorder.time = recorder.time.or_else(|| message.get("timestamp").time());
    match message.get("role").word() {
        "user" if is_subagent => recorder.task(&text_of(content)),
        "user" => prompt(&text_of(content), recorder),
        "assistant" => assistant(entry, message, recorder),
        "toolResult" => {
            let outcome = if message.get("isError").is_true() { Outcome::Error } else { Outcome::Ok };
            recorder.result(message.get("toolCallId").word(), outcome, None, || text_of(content));
            recorder.answers(answers(message));
            usage(entry, message, recorder);
        }
        "bashExecution" => {
            recorder.human(&message.get("command").text(), Via::Shell);
            recorder.injected_content("shell-output", message.get("output"));
        }
        "system" => recorder.injected_content("system", content),
        "custom" | "hookMessage" => recorder.injected_content("extension", content),
        "compactionSummary" => recorder.compaction(message.get("summary")),
        "branchSummary" => recorder.injected_content("branch_summary", message.get("summary")),
        _ => return recorder.unknown(),
    }
    recorder.lineage(entry.get("id"));
}

/// Pi has no such tool of its own. These are the two among the extensions that it comes with.
fn answers(result: Json) -> Vec<Answer> {
    let (call, details) = (result.get("toolCallId").word(), result.get("details"));
    match result.get("toolName").word() {
        "question" => vec![Answer::new(call, 0, details.get("answer").text())],
        "questionnaire" if !details.get("cancelled").is_true() => {
            let answers = details.get("answers").items();
            answers.map(|it| Answer::new(call, it.get("id").text(), it.get("label").text())).collect()
        }
        _ => Vec::new(),
    }
}

/// `/skill:name` and `@file` are expanded in front of what the person typed.
fn prompt(text: &str, recorder: &mut Recorder) {
    let mut rest = text.trim_start();
    while let Some(tag @ ("skill" | "file")) = opening_tag(rest)
        && rest[1 + tag.len()..].starts_with(" name=\"")
        && let Some((element, after)) = split_after(rest, tag)
    {
        recorder.injected(tag, element);
        rest = after.trim_start();
    }
    recorder.human(rest, Via::Prompt);
}

fn assistant(entry: Json, message: Json, recorder: &mut Recorder) {
    recorder.model(message.get("model"));
    for block in message.get("content").items() {
        match block.kind() {
            "thinking" => recorder.thinking(block.get("thinking")),
            "toolCall" => {
                recorder.plain_call(block.get("id"), block.get("name").word(), block.get("arguments"))
            }
            _ => recorder.assistant(&block.get("text").or(block).text()),
        }
    }
    let kind = if message.get("stopReason").word() == "aborted" { "interrupt" } else { "error" };
    recorder.injected_content(kind, message.get("errorMessage"));
    usage(entry, message, recorder);
}

fn usage(entry: Json, holder: Json, recorder: &mut Recorder) {
    let usage = holder.get("usage");
    let tokens = Tokens {
        input: usage.get("input").count(),
        cache_write: usage.get("cacheWrite").count(),
        cache_read: usage.get("cacheRead").count(),
        output: usage.get("output").count(),
    };
    // Version 1 has no ids and a migration invents them, but the time survives that and forking.
    let time = holder.get("timestamp").or(entry.get("timestamp"));
    let response = Digest::of(time.raw()).and(holder.get("responseId").escaped()).and_tokens(tokens);
    recorder.usage(&format!("pi-{:016x}", response.finish()), tokens);
}
