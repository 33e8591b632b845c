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
        "emailAddress": "secretmail", "systemPrompt": "secretprompt", "userApprovedFileAccessPaths": ["/secretgrant"],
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
    let mut expected = allowed(number);
    if number != 1 && task == TASK {
        expected["xscriptdSessions"] = json!([id(1)]);
    }
    assert_eq!(record_of(home, task), expected);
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

/// The second of two tasks has a folder attached that lies in `/work/private`.
fn write_open_and_private_tasks(home: &Home) {
    write_task(home, TASK, 1);
    write_record(home, TASK, 1, &json!({"userSelectedFolders": ["/work/private-not"]}));
    let private = TASK.replace("local_1", "local_2");
    for number in [2, 3] {
        let path = transcript(&private, number);
        home.write(&path, claude_exchange(&id(number), 0, "secretprompt", "secretreply"));
        home.write(path.replace(".jsonl", "/tool-results/a.txt"), "secretresult");
    }
    home.write(Path::new(&transcript(&private, 2)).with_file_name("memory/MEMORY.md"), "secretmemory");
    home.write(format!("{private}/audit.jsonl"), "secretaudit\n");
    let changes = json!({"title": "secrettitle", "userSelectedFolders": ["/other", "/work/private/docs"]});
    write_record(home, &private, 3, &changes);
}

#[track_caller]
fn assert_holds_only_the_open_task(home: &Home) {
    assert_eq!(home.archive_words("secret"), [""; 0]);
    assert_eq!(home.archive_words("marked"), ["markedaudit1", "markedtitle1"]);
}

#[test]
fn a_task_with_an_excluded_folder_stays_out_of_capture_and_import() {
    let (home, new) = (Home::new(), Home::new());
    write_open_and_private_tasks(&home);
    home.exclude(&[Path::new("/work/private")]);
    home.ok(&["sync"]);
    assert_holds_only_the_open_task(&home);
    assert_nothing_waits(&home);
    new.exclude(&[Path::new("/work/private")]);
    new.ok(&["import", home.path.join(APP).to_str().unwrap()]);
    assert_holds_only_the_open_task(&new);

    write_record(&home, &TASK.replace("local_1", "local_2"), 3, &json!({"userSelectedFolders": []}));
    home.ok(&["sync"]);
    assert_holds_only_the_open_task(&home);

    // Without its record, nothing says that the task may come in.
    let record = home.write(format!("{}.json", TASK.replace("local_1", "local_2")), "{\"sessionId");
    home.ok(&["sync"]);
    fs::remove_file(record).unwrap();
    home.ok(&["sync"]);
    assert_holds_only_the_open_task(&home);
}

#[test]
fn pull_and_status_judge_by_the_attached_folders_and_restore_grants_none() {
    let site = Site::new();
    let laptop = site.machine("laptop");
    write_open_and_private_tasks(&laptop);
    laptop.ok(&["sync"]);
    laptop.ok(&["push"]);
    let desk = site.machine("desk");
    desk.exclude(&[Path::new("/work/private")]);
    desk.ok(&["pull"]);
    assert_holds_only_the_open_task(&desk);

    fs::remove_dir_all(laptop.path.join(APP)).unwrap();
    laptop.ok(&["restore", &id(1)]);
    let mut expected = allowed(1);
    expected["xscriptdFolders"] = json!(["/work/private-not"]);
    assert_eq!(record_of(&laptop, TASK), expected);
    laptop.exclude(&[Path::new("/work/private")]);
    let status = laptop.run(&["status", "--json"]).json().to_string();
    assert_eq!([1, 2, 3].map(|number| status.contains(&id(number))), [false, true, true], "{status}");
}

/// The record and the log are archived with the second session alone.
fn write_task_of_two_sessions(home: &Home) {
    write_task(home, TASK, 1);
    write_task(home, TASK, 2);
}

#[test]
fn forgetting_any_session_of_a_task_takes_its_log_for_good() {
    let home = Home::new();
    write_task_of_two_sessions(&home);
    home.ok(&["sync"]);
    let imported = Home::new();
    let import = || imported.ok(&["import", home.path.join(APP).to_str().unwrap()]);
    import();
    for home in [&home, &imported] {
        assert_eq!(home.archive_words("marked"), ["markedaudit2", "markedtitle2"]);
        home.ok(&["forget", &id(1), "--yes"]);
        assert_eq!(home.archive_words("marked"), [""; 0]);
        assert!(home.cat(&id(2), None).is_some());
    }
    fs::remove_file(home.path.join(transcript(TASK, 1))).unwrap();
    write_task(&home, TASK, 3);
    home.ok(&["sync"]);
    import();
    for home in [&home, &imported] {
        assert_eq!(home.archive_words("marked"), [""; 0]);
        assert!(home.cat(&id(3), None).is_some());
        assert_nothing_waits(home);
        home.ok(&["verify"]);
    }
}

