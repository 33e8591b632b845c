//! Codex's tool calls.
//!
//! A call and its output are response items. The client also writes a *report* of many calls. That repeats
//! the items, unless a script of code mode made the call: then it is the only trace of it.

use serde::{Deserialize, Serialize};

use super::slow_commands::SlowCommands;
use super::{outputs, script};
use crate::transcript::content::{self, text_of};
use crate::transcript::digest::Digest;
use crate::transcript::json::{Index, Json, quoted};
use crate::transcript::recorder::Recorder;
use crate::transcript::text::LONGEST_TEXT;
use crate::{Action, Outcome, ToolCall};

/// The reports that may tell of a new subagent.
const STARTS: &[&str] =
    &["SubAgentActivity", "sub_agent_activity", "CollabAgentToolCall", "collab_agent_spawn_end"];
const MOST_NOTES: usize = 8;
const LONGEST_THREAD_ID: usize = 64;

/// What a report said of a call, kept until the call's output comes.
#[derive(Clone, Debug, Serialize, Deserialize)]
struct Note {
    call: u64,
    outcome: Outcome,
    subagent: Option<String>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
enum Script {
    #[default]
    Idle,
    Running,
    /// Running, and calls of it were reported.
    Reported,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(super) struct Tools {
    /// Legacy rollouts have no reports of the commands that a script runs.
    reports_commands: bool,
    script: Script,
    notes: Vec<Note>,
    slow: SlowCommands,
}

impl Tools {
    pub fn start(&mut self, header: Json) {
        self.reports_commands = header.get("history_mode").word() == "paginated";
    }

    pub fn item(&mut self, item: Json, recorder: &mut Recorder) {
        let id = item.get("call_id").or(item.get("id"));
        match item.kind() {
            "function_call" => {
                self.slow.note_call(item, id.word());
                function_call(item, id, recorder);
            }
            "custom_tool_call" => self.free_text_call(item, id, recorder),
            "local_shell_call" => recorder.plain_call(id, "local_shell", item.get("action")),
            "tool_search_call" => recorder.plain_call(id, "tool_search", item.get("arguments")),
            "web_search_call" => hosted_call(item, "web_search", item.get("action"), recorder),
            "image_generation_call" => {
                hosted_call(item, "image_generation", item.get("revised_prompt"), recorder)
            }
            "function_call_output" | "custom_tool_call_output" => {
                self.output(id.word(), item.get("output"), recorder)
            }
            "tool_search_output" => recorder.result(id.word(), Outcome::Ok, None, || {
                content::join(item.get("tools").items().map(|tool| tool.get("name")), LONGEST_TEXT).finish()
            }),
            _ => recorder.unknown(),
        }
    }

    /// A legacy event, or an item of `item_completed`.
    pub fn report(&mut self, report: Json, recorder: &mut Recorder) {
        let id = report.get("call_id").or(report.get("event_id")).or(report.get("id")).word();
        if STARTS.contains(&report.kind()) {
            if let Some(subagent) = started_thread(report).bounded(LONGEST_THREAD_ID) {
                self.note(id, Outcome::Ok, Some(subagent));
            }
            return;
        }
        let Some(call) = reported_call(id, report) else { return recorder.unknown() };
        // The person's own command is told by its message.
        if report.get("source").word() == "user_shell" {
            return;
        }
        let outcome = outputs::reported_outcome(report);
        if self.slow.take(id) {
            recorder.result(id, outcome, None, || outputs::reported_text(report));
            return;
        }
        let has_item = id.starts_with("call_") || id.starts_with("ws_");
        if id.starts_with("exec-") || self.script != Script::Idle && !has_item {
            if self.script == Script::Running {
                self.script = Script::Reported;
            }
            recorder.call(ToolCall { scripted: true, ..call });
            recorder.result(id, outcome, None, || outputs::reported_text(report));
        } else if matches!(outcome, Outcome::Error | Outcome::Refused) {
            self.note(id, outcome, None);
        }
    }

    fn note(&mut self, call: &str, outcome: Outcome, subagent: Option<String>) {
        if self.notes.len() >= MOST_NOTES {
            self.notes.remove(0);
        }
        self.notes.push(Note { call: Digest::of(call).finish(), outcome, subagent });
    }

