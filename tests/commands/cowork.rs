//! Cowork's record of a task and its audit log go with the task's session.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use crate::harness::records::*;
use crate::harness::site::Site;
use crate::harness::{Home, append, tree, wait_until};

const APP: &str = ".config/Claude";
const TASK: &str = ".config/Claude/local-agent-mode-sessions/account/team/local_1";

fn allowed(number: u32) -> Value {
    json!({
        "sessionId": "local_1", "cliSessionId": id(number), "processName": "calm-otter", "cwd": CWD,
        "createdAt": 1, "lastActivityAt": 2, "title": format!("markedtitle{number}"),
    })
}

/// Writes the record as the app has it. A change to null removes a field.
fn write_record(home: &Home, task: &str, number: u32, changes: &Value) -> PathBuf {
    let private = json!({
        "emailAddress": "secretmail", "systemPrompt": "secretprompt", "userSelectedFolders": ["/secretgrant"],
        "model": {"key": "secretnested"},
    });
    let parts = [&allowed(number), &private, changes];
    let mut record: BTreeMap<_, _> = parts.iter().flat_map(|part| part.as_object().unwrap()).collect();
    record.retain(|_, value| !value.is_null());
    home.write(format!("{task}.json"), serde_json::to_string_pretty(&record).unwrap())
}

fn transcript(task: &str, number: u32) -> String {
    format!("{task}/{}", claude_path(&id(number)))
}

fn audit(number: u32) -> String {
    lines([json!({"type": "system", "cwd": CWD, "text": format!("markedaudit{number}")})])
}

fn write_task(home: &Home, task: &str, number: u32) {
    home.write(transcript(task, number), claude(&id(number), 0..2));
    home.write(format!("{task}/audit.jsonl"), audit(number));
    write_record(home, task, number, &json!({}));
}

fn archived_task() -> Home {
    let home = Home::new();
    write_task(&home, TASK, 1);
    home.ok(&["sync"]);
    home
}

fn record_of(home: &Home, task: &str) -> Value {
    serde_json::from_slice(&fs::read(home.path.join(format!("{task}.json"))).unwrap()).unwrap()
}

#[track_caller]
fn assert_is_back(home: &Home, task: &str, number: u32) {
    let read = |path: String| fs::read_to_string(home.path.join(path)).unwrap();
    assert_eq!(read(transcript(task, number)), claude(&id(number), 0..2));
    assert_eq!(read(format!("{task}/audit.jsonl")), audit(number));
    assert_eq!(record_of(home, task), allowed(number));
    assert!(!home.path.join(".claude").exists());
}

#[track_caller]
fn assert_nothing_waits(home: &Home) {
    let status = home.json(&["status"]);
    assert_eq!(status["pending_files"], 0, "{status}");
}

