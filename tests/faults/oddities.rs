//! Things in an agent's folder that are no ordinary files.

use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::process::Command;

use crate::harness::records::{claude_path, id};
use crate::harness::{Home, tree};
use crate::stored::Session;

#[test]
fn fifos_and_loops_hold_up_nothing() {
    let home = Home::new();
    let session = Session::new(&home, 1, 100);
    let (project, looped) = (session.path.parent().unwrap(), home.path.join(claude_path(&id(3))));
    assert!(Command::new("mkfifo").arg(home.path.join(claude_path(&id(2)))).status().unwrap().success());
    symlink(&looped, &looped).unwrap();
    symlink(project.parent().unwrap(), project.with_file_name("-again")).unwrap();
    symlink(project, session.path.with_extension("")).unwrap();
    for command in [&["sync"][..], &["import", ".claude"], &["import", ".claude/projects"]] {
        let ran = home.run(command);
        assert!(matches!(ran.code, Some(0 | 3)), "{ran:?}");
        session.assert_archived(&home);
        assert_eq!(home.json(&["status"])["sessions"], 1);
    }
}

#[test]
fn an_unreadable_file_holds_up_no_other_and_is_archived_once_it_can_be_read() {
    let home = Home::new();
    let (locked, other) = (Session::new(&home, 1, 100), Session::new(&home, 2, 100));
    fs::set_permissions(&locked.path, fs::Permissions::from_mode(0o000)).unwrap();
    // Permissions do not stop root.
    home.run(&["sync"]).expect(if fs::read(&locked.path).is_ok() { 0 } else { 3 });
    other.assert_archived(&home);
    fs::set_permissions(&locked.path, fs::Permissions::from_mode(0o600)).unwrap();
    home.ok(&["sync"]);
    locked.assert_archived(&home);
}

#[test]
fn odd_names_come_back_as_they_were() {
    use std::os::unix::ffi::OsStrExt;
    let home = Home::new();
    let folder = Session::new(&home, 1, 100).path.with_extension("").join("tool-results");
    let mut names: Vec<&[u8]> = vec![b"two\nlines", b" 100% \\ ", b"%", b"-rf", "snö".as_bytes()];
    // macOS has no names that are not UTF-8.
    if cfg!(target_os = "linux") {
        names.extend([&b"\xff\xfe"[..], b"\xff\xfd", b"%FF%FE", b"%FF", b"\xff"]);
    }
    for name in names {
        home.write(folder.join(std::ffi::OsStr::from_bytes(name)), name);
    }
    for command in [&["sync"][..], &["compact"], &["reindex"], &["restore", "--all", "--to", "out"]] {
        home.ok(command);
    }
    assert_eq!(tree(&home.path.join("out/.claude")), tree(&home.path.join(".claude")));
}
