//! How a client is called and its output read, with a shell script in its place.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use serde_json::{Value, json};
use xscript_agents::Agent;

use crate::harness::records::*;
use crate::harness::{Home, wait_until};
use crate::script::Script;

const ANSWER: &str = r#"{"kind": "intent", "text": "They want lasting carts.", "evidence": [{"line": 1, "quote": "survive a restart"}]}"#;

fn home_with(sessions: u32) -> Home {
    let home = Home::new();
    for number in 1..=sessions {
        let script = Script::new(number).human("Make carts survive a restart.").reply("With Redis?");
        script.human("That is one more thing to run.").reply("They are in SQLite.").save(&home);
    }
    home.ok(&["sync"]);
    home
}

/// The client notes each call in `calls`, and prints `output`.
fn set_client(home: &Home, client: &str, output: &Value, status: u8) {
    let script = format!(
        "#!/bin/sh\necho \"$* $EXTRA $CODEX_HOME\" | /usr/bin/tr -d '\\n' | /usr/bin/awk 1 >>\"$HOME/calls\"\n\
         /bin/cat \"$HOME/output\"; exit {status}"
    );
    home.write("calls", "");
    home.write("output", output.to_string());
    fs::set_permissions(home.write(format!("bin/{client}"), script), fs::Permissions::from_mode(0o755))
        .unwrap();
}

fn calls(home: &Home) -> String {
    fs::read_to_string(home.path.join("calls")).unwrap()
}

fn claude_error(reason: &str, field: &str, value: Value) -> Value {
    json!({"type": "result", "is_error": true, "result": reason, field: value})
}

fn codex_error(reason: &str) -> Value {
    json!({"type": "turn.failed", "error": {"message": reason}})
}

#[test]
fn an_entry_without_a_command_adds_to_the_built_in_call() {
    let home = home_with(1);
    set_client(&home, "claude", &json!({"type": "result", "is_error": false, "result": ANSWER}), 0);
    home.configure("[models.claude]\nenv.EXTRA = 'added'\n[models.other]\nenv.EXTRA = 'added'");
    home.ok(&["brief", &id(1), "--model", "claude:haiku"]).says("lasting carts");
    assert!(calls(&home).contains("--safe-mode") && calls(&home).contains("--model=haiku added"));
    for name in ["other", "claude:", "gemini:pro"] {
        home.run(&["brief", &id(1), "--model", name]).expect(1).says("there is no model");
    }
    home.configure("[models.claude]\nmax_input_bytes = 9");
    home.run(&["brief", &id(1), "--model", "claude:opus"]).expect(3).says("does not fit");
    assert_eq!(calls(&home).lines().count(), 1);
}

#[test]
fn output_that_holds_no_answer_is_a_failure() {
    let home = home_with(1);
    for (client, output, why) in [
        ("claude", json!({"type": "result", "is_error": false, "result": " "}), "empty"),
        ("claude", json!({"type": "result", "is_error": true, "errors": ["No turns left"]}), "No turns left"),
        ("claude", json!([1]), "not the JSON expected"),
        ("codex", json!({"type": "turn.completed"}), "empty"),
    ] {
        set_client(&home, client, &output, 0);
        home.run(&["brief", &id(1), "--model", client]).expect(3).says(why);
    }
}

#[test]
fn a_limit_ends_a_run_and_one_sessions_fault_does_not() {
    const SESSIONS: u32 = 7;
    for (client, output, end) in [
        ("claude", claude_error("Over quota", "terminal_reason", json!("prompt_too_long")), None),
        ("claude", claude_error("Flagged", "stop_reason", json!("refusal")), None),
        ("claude", claude_error("Later", "api_error_status", json!(429)), Some("rate-limited")),
        ("claude", claude_error("No credit (429)", "api_error_status", json!(400)), Some("keeps failing")),
        ("codex", codex_error("Codex ran out of room in the model's context window."), None),
        ("codex", codex_error("Your workspace is out of credits."), Some("rate-limited")),
        ("codex", codex_error("unexpected status 401, url: http://localhost:4290"), Some("keeps failing")),
    ] {
        let home = home_with(SESSIONS);
        set_client(&home, client, &output, 1);
        let ran = home.run(&["brief", "--model", client, "--all", "--yes"]).expect(3);
        assert_eq!(calls(&home).lines().count() == SESSIONS as usize, end.is_none(), "{output}: {ran:?}");
        if let Some(end) = end {
            ran.says(end);
        }
    }
}

#[test]
fn the_service_uses_a_moved_root_that_release_0_2_0_recorded() {
    let home = home_with(1);
    set_client(&home, "codex", &codex_error("Not logged in"), 1);
    home.configure("[briefs]\nmodel = 'codex'");
    let folder = if cfg!(target_os = "macos") { "Library/Application Support" } else { ".config" };
    let config = home.path.join(folder).join("xscriptd/config.toml");
    let (archive, moved) = (home.archive(), home.path.join("moved"));
    let installed =
        format!("manager = 'systemd'\narchive = {archive:?}\nconfig = {config:?}\nroots.codex = [{moved:?}]");
    home.write(config.with_file_name("service.toml"), installed);
    let _daemon = home.daemon(&[]);
    wait_until("the client is called with that root", || calls(&home).contains(moved.to_str().unwrap()));
}

#[test]
fn tokens_and_cost_are_those_reported() {
    let spent = |client: &str, output: Value| {
        let agent = Agent::descriptions().find(|agent| agent.name == client).unwrap();
        let spent = (agent.prompting.unwrap().reply)(&output.to_string()).unwrap().unwrap().spent;
        (spent.tokens, spent.dollars)
    };
    let usage = json!({
        "input_tokens": 100, "cache_creation_input_tokens": 20, "cache_read_input_tokens": 3, "output_tokens": 4000
    });
    let result = json!({"type": "result", "usage": usage, "total_cost_usd": 0.25});
    assert_eq!(spent("claude", result), (Some(4123), Some(0.25)));
    assert_eq!(spent("claude", json!({"type": "result"})), (None, None));
    let usage = json!({"input_tokens": 1000, "cached_input_tokens": 600, "output_tokens": 50});
    assert_eq!(spent("codex", json!({"type": "turn.completed", "usage": usage})), (Some(1050), None));
}
