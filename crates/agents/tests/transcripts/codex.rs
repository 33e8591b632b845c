//! Codex's rollouts, in their three formats.

use serde_json::{Value, json};
use xscript_agents::Agent::Codex;
use xscript_agents::{Action, Base, Parent, Relation, Tokens};

use crate::claude::with;
use crate::reading::Reading;

const PARENT: &str = "01900000-0000-7000-8000-000000000000";
const CHILD: &str = "01900000-5000-7000-8000-000000000000";

fn record(kind: &str, payload: Value) -> Value {
    json!({"timestamp": "2026-03-01T10:00:00Z", "type": kind, "payload": payload})
}

fn header(fields: Value) -> Value {
    record("session_meta", with(json!({"id": PARENT, "cwd": "/pottery", "cli_version": "0.1"}), fields))
}

pub fn item(payload: Value) -> Value {
    record("response_item", payload)
}

pub fn event(payload: Value) -> Value {
    record("event_msg", payload)
}

fn completed(item: Value) -> Value {
    event(json!({"type": "item_completed", "item": item}))
}

pub fn message(role: &str, text: &str) -> Value {
    json!({"type": "message", "role": role, "content": [{"type": "input_text", "text": text}]})
}

fn said(kind: &str, text: &str) -> Value {
    event(json!({"type": kind, "message": text}))
}

fn call(name: &str, arguments: Value) -> Value {
    json!({"type": "function_call", "call_id": "call_1", "name": name, "arguments": arguments.to_string()})
}

fn output(text: &str) -> Value {
    json!({"type": "function_call_output", "call_id": "call_1", "output": text})
}

fn count(total: u64, last: u64) -> Value {
    let usage = |n: u64| json!({"input_tokens": n * 10, "cached_input_tokens": n * 4, "output_tokens": n});
    event(
        json!({"type": "token_count", "info": {"total_token_usage": usage(total), "last_token_usage": usage(last)}}),
    )
}

fn shell(command: &str) -> Action {
    Action::Shell { command: command.into() }
}

pub fn legacy() -> Vec<Value> {
    vec![
        header(json!({})),
        item(message("user", "# AGENTS.md instructions for /pottery")),
        item(message("user", "Count the pots.")),
        event(json!({"type": "user_message", "message": "Count the pots.", "local_images": ["a.png"]})),
        record("turn_context", json!({"model": "gpt"})),
        item(call("exec_command", json!({"cmd": "ls"}))),
        item(output("Process exited with code 2\nOutput:\nExit code: 0")),
        count(1, 1),
        said("agent_message", "None."),
        item(message("assistant", "None.\n<oai-mem-citation>x</oai-mem-citation>")),
        said("agent_message", "None."),
        item(message("assistant", "None.")),
    ]
}

pub fn paginated() -> Vec<Value> {
    let reply = completed(json!({"type": "AgentMessage", "content": [{"type": "Text", "text": "None."}]}));
    let prompt = json!([{"type": "local_image"}, {"type": "text", "text": "Count the pots."}]);
    let mut records = legacy();
    records[0] = header(json!({"history_mode": "paginated"}));
    records[3] = completed(json!({"type": "UserMessage", "content": prompt}));
    records[7] =
        completed(json!({"type": "CommandExecution", "id": "call_1", "command": ["ls"], "exit_code": 2}));
    (records[8], records[10]) = (reply.clone(), reply);
    records
}

#[test]
fn what_is_written_twice_appears_once_and_survives_migration() {
    let (legacy, paginated) = (Reading::of(Codex, &legacy()), Reading::of(Codex, &paginated()));
    assert_eq!(
        legacy.outline(),
        [
            "2 <instructions>",
            "4 Prompt: Count the pots.\n[image]",
            "6 call exec_command",
            "7 Error",
            "9 assistant: None.",
            "11 assistant: None.",
        ]
    );
    assert_eq!(paginated.outline(), legacy.outline());
    assert_eq!(paginated.digests(), legacy.digests());
    assert_eq!(paginated.summary, legacy.summary);
}

#[test]
fn reads_bare_items() {
    let reading = Reading::of(
        Codex,
        &[
            json!({"id": PARENT, "timestamp": "2025-06-01T10:00:00Z", "git": {"branch": "main"}}),
            json!({"record_type": "state"}),
            message("user", "<environment_context><cwd>/pottery</cwd></environment_context>"),
            message("user", "Count."),
            call("shell", json!({"command": ["ls", "big pots"]})),
            output(&json!({"output": "no", "metadata": {"exit_code": 1}}).to_string()),
        ],
    );
    assert_eq!(reading.outline(), ["3 <environment_context>", "4 Prompt: Count.", "5 call shell", "6 Error"]);
    assert_eq!(reading.actions(), [shell("ls 'big pots'")]);
    assert_eq!(reading.events[3].body.text(), "no");
    assert_eq!(reading.summary.cwd.as_deref(), Some("/pottery"));
    assert_eq!(reading.summary.last_turn, "2025-06-01T10:00:00Z".parse().ok());
    assert_eq!(reading.summary.unknown_records, 0);
}

