//! The daemon speaks up by itself.

use std::fs;

use serde_json::Value;

use crate::harness::records::*;
use crate::harness::{Home, Ran, append, wait_until};

const RECORD: &str = r#"[alerts]
command = ["/bin/sh", "-c", "/bin/cat >>alerts.jsonl"]
"#;

fn alerts(home: &Home) -> Vec<Value> {
    let text = fs::read_to_string(home.path.join("alerts.jsonl")).unwrap_or_default();
    text.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

fn kinds(home: &Home) -> Vec<String> {
    alerts(home).iter().map(|alert| alert["kind"].as_str().unwrap().to_owned()).collect()
}

fn log(home: &Home) -> String {
    fs::read_to_string(home.path.join("daemon.log")).unwrap()
}

fn with_sessions(config: &str) -> Home {
    let home = Home::new();
    home.configure(config);
    for number in 1..=2 {
        home.write(claude_path(&id(number)), claude(&id(number), 0..2));
    }
    home.ok(&["sync"]);
    home
}

fn shrink(home: &Home, number: u32) {
    home.write(claude_path(&id(number)), claude_stub(&id(number)));
}

#[test]
fn each_problem_is_raised_once_even_across_a_restart() {
    let home = with_sessions(RECORD);
    let daemon = home.daemon(&[]);
    shrink(&home, 1);
    wait_until("the shrink is raised", || kinds(&home) == ["shrunk"]);
    assert!(log(&home).contains(&format!("{} has shrunk", id(1))));
    fs::remove_dir_all(home.archive().join("store/packs")).unwrap();
    home.run(&["verify"]).expect(3);
    wait_until("the damage is raised", || kinds(&home).contains(&"damage".into()));
    daemon.terminate();

    let _daemon = home.daemon(&[]);
    home.configure(&format!("reserve_mb = 4000000000\n{RECORD}"));
    append(&home.path.join(claude_path(&id(2))), claude(&id(2), 2..3));
    home.write(claude_path(&id(3)), claude(&id(3), 0..1));
    wait_until("the full disk is raised", || {
        append(&home.path.join(claude_path(&id(3))), "\n");
        kinds(&home).contains(&"disk_full".into())
    });
    assert_eq!(kinds(&home), ["shrunk", "damage", "disk_full"]);
    assert_eq!(alerts(&home)[0]["fix"], "xscriptd restore --shrunk --force");
    assert!(!alerts(&home).iter().any(|alert| alert.to_string().contains("Question")));
}

#[test]
fn a_problem_that_lasts_is_raised_again_the_next_day() {
    let home = with_sessions("");
    home.configure(&format!("reserve_mb = 4000000000\n{RECORD}"));
    let daemon = home.daemon(&[]);
    let state = home.state();
    let history = || {
        crate::harness::tree(&state).into_keys().find(|name| name.to_string_lossy().starts_with("alerts-"))
    };
    wait_until("it is raised", || kinds(&home) == ["disk_full"] && history().is_some());
    drop(daemon);
    fs::write(state.join(history().unwrap()), format!("[silent_until]\ndisk_full = {:?}", time(0))).unwrap();
    let _daemon = home.daemon(&[]);
    wait_until("it is raised again", || kinds(&home) == ["disk_full", "disk_full"]);
}

#[test]
fn an_alert_that_hangs_or_fails_delays_nothing() {
    let home = with_sessions("[alerts]\ncommand = [\"/bin/sh\", \"-c\", \": >started; exec /bin/sleep 25\"]");
    let daemon = home.daemon(&[]);
    shrink(&home, 1);
    wait_until("the alert has started", || home.path.join("started").exists());
    home.configure("[alerts]\ncommand = [\"/nowhere\"]");
    home.write(claude_path(&id(3)), claude(&id(3), 0..1));
    wait_until("capture goes on", || home.cat(&id(3), None).is_some());
    assert!(daemon.terminate().success());

    let _daemon = home.daemon(&[]);
    shrink(&home, 2);
    wait_until("the failure is logged", || log(&home).contains("cannot start the command \"/nowhere\""));
}

#[test]
fn alerts_can_be_turned_off_and_a_shrink_is_still_logged() {
    let home = with_sessions(&format!("{RECORD}enabled = false"));
    let daemon = home.daemon(&[]);
    shrink(&home, 1);
    wait_until("it is logged", || log(&home).contains("has shrunk"));
    assert!(daemon.terminate().success());
    assert!(alerts(&home).is_empty());
}

#[test]
fn a_service_that_keeps_failing_is_raised_even_if_the_configuration_is_why() {
    let home = Home::new();
    home.configure(&format!("exlude = []\n{RECORD}"));
    let counts = ["exit-code", "success", "exit-code", "watchdog", "exit-code"].map(|result| {
        let mut command = home.command(&["run", "--after-stop"]);
        Ran::from(command.env("SERVICE_RESULT", result).output().unwrap()).expect(0);
        alerts(&home).len()
    });
    assert_eq!(counts, [0, 0, 0, 1, 1]);
}
