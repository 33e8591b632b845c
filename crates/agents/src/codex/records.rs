//! What the records of a Codex rollout mean.
//!
//! The oldest rollouts are a header and bare items. Later ones wrap each item as a `response_item` and repeat
//! much of it for the screen: legacy rollouts as events such as `user_message`, paginated ones as the items
//! of `item_completed`. The response items are common to all and survive migration, so they are preferred.

use serde::{Deserialize, Serialize};

use super::ancestry::Ancestry;
use super::attachments;
use super::exec_stream::ExecStream;
use super::messages::{Messages, Written};
use super::tools::Tools;
use super::usage::Counters;
use crate::Via;
use crate::transcript::format::Format;
use crate::transcript::json::Json;
use crate::transcript::recorder::Recorder;

/// Records, items and events that say nothing about the conversation, or repeat what others say.
const SILENT_RECORDS: &[&str] =
    &["inter_agent_communication_metadata", "retained_context", "security_risk_score", "world_state"];
const SILENT_ITEMS: &[&str] = &[
    "additional_tools",
    "compaction",
    "compaction_summary",
    "compaction_trigger",
    "configuration_update",
    "context_compaction",
    "ghost_snapshot",
];
const SILENT_EVENTS: &[&str] = &[
    "agent_reasoning",
    "agent_reasoning_raw_content",
    "collab_agent_interaction_end",
    "collab_close_end",
    "collab_resume_end",
    "collab_waiting_end",
    "context_compacted",
    "dynamic_tool_call_request",
    "dynamic_tool_call_response",
    "entered_review_mode",
    "exited_review_mode",
    "guardian_assessment",
    "image_generation_end",
    "task_complete",
    "task_started",
    "thread_rolled_back",
    "turn_aborted",
    "turn_complete",
    "turn_started",
    "undo_completed",
    "view_image_tool_call",
    "web_search_end",
];
const SILENT_COMPLETIONS: &[&str] = &[
    "ContextCompaction",
    "EnteredReviewMode",
    "ExitedReviewMode",
    "FunctionCallOutput",
    "HookPrompt",
    "ImageGeneration",
    "Plan",
    "Reasoning",
    "Sleep",
];

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Records {
    ancestry: Ancestry,
    messages: Messages,
    tools: Tools,
    counters: Counters,
    stream: ExecStream,
}

impl Format for Records {
    fn may_branch(&mut self, record: Json) -> bool {
        record.get("payload").kind() == "thread_rolled_back"
    }

    fn read(&mut self, record: Json, recorder: &mut Recorder) {
        let payload = record.get("payload");
        recorder.inherited = self.ancestry.is_inherited(record, recorder.time);
        recorder.time = recorder.time.or(recorder.summary().started);
        if matches!(payload.kind(), "message" | "user_message" | "thread_goal_updated") {
            attachments::note(payload, recorder);
        }
        match record.kind() {
            "response_item" => self.item(payload, record.get("metadata"), recorder),
            "event_msg" => self.event(payload, recorder),
            "session_meta" => self.header(payload, recorder),
            "turn_context" => {
                recorder.folder(payload.get("cwd"));
                recorder.model(payload.get("model"));
            }
            "realtime_item" => match (payload.kind(), payload.get("role").word()) {
                ("transcript_segment", "user") => recorder.human(&payload.get("text").text(), Via::Voice),
                ("transcript_segment", "assistant") => recorder.assistant(&payload.get("text").text()),
                _ => {}
            },
            "token_usage_record" => self.counters.response(payload, recorder),
            // A summary that the provider made is not readable.
            "compacted" => match payload.get("message").escaped() {
                b"" => recorder.injected("compaction", "[encrypted]"),
                _ => recorder.compaction(payload.get("message")),
            },
            "inter_agent_communication" => self.messages.between_agents(payload, recorder),
            "" if record.get("record_type").exists() => {}
            "" if record.get("id").exists() && record.get("timestamp").exists() => {
                self.header(record, recorder)
            }
            kind if kind.contains('.') || kind == "error" => self.stream.read(record, recorder),
            kind if SILENT_RECORDS.contains(&kind) => {}
            _ => self.item(record, Json::default(), recorder),
        }
    }
}

impl Records {
    /// Only the first header is the rollout's own.
    fn header(&mut self, header: Json, recorder: &mut Recorder) {
        if !self.ancestry.header(header, recorder) {
            return;
        }
        recorder.standing().has_header = true;
        recorder.folder(header.get("cwd"));
        recorder.branch(header.get("git").get("branch"));
        recorder.repository(&header.get("git").get("repository_url").text());
        recorder.commit(header.get("git").get("commit_hash").word());
        recorder.client_version(header.get("cli_version"));
        let source = header.get("source");
        recorder.signs().is_headless = source.word() == "exec";
        recorder.signs().is_interactive |= source.word() == "cli";
        recorder.signs().is_internal =
            source.get("internal").exists() || source.get("subagent").word() == "memory_consolidation";
        let summary = recorder.summary();
        summary.started = summary.started.into_iter().chain(header.get("timestamp").time()).min();
        self.messages.start(header);
        self.tools.start(header);
    }

    fn item(&mut self, item: Json, metadata: Json, recorder: &mut Recorder) {
        match item.kind() {
            // The `compacted` record that follows has the same text.
            "message" if metadata.get("compaction_output").is_true() => {}
            "message" => self.messages.item(item, recorder),
            "agent_message" => self.messages.between_agents(item, recorder),
            "reasoning" => {
                recorder.thinking(item.get("summary"));
                recorder.thinking(item.get("content"));
            }
            kind if SILENT_ITEMS.contains(&kind) => {}
            _ => self.tools.item(item, recorder),
        }
    }

    fn event(&mut self, event: Json, recorder: &mut Recorder) {
        match event.kind() {
            "user_message" => self.messages.prompt_event(event, recorder),
            "agent_message" => self.messages.reply(event.get("message"), Written::AsEvent, recorder),
            "item_completed" => self.completion(event.get("item"), recorder),
            "token_count" => self.counters.running_total(event.get("info"), self.ancestry.root(), recorder),
            "thread_settings_applied" => recorder.model(event.get("thread_settings").get("model")),
            "thread_goal_updated" => self.messages.goal(&event.get("goal").get("objective").text(), recorder),
            "thread_name_updated" => recorder.given_title(event.get("thread_name")),
            "error" => recorder.injected_content("error", event.get("message")),
            kind if SILENT_EVENTS.contains(&kind) => {}
            _ => self.tools.report(event, recorder),
        }
    }

    fn completion(&mut self, item: Json, recorder: &mut Recorder) {
        match item.kind() {
            "UserMessage" => self.messages.prompt_event(item, recorder),
            "AgentMessage" => self.messages.reply(item.get("content"), Written::AsEvent, recorder),
            kind if SILENT_COMPLETIONS.contains(&kind) => {}
            _ => self.tools.report(item, recorder),
        }
    }
}
