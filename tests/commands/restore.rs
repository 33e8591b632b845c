//! `restore`, with Claude Code's sessions.

use std::fs;
use std::os::unix::fs::symlink;
use std::path::Path;

use serde_json::json;

use crate::harness::records::*;
use crate::harness::{Home, set_age, tree};
use crate::scenes::*;
use crate::unprivileged::{self, set_mode};

fn is_fresh(path: &Path) -> bool {
    path.metadata().unwrap().modified().unwrap().elapsed().unwrap_or_default().as_secs() < 24 * 60 * 60
}

#[test]
fn a_session_comes_back_fresh_with_its_sidecars_memory_and_plan() {
    let (home, s) = (Home::new(), id(1));
    let files = [
        home.write(claude_path(&s), with_plan(&claude(&s, 0..2), "mine").replace(CWD, "/work/my shop")),
        home.write(format!(".claude/file-history/{s}/a@v1"), "before"),
        home.write(".claude/plans/mine.md", "plan"),
        home.write(".claude/projects/-work-shop/memory/a.md", "memory"),
    ];
    files.iter().for_each(|file| set_age(file, 40));
    let before = tree(&home.path.join(".claude"));
    home.write(".claude/plans/other.md", "of another session");
    home.ok(&["sync"]);
    fs::remove_dir_all(home.path.join(".claude")).unwrap();
    home.ok(&["restore", &s, "--dry-run"]).says("Would restore").says("mine.md");
    assert!(!home.path.join(".claude").exists());
    home.ok(&["restore", &s[..8]]).says(&format!("cd '/work/my shop' && claude --resume {s}"));
    assert_eq!(tree(&home.path.join(".claude")), before);
    assert!(files.iter().all(|file| is_fresh(file)));
    assert_eq!(home.listed(&s)["state"], "present");

    set_age(&files[0], 40);
    fs::write(&files[3], "newer memory").unwrap();
    home.ok(&["restore", files[0].to_str().unwrap(), "--force"]).says("there already");
    assert!(is_fresh(&files[0]));
    assert_eq!(text(&files[3]), "newer memory");
}

#[test]
fn a_different_file_needs_force_and_a_closed_client_and_is_archived_first() {
    let (home, s, path) = archived();
    fs::write(&path, claude_stub(&s)).unwrap();
    home.run(&["restore", &s]).expect(1).says("--force");
    let client =
        home.write(".claude/sessions/1.json", json!({"pid": std::process::id(), "sessionId": s}).to_string());
    home.run(&["restore", &s, "--force"]).expect(1).says("has the session open");
    assert_eq!(text(&path), claude_stub(&s));
    fs::remove_file(client).unwrap();
    home.ok(&["restore", &s, "--force"]);
    assert_eq!(text(&path), claude(&s, 0..2));
    assert!(home.versions(&s).contains(&claude_stub(&s).into_bytes()));
}

#[test]
fn turns_typed_since_the_last_capture_survive_force() {
    let (home, s, path) = archived();
    fs::write(&path, claude(&s, 0..3)).unwrap();
    set_age(&path, 40);
    home.ok(&["restore", &s, "--force"]);
    assert!(is_fresh(&path));
    assert_eq!(text(&path), claude(&s, 0..3));
}

#[test]
fn a_moved_project_gets_the_session_but_never_a_second_copy() {
    let (home, s, path) = archived();
    fs::write(&path, claude(&s, 0..3)).unwrap();
    home.run(&["restore", &s, "--cwd", "/work/new.shop", "--force"]).expect(1).says("two copies");
    home.ok(&["sync"]);
    fs::remove_file(&path).unwrap();
    home.ok(&["restore", &s, "--cwd", "/work/new.shop"]).says("cd /work/new.shop && ");
    home.ok(&["restore", &s]);
    let only = (format!("-work-new-shop/{s}.jsonl").into(), claude(&s, 0..3).into_bytes());
    assert_eq!(tree(&home.path.join(".claude/projects")), [only].into());
}

#[test]
fn a_version_comes_with_the_sidecars_of_its_time() {
    let (home, s) = (Home::new(), id(1));
    let sidecar = format!(".claude/tasks/{s}/1.json");
    for (minutes, task) in [(0..2, "early"), (5..8, "later on")] {
        home.write(claude_path(&s), claude(&s, minutes));
        home.write(&sidecar, task);
        home.ok(&["sync"]);
    }
    home.ok(&["restore", &s, "--version", "1", "--to", "out"]);
    assert_eq!(text(home.path.join("out").join(claude_path(&s))), claude(&s, 0..2));
    assert_eq!(text(home.path.join("out").join(&sidecar)), "early");
    for number in ["0", "3"] {
        home.run(&["restore", &s, "--version", number]).expect(1).says("no version");
    }
    fs::remove_dir_all(home.path.join(".claude")).unwrap();
    home.ok(&["restore", "--pruned"]).says("Version 1 holds turns");
    assert_eq!(text(home.path.join(sidecar)), "later on");
    home.ok(&["restore", "--pruned"]).says("Nothing to restore");
}

