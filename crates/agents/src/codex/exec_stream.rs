//! What `codex exec --json` prints. It has neither the prompt, nor times, nor the model.

use serde::{Deserialize, Serialize};

use super::outputs::{reported_outcome, reported_text};
use super::tools::only_field;
use crate::transcript::digest::Digest;
use crate::transcript::json::Json;
use crate::transcript::recorder::Recorder;
use crate::transcript::todo;
use crate::{Action, Outcome, ToolCall};

const MOST_RUNNING: usize = 256;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(super) struct ExecStream {
    /// Digests of the calls that have started and not completed.
    running: Vec<u64>,
}

impl ExecStream {
    pub fn read(&mut self, record: Json, recorder: &mut Recorder) {
        match record.kind() {
            "thread.started" => {
                // Every run counts its items from zero.
                self.running.clear();
                recorder.lineage(record.get("thread_id"));
            }
            "item.started" | "item.updated" => self.item(record.get("item"), false, recorder),
            "item.completed" => self.item(record.get("item"), true, recorder),
            "error" => recorder.injected_content("error", record.get("message")),
            "turn.failed" => recorder.injected_content("error", record.get("error").get("message")),
            "turn.started" | "turn.completed" => {}
            _ => recorder.unknown(),
        }
    }

    fn item(&mut self, item: Json, is_complete: bool, recorder: &mut Recorder) {
        let id = item.get("id").word();
        match (item.kind(), is_complete) {
            ("agent_message" | "plan", true) => recorder.assistant(&item.get("text").text()),
            ("reasoning", true) => recorder.thinking(item.get("text")),
            ("error", true) => recorder.injected_content("error", item.get("message")),
            // Each change of the list is a call, and its completion only repeats the last.
            ("todo_list", false) => {
                recorder.call(call(item, "update_plan", "items", todo::action(item)));
                recorder.result(id, Outcome::Ok, None, String::new);
            }
            // A search starts before its query is known.
            ("todo_list", true)
            | ("agent_message" | "plan" | "reasoning" | "error" | "web_search", false) => {}
            _ => {
                let Some(call) = tool_call(item) else { return recorder.unknown() };
                let digest = Digest::of(id).finish();
                if !self.running.contains(&digest) {
                    self.running.drain(..self.running.len().saturating_sub(MOST_RUNNING));
                    self.running.push(digest);
                    recorder.call(call);
                }
                if is_complete {
                    self.running.retain(|running| *running != digest);
                    recorder.result(id, reported_outcome(item), None, || reported_text(item));
                }
            }
        }
    }
}

fn call(item: Json, tool: &str, field: &str, action: Action) -> ToolCall {
    ToolCall::new(item.get("id").word(), tool, only_field(item, field), action)
}

/// Tools get the names that they have in a rollout.
fn tool_call(item: Json) -> Option<ToolCall> {
    let tool = item.get("tool").word();
    Some(match item.kind() {
        "command_execution" => {
            call(item, "exec_command", "command", Action::of_command_line(item.get("command").text()))
        }
        "file_change" => {
            let changes =
                item.get("changes").items().map(|it| (it.get("path").text(), it.get("kind").word() == "add"));
            call(item, "apply_patch", "changes", Action::of_changes(changes))
        }
        "web_search" => call(item, "web_search", "query", Action::of("web_search", item)),
        "collab_tool_call" => call(item, tool, "prompt", Action::of(tool, item)),
        "mcp_tool_call" => {
            let tool = format!("mcp__{}__{tool}", item.get("server").word());
            ToolCall::new(item.get("id").word(), &tool, item.get("arguments").export(), Action::Other)
        }
        _ => return None,
    })
}
