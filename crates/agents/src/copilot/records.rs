//! What the events of a Copilot CLI session mean. Those of its subagents lie among them.

use serde::{Deserialize, Serialize};

use crate::transcript::digest::Digest;
use crate::transcript::format::Format;
use crate::transcript::json::Json;
use crate::transcript::lines::Kind;
use crate::transcript::recorder::Recorder;
use crate::transcript::title::Source;
use crate::{Outcome, Role, Tokens, Via};

/// The client's schema has over a hundred types. The others of these families are bookkeeping.
const FAMILIES: &[&str] =
    &["assistant", "hook", "model", "permission", "session", "skill", "subagent", "system", "tool"];

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Records {
    /// The digest of the last call that the person refused, whose end is then told a second time.
    refused: Option<u64>,
}

/// Where the session is working, if this record says so.
fn context_of(record: Json) -> Json {
    match record.kind() {
        "session.start" | "session.resume" => record.get("data").get("context"),
        "session.context_changed" => record.get("data"),
        _ => Json::default(),
    }
}

impl Format for Records {
    fn new(_role: Role) -> Records {
        Records { refused: None }
    }

    fn read(&mut self, record: Json, recorder: &mut Recorder) -> Kind {
        let data = record.get("data");
        recorder.delegated = record.get("agentId").is_string();
        match record.kind() {
            "session.start" | "session.resume" | "session.context_changed" => {
                recorder.standing().has_header |= record.kind() == "session.start";
                place(context_of(record), recorder);
                recorder.client_version(data.get("copilotVersion"));
                recorder.model(data.get("selectedModel"));
            }
            "session.info" if data.get("infoType").word() == "rewind" => {
                recorder.standing().rewound = recorder.time
            }
            "session.title_changed" => recorder.offer_title(&data.get("title").text(), Source::Client),
            "session.usage_record" => usage(record, recorder),
            "session.compaction_complete" => recorder.compaction(data.get("summaryContent")),
            "session.error" => recorder.injected_content("error", data.get("message")),
            "abort" => recorder.injected_content("interrupt", data.get("reason")),
            "user.message" => prompt(record, recorder),
            "system.message" | "system.notification" => {
                recorder.injected_content("system", data.get("content"))
            }
            "assistant.message" => assistant(data, recorder),
            "permission.completed" => self.permission(data, recorder),
            "tool.execution_complete" => self.result(data, recorder),
            kind if kind.split_once('.').is_some_and(|(family, _)| FAMILIES.contains(&family)) => {}
            _ => return Kind::Unknown,
        }
        Kind::Known
    }
}

impl Records {
    fn permission(&mut self, data: Json, recorder: &mut Recorder) {
        let (call, answer) = (data.get("toolCallId").word(), data.get("result"));
        if answer.get("kind").word() == "denied-interactively-by-user" {
            self.refused = Some(Digest::of(call).finish());
            recorder.result(call, Outcome::Refused, None, String::new);
            recorder.human(&answer.get("feedback").text(), Via::Refusal);
        }
    }

    fn result(&mut self, data: Json, recorder: &mut Recorder) {
        let (call, error) = (data.get("toolCallId").word(), data.get("error"));
        let text = || data.get("result").get("content").or(error.get("message")).text();
        if self.refused == Some(Digest::of(call).finish()) {
            return;
        }
        if error.get("code").word() == "denied" {
            return recorder.denial(call, text);
        }
        let exit_code = data.get("shellExecution").get("exitCode").integer().unwrap_or(0);
        let outcome =
            if data.get("success").is_true() && exit_code == 0 { Outcome::Ok } else { Outcome::Error };
        recorder.result(call, outcome, None, text);
    }
}

fn place(context: Json, recorder: &mut Recorder) {
    recorder.folder(context.get("cwd"));
    recorder.branch(context.get("branch"));
    recorder.commit(context.get("headCommit").word());
    if let Some(name) = context.get("repository").label() {
        let host = context.get("repositoryHost").label().unwrap_or_else(|| "github.com".to_owned());
        recorder.repository(&format!("https://{host}/{name}"));
    }
}

fn prompt(record: Json, recorder: &mut Recorder) {
    let data = record.get("data");
    let content = data.get("content");
    let is_typed =
        matches!(data.get("source").word(), "" | "user") && !data.get("isAutopilotContinuation").is_true();
    if recorder.delegated {
        recorder.task(&content.text());
    } else if is_typed {
        recorder.lineage(record.get("id"));
        let was_waiting = matches!(data.get("delivery").word(), "queued" | "steering");
        recorder.human(&content.text(), if was_waiting { Via::Queued } else { Via::Prompt });
    } else {
        recorder.injected_content("system", content);
    }
}

fn assistant(data: Json, recorder: &mut Recorder) {
    recorder.model(data.get("model"));
    recorder.thinking(data.get("reasoningText"));
    recorder.assistant(&data.get("content").text());
    for call in data.get("toolRequests").items() {
        recorder.plain_call(call.get("toolCallId"), call.get("name").word(), call.get("arguments"));
    }
}

/// Its input includes what was cached, and its output the reasoning.
fn usage(record: Json, recorder: &mut Recorder) {
    let usage = record.get("data").get("usage");
    let (cache_read, cache_write) =
        (usage.get("cacheReadTokens").count(), usage.get("cacheWriteTokens").count());
    let input = usage.get("inputTokens").count().saturating_sub(cache_read + cache_write);
    let tokens = Tokens { input, cache_write, cache_read, output: usage.get("outputTokens").count() };
    recorder.usage_of(usage.get("model"), record.get("id").word(), tokens);
}
