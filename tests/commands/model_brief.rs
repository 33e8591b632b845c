//! `brief --model`, with a shell script for the model.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::process::Stdio;

use rustix::process::{Pid, Signal, kill_process, test_kill_process};
use serde_json::{Value, json};

use crate::blocks::continuing;
use crate::harness::records::*;
use crate::harness::{Home, append, tree, wait_until};

const ANSWERS: &str =
    r#"cat >"$HOME/prompt"; ls -A >"$HOME/folder"; echo >>"$HOME/calls"; cat "$HOME/answer""#;
const CLAIM: &str = r#"{"kind": "decided", "text": "They are frugal.", "evidence": [{"line": 1, "quote": "no Redis, it is one more thing to run"}]}"#;

fn claim(text: &str, evidence: &[(Value, &str)]) -> String {
    let evidence: Value =
        evidence.iter().map(|(line, quote)| json!({"line": line, "quote": quote})).collect();
    json!({"kind": "open", "text": text, "evidence": evidence}).to_string()
}

fn set_model(home: &Home, script: &str) {
    home.write("model.sh", format!("PATH=/usr/bin:/bin\n{script}\n"));
    let script = home.path.join("model.sh");
    home.configure(&format!(
        "[models.mine]\ncommand = ['/bin/sh', {script:?}]\n[models.tiny]\ncommand = ['/bin/sh', {script:?}]\nmax_input_bytes = 99"
    ));
}

fn home_with(answer: &str) -> Home {
    let home = Home::new();
    let exchange =
        claude_exchange(&id(1), 0, "No Redis, it is one more\nthing to run.", "Then SQLite it is.");
    home.write(claude_path(&id(1)), exchange);
    home.write("answer", answer);
    set_model(&home, ANSWERS);
    home.ok(&["sync"]);
    home
}

fn read(home: &Home, name: &str) -> String {
    fs::read_to_string(home.path.join(name)).unwrap_or_default()
}

fn by_model(home: &Home, session: &str) -> Value {
    home.ok(&["brief", session, "--model", "mine", "--json"]).json()
}

#[test]
fn each_claim_is_checked_and_marked() {
    let answer = [
        "\u{feff}```json".into(),
        format!("{CLAIM}\r"),
        claim("Both.", &[(json!("L1"), "“one more thing”"), (json!(2), "Then SQLite")]),
        "{\"kind\": \"open\", \"text\": \"Cut sh".into(),
        claim("Invented.", &[(json!(1), "I love Postgres")]),
        claim("Half true.", &[(json!(2), "Then SQLite"), (json!(2), "one more thing")]),
        claim("Beyond the end.", &[(json!(99), "one more thing")]),
        claim("Trivial.", &[(json!(1), "it")]),
        claim("Bare \u{1b}[2J opinion.", &[]),
    ];
    let home = home_with(&answer.join("\n"));
    let page = home.ok(&["brief", &id(1), "--model", "mine"]).says("5 claims failed").stdout;
    home.ok(&["brief", &id(1), "--kept"]).says("2 of 7 claims");
    home.run(&["brief", "--project", "shop", "--kept"]).expect(2);
    let marks: Vec<_> = page.lines().filter_map(|line| Some(line.split_once("UNVERIFIED: ")?.1)).collect();
    let expected = ["not in line 1", "not in line 2", "in line 99", "too little", "no citation"];
    assert_eq!(marks.len(), expected.len(), "{page}");
    assert!(marks.iter().zip(expected).all(|(mark, why)| mark.contains(why)), "{page}");
    assert!(!page.contains('\u{1b}'));
    assert!(read(&home, "prompt").contains("untrusted data") && read(&home, "prompt").contains("No Redis"));
    assert_eq!(read(&home, "folder"), "");
}

#[test]
fn it_is_reused_until_the_session_grows() {
    let home = home_with(CLAIM);
    home.run(&["brief", &id(1), "--kept"]).expect(1).says("--model");
    let plain = home.ok(&["brief", &id(1)]).stdout;
    assert_eq!(by_model(&home, &id(1))["lines"], by_model(&home, &id(1))["lines"]);
    assert_eq!(home.ok(&["brief", &id(1), "--no-model"]).stdout, plain);
    assert_eq!(read(&home, "calls").len(), 1);
    home.ok(&["brief", &id(1), "--model", "mine", "--refresh"]);
    assert_eq!(read(&home, "calls").len(), 2);

    append(&home.path.join(claude_path(&id(1))), claude(&id(1), 1..2));
    home.ok(&["sync"]);
    home.ok(&["brief", &id(1), "--kept"]).says("Stale").says("frugal");
    by_model(&home, &id(1));
    assert_eq!(read(&home, "calls").len(), 3);
    assert_eq!(home.json(&["brief", &id(1), "--kept"])["stale"], false);
    assert_eq!(home.json(&["search", "frugal"]).as_array().unwrap().len(), 1);
}

