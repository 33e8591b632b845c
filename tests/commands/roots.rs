//! Every folder with sessions is found, or `status` says what was left.

use std::fs;

use serde_json::json;

use crate::harness::records::*;
use crate::harness::{Home, Ran, wait_until};

const COWORK: &str = ".config/Claude/local-agent-mode-sessions/account/team";

fn write_claude(home: &Home, root: &str, number: u32) {
    home.write(claude_path(&id(number)).replace(".claude", root), claude(&id(number), 0..1));
}

fn write_flat_pi(home: &Home, folder: &str, number: u32) -> std::path::PathBuf {
    home.write(
        format!("{folder}/2026-03-01T10-00-00-000Z_{}.jsonl", id(number)),
        pi(&id(number), "Ask", "Reply"),
    )
}

#[test]
fn the_known_other_homes_need_no_configuration() {
    let home = Home::new();
    let roots = [
        ".config/claude".to_owned(),
        "Library/Developer/Xcode/CodingAssistant/ClaudeAgentConfig".to_owned(),
        format!("{COWORK}/local_1/.claude"),
        format!("{COWORK}/local_2/.claude"),
        "Library/Application Support/Claude/local-agent-mode-sessions/a/b/local_3/.claude".to_owned(),
        format!("{COWORK}/agent/local_4/.claude"),
        "Library/Application Support/Claude-3p/local-agent-mode-sessions/a/b/local_5/.claude".to_owned(),
    ];
    for (root, number) in roots.iter().zip(1..) {
        write_claude(&home, root, number);
        home.write(format!("{root}/.credentials.json"), "top secret");
    }
    home.ok(&["sync"]);
    let status = home.ok(&["status"]).says("All 7 sessions");
    assert!(!status.stdout.contains("local_1"), "the tasks share a line:\n{}", status.stdout);
    assert!(!home.archive_holds("top secret"));
}

