//! Masking, in everything that prints a transcript's text.

use serde_json::json;

use crate::blocks::*;
use crate::harness::records::*;
use crate::harness::{Home, contains};

const SECRET: &str = "Zq7Xw3Vb9Nm1Lk5Jh2Gf8Ds4Ap6Oi0Uy7Tr3";

fn token() -> String {
    format!("ghp_{SECRET}")
}

fn printed(home: &Home, command: &str) -> String {
    let ran = home.run(&command.replace("ID", &id(1)).split(' ').collect::<Vec<_>>());
    ran.stdout + &ran.stderr
}

#[test]
fn every_command_masks_unless_told_not_to() {
    let (s, text) = (id(1), format!("deploy {}", token()));
    let transcript = claude_exchange(&s, 0, &text, &text) + &shell(&s, 0, &text, &text);
    let home = holding(&transcript);
    keep(&home, "01-other", &claude_exchange("01-other", 0, &text, "Done"));
    let commands = "list|list --json|show ID|show ID --full|show ID --json|search deploy|search deploy --json|\
                    search --raw deploy|search --raw Lk5Jh2|search --raw Lk5Jh2 --json|export ID|export ID --scrub|\
                    export ID --format html|export ID --format json|show 01|show deploy|cat 01|restore 01|forget 01|\
                    brief ID|brief ID --json|brief --all|search --kind intent";
    for command in commands.split('|') {
        let masked = printed(&home, command);
        assert!(masked.contains("[redacted") && !masked.contains(&SECRET[..4]), "{command}: {masked}");
        assert!(printed(&home, &format!("{command} --no-redact")).contains(&SECRET[..4]), "{command}");
    }
    assert!(contains(&home.cat(&s, None).unwrap(), SECRET));
}

#[test]
fn no_cut_leaves_the_start_of_a_secret() {
    let home = Home::new();
    // The secret lies across each place where a title, a headline, a snippet or a command is cut.
    let sessions: Vec<String> = (1..=49).map(id).collect();
    let mut all = String::new();
    for (minute, (session, words)) in (0..).zip(sessions.iter().zip((0..44).chain(253..258))) {
        let text = format!("deploy {}{} now", "padding ".repeat(words), token());
        home.write(claude_path(session), claude_exchange(session, 0, &text, "Done"));
        all += &(claude_exchange(&id(99), minute, &text, "Done") + &shell(&id(99), minute, &text, ""));
    }
    keep(&home, &id(99), &all);
    let export = format!("export {}", id(99));
    let commands =
        ["list --all", "search deploy -n 500", "search --raw deploy", "brief --all --json", &export];
    for command in commands.into_iter().chain([export.replace("export", "show").as_str()]) {
        let masked = printed(&home, command);
        assert!(masked.contains("[redacted") && !masked.contains("ghp_"), "{command}: {masked}");
    }
}

#[test]
fn secrets_are_known_under_several_layers_of_json() {
    let s = id(1);
    let body = json!({"password": SECRET}).to_string();
    let input = json!({"command": format!("curl -d {}", json!(body)), "api_key": SECRET});
    let home = holding(&(claude(&s, 0..1) + &call(&s, 0, "Other", input, &body, json!({}))));
    for command in ["show ID --full", "show ID --json", "search --raw password", "search --raw Lk5Jh2"] {
        let masked = printed(&home, command);
        assert!(masked.contains("[redacted") && !masked.contains(&SECRET[..4]), "{command}: {masked}");
    }
}

#[test]
fn a_colour_code_hides_no_secret_from_the_masking() {
    let text = format!("deploy ghp_\u{1b}[1m{SECRET}");
    let home = holding(&claude_exchange(&id(1), 0, &text, &text));
    for command in ["list", "brief ID", "brief --all", "search --kind outcome"] {
        assert!(!printed(&home, command).contains(&SECRET[..4]), "{command}");
    }
}
