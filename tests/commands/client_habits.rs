//! Records that are not what they seem: requests that were not typed, and text that is not the person's.

use serde_json::{Value, json};

use crate::blocks::{column, holding};
use crate::harness::Home;
use crate::harness::records::*;
use crate::script::{Script, assert_holds, notes_of};

const PLAN: &str = "# Replace the pelican queue with a table\n\n1. Add the table.\n2. Drop the broker.";

fn codex_record(kind: &str, payload: Value) -> String {
    lines([json!({"timestamp": time(1), "type": kind, "payload": payload})])
}

fn holding_codex(records: &str) -> Home {
    let home = Home::new();
    home.write(codex_path(&id(1)), codex_head(&id(1), json!({})) + records);
    home.ok(&["sync"]);
    home
}

fn typed(home: &Home) -> Vec<String> {
    let export = home.ok(&["export", &id(1), "--format", "json"]).json();
    let events = export["events"].as_array().unwrap().iter().filter(|event| event["role"] == "human");
    events.map(|event| event["text"].as_str().unwrap().to_owned()).collect()
}

fn calls(home: &Home) -> Vec<Value> {
    home.ok(&["trace", &id(1)]).stdout.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

#[track_caller]
fn assert_is_the_subject(home: &Home, word: &str) {
    assert_holds(home.listed(&id(1))["title"].as_str().unwrap(), &[word]);
    assert_holds(&notes_of(&home.json(&["brief", &id(1)]), "intent"), &[word]);
    home.ok(&["distill", &id(1)]).says(word);
    assert_holds(&column(&home.json(&["search", word]), "snippet").concat(), &[word]);
}

#[test]
fn a_relayed_request_is_the_subject_without_passing_for_typed() {
    let channel = "<channel source=\"chat\" user=\"dev\">\nCancel the pelican order\n</channel>";
    let summary = "This session is being continued from a previous conversation.\n\n\
                   1. Primary Request and Intent:\n   The user wants the pelican queue gone.";
    for (text, fields) in [
        (format!("Implement the following plan:\n\n{PLAN}"), json!({"planContent": PLAN})),
        (channel.into(), json!({"isMeta": true, "origin": {"kind": "channel"}})),
        ("<scheduled-task name=\"nightly\">\nCount the pelican orders\n</scheduled-task>".into(), json!({})),
        (summary.into(), json!({"isCompactSummary": true})),
    ] {
        let script =
            Script::default().human(&text).with(fields).reply("Done.").human("commit this").reply("Done.");
        let home = holding(&script.transcript());
        assert_is_the_subject(&home, "pelican");
        assert_eq!(typed(&home), ["commit this"]);
    }
    let handed = format!(
        "A previous agent produced the plan below to accomplish the user's task. Implement the plan in a fresh context.\n\n{PLAN}"
    );
    let home = holding_codex(&codex_exchange(1, &handed, "Done."));
    assert_is_the_subject(&home, "pelican");
    assert_eq!(typed(&home), [""; 0]);
}

#[test]
fn a_goal_and_speech_are_the_persons_turns() {
    let goal = json!({"type": "thread_goal_updated", "goal": {"objective": "Port the tariff importer", "status": "active"}});
    let speech = json!({"type": "transcript_segment", "role": "user", "text": "Port the tariff importer"});
    for record in [codex_record("event_msg", goal).repeat(2), codex_record("realtime_item", speech)] {
        let home = holding_codex(&record);
        assert_is_the_subject(&home, "tariff");
        assert_eq!(typed(&home), ["Port the tariff importer"]);
    }
}

#[test]
fn no_wrapper_becomes_a_title() {
    for prompt in [
        "\n# Files mentioned by the user:\n\n## a.png: /tmp/a.png\n\n## My request:\nMake it green\n",
        "<in-app-browser-context source=\"ui\">\n# In app browser:\n</in-app-browser-context>\n\n## My request for Codex:\nMake it green\n",
        "<invented-next-month kind=\"x\">Some state</invented-next-month>\nMake it green",
    ] {
        assert_eq!(
            holding_codex(&codex_exchange(1, prompt, "Done.")).listed(&id(1))["title"],
            "Make it green"
        );
    }
}

#[test]
fn a_teammates_words_and_our_own_prompt_are_not_the_persons() {
    let earlier = holding(&Script::default().human("Split the audit").reply("Done.").transcript());
    let prompt = earlier.ok(&["handoff", &id(1)]).stdout;
    let teammate = "Another Claude session sent a message:\n<teammate-message teammate_id=\"left\">\n\
                    No, do not use the vendor parser.\n</teammate-message>\n\nA peer wrote this.";
    let home = holding(
        &Script::default().human(&prompt).reply("Read.").human(teammate).reply("Noted.").transcript(),
    );
    assert_eq!(typed(&home), [""; 0]);
    assert_eq!(home.listed(&id(1))["title"], "Continuing: Split the audit");
    assert_eq!(notes_of(&home.json(&["brief", &id(1)]), "rejected"), "");
    assert_eq!(home.ok(&["handoff", &id(1)]).stdout.matches("You are taking over").count(), 1);
}

#[test]
fn clearing_the_context_abandons_nothing() {
    let hook = json!({"parentUuid": null, "data": {"type": "hook_progress", "hookEvent": "SessionStart", "hookName": "SessionStart:clear"}});
    let script = Script::default().human("Make the exit codes agree").reply("I have a plan.");
    let script = script.record("progress", Value::Null).with(hook);
    let script = script.human(&format!("Implement the following plan:\n\n{PLAN}")).reply("Done.");
    assert!(!script.print(&["export", "--format", "json"]).contains("\"abandoned\":true"));
}

#[test]
fn calls_are_known_in_every_form_and_have_their_outcome() {
    let call = |call: &str, name: &str, arguments: Value| {
        let payload = json!({"type": "function_call", "call_id": call, "name": name, "arguments": arguments.to_string()});
        codex_record("response_item", payload)
    };
    let output = |call: &str, text: &str| {
        let output = format!("Chunk ID: a1\nWall time: 1.0 seconds\n{text}\nOutput:\n");
        codex_record(
            "response_item",
            json!({"type": "function_call_output", "call_id": call, "output": output}),
        )
    };
    let patch =
        "apply_patch << 'PATCH'\n*** Begin Patch\n*** Update File: cart.py\n@@\n-a\n+b\n*** End Patch\nPATCH";
    let records = [
        call("slow", "exec_command", json!({"cmd": "make lint"})),
        output("slow", "Process running with session ID 70"),
        call("poll", "write_stdin", json!({"session_id": 70, "chars": ""})),
        output("poll", "Process exited with code 1"),
        call("patch", "shell", json!({"command": ["bash", "-lc", patch]})),
        codex_exchange(
            2,
            "Go on",
            "[external_agent_tool_call: Bash]\ncommand: make\n[/external_agent_tool_call]",
        ),
    ];
    let calls = calls(&holding_codex(&records.concat()));
    assert_eq!((&calls[0]["command"], &calls[0]["outcome"]), (&json!("make lint"), &json!("error")));
    assert!(
        calls.iter().any(|call| call["kind"] == "edit" && call["paths"] == json!(["cart.py"])),
        "{calls:?}"
    );
    assert_eq!(calls.last().unwrap()["command"], "make");
}

#[test]
fn an_advisors_tokens_count_and_so_do_responses_that_share_an_id() {
    let home = Home::new();
    for number in [1, 2] {
        let mut script = Script::new(number).human("One").reply("Yes").human("Two").reply("Yes");
        for (turn, record) in script.records.iter_mut().skip(1).step_by(2).enumerate() {
            record["message"]["id"] = json!("relay");
            record["message"]["model"] = json!("main");
            record["message"]["usage"] = json!({"input_tokens": 1000, "output_tokens": 100});
            if number == 1 && turn == 0 {
                record["message"]["usage"]["iterations"] = json!([{"type": "advisor_message", "model": "advisor", "input_tokens": 90, "output_tokens": 6}]);
            }
        }
        script.save(&home);
    }
    home.ok(&["sync"]);
    let stats = home.json(&["stats", "--by", "model"]);
    let input = |model: &str| {
        stats["rows"].as_array().unwrap().iter().find(|row| row["key"] == model).unwrap()["tokens"]["input"]
            .clone()
    };
    assert_eq!([input("main"), input("advisor")], [4000, 90]);
}

#[test]
fn a_list_folds_subagents_and_empty_files() {
    let home = holding_codex(&codex_exchange(1, "Drop the zeppelin table", "Dropped."));
    let guardian = json!({"parent_thread_id": id(1), "source": {"subagent": {"other": "guardian"}}});
    home.write(
        codex_path(&id(2)),
        codex_head(&id(2), guardian) + &codex_exchange(2, "Review this", "Allowed."),
    );
    home.write(claude_path(&id(3)), claude_stub(&id(3)));
    home.ok(&["sync"]);
    assert_eq!(home.ok(&["list"]).says("left out: 2").stdout.lines().count(), 2);
    assert_eq!(home.ok(&["list", "--all"]).stdout.lines().count(), 4);
    home.ok(&["search", "⭐️"]).says("--raw");
}

#[test]
fn a_message_that_was_archived_while_it_was_queued_is_found_once() {
    let message = "Leave the heron table alone";
    let queued =
        json!({"type": "queue-operation", "operation": "enqueue", "content": message, "timestamp": time(1)});
    let waiting = claude(&id(1), 0..1) + &lines([queued]);
    let home = holding(&waiting);
    assert_eq!(column(&home.json(&["search", "heron"]), "role"), ["injected"]);
    home.write(claude_path(&id(1)), waiting + &claude_exchange(&id(1), 2, message, "Left."));
    home.ok(&["sync"]);
    assert_eq!(column(&home.json(&["search", "heron"]), "role"), ["human"]);
}