#[test]
fn only_the_allowed_fields_and_files_are_archived() {
    let home = Home::new();
    write_task(&home, TASK, 1);
    for name in [".audit-key", ".claude/.credentials.json", ".claude/.claude.json", "outputs/audit.jsonl"] {
        home.write(format!("{TASK}/{name}"), "secretfile");
    }
    for name in ["config.json", "host-creds-1.json", "plans/a.md", "claude-code-sessions/a/b/local_1.json"] {
        home.write(format!("{APP}/{name}"), "secretfile");
    }
    let (broken, linked) = (TASK.replace("local_1", "local_2"), TASK.replace("local_1", "local_3"));
    home.write(transcript(&broken, 2), claude(&id(2), 0..1));
    home.write(format!("{broken}.json"), r#"{"sessionId": "local_2", "emailAddress": "secretcut"#);
    home.write(transcript(&linked, 3), claude(&id(3), 0..1));
    let key = home.path.join(TASK).join(".audit-key");
    std::os::unix::fs::symlink(key, home.path.join(linked).join("audit.jsonl")).unwrap();
    home.ok(&["sync"]);
    assert_eq!(home.archive_words("marked"), ["markedaudit1", "markedtitle1"]);
    assert_eq!(home.archive_words("secret"), [""; 0]);
    assert_nothing_waits(&home);
}

#[test]
fn a_change_that_is_not_archived_makes_no_version_and_leaves_nothing_waiting() {
    let home = archived_task();
    let size = || home.json(&["status"])["source_bytes"].as_u64().unwrap();
    let before = size();
    for change in [json!({"systemPrompt": "secretlongerprompt"}), json!({"cliSessionId": null})] {
        write_record(&home, TASK, 1, &change);
        home.ok(&["sync"]);
        assert_nothing_waits(&home);
        assert_eq!(size(), before);
    }
    home.write(format!("{TASK}.json"), "secretgarbage");
    home.ok(&["sync"]);
    assert_nothing_waits(&home);
    assert_eq!(home.archive_words("secret"), [""; 0]);
    fs::remove_file(home.path.join(format!("{TASK}.json"))).unwrap();
    home.ok(&["restore", &id(1)]);
    assert_is_back(&home, TASK, 1);
}

#[test]
fn tasks_come_back_when_the_whole_folder_has_vanished() {
    let home = Home::new();
    let other = "Library/Application Support/Claude-3p/local-agent-mode-sessions/a/b/agent/local_2";
    write_task(&home, TASK, 1);
    write_task(&home, other, 2);
    home.ok(&["sync"]);
    fs::remove_dir_all(home.path.join(APP).join("local-agent-mode-sessions")).unwrap();
    fs::remove_dir_all(home.path.join("Library/Application Support/Claude-3p")).unwrap();
    home.ok(&["restore", &id(1), "--dry-run"]).says("local_1.json");
    assert!(tree(&home.path.join(APP)).is_empty());
    home.ok(&["restore", &id(1)]).says("quit Claude Desktop");
    assert_is_back(&home, TASK, 1);
    assert_eq!(tree(&home.path.join(APP)).len(), 3);
    assert_eq!(home.listed(&id(1))["state"], "present");
    home.ok(&["sync"]);
    home.ok(&["restore", "--pruned"]).says("quit Claude Desktop");
    assert_is_back(&home, other, 2);
    home.ok(&["sync"]);
    assert_eq!(home.json(&["status"])["pruned"], 0);
    home.ok(&["verify"]);
}

#[test]
fn a_record_and_a_log_that_are_there_stay_even_with_force() {
    let home = archived_task();
    fs::remove_file(home.path.join(transcript(TASK, 1))).unwrap();
    write_record(&home, TASK, 1, &json!({"title": "Renamed"}));
    home.write(format!("{TASK}/audit.jsonl"), "");
    let mut expected = tree(&home.path.join(APP));
    let within = Path::new(&transcript(TASK, 1)).strip_prefix(APP).unwrap().to_owned();
    expected.insert(within, claude(&id(1), 0..2).into());
    home.ok(&["restore", &id(1), "--force"]);
    home.ok(&["restore", "--all", "--force"]);
    assert_eq!(tree(&home.path.join(APP)), expected);
}

#[test]
fn a_task_that_went_on_in_a_new_session_gets_its_latest_record() {
    let home = archived_task();
    write_task(&home, TASK, 2);
    home.ok(&["sync"]);
    fs::remove_dir_all(home.path.join(APP)).unwrap();
    home.ok(&["restore", "--all"]);
    assert_is_back(&home, TASK, 2);
    assert!(home.path.join(transcript(TASK, 1)).exists());
}

#[test]
fn forget_takes_them_now_and_later() {
    let home = archived_task();
    home.ok(&["forget", &id(1), "--yes"]);
    let assert_stays_out = || {
        append(&home.path.join(TASK).join("audit.jsonl"), audit(1));
        home.ok(&["sync"]);
        assert_eq!(home.archive_words("marked"), [""; 0]);
        assert_nothing_waits(&home);
    };
    assert_stays_out();
    write_record(&home, TASK, 1, &json!({"cliSessionId": null}));
    assert_stays_out();
    write_task(&home, TASK, 2);
    assert_stays_out();
    write_record(&home, TASK, 1, &json!({"cliSessionId": null}));
    fs::remove_dir_all(home.path.join(TASK).join(".claude")).unwrap();
    assert_stays_out();
}

#[test]
fn exclude_keeps_out_those_of_its_sessions_alone() {
    let home = Home::new();
    home.exclude(&[Path::new("/work/private")]);
    write_task(&home, TASK, 1);
    let private = TASK.replace("local_1", "local_2");
    write_task(&home, &private, 2);
    home.write(transcript(&private, 2), claude(&id(2), 0..2).replace(CWD, "/work/private"));
    home.ok(&["sync"]);
    fs::remove_dir_all(home.path.join(private).join(".claude")).unwrap();
    home.ok(&["sync"]);
    assert_eq!(home.archive_words("marked"), ["markedaudit1", "markedtitle1"]);
}

#[test]
fn a_copy_and_a_backup_can_be_imported() {
    let old = archived_task();
    let copy = old.path.join("copy");
    old.ok(&["restore", "--all", "--to", copy.to_str().unwrap()]);
    for backup in [copy, old.path.join(APP)] {
        let new = Home::new();
        new.ok(&["import", backup.to_str().unwrap()]);
        assert_eq!(new.archive_words("secret"), [""; 0]);
        fs::create_dir_all(new.path.join(APP)).unwrap();
        new.ok(&["restore", &id(1)]);
        assert_is_back(&new, TASK, 1);
    }
}

#[test]
fn another_machine_gets_the_task_if_it_has_the_app_and_else_the_transcript() {
    let site = Site::new();
    let laptop = site.machine("laptop");
    write_task(&laptop, TASK, 1);
    laptop.ok(&["sync"]);
    laptop.ok(&["push"]);

    let (with_app, without) = (site.newcomer(), site.newcomer());
    fs::create_dir_all(with_app.path.join(APP)).unwrap();
    with_app.ok(&["restore", &id(1)]);
    assert_is_back(&with_app, TASK, 1);
    without.ok(&["restore", &id(1)]);
    assert_eq!(tree(&without.path.join(".claude")).len(), 1);
    assert!(!without.path.join(APP).exists());
}

#[test]
fn the_daemon_follows_the_record_and_the_log() {
    let home = Home::new();
    let _daemon = home.daemon(&[]);
    write_task(&home, TASK, 1);
    wait_until("they are archived", || home.archive_lacks("marked", &["audit1", "title1"]).is_empty());
    write_record(&home, TASK, 1, &json!({"title": "markedagain"}));
    append(&home.path.join(TASK).join("audit.jsonl"), audit(2));
    wait_until("their changes are", || home.archive_lacks("marked", &["audit2", "again"]).is_empty());
    assert_eq!(home.archive_words("secret"), [""; 0]);
}
