//! `restore` prints the step that fits where a session came from.

use std::fs;

use serde_json::json;

use crate::harness::records::*;
use crate::harness::{Home, Ran};

fn restored(home: &Home, path: &str, transcript: String, arguments: &[&str]) -> Ran {
    let path = home.write(path, transcript);
    home.ok(&["sync"]);
    fs::remove_file(path).unwrap();
    home.ok(&[&["restore"], arguments].concat())
}

fn from(entrypoint: &str) -> String {
    claude(&id(1), 0..1).replace("\"cwd\":", &format!("\"entrypoint\":\"{entrypoint}\",\"cwd\":"))
}

#[test]
fn each_app_and_extension_gets_its_own_step_and_a_terminal_none() {
    let s = id(1);
    let steps = [
        format!("claude --desktop --resume {s}"),
        "quit Claude Desktop".to_owned(),
        format!("vscode://anthropic.claude-code/open?session={s}"),
        format!("codex://threads/{s}"),
        format!("vscode://openai.chatgpt/local/{s}"),
    ];
    let thread = |originator| {
        codex_head(&s, json!({"originator": originator, "source": "vscode"}))
            + &codex_exchange(1, "Go", "Done")
    };
    let cowork = ".config/Claude/local-agent-mode-sessions/a/b/local_1/.claude";
    let sessions = [
        (claude_path(&s), from("claude-desktop")),
        (claude_path(&s).replace(".claude", cowork), from("local-agent")),
        (claude_path(&s), from("claude-vscode")),
        (codex_path(&s), thread("Codex Desktop")),
        (codex_path(&s), thread("codex_vscode")),
        (codex_path(&s), thread("codex-tui")),
        (claude_path(&s), from("cli")),
    ];
    for (number, (path, transcript)) in sessions.into_iter().enumerate() {
        let ran = restored(&Home::new(), &path, transcript, &[&s]);
        let printed: Vec<&String> = steps.iter().filter(|step| ran.stdout.contains(*step)).collect();
        assert_eq!(printed, Vec::from_iter(steps.get(number)), "{ran:?}");
    }
}

#[test]
fn a_release_marker_that_survives_is_warned_of_and_left_alone() {
    let (home, path) = (Home::new(), claude_path(&id(1)));
    let marker = home.write(path.replace(".jsonl", ".desktop-released.json"), r#"{"reason":"delete"}"#);
    restored(&home, &path, from("claude-desktop"), &["--pruned"])
        .says("may delete it again")
        .says(".desktop-released.json")
        .says("claude --desktop");
    assert!(marker.exists());
}
