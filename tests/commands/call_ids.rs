//! Some models number their calls afresh in each reply. A failure is then that of the last call with its id.

use serde_json::{Value, json};

use crate::blocks::column;
use crate::harness::Home;
use crate::harness::records::*;
use crate::harness::repository::code;
use crate::script::Script;

const ID: &str = "call_0";

struct Call {
    /// With none, it runs a command.
    file: Option<&'static str>,
    fails: bool,
}

const CALLS: [Call; 6] = [
    Call { file: Some("refused"), fails: true },
    Call { file: Some("first"), fails: false },
    Call { file: None, fails: true },
    Call { file: Some("second"), fails: false },
    Call { file: Some("broken"), fails: true },
    Call { file: Some("last"), fails: false },
];

impl Call {
    fn command(&self) -> String {
        self.file.map_or("make".into(), |name| format!("cat > src/{name}.rs <<'END'\n{}END", code(name)))
    }

    fn input(&self) -> Value {
        json!({"command": self.command()})
    }
}

fn assert_only_failed_edits_are_left_out(home: &Home) {
    for call in CALLS {
        let Some(name) = call.file else { continue };
        let path = format!("src/{name}.rs");
        home.write(&path, code(name));
        assert_eq!(column(&home.json(&["why", &path]), "session").len(), usize::from(!call.fails), "{name}");
    }
}

/// Archives a transcript at once, and in another home a line at a time, as the service would.
fn check(path: &str, head: &str, records: impl Fn(u32, &Call) -> [Value; 2]) {
    let records: Vec<Value> = (2..).zip(&CALLS).flat_map(|(minute, call)| records(minute, call)).collect();
    for first in [records.len(), 1] {
        let home = Home::new();
        for count in first..=records.len() {
            home.write(path, head.to_owned() + &lines(records[..count].to_vec()));
            home.ok(&["sync"]);
        }
        assert_only_failed_edits_are_left_out(&home);
    }
}

#[test]
fn in_claude_code() {
    let mut script = Script::new(1).human("Write the shop.");
    let head = script.transcript();
    for call in CALLS {
        let result = json!({"type": "tool_result", "tool_use_id": ID, "content": "", "is_error": call.fails});
        let used = json!({"type": "tool_use", "id": ID, "name": "Bash", "input": call.input()});
        script = script.record("assistant", json!([used])).record("user", json!([result]));
    }
    check(&claude_path(&id(1)), &head, |minute, _| {
        [3, 2].map(|back| script.records[2 * minute as usize - back].clone())
    });
}

#[test]
fn in_codex() {
    check(&codex_path(&id(1)), &crate::scenes::rollout(&id(1), "Write the shop."), |minute, call| {
        let arguments = json!({"command": ["bash", "-lc", call.command()]}).to_string();
        let output = json!({"output": "", "metadata": {"exit_code": u8::from(call.fails)}}).to_string();
        [
            json!({"type": "function_call", "call_id": ID, "name": "shell", "arguments": arguments}),
            json!({"type": "function_call_output", "call_id": ID, "output": output}),
        ]
        .map(|payload| json!({"timestamp": time(minute), "type": "response_item", "payload": payload}))
    });
}

#[test]
fn in_pi() {
    check(&pi_path(&id(1)), &pi(&id(1), "Write the shop.", "Yes"), |minute, call| {
        let used = json!({"type": "toolCall", "id": ID, "name": "bash", "arguments": call.input()});
        let before = if minute == 2 { "b".into() } else { format!("r{}", minute - 1) };
        [
            json!({"type": "message", "id": format!("c{minute}"), "parentId": before, "timestamp": time(minute),
                   "message": {"role": "assistant", "content": [used]}}),
            json!({"type": "message", "id": format!("r{minute}"), "parentId": format!("c{minute}"), "timestamp": time(minute),
                   "message": {"role": "toolResult", "toolCallId": ID, "content": [], "isError": call.fails}}),
        ]
    });
}

#[test]
fn in_gemini() {
    let head = lines([
        json!({"sessionId": id(1), "projectHash": "0", "startTime": time(0), "lastUpdated": time(0)}),
        json!({"id": "1", "timestamp": time(1), "type": "user", "content": [{"text": "Write the shop."}]}),
    ]);
    let path = format!(".gemini/tmp/shop/chats/session-2026-03-01T09-00-{:.8}.jsonl", id(1));
    check(&path, &head, |minute, call| {
        ["scheduled", if call.fails { "error" } else { "success" }].map(|status| {
            let used = json!({"id": ID, "name": "run_shell_command", "args": call.input(), "status": status});
            json!({"id": minute.to_string(), "timestamp": time(minute), "type": "gemini", "content": "", "toolCalls": [used]})
        })
    });
}

#[test]
fn in_copilot() {
    let event = |kind: &str, minute: u32, data: Value| json!({"type": kind, "id": format!("{kind}-{minute}"), "timestamp": time(minute), "data": data});
    let head = lines([
        event("session.start", 0, json!({"sessionId": id(1), "context": {"cwd": CWD}})),
        event("user.message", 1, json!({"content": "Write the shop."})),
    ]);
    check(&format!(".copilot/session-state/{}/events.jsonl", id(1)), &head, |minute, call| {
        let used = json!({"toolCallId": ID, "name": "bash", "arguments": call.input()});
        [
            event("assistant.message", minute, json!({"content": "", "toolRequests": [used]})),
            event("tool.execution_complete", minute, json!({"toolCallId": ID, "success": !call.fails})),
        ]
    });
}

#[test]
fn in_opencode() {
    let home = Home::new();
    let database = crate::opencode::Database::new(&home);
    database.session("ses_1", CWD);
    database.exchange("ses_1", 0, "Write the shop.");
    for (number, call) in (2..).zip(CALLS) {
        let state = json!({"status": if call.fails { "error" } else { "completed" }, "input": call.input()});
        let part = json!({"type": "tool", "callID": ID, "tool": "bash", "state": state});
        database.message_with("ses_1", number, json!({"role": "assistant"}), part);
    }
    home.ok(&["sync"]);
    assert_only_failed_edits_are_left_out(&home);
}