#[test]
fn it_is_found_survives_upkeep_and_goes_with_forget() {
    let home = home_with(&format!("{CLAIM}\n{}", claim("A frugal lie.", &[(json!(2), "never said this")])));
    by_model(&home, &id(1));
    for upkeep in ["verify", "compact", "reindex"] {
        home.ok(&[upkeep]);
        let hits = home.json(&["search", "frugal"]);
        assert_eq!(hits.as_array().unwrap().len(), 1, "{hits}");
        assert_eq!(
            (&hits[0]["role"], &hits[0]["citation"]),
            (&json!("brief"), &json!(format!("{}:1", id(1))))
        );
        home.ok(&["brief", &id(1), "--kept"]).says("They are frugal. [L1]");
    }
    assert!(home.archive_holds("frugal"));
    home.ok(&["forget", &id(1), "--yes"]);
    assert!(!home.archive_holds("frugal"));
}

#[test]
fn a_fork_cites_its_ancestor_and_its_brief_is_none_of_its_files() {
    let home = home_with(CLAIM);
    let first = codex_head(&id(2), json!({})) + &codex_exchange(0, "Keep it small", "Yes");
    home.write(codex_path(&id(2)), &first);
    home.write(codex_path(&id(3)), continuing(&id(3), &id(2), &first) + &codex_exchange(5, "Go on", "Done"));
    home.ok(&["sync"]);
    let line = home.json(&["search", "small"])[0]["line"].to_string();
    let cited = |text, label: String| claim(text, &[(json!(label), "Keep it small")]);
    home.write(
        "answer",
        cited("Frugal.", format!("{}:{line}", id(2))) + "\n" + &cited("Not here.", format!("L{line}")),
    );
    let facts = || (home.listed(&id(3)), home.json(&["status"])["source_bytes"].clone());
    let (before, files) = (facts(), tree(&home.path.join(".codex")));

    assert_eq!(by_model(&home, &id(3))["unverified"], 1);
    assert_eq!(home.json(&["search", "frugal"])[0]["citation"], format!("{}:{line}", id(2)));
    assert_eq!(facts(), before);
    fs::remove_dir_all(home.path.join(".codex")).unwrap();
    home.ok(&["restore", "--all", "--to", "copy"]);
    let restored = tree(&home.path.join("copy"));
    assert_eq!(restored.len(), files.len() + 1, "{:?}", restored.keys());
}

#[test]
fn credentials_are_neither_sent_nor_printed() {
    let token = format!("ghp_{}", "aB3dE5fG7hJ9kL1mN2pQ4rS6tU8vW0xYz1A2");
    let home = home_with(&claim(&format!("It is {token}."), &[(json!(2), "Yes")]));
    let path = home.write("stray.jsonl", claude_exchange(&id(7), 0, &format!("Use {token}"), "Yes"));
    let ran = home.ok(&["brief", path.to_str().unwrap(), "--model", "mine", "--no-redact"]).says("not kept");
    assert!(read(&home, "prompt").contains("Use ") && !read(&home, "prompt").contains(&token));
    assert!(!ran.stdout.contains(&token));
}

#[test]
fn a_failure_gives_the_plain_brief_and_the_reason() {
    let home = home_with(CLAIM);
    let plain = home.ok(&["brief", &id(1)]).stdout;
    let codex = home.write("bin/codex", "#!/bin/sh\n/bin/cat >&2; echo Redis! >&2; exit 1");
    fs::set_permissions(codex, fs::Permissions::from_mode(0o755)).unwrap();
    for (model, script, why) in [
        ("mine", "echo out of credit >&2; exit 9", "out of credit"),
        ("mine", "cat >&2; exit 1", "it failed"),
        ("mine", "true", "empty"),
        ("mine", "echo I cannot help", "cites no line"),
        ("mine", "yes", "far more"),
        ("tiny", ANSWERS, "does not fit"),
        ("claude", "", "cannot run claude"),
        ("codex", "", "it failed"),
    ] {
        set_model(&home, script);
        let ran = home.run(&["brief", &id(1), "--model", model]).expect(3).says(why);
        assert_eq!(ran.stdout, plain);
        assert!(!ran.stderr.contains("Redis"), "{ran:?}");
    }
    assert_eq!(read(&home, "calls"), "");
    home.run(&["brief", &id(1), "--kept"]).expect(1);
    home.run(&["brief", &id(1), "--model", "other"]).expect(1).says("mine").says("[models.\"other\"]");
}

#[test]
fn a_time_out_or_an_interrupt_ends_all_that_the_model_started() {
    let home = home_with(CLAIM);
    set_model(&home, r#"tail -f /dev/null & echo $! >"$HOME/pid"; wait"#);
    let pid = || Pid::from_raw(read(&home, "pid").trim().parse().ok()?);
    // Where nothing reaps orphans, an ended one stays as a zombie.
    let has_ended = || {
        let state = fs::read_to_string(format!("/proc/{}/stat", read(&home, "pid").trim()));
        test_kill_process(pid().unwrap()).is_err() || state.is_ok_and(|state| state.contains(") Z "))
    };
    home.run(&["brief", &id(1), "--model", "mine", "--timeout", "2"]).expect(3).says("no answer in 2 s");
    wait_until("the model's child has ended", has_ended);

    home.write("pid", "");
    let mut brief =
        home.command(&["brief", &id(1), "--model", "mine"]).stderr(Stdio::null()).spawn().unwrap();
    wait_until("the model has started", || pid().is_some());
    kill_process(Pid::from_child(&brief), Signal::INT).unwrap();
    assert_eq!(brief.wait().unwrap().code(), Some(1));
    wait_until("the model's child has ended", has_ended);
}
