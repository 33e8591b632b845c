//! Capture goes on, and exclusions hold, through an upgrade or a restart with a mistake in `config.toml`.

use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::process::Command;

use crate::harness::records::*;
use crate::harness::{Daemon, Home, wait_until};
use crate::scenes::text;

const PROGRAM: &str = env!("CARGO_BIN_EXE_xscriptd");
const ALERTS: &str = "[alerts]\ncommand = ['/bin/sh', '-c', '/bin/cat >>alerts.jsonl']\n";

/// Runs the daemon through a link that a test can turn to another program.
fn start(home: &Home) -> Daemon {
    let link = home.path.join("xscriptd");
    if !link.exists() {
        symlink(PROGRAM, &link).unwrap();
    }
    let mut run = Command::new(link);
    run.args(["run", "--log", "daemon.log"]).env_clear().env("HOME", &home.path).current_dir(&home.path);
    Daemon(run.spawn().unwrap())
}

fn upgrade(home: &Home, script: &str) {
    let new = home.write("new", format!("#!/bin/sh\n{script}\n"));
    fs::set_permissions(&new, fs::Permissions::from_mode(0o755)).unwrap();
    fs::rename(new, home.path.join("xscriptd")).unwrap();
}

#[track_caller]
fn wait_for_text(home: &Home, file: &str, wanted: &str, times: usize) {
    let count = || fs::read_to_string(home.path.join(file)).unwrap_or_default().matches(wanted).count();
    wait_until(wanted, || count() >= times);
}

fn write_private(home: &Home, project: &str, number: u32) {
    let transcript =
        claude_exchange(&id(number), 0, "PELICAN", "Yes").replace(CWD, &format!("/work/{project}"));
    home.write(claude_path(&id(number)).replace("shop", project), transcript);
}

/// No command runs while the file has a mistake, so the archive itself is asked.
#[track_caller]
fn assert_captures(home: &Home, root: &str, number: u32) {
    home.write(claude_path(&id(number)).replace(".claude", root), claude(&id(number), 0..1));
    let has_it =
        || xscript_query::Archive::open(home.archive()).is_ok_and(|it| it.session(&id(number)).is_ok());
    wait_until("it is archived", has_it);
}

#[test]
fn the_last_good_settings_outlast_an_upgrade_and_a_restart() {
    let home = Home::new();
    home.configure(&format!("exclude = ['/work/old']\nroots.claude = ['~/second']\n{ALERTS}"));
    write_private(&home, "old", 1);
    let daemon = start(&home);
    assert_captures(&home, "second", 2);
    home.configure("exclude = ['/work/new");
    wait_for_text(&home, "alerts.jsonl", "config_mistake", 1);
    write_private(&home, "new", 3);

    upgrade(&home, &format!("exec '{PROGRAM}' \"$@\""));
    wait_for_text(&home, "daemon.log", "archiving to", 2);
    assert_captures(&home, "second", 4);
    assert!(daemon.terminate().success());
    let daemon = start(&home);
    assert_captures(&home, "second", 5);
    assert!(daemon.terminate().success());
    assert!(!home.archive_holds("PELICAN"));
    home.run(&["status"]).expect(1).says("config.toml");
}

#[test]
fn with_no_good_settings_kept_the_lines_that_are_right_serve() {
    let home = Home::new();
    home.configure(&format!(
        "reserve_mb = 500 MB\nexlude = [\n  '/work/old',\n]\nroots.claude = ['~/second']\n{ALERTS}"
    ));
    write_private(&home, "old", 1);
    let daemon = start(&home);
    assert_captures(&home, "second", 2);
    wait_for_text(&home, "alerts.jsonl", "config_mistake", 1);
    assert!(daemon.terminate().success());
    assert!(!home.archive_holds("PELICAN"));
}

#[test]
fn the_fix_for_a_mistake_is_to_correct_it() {
    let home = Home::new();
    home.configure("reserve_mb = 500 MB");
    home.run(&["sync"]).expect(1).says("Fix: correct that file; `xscriptd status` shows the mistake");
    home.run(&["status"]).expect(1).says("line 1");
}

#[test]
fn a_new_program_that_only_knows_its_version_does_not_take_over() {
    let home = Home::new();
    let _daemon = start(&home);
    assert_captures(&home, ".claude", 1);
    upgrade(&home, "[ \"$1\" = --version ]");
    wait_for_text(&home, "daemon.log", "the old one stays", 1);
    assert_captures(&home, ".claude", 2);
    assert!(!text(home.path.join("daemon.log")).contains("was replaced"));
}
