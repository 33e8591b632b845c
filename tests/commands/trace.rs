//! `trace`

use serde_json::{Value, json};

use crate::blocks::{column, holding, shell};
use crate::harness::Home;
use crate::harness::records::*;

fn trace(home: &Home, arguments: &[&str]) -> Value {
    let printed = home.ok(&[&["trace"], arguments].concat()).stdout;
    printed.lines().map(|line| serde_json::from_str::<Value>(line).unwrap()).collect()
}

/// A record of `claude -p --output-format stream-json`.
fn streamed(kind: &str, parent: Option<&str>, block: Value) -> Value {
    json!({"type": kind, "parent_tool_use_id": parent, "session_id": id(1), "message": {"content": [block]}})
}

fn asks(call: &str, tool: &str, input: Value) -> Value {
    json!({"type": "tool_use", "id": call, "name": tool, "input": input})
}

fn answers(call: &str, text: &str, is_error: bool) -> Value {
    json!({"type": "tool_result", "tool_use_id": call, "content": text, "is_error": is_error})
}

pub fn exec_command(event: &str, item: &str, command: &str, status: &str, exit_code: Option<i32>) -> Value {
    json!({"type": event, "item": {"id": item, "type": "command_execution", "command": command,
           "aggregated_output": "printed", "exit_code": exit_code, "status": status}})
}

#[test]
fn a_pruned_session_gives_each_call_once_with_its_line() {
    let session = id(1);
    let call = shell(&session, 0, "npm test", "3 passed");
    let home = holding(&(claude(&session, 0..1) + &call + &call));

    let calls = trace(&home, &[&session]);
    assert_eq!(column(&calls, "command"), ["npm test"]);
    let expected = json!({"line": 3, "time": time(0), "tool": "Bash", "kind": "shell", "outcome": "ok",
                          "input": {"command": "npm test"}, "citation": format!("{session}:3"), "result": null});
    for (field, value) in expected.as_object().unwrap() {
        assert_eq!(&calls[0][field], value, "{field}");
    }
    assert_eq!(trace(&home, &[&session, "--results"])[0]["result"], "3 passed");
}

#[test]
fn a_saved_claude_stream_has_outcomes_and_keeps_subagents_apart() {
    let home = Home::new();
    let mut by_hook = streamed("user", None, answers("d", "Not on Fridays", true));
    by_hook["tool_result_meta"] = json!([{"id": "d", "permission_decision": {"decision": "reject"}}]);
    let stream = lines([
        json!({"type": "system", "subtype": "init", "cwd": CWD, "session_id": id(1)}),
        streamed("assistant", None, asks("a", "Agent", json!({"prompt": "Review"}))),
        streamed("user", Some("a"), json!({"type": "text", "text": "Review"})),
        streamed("assistant", Some("a"), asks("b", "Read", json!({"file_path": "/work/shop/cart.ts"}))),
        streamed("user", Some("a"), answers("b", "text", false)),
        streamed("assistant", None, asks("never", "Bash", json!({"command": "sleep 999"}))),
        streamed("assistant", None, asks("c", "Bash", json!({"command": "false"}))),
        streamed("assistant", None, asks("d", "Write", json!({"file_path": "a.txt"}))),
        by_hook,
        streamed("user", None, answers("c", "Exit code 1", true)),
        streamed("user", None, answers("a", "Fine", false)),
        json!({"type": "result", "subtype": "success", "result": "Done"}),
    ]);
    // With a BOM and CRLF, as PowerShell saves it, under a name that is no transcript's.
    home.write("run.log", format!("\u{feff}{}", stream.replace('\n', "\r\n").trim_end()));

    let calls = trace(&home, &["run.log"]);
    assert_eq!(column(&calls, "kind"), ["subagent", "shell", "shell", "write"]);
    assert_eq!(column(&calls, "outcome"), ["ok", "unknown", "error", "refused"]);
    let all = trace(&home, &["run.log", "--subagents"]);
    assert_eq!((&all[1]["path"], &all[1]["subagent"]), (&json!("/work/shop/cart.ts"), &json!(true)));
    assert!(!column(&home.json(&["show", "run.log"]), "role").contains(&"human".to_owned()));
}

#[test]
fn a_saved_codex_stream_gives_the_commands_without_their_shell() {
    let home = Home::new();
    let quoted = r#"/bin/bash -lc "echo 'a b' | cat""#;
    let search =
        |event, query| json!({"type": event, "item": {"id": "item_4", "type": "web_search", "query": query}});
    home.write(
        "run.jsonl",
        lines([
            json!({"type": "thread.started", "thread_id": id(1)}),
            exec_command("item.started", "item_0", quoted, "in_progress", None),
            exec_command("item.started", "item_1", "/bin/zsh -lc false", "in_progress", None),
            exec_command("item.completed", "item_1", "/bin/zsh -lc false", "failed", Some(1)),
            exec_command("item.completed", "item_0", quoted, "completed", Some(0)),
            exec_command("item.completed", "item_2", "rm -r 'x", "declined", None),
            json!({"type": "item.completed", "item": {"id": "item_3", "type": "file_change", "status": "completed",
                   "changes": [{"path": "a.txt", "kind": "update"}]}}),
            search("item.started", ""),
            search("item.completed", "cents"),
            exec_command("item.started", "item_5", "sleep 999", "in_progress", None),
        ]),
    );

    let calls = trace(&home, &["run.jsonl"]);
    assert_eq!(column(&calls, "outcome"), ["ok", "error", "refused", "ok", "ok", "unknown"]);
    assert_eq!((&calls[0]["command"], &calls[0]["line"]), (&json!("echo 'a b' | cat"), &json!(2)));
    assert_eq!((&calls[1]["command"], &calls[2]["command"]), (&json!("false"), &json!("rm -r 'x")));
    assert_eq!((&calls[3]["kind"], &calls[3]["path"]), (&json!("edit"), &json!("a.txt")));
    assert_eq!(calls[4]["query"], "cents");
}

#[test]
fn a_result_that_comes_hundreds_of_calls_later_is_still_found() {
    let home = Home::new();
    let quick = (1..300)
        .map(|number| exec_command("item.completed", &format!("item_{number}"), "ls", "completed", Some(0)));
    let slow = |event, status, code| exec_command(event, "item_0", "make", status, code);
    let records = [slow("item.started", "in_progress", None)].into_iter().chain(quick);
    home.write("run.jsonl", lines(records.chain([slow("item.completed", "failed", Some(2))])));

    let outcomes = column(&trace(&home, &["run.jsonl"]), "outcome");
    assert_eq!((outcomes.len(), outcomes[0].as_str()), (300, "error"));
}