#[test]
fn the_daemon_finds_roots_that_appear_later() {
    let home = Home::new();
    home.configure("[roots]\nclaude = [\"~/boxes/*/.claude\"]");
    let _daemon = home.daemon(&[]);
    write_claude(&home, &format!("{COWORK}/local_1/.claude"), 1);
    write_claude(&home, "boxes/[one]/.claude", 2);
    home.write(".pi/agent/settings.json", r#"{"sessionDir": "~/pi-logs"}"#);
    write_flat_pi(&home, "pi-logs", 3);
    wait_until("they are archived", || (1..=3).all(|number| home.cat(&id(number), None).is_some()));
    write_flat_pi(&home, "pi-logs", 4);
    wait_until("a new one is too", || home.cat(&id(4), None).is_some());
}

#[test]
fn a_folder_of_pi_sessions_is_read_for_those_alone_and_restored_into() {
    let home = Home::new();
    let path = write_flat_pi(&home, "pi-logs", 1);
    home.write("pi-logs/notes.jsonl", "top secret");
    home.write("pi-logs/private/2026-03-01T10-00-00-000Z_other.jsonl", "top secret");
    let run = |arguments: &[&str]| {
        Ran::from(home.command(arguments).env("PI_CODING_AGENT_SESSION_DIR", "pi-logs").output().unwrap())
            .expect(0)
    };
    run(&["sync"]);
    assert!(!home.archive_holds("top secret"));
    fs::remove_file(&path).unwrap();
    let restored = run(&["restore", &id(1)]).says(&format!("pi --session {}", path.display()));
    assert!(path.exists() && !restored.stdout.contains("PI_CODING_AGENT_DIR"));
}

#[test]
fn sessions_within_projects_are_a_problem_until_a_pattern_covers_them() {
    let home = Home::new();
    home.write(".pi/agent/settings.json", r#"{"sessionDir": "./.pi/sessions"}"#);
    write_flat_pi(&home, "src/shop/.pi/sessions", 1);
    home.run(&["status"]).expect(3).says(r#"pi = ["~/src/*/.pi/sessions"]"#);
    home.configure("[roots]\npi = [\"~/src/*/.pi/sessions\"]");
    home.ok(&["sync"]);
    home.ok(&["status"]).says("1 session is archived");
}

#[test]
fn a_root_with_nothing_in_it_suggests_the_right_folder() {
    let home = Home::new();
    write_claude(&home, "second", 1);
    write_claude(&home, "boxes/one/.claude", 2);
    write_claude(&home, "boxes/two/.claude", 3);
    for (named, meant) in [("~/second/projects", "~/second"), ("~/boxes", "~/boxes/*/.claude")] {
        home.configure(&format!("[roots]\nclaude = [{named:?}]"));
        home.run(&["status"]).expect(3).says(&format!("change it to {meant:?}"));
        home.configure(&format!("[roots]\nclaude = [{meant:?}]"));
        home.ok(&["sync"]);
        home.ok(&["status"]);
    }
    home.configure("[roots]\ncodex = [\"~/boxes/one/.claude\"]");
    home.run(&["status"]).expect(3).says("list it under claude");
    home.configure("[roots]\nclaude = [\"~/nowhere/*\"]");
    home.run(&["status"]).expect(3).says("holds projects/");

    home.configure("[roots]\nclaude = [\"~/second\"]");
    fs::remove_dir_all(home.path.join("second/projects")).unwrap();
    home.ok(&["status"]);
}

#[test]
fn side_files_go_with_their_session() {
    let home = Home::new();
    write_claude(&home, ".claude", 1);
    let prompt = "## Pasted text.txt: /home/dev/.codex/attachments/0a-1b/Pasted text.txt";
    home.write(codex_path(&id(2)), codex_head(&id(2), json!({})) + &codex_exchange(1, prompt, "Read"));
    let side_files = [
        home.write(format!(".claude/uploads/{}/photo.png", id(1)), "side file 1"),
        home.write(format!(".claude/dev-mods/{}/mod.js", id(1)), "side file 2"),
        home.write(".codex/attachments/0a-1b/Pasted text.txt", "side file 3"),
    ];
    home.write(".codex/attachments/other/pasted-text.txt", "of another thread");
    home.ok(&["sync"]);
    side_files.iter().for_each(|path| fs::remove_file(path).unwrap());
    home.ok(&["restore", &id(1), &id(2)]);
    assert!(side_files.iter().all(|path| path.exists()));
    home.ok(&["forget", &id(1), &id(2), "--yes"]);
    home.ok(&["sync"]);
    assert!(!home.archive_holds("side file") && home.archive_holds("of another thread"));
}

#[test]
fn a_side_file_is_kept_whatever_a_person_calls_it() {
    let (home, s) = (Home::new(), id(1));
    let folders = [
        claude_path(&s).replace(".jsonl", ""),
        pi_path(&s).replace(".jsonl", ""),
        format!(".gemini/tmp/shop/{s}"),
        format!(".copilot/session-state/{s}/files"),
    ];
    let names = ["Cargo.lock", "nginx.conf.tmpl", "notes.tmp.md", "a.tmp.c", "session.db"];
    for folder in &folders {
        names.iter().for_each(|name| drop(home.write(format!("{folder}/{name}"), name)));
        for name in ["a.tmp.4012.1766000000000", "a.jsonl.tmp-4012", ".a.4012.1766000000000.0.tmp"] {
            home.write(format!("{folder}/{name}"), "half written");
        }
    }
    home.write(format!(".copilot/session-state/{s}/inuse.4012.lock"), "half written");
    home.ok(&["sync"]).says(&format!("Archived {} files", folders.len() * names.len()));
    assert!(!home.archive_holds("half written"));
}

#[cfg(target_os = "linux")]
#[test]
fn the_key_is_kept_apart_where_the_system_has_one_folder_for_data_and_configuration() {
    for has_old_layout in [false, true] {
        let home = Home::new();
        let shared = home.path.join("Support");
        if has_old_layout {
            home.write("Support/xscriptd/config.toml", "");
        }
        let mut add = home.command(&["remote", "add", "disk", "remote"]);
        add.env("XDG_CONFIG_HOME", &shared).env("XDG_DATA_HOME", &shared);
        Ran::from(add.output().unwrap()).expect(0);
        assert_eq!(shared.join("xscriptd/identity.txt").exists(), has_old_layout);
        assert_eq!(home.path.join(".config/xscriptd/identity.txt").exists(), !has_old_layout);
    }
}

#[test]
fn the_machine_keeps_its_first_name() {
    let home = Home::new();
    home.ok(&["sync"]);
    let kept = home.state().join("machine.toml");
    let host = rustix::system::uname().nodename().to_string_lossy().into_owned();
    fs::write(&kept, fs::read_to_string(&kept).unwrap().replace(&format!("= {host:?}"), "= \"at-first\""))
        .unwrap();
    write_claude(&home, ".claude", 1);
    home.ok(&["sync"]);
    assert_eq!(home.listed(&id(1))["machine"], "at-first");
}
