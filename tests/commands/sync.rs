//! What `sync` takes, and what it leaves.

use std::fs;
use std::os::unix::fs::symlink;
use std::path::Path;

use crate::harness::records::*;
use crate::harness::{Home, tree};
use crate::scenes::*;

#[test]
fn exactly_the_allow_list_comes_back() {
    let (home, s) = (Home::new(), id(1));
    let mut wanted = vec![
        claude_path(&s),
        claude_path(&s) + ".superseded-17",
        format!(".claude/projects/-work-shop/{s}/subagents/agent-a.jsonl"),
        format!(".claude/projects/-work-shop/{s}/tool-results/a b.txt"),
        ".claude/projects/-work-shop/memory/MEMORY.md".into(),
        format!(".claude/file-history/{s}/abc@v1"),
        format!(".claude/tasks/{s}/1.json"),
        format!(".claude/todos/{s}-agent-{s}.json"),
        ".claude/plans/plan.md".into(),
        codex_path(&id(2)),
        format!(".codex/archived_sessions/rollout-2026-03-01T10-00-00-{}.jsonl", id(3)),
        ".codex/session_index.jsonl".into(),
        pi_path(&id(4)),
    ];
    wanted.iter().for_each(|path| drop(home.write(path, path)));
    for path in [
        ".claude/.credentials.json",
        ".claude/history.jsonl",
        ".claude/settings.json",
        &(claude_path(&s) + ".tmp.12"),
        &format!(".claude/tasks/{s}/.lock"),
        ".codex/auth.json",
        ".codex/history.jsonl",
        ".codex/sessions/notes.txt",
        ".pi/agent/auth.json",
    ] {
        home.write(path, "made-up-secret");
    }
    home.ok(&["sync"]).says("Archived 13 files");
    home.ok(&["sync"]).says("Nothing new");
    home.ok(&["restore", "--all", "--to", "out"]);
    wanted.sort_by(|one, other| Path::new(one).cmp(Path::new(other)));
    let expected = wanted.into_iter().map(|path| (path.clone().into(), path.into_bytes())).collect();
    assert_eq!(tree(&home.path.join("out")), expected);
    assert!(!home.archive_holds("made-up-secret"));
}

#[test]
fn no_link_leads_to_credentials() {
    let (home, s, _) = archived();
    for secret in [".claude/.credentials.json", ".claude/history.jsonl", ".codex/auth.json"] {
        home.write(secret, "made-up-secret");
    }
    home.write(".claude/projects/-work-shop/memory/a.md", "kept");
    for (link, target) in [
        (claude_path(&id(2)).as_str(), ".claude/.credentials.json"),
        (&claude_path(&id(3)), ".claude/history.jsonl"),
        (".claude/projects/-work-shop/memory/b.md", ".codex/auth.json"),
        (&format!(".claude/projects/-work-shop/{s}"), ".codex"),
        (".claude/projects/-loop", ".claude"),
        (".codex/session_index.jsonl", ".codex/auth.json"),
        (".claude/plans", ".claude"),
        (".claude/tasks", ""),
    ] {
        symlink(home.path.join(target), home.path.join(link)).unwrap();
    }
    home.ok(&["sync"]).says("Archived 1 file ");
    assert!(!home.archive_holds("made-up-secret"));
    home.ok(&["status"]).says("a link that could lead anywhere");
}

#[test]
fn files_that_do_not_parse_or_decode_are_kept() {
    let (home, junk) = (Home::new(), b"\xff\x00{\"cut\":\n[[[".to_vec());
    let plain = rollout(&id(3), "Packed");
    home.write(claude_path(&id(1)), &junk);
    home.write(codex_path(&id(2)) + ".zst", &junk);
    home.write(codex_path(&id(3)) + ".zst", zstd::encode_all(plain.as_bytes(), 3).unwrap());
    home.write(claude_path(&id(4)), "");
    home.ok(&["sync"]);
    home.ok(&["restore", "--all", "--to", "out"]);
    let expected = [
        (claude_path(&id(1)), junk.clone()),
        (codex_path(&id(2)) + ".zst", junk),
        (codex_path(&id(3)), plain.into_bytes()),
        (claude_path(&id(4)), Vec::new()),
    ];
    assert_eq!(tree(&home.path.join("out")), expected.map(|(path, bytes)| (path.into(), bytes)).into());
}

#[test]
fn two_live_files_with_one_id_are_both_kept() {
    let (home, s, _) = archived();
    home.write(format!(".claude/projects/-other/{s}.jsonl"), claude(&s, 5..6));
    home.ok(&["sync"]);
    home.ok(&["sync"]).says("Nothing new");
    assert_eq!(home.versions(&s), [claude(&s, 0..2).into_bytes(), claude(&s, 5..6).into_bytes()]);
    home.ok(&["restore", "--all", "--to", "out"]);
    assert_eq!(tree(&home.path.join("out/.claude")), tree(&home.path.join(".claude")));
}

#[test]
fn a_move_is_not_a_new_file() {
    let (home, s, path) = archived();
    let moved = home.write(format!(".claude/projects/-other/{s}.jsonl"), "");
    fs::rename(&path, &moved).unwrap();
    home.ok(&["sync"]);
    assert_eq!(home.versions(&s).len(), 1);
    fs::remove_file(&moved).unwrap();
    home.ok(&["restore", &s]);
    assert!(moved.exists() && !path.exists());
}

#[test]
fn a_session_of_a_few_megabytes_lies_in_one_pack() {
    let home = Home::new();
    // These repeat within themselves, so they are quick to make and to compress, and no chunk is like another.
    let content =
        |number: u32| (0..3000).map(|line| format!("{number} {line}{:1000}\n", "")).collect::<String>();
    (1..=14).for_each(|number| drop(home.write(claude_path(&id(number)), content(number))));
    home.ok(&["sync"]);
    let pack = fs::read_dir(home.archive().join("store/packs")).unwrap().next().unwrap().unwrap();
    fs::remove_file(pack.path()).unwrap();
    fs::remove_dir_all(home.path.join(".claude")).unwrap();

    let restored = home.run(&["restore", "--all", "--to", "out"]).says("the archive is damaged from byte 0");
    assert!(!restored.stderr.contains("is incomplete"), "{}", restored.stderr);
}