pub fn code_mode() -> Vec<Value> {
    let script = "await tools.exec_command({cmd: 'echo \\'hi\\''})";
    vec![
        header(json!({"history_mode": "paginated"})),
        item(json!({"type": "custom_tool_call", "call_id": "call_1", "name": "exec", "input": script})),
        completed(
            json!({"type": "CommandExecution", "id": "exec-1", "command": ["/bin/bash", "-lc", "echo 'hi'"], "exit_code": 0}),
        ),
        completed(
            json!({"type": "FileChange", "id": "exec-2", "changes": {"/a": {"type": "add"}}, "status": "declined"}),
        ),
        item(output("Script completed")),
    ]
}

#[test]
fn scripts_show_their_real_calls() {
    let reading = Reading::of(Codex, &code_mode());
    assert_eq!(
        reading.outline(),
        ["2 call exec", "3 call exec_command", "3 Ok", "4 call apply_patch", "4 Refused", "5 Ok"]
    );
    assert_eq!(
        reading.actions(),
        [Action::Other, shell("echo 'hi'"), Action::Write { paths: vec!["/a".into()] }]
    );

    let unreported = Reading::of(Codex, &[header(json!({})), code_mode().remove(1)]);
    assert_eq!(unreported.actions(), [shell("echo 'hi'")]);
    assert_eq!(unreported.digests(), reading.digests());
}

#[test]
fn finds_words_outside_prompts() {
    let records = [
        header(json!({})),
        said("user_message", "# Context from my IDE setup:\na.rs\n## My request for Codex:\nTidy."),
        item(message(
            "user",
            "<user_shell_command><command>ls</command><result>a</result></user_shell_command>",
        )),
        item(output(r#"{"answers":{"glaze":{"answers":["Blue"]}}}"#)),
    ];
    assert_eq!(
        Reading::of(Codex, &records).outline(),
        ["2 <editor>", "2 Prompt: Tidy.", "3 Shell: ls", "3 <shell-output>", "4 Ok", "4 Answer: Blue"]
    );
}

pub fn subagent() -> Vec<Value> {
    let source = json!({"subagent": {"thread_spawn": {"parent_thread_id": PARENT}}});
    let records = [
        header(json!({"id": CHILD, "source": source, "subagent_history_start_ordinal": 3})),
        header(json!({"cwd": "/elsewhere"})),
        item(message("user", "Delegate.")),
        item(message("user", "Sweep.")),
        said("user_message", "Sweep."),
        item(message("assistant", "Swept.")),
    ];
    records
        .into_iter()
        .enumerate()
        .map(|(ordinal, record)| with(record, json!({"ordinal": ordinal})))
        .collect()
}

#[test]
fn a_subagent_inherits_context_and_gets_a_task() {
    let reading = Reading::of(Codex, &subagent());
    assert_eq!(reading.outline(), ["3^ Prompt: Delegate.", "5 <task>", "6 assistant: Swept."]);
    let summary = reading.summary;
    assert_eq!(summary.parent, Some(Parent { id: PARENT.into(), relation: Relation::Subagent }));
    assert_eq!(
        (summary.human_turns, summary.title.unwrap(), summary.cwd.unwrap()),
        (0, "Sweep.".into(), "/pottery".into())
    );

    let started =
        json!({"type": "SubAgentActivity", "id": "call_1", "kind": "started", "agent_thread_id": CHILD});
    assert_eq!(Reading::of(Codex, &[completed(started), item(output("{}"))]).subagents(), [CHILD]);
}

#[test]
fn a_full_copy_ends_at_the_first_new_turn_or_pause() {
    let new_turn = event(json!({"type": "task_started", "turn_id": "01900000-6000-7000-8000-000000000000"}));
    let pause = with(record("turn_context", json!({})), json!({"timestamp": "2026-03-01T10:01:00Z"}));
    for boundary in [new_turn, pause] {
        let own = vec![boundary, said("user_message", "Again."), count(3, 2)];
        let fork = Reading::of(Codex, &[vec![header(json!({"id": CHILD}))], legacy(), own].concat());
        assert_eq!(fork.outline()[5..], ["12^ assistant: None.", "15 Prompt: Again."]);
        assert_eq!((fork.summary.human_turns, fork.summary.tool_calls, fork.usage().len()), (1, 0, 1));
        assert_eq!(fork.summary.parent, Some(Parent { id: PARENT.into(), relation: Relation::Fork }));
    }
}

#[test]
fn running_totals_count_each_response_once() {
    let outputs = |records: &[Value]| -> Vec<u64> {
        Reading::of(Codex, records).usage().iter().map(|(_, tokens)| tokens.output).collect()
    };
    assert_eq!(
        Reading::of(Codex, &legacy()).usage()[0].1,
        Tokens { input: 6, cache_write: 0, cache_read: 4, output: 1 }
    );
    // A repeat, a lost record and a reset.
    assert_eq!(outputs(&[count(5, 5), count(5, 5), count(9, 1), count(2, 2)]), [5, 4, 2]);
    let response = record("token_usage_record", json!({"response_id": "r", "usage": {"output_tokens": 5}}));
    assert_eq!(outputs(&[response, count(5, 5)]), [5]);

    let base =
        json!({"history_base": {"thread_id": PARENT, "end_byte_offset": 70, "end_ordinal_exclusive": 4}});
    let continued = [header(base), count(50, 7), count(52, 2)];
    assert_eq!(outputs(&continued), [2]);
    let base = Base { rollout: PARENT.into(), bytes: 70, ordinal: Some(4) };
    assert_eq!(Reading::of(Codex, &continued).summary.base, Some(base));
}
