//! What clients do to transcripts besides appending.

use std::fs;
use std::path::Path;

use serde_json::json;
use xscript_archive::Monitor;

use crate::harness::records::{
    claude, claude_path, claude_stub, codex_exchange, codex_head, codex_path, id, noise,
};
use crate::harness::{Home, append, tree};
use crate::stored::{Session, objects, open, versions};

#[test]
fn a_stub_does_not_replace_the_conversation() {
    let (home, session) = (Home::new(), id(1));
    let original = claude(&session, 0..6);
    let path = home.write(claude_path(&session), &original);
    home.ok(&["sync"]);
    fs::write(&path, claude_stub(&session)).unwrap();
    let changed = fs::read(&path).unwrap();
    home.ok(&["sync"]).says("earlier versions are kept");

    assert_eq!(home.versions(&session), [original.as_bytes(), &changed]);
    home.ok(&["versions", &session]).says("shrank");
    assert_eq!(home.listed(&session)["state"], "shrunk");
    assert_eq!(home.json(&["status"])["shrunk"], 1);

    let before = objects(&home);
    home.ok(&["restore", &session, "--force"]);
    assert_eq!(fs::read_to_string(&path).unwrap(), original);
    home.ok(&["sync"]);
    assert_eq!((home.versions(&session).len(), objects(&home)), (2, before));
    assert_eq!(home.listed(&session)["state"], "present");
}

/// Archives a session, and lets `change` put a text of the same length in its place.
fn is_rewritten(change: impl FnOnce(&Path, &str), cause: &str) {
    let (home, session) = (Home::new(), id(1));
    let original = claude(&session, 0..6);
    let (path, changed) =
        (home.write(claude_path(&session), &original), original.replace("Answer 2", "Answer X"));
    home.ok(&["sync"]);
    let mtime = path.metadata().unwrap().modified().unwrap();
    change(&path, &changed);
    fs::File::open(&path).unwrap().set_modified(mtime).unwrap();
    home.ok(&["sync"]);
    assert_eq!(home.versions(&session), [original.as_bytes(), changed.as_bytes()]);
    home.ok(&["versions", &session]).says(cause);
}

#[test]
fn a_rewrite_that_keeps_size_and_mtime_is_seen() {
    is_rewritten(|path, text| fs::write(path, text).unwrap(), "rewritten in place");
}

#[test]
fn a_replacement_by_rename_is_seen() {
    let replace = |path: &Path, text: &str| {
        fs::write(path.with_extension("new"), text).unwrap();
        fs::rename(path.with_extension("new"), path).unwrap();
    };
    is_rewritten(replace, "replaced by another file");
}

#[test]
fn a_migration_that_keeps_every_turn_is_no_loss() {
    let (home, session) = (Home::new(), id(1));
    let original = claude(&session, 0..6);
    let migrated = original.replace("\"2.1.0\"", "\"3.0.0\",\"migrated\":true");
    for text in [&original, &migrated] {
        home.write(claude_path(&session), text);
        home.ok(&["sync"]);
    }
    assert_eq!(home.versions(&session), [original.as_bytes(), migrated.as_bytes()]);
    assert_eq!(home.listed(&session)["state"], "present");
}

#[test]
fn compressing_and_decompressing_stores_nothing() {
    let (home, thread) = (Home::new(), id(1));
    let text = codex_head(&thread, json!({})) + &codex_exchange(1, "Question", "Answer");
    let plain = home.write(codex_path(&thread), &text);
    home.ok(&["sync"]);
    let (before, compressed) = (objects(&home), plain.with_extension("jsonl.zst"));
    let encoded = zstd::encode_all(text.as_bytes(), 3).unwrap();
    for (old, new, bytes) in [(&plain, &compressed, &encoded[..]), (&compressed, &plain, text.as_bytes())] {
        fs::write(new, bytes).unwrap();
        fs::remove_file(old).unwrap();
        home.ok(&["sync"]);
        assert_eq!(home.versions(&thread), [text.as_bytes()]);
        assert_eq!(home.listed(&thread)["state"], "present");
        assert_eq!(objects(&home), before);
    }
}

#[test]
fn a_move_is_not_a_prune() {
    let home = Home::new();
    let session = Session::new(&home, 1, 100);
    home.ok(&["sync"]);
    let (before, projects) = (objects(&home), home.path.join(".claude/projects"));
    fs::rename(projects.join("-work-shop"), projects.join("-work-store")).unwrap();
    home.ok(&["sync"]);
    assert_eq!(home.listed(&session.id)["state"], "present");
    assert_eq!((home.versions(&session.id).len(), objects(&home)), (1, before));
    home.ok(&["versions", &session.id]).says("moved from");
}

#[test]
fn a_session_is_pruned_even_if_its_sidecars_stay() {
    let home = Home::new();
    let session = Session::new(&home, 1, 100);
    home.write(session.path.with_extension("").join("tool-results/a.txt"), "output");
    home.ok(&["sync"]);
    let before = tree(&home.path.join(".claude"));
    session.prune();
    home.ok(&["sync"]);
    assert_eq!(home.listed(&session.id)["state"], "pruned");
    home.ok(&["versions", &session.id]).says("deleted from");
    home.ok(&["restore", &session.id]);
    assert_eq!(tree(&home.path.join(".claude")), before);
}

#[test]
fn a_restore_does_not_lose_an_edit_hidden_behind_an_append() {
    let home = Home::new();
    let mut session = Session::new(&home, 1, 400_000);
    home.ok(&["sync"]);
    crate::stored::edit(&session.path, |bytes| bytes[200_000] = b'#');
    session.say("More");
    home.ok(&["sync"]);
    let edited = fs::read(&session.path).unwrap();
    home.ok(&["restore", &session.id, "--force", "--version", "1"]);
    let kept = [home.versions(&session.id), vec![fs::read(&session.path).unwrap()]].concat();
    assert!(kept.contains(&edited));
    assert!(kept.iter().any(|version| version == session.text.as_bytes()));
}

/// Acts once, when capture has read the start of a file.
struct MidRead<F>(std::sync::Once, F);

impl<F: Fn() + Sync> Monitor for MidRead<F> {
    fn advance(&self, _bytes: u64) {
        self.0.call_once(&self.1);
    }
}

#[test]
fn a_file_that_changes_while_it_is_read_is_caught_up_with() {
    let changes: [fn(&Path); 4] = [
        |path| append(path, "more\n"),
        |path| fs::write(path, "less\n").unwrap(),
        |path| fs::write(path, noise(9, 1_600_000)).unwrap(),
        |path| fs::remove_file(path).unwrap(),
    ];
    for change in changes {
        let home = Home::new();
        let session = Session::new(&home, 1, 1_500_000);
        let archive = open(&home);
        xscript_archive::sync(&archive, &MidRead(std::sync::Once::new(), || change(&session.path))).unwrap();
        home.ok(&["sync"]);
        let (kept, now) = (versions(&archive, &session.id), fs::read(&session.path));
        assert!(kept[0].starts_with(&session.text.as_bytes()[..1_000_000]));
        assert!(kept.last() == Some(&now.unwrap_or(session.text.into_bytes())));
        home.ok(&["verify"]);
    }
}
