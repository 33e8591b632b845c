//! A transcript in an odd place or under a derived name belongs to its session.

use std::fs;

use serde_json::json;

use crate::harness::records::*;
use crate::harness::{Home, tree};
use crate::scenes::listed_ids;

const SECRET: &str = "zanzibar";

fn with_ending(path: &str, ending: &str) -> String {
    path.replace(".jsonl", ending)
}

#[test]
fn a_copy_is_a_version_of_its_session_for_list_restore_and_forget() {
    let session = id(1);
    let codex = codex_head(&session, json!({})) + &codex_exchange(1, "Start", "Yes");
    let agents = [
        (claude_path(&session), claude(&session, 0..1), claude_exchange(&session, 1, SECRET, "Noted")),
        (codex_path(&session), codex, codex_exchange(2, SECRET, "Noted")),
        (pi_path(&session), pi(&session, "Start", "Yes"), pi(&session, SECRET, "Noted")),
    ];
    for (path, start, more) in agents {
        for ending in
            [".sync-conflict-20260301-101500-ABCDEFG.jsonl", ".jsonl.conflict.1", ".orphaned-17-a1.jsonl"]
        {
            println!("{path} {ending}");
            let (home, whole) = (Home::new(), start.clone() + &more);
            let path = home.write(&path, &start);
            let copy = home.write(with_ending(path.to_str().unwrap(), ending), &whole);
            home.ok(&["sync"]);
            assert_eq!(listed_ids(&home, &["--shrunk"]), [session.as_str()]);
            assert_eq!(listed_ids(&home, &[]).len(), 1);
            home.ok(&["search", SECRET]).says(&session[..8]);

            fs::remove_file(&path).unwrap();
            home.ok(&["restore", "--pruned"]);
            assert_eq!(fs::read_to_string(&path).unwrap(), whole);
            assert_eq!(home.listed(&session)["state"], "present");

            home.ok(&["forget", &session[..8], "--yes"]);
            fs::rename(&copy, with_ending(path.to_str().unwrap(), " (1).jsonl")).unwrap();
            home.ok(&["sync"]);
            assert!(!home.archive_holds(SECRET));
        }
    }
}

#[test]
fn a_project_folder_within_another_is_listed_and_restored_where_the_client_looks() {
    let home = Home::new();
    let nested = format!(".claude/projects/-work-store/-work-shop/{}", id(1));
    home.write(format!("{nested}.jsonl"), claude_exchange(&id(1), 0, SECRET, "Yes"));
    home.write(format!("{nested}/tool-results/a.txt"), SECRET);
    home.ok(&["sync"]);
    home.ok(&["search", SECRET]).says(&id(1)[..8]);
    home.ok(&["restore", &id(1)]);
    let proper = home.path.join(".claude/projects/-work-store").join(id(1));
    assert!(proper.with_extension("jsonl").exists() && proper.join("tool-results/a.txt").exists());
    assert_eq!(home.listed(&id(1))["state"], "present");
    home.ok(&["forget", &id(1), "--yes"]);
    home.ok(&["sync"]);
    assert!(!home.archive_holds(SECRET));
}

#[test]
fn pi_subagents_belong_to_their_parent() {
    let home = Home::new();
    home.write(pi_path(&id(1)), pi(&id(1), "Survey it", "I asked a scout"));
    let folder = with_ending(&pi_path(&id(1)), "");
    for run in ["run-0", "run-1"] {
        home.write(
            format!("{folder}/ab12/{run}/session.jsonl"),
            pi(&id(2), &format!("Task of {run}"), SECRET),
        );
    }
    home.write(format!("{folder}/subagent-artifacts/ab12_scout_output.md"), SECRET);
    home.ok(&["sync"]);
    assert_eq!(listed_ids(&home, &[]), [id(1)]);
    let events = home.json(&["show", &format!("{}/ab12.run-1", id(1))]);
    assert!(events.as_array().unwrap().iter().all(|event| event["role"] != "human"), "{events}");
    assert_eq!(home.json(&["stats"])["total"]["human_turns"], 1);

    let before = tree(&home.path.join(".pi"));
    fs::remove_dir_all(home.path.join(".pi")).unwrap();
    home.ok(&["restore", &id(1)]);
    assert_eq!(tree(&home.path.join(".pi")), before);
    home.ok(&["forget", &id(1), "--yes"]);
    home.ok(&["sync"]);
    assert!(!home.archive_holds(SECRET));
}

