//! What the events of a Copilot CLI session mean. Those of its subagents lie among them.

use serde::{Deserialize, Serialize};

use super::question::{ASKING_TOOL, answer};
use super::timeline::{IMPORT, Timeline};
use super::usage::Costs;
use crate::layout::is_uuid;
use crate::transcript::digest::Digest;
use crate::transcript::format::Format;
use crate::transcript::json::Json;
use crate::transcript::recorder::Recorder;
use crate::transcript::title::Source;
use crate::{Outcome, Parent, Relation, Via};

/// The client's schema has over a hundred types. The others of these families are bookkeeping.
const FAMILIES: &[&str] =
    &["assistant", "hook", "model", "permission", "session", "skill", "subagent", "system", "tool"];
const MOST_QUESTIONS: usize = 8;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Records {
    /// The digest of the last call that the person refused, whose end is then told a second time.
    refused: Option<u64>,
    /// The digests of the last calls that ask the person. A result does not name its tool.
    questions: Vec<u64>,
    costs: Costs,
    timeline: Timeline,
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
    fn time(&self, record: Json) -> Option<jiff::Timestamp> {
        record.get("timestamp").or(record.get("startTime")).time()
    }

    fn read(&mut self, record: Json, recorder: &mut Recorder) {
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
            "session.info" if data.get("infoType").word() == "fork" => {
                let summary = recorder.summary();
                summary.parent = forked_from(&data.get("message").text()).or(summary.parent.take());
            }
            IMPORT => self.timeline.read(data.get("legacySession"), recorder),
            "session.title_changed" => recorder.offer_title(&data.get("title").text(), Source::Client),
            "session.usage_record" => self.costs.response(record, recorder),
            "session.shutdown" => self.costs.shutdown(record, recorder),
            // In autopilot, this is the report on the work.
            "session.task_complete" => recorder.assistant(&data.get("summary").text()),
            "session.compaction_complete" => recorder.compaction(data.get("summaryContent")),
            "session.error" => recorder.injected_content("error", data.get("message")),
            "abort" => recorder.injected_content("interrupt", data.get("reason")),
            "user.message" => prompt(record, recorder),
            "system.message" | "system.notification" => {
                recorder.injected_content("system", data.get("content"))
            }
            "assistant.message" => self.assistant(data, recorder),
            "permission.completed" => self.permission(data, recorder),
            "tool.execution_complete" => self.result(data, recorder),
            kind if kind.split_once('.').is_some_and(|(family, _)| FAMILIES.contains(&family)) => {}
            _ => self.timeline.read(record, recorder),
        }
    }
}

impl Records {
    fn assistant(&mut self, data: Json, recorder: &mut Recorder) {
        self.costs.reply();
        recorder.model(data.get("model"));
        recorder.thinking(data.get("reasoningText"));
        recorder.assistant(&data.get("content").text());
        for call in data.get("toolRequests").items() {
            let (id, tool) = (call.get("toolCallId"), call.get("name").word());
            recorder.plain_call(id, tool, call.get("arguments"));
            if tool == ASKING_TOOL {
                self.questions.truncate(MOST_QUESTIONS);
                self.questions.insert(0, Digest::of(id.word()).finish());
            }
        }
    }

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
        if self.questions.contains(&Digest::of(call).finish()) {
            answer(call, &text(), recorder);
        }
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

/// The parent in `Forked from "NAME" (ID) as "NAME" (ID).`, where a name may hold anything.
fn forked_from(message: &str) -> Option<Parent> {
    let rest = message.strip_prefix("Forked from ")?;
    let named = rest.split(") as ").find_map(|part| part.rsplit_once('(').filter(|(_, id)| is_uuid(id)));
    let mut words = rest.split(|it: char| !it.is_ascii_alphanumeric() && it != '-');
    let id = named.map(|(_, id)| id).or_else(|| words.find(|word| is_uuid(word)))?;
    Some(Parent { id: id.to_owned(), relation: Relation::Fork })
}
