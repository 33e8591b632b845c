//! `status` looks at the source folders now.

use std::fs;

use crate::harness::records::*;
use crate::harness::{Home, Ran, append, set_age};
use crate::scenes::*;
use crate::unprivileged::{self, set_mode};

fn first_line(ran: Ran) -> String {
    ran.stdout.lines().next().unwrap().to_owned()
}

#[test]
fn an_empty_home_is_fine_and_stays_empty() {
    let home = Home::new();
    assert!(first_line(home.ok(&["status"])).starts_with("Nothing is archived"));
    assert_eq!(home.json(&["list"]), serde_json::json!([]));
    assert!(!home.archive().exists());
}

#[test]
fn pruned_and_shrunk_sessions_are_counted() {
    let (home, _, path) = archived();
    let other = home.write(claude_path(&id(2)), claude(&id(2), 0..3));
    home.ok(&["sync"]);
    fs::remove_file(path).unwrap();
    assert_eq!(
        first_line(home.ok(&["status"])),
        "All 2 sessions are archived. 1 of them now exists only here."
    );
    fs::write(other, claude(&id(2), 7..8)).unwrap();
    home.ok(&["sync"]);
    home.ok(&["status"]).says("1 session has shrunk").says("restore --shrunk --force");
    let report = home.json(&["status"]);
    assert_eq!(["sessions", "pruned", "shrunk", "pending_files"].map(|field| &report[field]), [2, 1, 1, 0]);
    assert_eq!(report["daemon"]["running"], false);
    assert!(report["source_bytes"].as_u64() > Some(0) && report["stored_bytes"].as_u64() > Some(0));
}

#[test]
fn at_eighty_columns_sentences_are_wrapped_and_commands_are_not() {
    let (home, _, path) = archived();
    let other = home.write(claude_path(&id(2)), claude(&id(2), 0..3));
    home.ok(&["sync"]);
    fs::remove_file(path).unwrap();
    fs::write(other, claude(&id(2), 7..8)).unwrap();
    home.write(".claude/projects/-work-shop/old.jsonl.gz", "");
    home.ok(&["sync"]);
    let status = |arguments: &[&str]| {
        let mut command = home.command(&[&["status"], arguments].concat());
        Ran::from(command.env("COLUMNS", "80").output().unwrap())
    };
    let ran = status(&[]).says(".\n1 of them now exists only here.\n1 session has shrunk.\n\n");
    let ran = ran.says("\n- 1 session has shrunk").says("Fix: unpack it").says("\n    The fix archives");
    assert!(ran.stdout.lines().all(|line| line.chars().count() <= 80), "{}", ran.stdout);
    assert_eq!(status(&["--short"]).stdout.lines().count(), 1);

    let elsewhere = "a folder with a long name/".repeat(3) + "archive";
    set_age(&home.write(claude_path(&id(3)), claude(&id(3), 0..1)), 1);
    let ran = status(&["--archive", &elsewhere]);
    let is_whole = |line: &str| line.starts_with("  Fix: xscriptd --archive") && line.ends_with(" sync");
    assert!(ran.stdout.lines().any(is_whole), "{}", ran.stdout);
}

#[test]
fn a_change_needs_attention_after_a_minute() {
    let (home, s, path) = archived();
    append(&path, claude(&s, 2..3));
    assert!(first_line(home.ok(&["status"])).contains("not yet"));
    set_age(&path, 1);
    assert!(first_line(home.run(&["status"]).expect(3).says("Fix: ")).starts_with("Not everything is safe."));
    assert_eq!(home.run(&["status", "--json"]).expect(3).json()["pending_files"], 1);
}

#[test]
fn a_closed_pipe_leaves_the_exit_status_alone() {
    let (home, s, path) = archived();
    append(&path, claude(&s, 2..3));
    set_age(&path, 1);
    for (arguments, code) in
        [(&["status"][..], 3), (&["status", "--json"], 3), (&["list"], 0), (&["cat", &s], 0)]
    {
        let (_, writer) = std::io::pipe().unwrap();
        let ran = Ran::from(home.command(arguments).stdout(writer).output().unwrap());
        assert_eq!(ran.expect(code).stderr, "");
    }
}

#[test]
fn cleanup_follows_the_clients_setting() {
    let (home, _, path) = archived();
    set_age(&path, 25);
    home.ok(&["sync"]);
    home.ok(&["status"]).says("1 due for cleanup within 7 days");
    for (settings, due) in
        [("\u{feff}{\"cleanupPeriodDays\": 90}", 0), ("{\"cleanupPeriodDays\": 3}", 1), ("{", 1)]
    {
        home.write(".claude/settings.json", settings);
        assert_eq!(home.json(&["status"])["roots"][0]["due_for_cleanup"], due, "{settings}");
    }
}

#[test]
fn an_unreadable_file_holds_up_no_other() {
    let home = Home::new();
    set_mode(home.write(claude_path(&id(1)), claude(&id(1), 0..1)), 0);
    home.write(claude_path(&id(2)), claude(&id(2), 0..1));
    unprivileged::run(&home, &["sync"]).expect(3).says("Archived 1 file").says(&id(1));
    unprivileged::run(&home, &["status"]).expect(3).says("1 path cannot be read").says("chmod");
}

#[test]
fn an_unreadable_root_is_not_pruned() {
    let (home, ..) = archived();
    set_mode(home.path.join(".claude"), 0);
    let (synced, status) =
        (unprivileged::run(&home, &["sync"]), unprivileged::run(&home, &["status", "--json"]));
    set_mode(home.path.join(".claude"), 0o700);
    synced.expect(3);
    let report = status.expect(3).json();
    assert_eq!((&report["pruned"], &report["roots"][0]["readable"]), (&0.into(), &false.into()));
}

#[test]
fn a_cut_transcript_is_shrunk_before_the_next_capture() {
    let (home, session, path) = archived();
    fs::write(&path, text(&path).replace("\"role\":\"user\"", "\"r\":0")).unwrap();
    assert_eq!(home.listed(&session)["state"], "present");
    fs::write(path, claude_stub(&session)).unwrap();
    assert_eq!(home.listed(&session)["state"], "shrunk");
    home.ok(&["status"]).says("1 session has shrunk");
}

#[test]
fn a_file_that_is_still_being_written_has_waited_since_its_first_new_record() {
    let (home, session, path) = archived();
    append(&path, claude(&session, 2..3));
    home.ok(&["status"]);
    let catalog = rusqlite::Connection::open(home.archive().join("catalog.sqlite")).unwrap();
    catalog.execute("UPDATE places SET seen = seen - 120000", []).unwrap();
    home.run(&["status"]).expect(3).says("1 file is not archived");
}

#[test]
fn a_lost_journal_is_damage() {
    let (home, ..) = archived();
    fs::write(home.archive().join("store/journal/0000000001.log"), "").unwrap();
    home.run(&["status"]).expect(3).says("damaged");
}
