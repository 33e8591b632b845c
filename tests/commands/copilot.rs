//! Copilot CLI.

use std::fs;

use serde_json::{Value, json};

use crate::harness::records::*;
use crate::harness::{Home, tree};

fn event(kind: &str, minute: u32, data: Value) -> Value {
    json!({"type": kind, "id": format!("{kind}-{minute}"), "timestamp": time(minute), "data": data})
}

fn session(home: &Home, number: u32, cwd: &str) -> String {
    let edit = json!({"path": "cart.py", "old_str": "prices[1:]", "new_str": "prices"});
    let calls = json!([
        {"toolCallId": "a", "name": "edit", "arguments": edit},
        {"toolCallId": "b", "name": "bash", "arguments": {"command": "make"}},
        {"toolCallId": "c", "name": "bash", "arguments": {"command": "rm -r old"}},
    ]);
    let refusal = json!({"kind": "denied-interactively-by-user", "feedback": "Keep the old folder."});
    let mut task = event("user.message", 2, json!({"content": "Review it."}));
    task["agentId"] = "helper".into();
    let events = lines([
        event(
            "session.start",
            0,
            json!({"sessionId": id(number), "context": {"cwd": cwd, "branch": "main"}}),
        ),
        event("user.message", 1, json!({"content": "Fix the total.", "transformedContent": "<now/> Fix"})),
        event(
            "session.usage_record",
            1,
            json!({"usage": {"inputTokens": 10, "cacheReadTokens": 4, "outputTokens": 3}}),
        ),
        event("assistant.message", 1, json!({"content": "On it.", "model": "m", "toolRequests": calls})),
        event("tool.execution_complete", 1, json!({"toolCallId": "a", "success": true})),
        event(
            "tool.execution_complete",
            1,
            json!({"toolCallId": "b", "success": true, "shellExecution": {"exitCode": 2}}),
        ),
        event("permission.completed", 1, json!({"toolCallId": "c", "result": refusal})),
        event("tool.execution_complete", 1, json!({"toolCallId": "c", "error": {"code": "denied"}})),
        task,
    ]);
    let folder = format!(".copilot/session-state/{}", id(number));
    home.write(format!("{folder}/events.jsonl"), events);
    home.write(format!("{folder}/workspace.yaml"), format!("cwd: {cwd}"));
    id(number)
}

#[test]
fn a_session_is_read_and_comes_back_and_nothing_else_is_kept() {
    let home = Home::new();
    let session_id = session(&home, 1, "/work/shop");
    let files = tree(&home.path.join(".copilot"));
    home.write(".copilot/config.json", "PELICAN");
    home.write(".copilot/mcp-config.json", "PELICAN");
    home.ok(&["sync"]);
    assert!(!home.archive_holds("PELICAN"));
    assert_eq!(home.said(&session_id, &["human"]), ["Fix the total.", "Keep the old folder."]);
    assert_eq!(home.said(&session_id, &["tool_result"]), ["ok", "error", "refused"]);
    home.ok(&["brief", &session_id])
        .says("Stopped at bash `rm -r old`, and said next: “Keep the old folder.”");
    assert_eq!(home.json(&["stats"])["total"]["tokens"]["input"], 6);

    fs::remove_dir_all(home.path.join(".copilot")).unwrap();
    home.ok(&["restore", &session_id]).says(&format!("--resume={session_id}"));
    assert_eq!(tree(&home.path.join(".copilot")), files);
}

#[test]
fn status_names_no_further_agent_on_a_machine_without_it() {
    let status = Home::new().json(&["status"]);
    let agents: Vec<&Value> = status["roots"].as_array().unwrap().iter().map(|root| &root["agent"]).collect();
    assert_eq!(agents, ["claude", "codex", "pi"]);
}

#[test]
fn the_name_that_the_person_gave_is_the_title() {
    let home = Home::new();
    let session_id = session(&home, 1, "/work/shop");
    for (members, title) in [
        ("name: Made up\nuser_named: false\n", "Fix the total."),
        ("name: Nightly rescue\r\nuser_named: true\r\n", "Nightly rescue"),
        ("name: 'Cart: it''s\n  late'\nuser_named: true", "Cart: it's late"),
        ("user_named: true\nname: >-\n  Heron\n  watch\n", "Heron watch"),
    ] {
        home.write(
            format!(".copilot/session-state/{session_id}/workspace.yaml"),
            format!("cwd: /work/shop\n{members}"),
        );
        home.ok(&["sync"]);
        assert_eq!(home.listed(&session_id)["title"], title);
    }
    assert_eq!(home.json(&["search", "heron"])[0]["session"], session_id);
}
