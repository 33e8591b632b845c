//! What is the person's, and what only looks so.

use serde_json::json;
use xscript_agents::{Action, Agent};

use crate::claude::{call, user, with};
use crate::reading::Reading;

#[test]
fn a_prompt_that_only_resembles_a_template_stays_whole() {
    for prompt in [
        "This fails:\n## User input\n```\n-1\n```",
        "## User Input\n```text\n$ARGUMENTS\n```\nImprove this template.",
        "# Bug\nThe user input is not checked.",
    ] {
        assert_eq!(Reading::of(Agent::Claude, &[user(prompt)]).outline(), [format!("1 Prompt: {prompt}")]);
    }
}

#[test]
fn what_was_typed_into_a_fence_may_have_fences() {
    let typed = "Fix this:\n```sh\nmake\n```\nand test it.";
    let prompt = format!("## User Input\n```text\n{typed}\n```\nConsider it.\n## Steps\n```\nls\n```");
    let outline = Reading::of(Agent::Claude, &[user(prompt.as_str())]).outline();
    assert_eq!(outline, ["1 <template>".to_owned(), format!("1 Prompt: {typed}")]);
}

#[test]
fn gemini_puts_a_command_after_its_template() {
    let text = format!("{}\n\n/git:commit only the docs", "Write a message. ".repeat(10));
    let reading =
        Reading::of(Agent::Gemini, &[json!({"id": "1", "type": "user", "content": [{"text": text}]})]);
    assert_eq!(reading.outline(), ["1 <template>", "1 Command: /git:commit only the docs"]);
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
        ("sdk-ts", "/home/dev/.config/nvim", "Add a key.", true, false),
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
fn opencode_has_notices_and_commands_among_the_parts_of_a_prompt() {
    let part = |data| json!({"table": "part", "key": "prt_1", "done": true, "row": {"data": data}});
    let notice = part(json!({"type": "text", "text": "Context trimmed.", "ignored": true}));
    let command = part(json!({"type": "subtask", "prompt": "Review the cart."}));
    let reading = Reading::of(Agent::OpenCode, &[notice, command]);
    assert_eq!(reading.outline(), ["1 <notice>", "2 Prompt: Review the cart."]);
}