#[test]
fn pi_sessions_with_one_name_stay_apart() {
    let home = Home::new();
    home.write(pi_path("main"), pi("main", SECRET, "Yes"));
    home.write(pi_path("main").replace("shop", "store").replace("000Z", "001Z"), pi("main", "Second", "Yes"));
    home.ok(&["sync"]);
    assert_eq!(listed_ids(&home, &[]).len(), 2);
    home.ok(&["forget", &pi_path("main"), "--yes"]);
    home.ok(&["show", "main"]).says("Second");

    home.write(pi_path("main").replace("03-01", "04-01"), pi("main", "Later", "Yes"));
    home.ok(&["sync"]);
    assert_eq!(listed_ids(&home, &[]).len(), 2);
    assert!(home.archive_holds("Later") && !home.archive_holds(SECRET));
}

#[test]
fn a_skipped_transcript_is_named() {
    let home = Home::new();
    home.write(claude_path(&id(1)), claude(&id(1), 0..1));
    home.write(with_ending(&claude_path(&id(1)), ".jsonl.index"), "{}");
    home.write(".codex/sessions/saved.jsonl", codex_head(&id(2), json!({})));
    home.write(with_ending(&claude_path(&id(3)), ".jsonl.gz"), "packed");
    home.ok(&["sync"]);
    home.ok(&["status", "--short"]).says("1 session is archived; 2 paths were skipped.");
    home.ok(&["status"]).says("saved.jsonl").says(".jsonl.gz");
}

/// What release 0.1.0 made of such files, and the files themselves.
fn archived_by_first_release() -> Home {
    let home = Home::new();
    let frozen = include_bytes!("../frozen/format-1-odd-places.tar.zst");
    tar::Archive::new(zstd::Decoder::new(&frozen[..]).unwrap()).unpack(&home.path).unwrap();
    for (path, bytes) in tree(&home.path.join("archive")) {
        home.write(home.archive().join(path), bytes);
    }
    home.ok(&["sync"]);
    home
}

#[test]
fn sessions_of_the_first_release_open_by_the_ids_that_they_had() {
    let home = archived_by_first_release();
    let orphan = format!("{}.orphaned-17-a1", id(1));
    let subagent = format!("work-shop--/2026-03-01T10-00-00-000Z_{}/ab12/run-0/session", id(3));
    let mut expected = [id(1), orphan.clone(), id(2), id(3), subagent, "main".to_owned()];
    expected.sort();
    let mut listed = listed_ids(&home, &[]);
    listed.sort();
    assert_eq!(listed, expected);
    home.ok(&["show", &orphan]).says("orphan text");
    home.ok(&["show", "main"]).says("named text");
    assert!(!home.archive_holds("forgotten text"));

    let before = [".claude", ".pi"].map(|root| tree(&home.path.join(root)));
    home.ok(&["restore", "--all", "--to", "out"]);
    for (root, files) in [".claude", ".pi"].iter().zip(before) {
        let restored = tree(&home.path.join("out").join(root));
        let mut kept = files.iter().filter(|(path, _)| !path.to_string_lossy().contains("_gone"));
        assert!(kept.all(|(path, bytes)| restored.get(path) == Some(bytes)), "{:?}", restored.keys());
    }
}

#[test]
fn forget_takes_what_the_first_release_filed_elsewhere() {
    let home = archived_by_first_release();
    home.ok(&["forget", &id(1), &id(2), &id(3), "--yes"]);
    for command in ["sync", "verify", "compact", "reindex", "sync"] {
        home.ok(&[command]);
        for text in ["orphan text", "nested text", "subagent text"] {
            assert!(!home.archive_holds(text), "{text} after {command}");
        }
    }
    assert_eq!(listed_ids(&home, &[]), ["main"]);
}