#[test]
fn no_link_leads_a_write_elsewhere() {
    let (home, s, path) = pruned();
    let victim = home.write("elsewhere/file", "untouched");
    symlink(&victim, &path).unwrap();
    home.run(&["restore", &s, "--force"]).expect(1).says("move it away");
    fs::remove_file(&path).unwrap();
    let sidecar = home.write(path.with_extension("").join("a.txt"), "output");
    home.ok(&["sync"]);
    fs::remove_dir_all(sidecar.parent().unwrap()).unwrap();
    symlink(home.path.join("elsewhere"), sidecar.parent().unwrap()).unwrap();
    for flag in ["--dry-run", "--force"] {
        home.run(&["restore", &s, flag]).expect(3).says("symbolic link");
    }
    fs::create_dir(home.path.join("out")).unwrap();
    symlink(home.path.join("elsewhere"), home.path.join("out/.claude")).unwrap();
    home.run(&["restore", &s, "--to", "out", "--force"]).expect(1).says("symbolic link");
    assert_eq!(tree(&home.path.join("elsewhere")), [("file".into(), b"untouched".to_vec())].into());
}

#[test]
fn no_stored_path_leads_a_write_elsewhere() {
    for folder in ["../../escaped", "projects/../../../escaped", "{home}/escaped"] {
        let (home, s, _) = pruned();
        let path = format!("{}/{s}.jsonl", folder.replace("{home}", home.path.to_str().unwrap()));
        let catalog = rusqlite::Connection::open(home.archive().join("catalog.sqlite")).unwrap();
        for table in ["versions", "places"] {
            assert_eq!(
                catalog.execute(&format!("UPDATE {table} SET path = ?"), [path.as_bytes()]).unwrap(),
                1
            );
        }
        home.run(&["restore", &s, "--to", "out"]).expect(1).says("not this file's");
        assert!(!home.path.join("escaped").exists());
    }
}

#[test]
fn an_unclear_id_gets_the_candidates() {
    let home = Home::new();
    for s in ["abcdef-one", "abcdef-two"] {
        home.write(claude_path(s), claude(s, 0..1));
    }
    home.ok(&["sync"]);
    home.run(&["restore", "abcdef", "--to", "out"]).expect(1).says("abcdef-one").says("abcdef-two");
    home.run(&["restore", "abcdfe-one", "--to", "out"]).expect(1).says("abcdef-one");
    home.run(&["restore", "", "--to", "out"]).expect(1);
    home.run(&["restore"]).expect(2);
    assert!(!home.path.join("out").exists());
}

#[test]
fn a_read_only_copy_of_the_store_is_enough() {
    let (old, s, _) = archived();
    let (home, store) = (Home::new(), tree(&old.archive().join("store")));
    let files: Vec<_> =
        store.iter().map(|(path, bytes)| home.write(Path::new("disk/store").join(path), bytes)).collect();
    let set_folders = |mode| {
        let folders =
            files.iter().flat_map(|file| file.ancestors().skip(1).take_while(|it| *it != home.path));
        folders.for_each(|folder| set_mode(folder, mode));
    };
    files.iter().for_each(|file| set_mode(file, 0o400));
    set_folders(0o500);
    let ran = unprivileged::run(&home, &["restore", &s, "--archive", "disk"]);
    set_folders(0o700);
    ran.expect(0);
    assert_eq!(text(home.path.join(claude_path(&s))), claude(&s, 0..2));
    assert_eq!(tree(&home.path.join("disk")).len(), store.len());
}

#[test]
fn each_root_gets_its_own_memory_back() {
    let home = Home::new();
    home.configure("[roots]\nclaude = [\"~/work\"]");
    let memory = |root: &str| home.path.join(root).join("projects/-work-shop/memory/MEMORY.md");
    for (root, session) in [(".claude", id(1)), ("work", id(2))] {
        home.write(claude_path(&session).replace(".claude", root), claude(&session, 0..1));
        home.write(memory(root), root);
    }
    home.write("work/plans/unused.md", "A plan");
    home.ok(&["sync"]);
    let wanted = [".claude", "work"].map(|root| tree(&home.path.join(root)));
    let lose = || [".claude", "work"].map(|root| fs::remove_dir_all(home.path.join(root)).unwrap());

    lose();
    for (root, session) in [(".claude", id(1)), ("work", id(2))] {
        home.ok(&["restore", &session]);
        assert_eq!(text(memory(root)), root);
    }
    lose();
    home.ok(&["restore", "--all"]);
    assert_eq!([".claude", "work"].map(|root| tree(&home.path.join(root))), wanted);
}
