//! What is the person's, and what only looks so.

use serde_json::json;
use xscript_agents::{Action, Agent, Detail, Relay};

use crate::claude::{call, user, with};
use crate::reading::{Reading, jsonl};

#[test]
fn a_prompt_that_only_resembles_a_template_stays_whole() {
    for prompt in [
        "This fails:\n## User input\n```\n-1\n```",
        "## User Input\n\n```text\n$ARGUMENTS\n```\nConsider this template.",
        "## User Input\n\n```text\n-1\n```\nThis crashes the form.",
        "# Signup\n\nUse Postgres.\n\n## User input\n\nEmail and password.",
        "# Plan\n\nDo it.\n\n## User request\n\nA form.\n\n## Constraints\nNo Redis.",
        "<task>Escape this:</task>\n<user_input>hello</user_input>",
        "<task>Escape this:</task>\n<user-request>hello</user-request>\nand add tests",
        "# Bug\nThe user input is not checked.",
    ] {
        assert_eq!(Reading::of(Agent::Claude, &[user(prompt)]).outline(), [format!("1 Prompt: {prompt}")]);
    }
}

#[test]
fn what_was_typed_into_a_fence_may_have_fences_and_headings() {
    let typed = "Fix this:\n```\n# as root\nmake\n```\n## Then\nTest it.";
    let prompt = format!("## User Input\n\n```text\n{typed}\n```\nConsider it.\n## Steps\n```\nls\n```");
    let reading = Reading::at(Detail::Conversation, Agent::Claude, &jsonl(&[user(prompt.as_str())]));
    assert_eq!(reading.outline(), [format!("1 Prompt: {typed}"), "1 <template>".to_owned()]);
    let template = &reading.events[1].body;
    assert!(template.relay() == Some(Relay::Template) && template.text().contains("## Steps"));
}

#[test]
fn a_last_paragraph_that_begins_with_a_slash_is_no_command() {
    let text = format!("{}\n\n/health returns 500 too", "The server crashes. ".repeat(10));
    let reading =
        Reading::of(Agent::Gemini, &[json!({"id": "1", "type": "user", "content": [{"text": text}]})]);
    assert_eq!(reading.outline(), [format!("1 Prompt: {text}")]);
}

#[test]
fn a_cancelled_to_do_says_so() {
    let todos =
        json!([{"description": "Glaze", "status": "cancelled"}, {"content": "Fire", "status": "pending"}]);
    let reading = Reading::of(Agent::Claude, &[call("write_todos", json!({"todos": todos}))]);
    assert_eq!(reading.actions(), [Action::Plan { text: "- [-] (cancelled) Glaze\n- [ ] Fire".into() }]);
}

#[test]
fn a_session_is_in_the_background_by_two_signs_and_no_work() {
    for (entrypoint, cwd, prompt, works, is_background) in [
        ("sdk-ts", "/home/dev/.memory/observers", "Take notes.", false, true),
        ("sdk-cli", "/home/dev/shop", "You are a namer of sessions.", false, true),
        ("sdk-ts", "/home/dev/shop", "Explain the cart.", false, false),
        ("sdk-ts", "/home/dev/.editor/worktrees/shop", "Explain the cart.", false, false),
        ("sdk-ts", "/home/dev/.vim", "Add a key.", true, false),
        ("sdk-ts", "/home/dev/.config/nvim", "Explain this.", false, false),
        ("cli", "/home/dev/.vim", "You are wrong about this.", false, false),
        ("cli", "/home/dev/.config/nvim", "Explain this.", false, false),
    ] {
        let mut records = vec![with(user(prompt), json!({"entrypoint": entrypoint, "cwd": cwd}))];
        if works {
            records.push(with(
                call("Edit", json!({"file_path": "init.lua"})),
                json!({"entrypoint": entrypoint}),
            ));
        }
        assert_eq!(Reading::of(Agent::Claude, &records).summary.background, is_background, "{cwd} {prompt}");
    }
}

#[test]
fn only_an_observer_stays_in_the_background_after_a_second_prompt() {
    for (first, is_background) in [("You are a reviewer.", false), ("<observed_from_primary_session>", true)]
    {
        let records = [first, "And then?"].map(|text| with(user(text), json!({"entrypoint": "sdk-ts"})));
        assert_eq!(Reading::of(Agent::Claude, &records).summary.background, is_background, "{first}");
    }
}

#[test]
fn opencode_has_notices_and_commands_among_the_parts_of_a_prompt() {
    let part = |data| json!({"table": "part", "key": "prt_1", "done": true, "row": {"data": data}});
    let notice = part(json!({"type": "text", "text": "Context trimmed.", "ignored": true}));
    let command = part(json!({"type": "subtask", "prompt": "Review the cart."}));
    let named = part(json!({"type": "subtask", "prompt": "You are a reviewer.", "command": "review"}));
    let reading = Reading::of(Agent::OpenCode, &[notice, command, named]);
    assert_eq!(
        reading.outline(),
        ["1 <notice>", "2 Prompt: Review the cart.", "3 Command: /review", "3 <template>"]
    );
}
