//! The service's notes and reviews, and turning them on.

use std::fs;

use serde_json::{Value, json};

use crate::harness::records::*;
use crate::harness::{Home, wait_until};
use crate::script::Script;

fn session(number: u32, folder: &str, more: &str) -> Script {
    let script =
        Script::new(number).within(folder).human(&format!("open: Item {number} waits.")).reply("It does.");
    script.human("Go on with the carts.").reply(&format!("Done. {more}"))
}

fn home_with(sessions: u32, wishes: &str) -> Home {
    let home = Home::new();
    (1..=sessions).for_each(|number| _ = session(number, CWD, "").save(&home));
    home.configure(&format!("{}[briefs]\nmodel = 'script'\n{wishes}", home.script_model()));
    home.write("verdicts", "major|Item|\n");
    home
}

/// What `status` says once the service has had its turn.
fn after_a_run(home: &Home) -> Value {
    home.ok(&["sync"]);
    let _daemon = home.daemon(&[]);
    wait_until("it has looked", || !home.json(&["status"])["briefs"]["looked"].is_null());
    home.json(&["status"])["briefs"].clone()
}

fn is_read(home: &Home, number: u32) -> bool {
    home.listed(&id(number))["title_by"] == "script"
}

#[test]
fn it_takes_the_newest_sessions_of_the_named_projects_up_to_its_limit() {
    let home = home_with(3, &format!("per_day = 2\nprojects = ['{CWD}']"));
    session(4, "/work/private", "").save(&home);
    after_a_run(&home);
    home.run(&["status"]).says("2 sessions briefed, 1 waiting, 0 failing").says("2 calls");
    assert_eq!([1, 2, 3, 4].map(|number| is_read(&home, number)), [false, true, true, false]);
    assert_eq!(home.prompts("").len(), 2);
}

#[test]
fn a_backlog_leaves_room_for_a_review_which_comes_once_a_day() {
    let home = home_with(6, "per_day = 4");
    assert_eq!(after_a_run(&home)["briefed"], 3);
    assert_eq!(home.prompts("Review").len(), 1);
    home.configure(&format!("{}[briefs]\nmodel = 'script'", home.script_model()));
    let _daemon = home.daemon(&[]);
    wait_until("all are briefed", || home.json(&["status"])["briefs"]["waiting"] == 0);
    assert_eq!((home.prompts("Take").len(), home.prompts("Review").len()), (6, 1));
}

#[test]
fn it_keeps_to_its_tokens_and_sessions_that_are_too_long_use_none() {
    let home = home_with(5, "tokens_per_day = 2500\nper_day = 4");
    (6..=9).for_each(|number| _ = session(number, CWD, &noise(1, 20_000)).save(&home));
    let status = after_a_run(&home);
    assert_eq!(
        (&status["briefed"], &status["failing"], &status["trouble"]),
        (&json!(2), &json!(4), &json!(null))
    );
    assert!(home.prompts("").concat().len() < 2500 * 4);
}

#[test]
fn a_model_that_fails_the_service_is_a_problem_in_status() {
    let home = home_with(1, "");
    home.write("script.sh", "echo not logged in >&2; exit 1");
    after_a_run(&home);
    assert!(!home.problem("briefs_failing").is_null());
    home.run(&["status"]).says("not logged in");
}

#[test]
fn one_command_turns_it_on_after_a_trial_and_keeps_the_rest_of_the_file() {
    let home = Home::new();
    let own = format!(
        "\u{feff}# Mine.\n{}\n[models.keyed]\ncommand = ['/bin/sh', '-c', 'test -n \"$KEY\" && echo {{}}']",
        home.script_model()
    );
    home.configure(&own.replace('\n', "\r\n"));
    let path = home.path.join(".config/xscriptd/config.toml");
    let config = || fs::read_to_string(&path).unwrap();
    let before = config();
    let with_a_key =
        home.command(&["note", "auto", "keyed"]).env("KEY", "in this shell alone").output().unwrap();
    crate::harness::Ran::from(with_a_key).expect(1).says("nothing was turned on");
    home.run(&["note", "auto", "unknown"]).expect(1).says("no model");
    assert_eq!(config(), before);

    home.ok(&["note", "auto", "script"]).says("every project").says("10 calls").says("500,000 tokens");
    assert_eq!(config(), format!("{before}\r\n\r\n[briefs]\r\nmodel = \"script\"\r\n"));
    assert_eq!(home.prompts("Take").len(), 1);

    fs::write(&path, config() + "projects = ['~/code']  # only these\r\n").unwrap();
    home.ok(&["note", "auto", "off"]);
    assert!(config().contains("# Mine.\r\n") && !config().contains("model ="), "{}", config());
    assert_eq!(home.run(&["status", "--json"]).json()["briefs"], json!(null));
    home.ok(&["note", "auto", "script"]).says("the projects named");
    assert!(config().contains("# only these"));
}
