//! `install` and `uninstall`, with a stand-in for the service manager.

use std::os::unix::fs::symlink;
use std::process::Stdio;

use crate::harness::records::*;
use crate::harness::{Home, Ran, tree, wait_until};
use crate::scenes::*;

const STAND_IN: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/crates/service/tests/managers/stand_in.sh");

/// Installs, and starts the daemon when the stand-in is asked to.
fn install(
    home: &Home,
    manager: &str,
    start: &str,
    variables: &[(&str, &str)],
) -> (Ran, crate::harness::Daemon) {
    let calls = home.write("bin/calls", "");
    let mut command = home.command(&["install", "--manager", manager]);
    let child = command
        .envs(variables.iter().copied())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()
        .unwrap();
    wait_until("the manager is asked to start it", || text(&calls).contains(start));
    let daemon = home.daemon(&[]);
    (child.wait_with_output().unwrap().into(), daemon)
}

fn put_stand_in_on_path(home: &Home, program: &str) {
    home.write("bin/calls", "");
    symlink(STAND_IN, home.path.join("bin").join(program)).unwrap();
    symlink("/usr/bin/dirname", home.path.join("bin/dirname")).unwrap();
}

fn life_cycle(manager: &str, program: &str, start: &str, definition: &str, advice: &str) {
    let (home, s) = (Home::new(), id(1));
    home.write(claude_path(&s).replace(".claude", "moved"), claude(&s, 0..1));
    put_stand_in_on_path(&home, program);

    let (ran, daemon) = install(&home, manager, start, &[("CLAUDE_CONFIG_DIR", "moved")]);
    ran.expect(0).says("Archived 1 file").says("installed and running");
    assert!(text(home.path.join(definition)).contains(&format!("claude={}/moved", home.path.display())));
    home.ok(&["status"]).says(&format!("({manager})")).says("~/moved");
    drop(daemon);
    home.run(&["status"]).expect(3).says("installed but not running").says(advice);

    let (ran, daemon) = install(&home, manager, start, &[]);
    ran.expect(0).says("updated and running");
    assert!(text(home.path.join(definition)).contains("/moved"));
    drop(daemon);

    let archive = tree(&home.archive());
    home.ok(&["uninstall"]).says("removed");
    assert!(!home.path.join(definition).exists());
    assert_eq!(tree(&home.archive()), archive);
    home.ok(&["uninstall"]).says("No service was installed");
}

#[test]
fn under_systemd() {
    life_cycle("systemd", "systemctl", "restart", ".config/systemd/user/xscriptd.service", "systemctl");
}

#[test]
fn under_launchd() {
    let definition = "Library/LaunchAgents/local.xscriptd.plist";
    life_cycle("launchd", "launchctl", "kickstart", definition, "Fix: xscriptd install\n");
}

#[test]
fn a_slow_manager_does_not_use_up_the_daemons_time_to_start() {
    let home = Home::new();
    put_stand_in_on_path(&home, "launchctl");
    home.write("bin/bootout.seconds", "10");
    home.write("bin/bootstrap.seconds", "11");
    let mut command = home.command(&["install", "--manager", "launchd"]);
    let child = command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    for verb in ["bootstrap", "kickstart"] {
        wait_until(verb, || text(home.path.join("bin/calls")).contains(verb));
    }
    let _daemon = home.daemon(&[]);
    Ran::from(child.wait_with_output().unwrap()).expect(0).says("installed and running");
}

#[test]
fn without_a_manager_it_archives_and_says_how_to_go_on() {
    let home = Home::new();
    home.write(claude_path(&id(1)), claude(&id(1), 0..1));
    home.run(&["install"]).expect(1).says("not installed").says("xscriptd run");
    assert_eq!(listed_ids(&home, &[]), [id(1)]);
    home.ok(&["status"]).says("not installed");
}

#[test]
fn the_next_steps_and_the_example_configuration_are_usable() {
    let home = Home::new();
    put_stand_in_on_path(&home, "systemctl");
    let (ran, _daemon) = install(&home, "systemd", "restart", &[]);
    let ran = ran
        .expect(0)
        .says("xscriptd remote add")
        .says("xscriptd connect")
        .says("Next:\n  Have a model take notes    xscriptd note auto");
    for (line, command) in ran.stdout.lines().rev().zip(["why", "brief", "search"]) {
        assert!(line.contains(&format!("xscriptd {command} ")), "{ran:?}");
    }

    let example = text(home.path.join(".config/xscriptd/config.toml"));
    let lines = example.lines().map(|line| line.strip_prefix("# ").unwrap_or(line));
    home.write("all.toml", lines.collect::<Vec<_>>().join("\n"));
    home.ok(&["--config", "all.toml", "sync"]);
}

#[test]
fn a_configuration_that_is_there_is_left_alone() {
    let home = Home::new();
    put_stand_in_on_path(&home, "systemctl");
    let config = home.write(".config/xscriptd/config.toml", "machine = 'desk'\n");
    install(&home, "systemd", "restart", &[]).0.expect(0);
    assert_eq!(text(config), "machine = 'desk'\n");
}

#[test]
fn status_says_when_the_daemon_is_of_another_version() {
    let home = Home::new();
    let daemon = home.daemon(&[]);
    wait_until("it has said what it is", || home.json(&["status"])["daemon"]["version"].is_string());
    daemon.signal(rustix::process::Signal::STOP);
    let heartbeat = home.archive().join("daemon.json");
    home.write(&heartbeat, text(&heartbeat).replace(env!("CARGO_PKG_VERSION"), "0.0.9"));
    assert!(home.problem("other_version")["what"].as_str().unwrap().contains("0.0.9"));
}
