//! The layouts that Copilot CLI had before each session got a folder.

use std::fs;

use serde_json::json;

use crate::harness::records::*;
use crate::harness::{Home, tree};
use crate::scenes::listed_ids;

fn events(number: u32, cwd: &str, prompts: &[&str]) -> String {
    let start = json!({"type": "session.start", "data": {"sessionId": id(number), "context": {"cwd": cwd}}});
    let typed = |prompt| json!({"type": "user.message", "id": prompt, "timestamp": time(1), "data": {"content": prompt}});
    lines([start].into_iter().chain(prompts.iter().map(typed)))
}

fn flat(number: u32) -> String {
    format!(".copilot/session-state/{}.jsonl", id(number))
}

fn write_document(home: &Home, number: u32) -> std::path::PathBuf {
    let document =
        json!({"sessionId": id(number), "chatMessages": [{"role": "user", "content": "Count herons."}]});
    let path = format!(".copilot/history-session-state/session_{}_1759000000000.json", id(number));
    home.write(path, format!("{document:#}"))
}

#[test]
fn both_are_archived_imported_and_copied_out_byte_for_byte() {
    let home = Home::new();
    home.configure("exclude = ['/work/private']");
    home.write(flat(1), events(1, CWD, &["Round the pennies."]));
    // It names no project, so its writer is given some time to.
    crate::harness::set_age(&write_document(&home, 2), 1);
    let files = tree(&home.path.join(".copilot"));
    let private = home.write(flat(3), events(3, "/work/private", &["PELICAN"]));
    home.ok(&["sync"]);
    assert!(!home.archive_holds("PELICAN"));
    assert_eq!(home.said(&id(1), &["human"]), ["Round the pennies."]);
    home.ok(&["search", "--raw", "herons"]).says("Count herons.");

    fs::remove_file(private).unwrap();
    let other = Home::new();
    for top in ["session-state", "history-session-state"] {
        other.ok(&["import", home.path.join(".copilot").join(top).to_str().unwrap()]);
    }
    fs::remove_dir_all(home.path.join(".copilot")).unwrap();
    for home in [home, other] {
        let copy = home.path.join("copy");
        home.ok(&["restore", &id(1), &id(2), "--to", copy.to_str().unwrap()]);
        assert_eq!(tree(&copy.join(".copilot")), files);
    }
}

#[test]
fn a_session_that_the_client_carries_into_a_folder_stays_one() {
    for is_old_file_removed in [false, true] {
        let home = Home::new();
        let old = [write_document(&home, 1), home.write(flat(1), events(1, CWD, &["One"]))];
        home.ok(&["sync"]);
        let path = home.write(flat(1).replace(".jsonl", "/events.jsonl"), events(1, CWD, &["One", "Two"]));
        if is_old_file_removed {
            old.iter().for_each(|path| fs::remove_file(path).unwrap());
        }
        home.ok(&["sync"]);
        assert_eq!(listed_ids(&home, &[]), [id(1)]);
        assert_eq!(home.listed(&id(1))["state"], "present");
        assert_eq!(home.said(&id(1), &["human"]), ["One", "Two"]);

        fs::remove_dir_all(home.path.join(".copilot")).unwrap();
        home.ok(&["restore", &id(1)]);
        assert_eq!(fs::read_to_string(path).unwrap(), events(1, CWD, &["One", "Two"]));
    }
}

#[test]
fn a_document_reads_the_same_before_and_after_the_client_imports_it() {
    let timeline = json!([
        {"type": "user", "text": "Count herons.", "timestamp": time(1)},
        {"type": "tool_call_completed", "callId": "a", "name": "bash", "arguments": {"command": "wc -l herons"},
         "result": {"type": "success", "log": "7"}, "timestamp": time(2)},
        {"type": "copilot", "text": "Seven.", "timestamp": time(3)},
    ]);
    let messages = json!([{"role": "user", "content": "<reminder>Be brief.</reminder> Count herons."}]);
    let document =
        json!({"sessionId": id(1), "startTime": time(0), "chatMessages": messages, "timeline": timeline});
    let home = Home::new();
    let said = || home.said(&id(1), &["human", "assistant", "tool_result"]);
    for text in [format!("{document}"), format!("{document:#}")] {
        home.write(format!(".copilot/history-session-state/session_{}_1759000000000.json", id(1)), text);
        home.ok(&["sync"]);
        assert_eq!(said(), ["Count herons.", "ok", "Seven."]);
        assert_eq!(home.listed(&id(1))["unknown_records"], 0);
    }
    let import = json!({"type": "session.import_legacy", "data": {"legacySession": document}});
    let next = json!({"type": "user.message", "timestamp": time(4), "data": {"content": "Again."}});
    home.write(flat(1), events(1, CWD, &[]) + &lines([import, next]));
    home.ok(&["sync"]);
    assert_eq!(said(), ["Count herons.", "ok", "Seven.", "Again."]);
    assert_eq!(home.listed(&id(1))["state"], "present");

    // Current releases resume neither file, nor an event that holds a document.
    home.ok(&["restore", &id(1)]).says("rewritten as events");
    let files = tree(&home.path.join(".copilot"));
    assert_eq!(files.len(), 1);
    let path = home.path.join(flat(1).replace(".jsonl", "/events.jsonl"));
    assert!(!fs::read_to_string(path).unwrap().contains("import_legacy"));
    assert_eq!(said(), ["Count herons.", "ok", "Seven.", "Again."]);
    assert_eq!(listed_ids(&home, &[]), [id(1)]);
    assert_eq!(home.listed(&id(1))["state"], "present");
    home.ok(&["restore", &id(1), "--force"]);
    assert_eq!(tree(&home.path.join(".copilot")), files);
}
