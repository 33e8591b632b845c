//! Taking in old backups.

use std::path::Path;

use serde_json::json;

use crate::harness::records::{claude, claude_path, codex_exchange, codex_head, codex_path, id, pi, pi_path};
use crate::harness::{Home, tree};
use crate::stored::{Session, objects};

/// A home with a session of each agent, and credentials.
fn backup() -> Home {
    let old = Home::new();
    let session = Session::new(&old, 1, 100);
    old.write(session.path.with_extension("").join("tool-results/a.txt"), "output");
    old.write(session.path.with_file_name("memory/MEMORY.md"), "notes");
    old.write(codex_path(&id(2)), codex_head(&id(2), json!({})) + &codex_exchange(1, "Question", "Answer"));
    old.write(pi_path(&id(3)), pi(&id(3), "Question", "Answer"));
    old.write(".claude/.credentials.json", "made-up token");
    old.write(".codex/auth.json", "made-up token");
    old
}

#[test]
fn each_shape_of_backup_comes_back_in_its_place() {
    let old = backup();
    let (claude, codex, pi) = (claude_path(&id(1)), codex_path(&id(2)), pi_path(&id(3)));
    let shapes = [
        ("", ""),
        (".claude", ".claude"),
        (".claude/projects", ".claude"),
        (".claude/projects/-work-shop", ".claude"),
        (&claude, ".claude"),
        (".codex", ".codex"),
        (".codex/sessions", ".codex"),
        (&codex, ".codex"),
        (".pi", ".pi"),
        (&pi, ".pi"),
    ];
    for (part, root) in shapes {
        let home = Home::new();
        // A copy of a folder has any name; a transcript keeps its own.
        let source = if old.path.join(part).is_file() { old.path.join(part) } else { home.path.join("copy") };
        for (path, bytes) in tree(&old.path.join(part)) {
            home.write(source.join(path), bytes);
        }
        home.ok(&["import", source.to_str().unwrap()]);
        home.ok(&["restore", "--all", "--to", "out"]);
        let mut expected = tree(&old.path);
        expected.retain(|path, bytes| path.starts_with(root) && bytes != b"made-up token");
        assert_eq!(tree(&home.path.join("out")), expected, "from {part:?}");
        assert!(!home.archive_holds("made-up token"));
    }
}

#[test]
fn live_sessions_are_undisturbed_and_identical_content_is_free() {
    let (home, session) = (Home::new(), id(1));
    home.write(claude_path(&session), claude(&session, 0..6));
    home.ok(&["sync"]);
    let before = (home.json(&["list"]), home.json(&["versions", &session]), objects(&home));
    for minutes in [6, 3] {
        home.write(Path::new("backup").join(claude_path(&session)), claude(&session, 0..minutes));
        home.ok(&["import", "backup"]).says("in the archive already");
        home.ok(&["sync"]).says("Nothing new");
        assert_eq!((home.json(&["list"]), home.json(&["versions", &session]), objects(&home)), before);
    }
}

#[test]
fn a_folder_without_transcripts_is_an_error() {
    let home = Home::new();
    home.write("data/projects/a/log.jsonl", "{\"level\":\"info\"}\n");
    home.run(&["import", "data"]).expect(1).says("holds no");
    home.run(&["import", "absent"]).expect(1).says("absent");
}
