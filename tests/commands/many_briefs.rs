//! A model's briefs of many sessions, and who then gets them.

use serde_json::json;

use crate::harness::records::*;
use crate::harness::{Home, append, wait_until};
use crate::script::{Script, assert_holds, notes_of};

const ANSWER: &str = "# Title: Frugal carts\n\
    - Intent: They want lasting carts. [L1] \"survive a restart\"\n\
    - Rejected: A second server. [L3] \"one more thing to run\"\n\
    - Open: They adore Postgres. [L3] \"never said this\"";

fn session(number: u32) -> Script {
    session_in(number, CWD)
}

fn session_in(number: u32, folder: &str) -> Script {
    let script =
        Script::new(number).within(folder).human("Make carts survive a restart.").reply("With Redis?");
    script.human("That is one more thing to run.").reply("They are in SQLite.")
}

fn configure(home: &Home, script: &str, more: &str) {
    let script = home
        .write("model.sh", format!("PATH=/usr/bin:/bin\ncat >/dev/null; echo >>\"$HOME/calls\"\n{script}\n"));
    home.configure(&format!(
        "[models.mine]\ncommand = ['/bin/sh', {script:?}]\nenv.ANSWER = {ANSWER:?}\n{more}"
    ));
}

const ANSWERS: &str = "echo \"$ANSWER\"";

fn home_with(sessions: u32) -> Home {
    let home = Home::new();
    (1..=sessions).for_each(|number| _ = session(number).save(&home));
    Script::new(20).human("hi").reply("Hello.").save(&home);
    configure(&home, ANSWERS, "");
    home.ok(&["sync"]);
    home
}

fn calls(home: &Home) -> usize {
    std::fs::read(home.path.join("calls")).map_or(0, |calls| calls.len())
}

#[test]
fn a_run_stops_when_the_model_fails_and_the_next_takes_it_up() {
    let home = home_with(6);
    let all = ["brief", "--model", "mine", "--all"];
    home.ok(&[&all[..], &["--dry-run"]].concat())
        .says("6 sessions to brief")
        .says("Too slight to need one: 1");
    assert_eq!(calls(&home), 0);
    configure(&home, "echo Rate limit reached >&2; exit 1", "");
    home.run(&all).expect(3).says("rate-limited");
    assert_eq!(calls(&home), 1);
    configure(&home, "exit 1", "");
    home.run(&all).expect(3).says("keeps failing");
    assert_eq!(calls(&home), 4);

    configure(&home, ANSWERS, "");
    // The third call is the one that merges, and this answer cites no session.
    home.run(&["brief", "--model", "mine", "--until", "2026-03-02"])
        .says("Briefed 2 sessions")
        .says("not merged");
    home.ok(&all).says("Briefed 4 sessions");
    append(&home.path.join(claude_path(&id(1))), claude(&id(1), 9..10));
    home.ok(&["sync"]);
    home.ok(&all).says("Briefed 1 session.");
    assert_eq!(calls(&home), 12);
}

#[test]
fn everyone_gets_the_kept_brief_without_its_false_claim() {
    let home = home_with(1);
    home.ok(&["brief", &id(1), "--model", "mine"]);
    for command in ["brief", "handoff", "export"] {
        let printed = home.ok(&[command, &id(1)]).stdout;
        assert_holds(&printed, &["A second server.", "mine"]);
        assert!(!printed.contains("adore"), "{printed}");
    }
    home.ok(&["list"]).says("* Frugal carts");
    let brief = home.json(&["brief", &id(1)]);
    assert_eq!((&brief["title"], &brief["notes"][1]["by"]), (&json!("Frugal carts"), &json!("mine")));
    assert!(brief["quotes"].is_array() && brief["facts"].is_object());
    assert!(!home.ok(&["brief", &id(1), "--no-model"]).stdout.contains("second server"));

    session(1).human("Never use triggers for expiry.").reply("I will not.").save(&home);
    home.ok(&["sync"]);
    assert_holds(&notes_of(&home.json(&["brief", &id(1)]), "rejected"), &["A second server.", "triggers"]);
    home.ok(&["brief", &id(1)]).says("Stale");
}

#[test]
fn the_service_briefs_the_named_projects_up_to_its_limit() {
    let home = home_with(3);
    session_in(4, "/work/private").save(&home);
    let wishes = format!("[briefs]\nmodel = 'mine'\nper_day = 2\nprojects = ['{CWD}']");
    configure(&home, ANSWERS, &wishes);
    let _daemon = home.daemon(&[]);
    wait_until("two are briefed", || home.json(&["status"])["briefs"]["briefed"] == 2);
    home.run(&["status"]).says("2 sessions briefed, 1 waiting, 0 failing");
    assert_eq!(calls(&home), 2);
    assert_eq!(home.listed(&id(4))["title_by"], json!(null));
}

#[test]
fn a_model_that_fails_the_service_is_a_problem_in_status() {
    let home = home_with(1);
    configure(&home, "echo not logged in >&2; exit 1", "[briefs]\nmodel = 'mine'");
    let _daemon = home.daemon(&[]);
    wait_until("status says so", || !home.problem("briefs_failing").is_null());
    home.run(&["status"]).says("not logged in");
}