    fn free_text_call(&mut self, item: Json, id: Json, recorder: &mut Recorder) {
        let (tool, text) = (item.get("name").word(), item.get("input").text());
        if tool == "exec" {
            self.script = Script::Running;
        }
        let action = match tool {
            "apply_patch" => Action::of_patch(&text),
            "exec" if !self.reports_commands => script::action(&text),
            _ => Action::Other,
        };
        let input = if item.get("input").is_string() { quoted(&text) } else { item.get("input").export() };
        drop(text);
        recorder.call(ToolCall::new(id.word(), tool, input, action));
    }

    fn output(&mut self, id: &str, output: Json, recorder: &mut Recorder) {
        let digest = Digest::of(id).finish();
        let note = self.notes.iter().position(|note| note.call == digest).map(|note| self.notes.remove(note));
        let output = outputs::Output::new(output);
        let outcome = note.as_ref().map_or_else(|| output.outcome(), |note| note.outcome);
        let subagent = note.and_then(|note| note.subagent).or_else(|| output.subagent());
        let was_reported = std::mem::take(&mut self.script) == Script::Reported;
        recorder.result(id, outcome, subagent, || output.text(was_reported));
        if let Some(command) = self.slow.note_output(id, outcome, output.running_process()) {
            recorder.result(&command, outcome, None, String::new);
        }
        recorder.answers(output.answers(id));
    }
}

fn reported_call(id: &str, report: Json) -> Option<ToolCall> {
    let call = |tool, field, action| ToolCall::new(id, tool, only_field(report, field), action);
    Some(match (report.kind(), report.get("kind").word()) {
        ("CommandExecution" | "exec_command_end", _) => {
            call("exec_command", "command", Action::of_command(report.get("command")))
        }
        ("FileChange" | "patch_apply_end", _) => {
            let changes =
                report.get("changes").members().map(|change| (change.key(), change.kind() == "add"));
            call("apply_patch", "changes", Action::of_changes(changes))
        }
        ("ImageView", _) => call("view_image", "path", Action::of("view_image", report)),
        ("WebSearch", _) | ("Extension", "web.search") => {
            call("web_search", "action", Action::of("web_search", report.get("action").or(report)))
        }
        ("McpToolCall" | "mcp_tool_call_end" | "DynamicToolCall", _) => {
            let invocation = report.get("invocation").or(report);
            let tool = match (invocation.get("server").word(), invocation.get("tool").word()) {
                ("", tool) => tool.to_owned(),
                (server, tool) => format!("mcp__{server}__{tool}"),
            };
            ToolCall::new(id, &tool, invocation.get("arguments").export(), Action::Other)
        }
        _ => return None,
    })
}

/// The input of a call that is known only from one field of its report.
pub(super) fn only_field(report: Json, field: &str) -> String {
    format!("{{\"{field}\":{}}}", report.get(field).export())
}

fn started_thread(report: Json) -> Json {
    match (report.get("kind").word(), report.get("tool").word()) {
        ("started", _) => report.get("agent_thread_id"),
        (_, "spawn_agent") => report.get("receiver_thread_ids").items().next().unwrap_or_default(),
        _ => report.get("new_thread_id"),
    }
}

fn function_call(item: Json, id: Json, recorder: &mut Recorder) {
    // Named as Claude Code names them, so that one pattern matches a server's tool in both.
    let tool = match (item.get("namespace").word(), item.get("name").word()) {
        (server, name) if server.starts_with("mcp__") => format!("{}__{name}", server.trim_end_matches('_')),
        (_, name) => name.to_owned(),
    };
    let arguments = item.get("arguments");
    if !arguments.is_string() {
        return recorder.plain_call(id, &tool, arguments);
    }
    let text = arguments.text();
    match Index::default().object(text.as_bytes()) {
        Ok(input) => recorder.plain_call(id, &tool, input),
        Err(_) => recorder.call(ToolCall::new(id.word(), &tool, quoted(&text), Action::Other)),
    }
}

/// A tool that runs at the provider, so that one item is both the call and its end.
fn hosted_call(item: Json, tool: &str, input: Json, recorder: &mut Recorder) {
    let made_up = format!("line-{}", recorder.line);
    let id = Some(item.get("id").word()).filter(|id| !id.is_empty()).unwrap_or(&made_up);
    recorder.call(ToolCall::new(id, tool, input.export(), Action::of(tool, input)));
    recorder.result(id, outputs::reported_outcome(item), None, || text_of(item.get("output")));
}
