//! `restore`, with Codex threads that point into other rollouts.

use std::fs;
use std::path::PathBuf;

use serde_json::json;

use crate::harness::records::*;
use crate::harness::{Home, tree};
use crate::scenes::*;

/// A rollout of `thread` that continues the rollout `base` after the bytes `inherited`.
fn continuing(thread: &str, base: &str, inherited: &str) -> String {
    let base = json!({"thread_id": base, "end_byte_offset": inherited.len(), "end_ordinal_exclusive": 6});
    codex_head(thread, json!({"history_base": base})) + &codex_exchange(5, "Go on", "Done")
}

fn lose_everything(home: &Home) {
    home.ok(&["sync"]);
    fs::remove_dir_all(home.path.join(".codex")).unwrap();
}

/// Thread 2 forks thread 1, which is then rewritten. Gives the parent's path and both its versions.
fn lost_fork_of_a_rewritten_parent() -> (Home, PathBuf, [String; 2]) {
    let (home, original) = (Home::new(), rollout(&id(1), "Start"));
    let parent = home.write(codex_path(&id(1)), &original);
    home.write(codex_path(&id(2)), continuing(&id(2), &id(1), &original));
    home.ok(&["sync"]);
    let rewritten = rollout(&id(1), "Rewritten at length") + &codex_exchange(9, "More", "Done");
    fs::write(&parent, &rewritten).unwrap();
    lose_everything(&home);
    (home, parent, [original, rewritten])
}

#[test]
fn a_fork_of_an_edited_thread_brings_every_ancestor_newest_first() {
    let (home, first) = (Home::new(), rollout(&id(1), "Start"));
    let (edited, edited_name) = (continuing(&id(1), &id(1), &first), format!("{}_{}", id(1), id(2)));
    home.write(codex_path(&id(1)), &first);
    home.write(codex_path(&edited_name), &edited);
    home.write(codex_path(&id(3)), continuing(&id(3), &id(2), &edited));
    let wanted = tree(&home.path.join(".codex"));
    home.write(codex_path(&id(4)), rollout(&id(4), "Unrelated"));
    lose_everything(&home);
    let plan = home.ok(&["restore", &id(3), "--dry-run"]).stdout;
    assert!(plan.find(&codex_path(&edited_name)).unwrap() < plan.find(&codex_path(&id(1))).unwrap());
    home.ok(&["restore", &id(3)]).says(&format!("codex resume {}", id(3)));
    assert_eq!(tree(&home.path.join(".codex")), wanted);
}

#[test]
fn an_ancestor_comes_in_the_version_that_was_forked() {
    let (home, parent, [original, _]) = lost_fork_of_a_rewritten_parent();
    home.ok(&["restore", &id(2)]);
    assert_eq!(text(parent), original);
}

#[test]
fn an_ancestor_that_was_never_archived_is_named() {
    let home = Home::new();
    home.write(codex_path(&id(2)), continuing(&id(2), &id(1), "lost\n"));
    lose_everything(&home);
    home.run(&["restore", &id(2)]).expect(3).says(&format!("{}, which is not in the archive", id(1)));
}

#[test]
fn a_thread_that_codex_has_archived_and_compressed_is_not_doubled() {
    let (home, content) = (Home::new(), rollout(&id(1), "Start"));
    home.write(codex_path(&id(1)), &content);
    lose_everything(&home);
    let packed = format!(".codex/archived_sessions/rollout-2026-03-01T10-00-00-{}.jsonl.zst", id(1));
    home.write(packed, zstd::encode_all(content.as_bytes(), 3).unwrap());
    home.ok(&["restore", &id(1)]).says("there already").says("codex unarchive");
    assert_eq!(tree(&home.path.join(".codex")).len(), 1);
}

#[test]
fn a_locked_thread_is_not_replaced() {
    let home = Home::new();
    home.write(codex_path(&id(1)), rollout(&id(1), "Start"));
    lose_everything(&home);
    let path = home.write(codex_path(&id(1)), "stub\n");
    let lock = fs::File::open(home.write(format!(".codex/thread-writer-locks/{}.lock", id(1)), "")).unwrap();
    lock.lock().unwrap();
    home.run(&["restore", &id(1), "--force"]).expect(1).says("has the session open");
    assert_eq!(text(path), "stub\n");
}

#[test]
fn a_fork_that_does_not_fit_its_restored_parent_is_pointed_out() {
    let (home, parent, [original, rewritten]) = lost_fork_of_a_rewritten_parent();
    home.run(&["restore", "--pruned"]).expect(3).says(&format!("points into version 1 of {}", id(1)));
    assert_eq!(text(&parent), rewritten);
    home.ok(&["restore", &id(2), "--force"]).says("The archive keeps them as version 2");
    assert_eq!(text(parent), original);
}

#[test]
fn a_cut_compressed_rollout_is_joined_by_a_whole_plain_one() {
    let (home, content) = (Home::new(), rollout(&id(1), "Start"));
    home.write(codex_path(&id(1)), &content);
    lose_everything(&home);
    home.write(codex_path(&id(1)) + ".zst", zstd::encode_all(&b"stub\n"[..], 3).unwrap());
    assert!(!home.ok(&["restore", &id(1), "--force"]).stdout.contains(".zst"));
    assert_eq!(text(home.path.join(codex_path(&id(1)))), content);
    assert_eq!(home.listed(&id(1))["state"], "present");
}
