//! Every command tells of a lapse in protection, and is silent otherwise.

use std::fs;

use serde_json::{Value, json};

use crate::harness::records::*;
use crate::harness::{Home, Ran, append, tree, wait_until};

fn warnings(ran: &Ran) -> Vec<&str> {
    ran.stderr.lines().filter(|line| line.starts_with("warning:")).collect()
}

#[track_caller]
fn assert_silent(home: &Home) {
    assert_eq!(home.ok(&["list"]).stderr, "");
}

#[track_caller]
fn assert_warns(home: &Home, text: &str) {
    let ran = home.ok(&["list"]);
    assert!(matches!(warnings(&ran)[..], [line] if line.contains(text) && line.contains("Fix: ")), "{ran:?}");
}

fn with_session() -> Home {
    let home = Home::new();
    home.write(claude_path(&id(1)), claude(&id(1), 0..1));
    home.ok(&["sync"]);
    home
}

fn edit_json(path: &std::path::Path, change: impl FnOnce(&mut Value)) {
    let mut value = serde_json::from_slice(&fs::read(path).unwrap()).unwrap();
    change(&mut value);
    fs::write(path, value.to_string()).unwrap();
}

#[test]
fn a_dead_daemon_is_told_of_once_there_is_something_to_archive() {
    let home = with_session();
    let commands: [&[&str]; 7] = [
        &["list", "--json"],
        &["search", "Question"],
        &["handoff", "01"],
        &["stats"],
        &["cat", "01"],
        &["versions", "01", "--json"],
        &["show", "unknown"],
    ];
    let daemon = home.daemon(&[]);
    assert_silent(&home);
    drop(daemon);
    assert_silent(&home);
    let before = commands.map(|command| home.run(command));

    home.write(claude_path(&id(2)), claude(&id(2), 0..1));
    for (command, before) in commands.iter().zip(before) {
        let ran = home.run(command);
        assert_eq!((ran.code, &ran.stdout), (before.code, &before.stdout));
        assert_eq!(warnings(&ran).len(), 1, "{command:?}: {ran:?}");
    }
    assert_eq!(warnings(&home.ok(&["sync"])).len(), 0);
}

#[test]
fn a_dead_daemon_is_told_of_in_a_large_archive() {
    let home = with_session();
    (0..600).for_each(|number| drop(home.write(format!(".claude/plans/{number}.md"), "Plan")));
    home.ok(&["sync"]);
    drop(home.daemon(&[]));
    assert_silent(&home);
    home.write(claude_path(&id(2)), claude(&id(2), 0..1));
    assert_warns(&home, "The daemon has stopped");
}

#[test]
fn a_stalled_daemon_is_told_of() {
    let home = with_session();
    let daemon = home.daemon(&[]);
    daemon.signal(rustix::process::Signal::STOP);
    edit_json(&home.archive().join("daemon.json"), |heartbeat| heartbeat["beat"] = json!(time(0)));
    append(&home.path.join(claude_path(&id(1))), claude(&id(1), 1..2));
    assert_warns(&home, "no sign of life");
    home.ok(&[]).says("no sign of life");
}

#[test]
fn a_full_disk_is_told_of() {
    let home = with_session();
    home.configure("reserve_mb = 4000000000");
    assert_warns(&home, "too full");
    let short = home.run(&["status", "--short"]).expect(3).says("too full");
    assert_eq!((short.stdout.lines().count(), short.stderr.as_str()), (1, ""));
}

#[test]
fn damage_is_told_of_but_not_in_a_backup() {
    let home = with_session();
    fs::remove_dir_all(home.path.join(".claude")).unwrap();
    drop(home.daemon(&[]));
    fs::remove_dir_all(home.archive().join("store/packs")).unwrap();
    assert_eq!(warnings(&home.run(&["verify"]).expect(3)).len(), 0, "it has said so itself");
    assert_warns(&home, "xscriptd verify --repair");

    for (path, bytes) in tree(&home.archive()) {
        home.write(home.path.join("backup").join(path), bytes);
    }
    home.write(claude_path(&id(2)), claude(&id(2), 0..1));
    assert_eq!(home.ok(&["list", "--archive", "backup"]).stderr, "");
}

#[test]
fn pushes_that_have_failed_for_a_day_are_told_of() {
    let home = with_session();
    home.ok(&["remote", "add", "disk", "remote"]);
    home.ok(&["push"]);
    fs::rename(home.path.join("remote"), home.path.join("unplugged")).unwrap();
    home.run(&["push"]).expect(1);
    assert_silent(&home);
    let caches = home.archive().join("remotes");
    let standing = tree(&caches).into_keys().find(|path| path.ends_with("standing.json")).unwrap();
    edit_json(&caches.join(standing), |standing| standing["failing_since"] = json!(time(0)));
    assert_warns(&home, "Pushes to the remote disk have failed");

    fs::rename(home.path.join("unplugged"), home.path.join("remote")).unwrap();
    home.ok(&["push"]);
    assert_silent(&home);
}

#[test]
fn the_bare_command_shows_the_headline() {
    let home = with_session();
    let _daemon = home.daemon(&[]);
    wait_until("it is calm", || home.ok(&[]).stdout.contains("1 session is archived"));
}

#[test]
fn a_folder_that_the_daemon_cannot_read_is_told_of() {
    use crate::unprivileged;
    let home = with_session();
    let projects = home.path.join(".claude/projects");
    let mut run = unprivileged::command(&home, &["run"]);
    unprivileged::set_mode(&projects, 0);
    let _daemon = crate::harness::Daemon(run.stderr(std::process::Stdio::null()).spawn().unwrap());
    wait_until("a command warns", || {
        warnings(&unprivileged::run(&home, &["list"])).iter().any(|line| line.contains(".claude/projects"))
    });
    unprivileged::set_mode(&projects, 0o700);
}