#[test]
fn an_excluded_session_keeps_the_log_of_its_task_out() {
    let site = Site::new();
    let (home, laptop, desk) = (Home::new(), site.machine("laptop"), site.machine("desk"));
    home.exclude(&[Path::new("/work/private")]);
    desk.exclude(&[Path::new("/work/private")]);
    for home in [&home, &laptop] {
        write_task_of_two_sessions(home);
        home.write(transcript(TASK, 1), claude(&id(1), 0..2).replace(CWD, "/work/private"));
        home.ok(&["sync"]);
    }
    laptop.ok(&["push"]);
    desk.ok(&["pull"]);
    for home in [&home, &desk] {
        assert_eq!(home.archive_words("marked"), [""; 0]);
        assert!(home.cat(&id(2), None).is_some());
    }
}

#[test]
fn import_opens_nothing_else_in_the_apps_folder() {
    let (old, new) = (Home::new(), Home::new());
    write_task(&old, "copy/Claude/local-agent-mode-sessions/account/team/local_1", 1);
    old.write(
        "copy/Claude/local-agent-mode-sessions/account/team/local_1/outputs/a.jsonl",
        claude(&id(2), 0..1),
    );
    let configs = ["copy/Claude/config.json", "copy/Claude-3p/config.json"].map(|path| old.write(path, "{}"));
    // A read would move a time of access that lies before the last change.
    let long_ago = fs::FileTimes::new().set_accessed(std::time::UNIX_EPOCH);
    configs.iter().for_each(|path| fs::File::open(path).unwrap().set_times(long_ago).unwrap());
    new.ok(&["import", old.path.join("copy").to_str().unwrap()]);
    for path in configs {
        assert_eq!(path.metadata().unwrap().accessed().unwrap(), std::time::UNIX_EPOCH, "{path:?}");
    }
    assert_eq!(new.archive_words("marked"), ["markedaudit1", "markedtitle1"]);
    assert!(new.cat(&id(1), None).is_some() && new.cat(&id(2), None).is_none());
}

#[test]
fn import_of_a_home_finds_the_tasks_and_the_other_known_roots() {
    let (old, new) = (Home::new(), Home::new());
    write_task(&old, TASK, 1);
    old.write(claude_path(&id(2)), claude(&id(2), 0..1));
    let xcode = "Library/Developer/Xcode/CodingAssistant/ClaudeAgentConfig";
    old.write(claude_path(&id(3)).replace(".claude", xcode), claude(&id(3), 0..1));
    new.ok(&["import", old.path.to_str().unwrap()]);
    assert!((1..=3).all(|number| new.cat(&id(number), None).is_some()));
    assert_eq!(new.archive_words("marked"), ["markedaudit1", "markedtitle1"]);
}

#[test]
fn a_stray_transcript_that_is_named_like_a_task_brings_its_folder() {
    let home = Home::new();
    let stray = home.write("backup/local_notes.jsonl", claude(&id(1), 0..1));
    home.write("backup/local_notes/tool-results/a.txt", "markedresult");
    home.ok(&["import", stray.to_str().unwrap()]);
    assert_eq!(home.archive_words("marked"), ["markedresult"]);
}

#[test]
fn status_has_a_row_for_the_tasks_and_none_for_the_apps_folder() {
    let status = archived_task().ok(&["status"]).says("1 session");
    assert!(!status.stdout.contains("~/.config/Claude "), "{}", status.stdout);
}

#[cfg(target_os = "linux")]
#[test]
fn the_daemon_watches_a_task_and_not_its_outputs() {
    use std::os::unix::fs::MetadataExt;

    let home = Home::new();
    write_task(&home, TASK, 1);
    home.write(format!("{TASK}/outputs/a.txt"), "");
    let daemon = home.daemon(&[]);
    wait_until("it is archived", || home.archive_holds("markedaudit1"));
    let files = fs::read_dir(format!("/proc/{}/fdinfo", daemon.0.id())).unwrap();
    let watches: String = files.filter_map(|file| fs::read_to_string(file.ok()?.path()).ok()).collect();
    let is_watched = |path: PathBuf| watches.contains(&format!(" ino:{:x} ", path.metadata().unwrap().ino()));
    assert!(is_watched(home.path.join(TASK)) && is_watched(home.path.join(TASK).join("..")));
    assert!(!is_watched(home.path.join(TASK).join("outputs")));
}
