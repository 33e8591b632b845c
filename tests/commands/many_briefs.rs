//! A model's briefs of many sessions, and who then gets them.

use serde_json::json;

use crate::harness::records::*;
use crate::harness::{Home, append};
use crate::script::{Script, assert_holds, notes_of};

const ANSWER: &str = r#"{"title": "Frugal carts"}
{"kind": "intent", "text": "They want lasting carts.", "evidence": [{"line": 1, "quote": "survive a restart"}]}
{"kind": "rejected", "text": "A second server.", "evidence": [{"line": 3, "quote": "one more thing to run"}]}
{"kind": "open", "text": "They adore Postgres.", "evidence": [{"line": 3, "quote": "never said this"}]}"#;

fn session(number: u32) -> Script {
    let script = Script::new(number).human("Make carts survive a restart.").reply("With Redis?");
    script.human("That is one more thing to run.").reply("They are in SQLite.")
}

fn configure(home: &Home, script: &str) {
    let script = home
        .write("model.sh", format!("PATH=/usr/bin:/bin\ncat >/dev/null; echo >>\"$HOME/calls\"\n{script}\n"));
    home.configure(&format!("[models.mine]\ncommand = ['/bin/sh', {script:?}]\nenv.ANSWER = {ANSWER:?}"));
}

const ANSWERS: &str = "echo \"$ANSWER\"";

fn home_with(sessions: u32) -> Home {
    let home = Home::new();
    (1..=sessions).for_each(|number| _ = session(number).save(&home));
    Script::new(20).human("hi").reply("Hello.").save(&home);
    configure(&home, ANSWERS);
    home.ok(&["sync"]);
    home
}

fn calls(home: &Home) -> usize {
    std::fs::read(home.path.join("calls")).map_or(0, |calls| calls.len())
}

#[test]
fn a_page_offers_no_model_for_sessions_that_none_would_be_sent() {
    let home = Home::new();
    Script::new(1).human("Make carts survive a restart.").reply("They are in SQLite.").save(&home);
    configure(&home, ANSWERS);
    home.ok(&["sync"]);
    home.ok(&["brief", "--model", "mine", "--all"]).says("Too slight to need one: 1");
    let page = home.ok(&["brief", "--since", "2026-01-01"]).says("survive a restart");
    assert!(!page.stdout.contains("A model would"), "{page:?}");

    session(2).save(&home);
    home.ok(&["sync"]);
    home.ok(&["brief", "--since", "2026-01-01"]).says("A model would add");
}

#[test]
fn a_run_stops_when_the_model_fails_and_the_next_takes_it_up() {
    let home = home_with(6);
    let all = ["brief", "--model", "mine", "--all"];
    home.ok(&[&all[..], &["--dry-run"]].concat())
        .says("6 sessions to brief")
        .says("Too slight to need one: 1");
    assert_eq!(calls(&home), 0);
    configure(&home, "echo Rate limit reached >&2; exit 1");
    home.run(&all).expect(3).says("rate-limited");
    assert_eq!(calls(&home), 1);
    configure(&home, "exit 1");
    home.run(&all).expect(3).says("keeps failing");
    assert_eq!(calls(&home), 4);

    configure(&home, ANSWERS);
    // Each run ends with a review, and this answer has no verdict.
    home.run(&["brief", "--model", "mine", "--until", "2026-03-02"])
        .says("Briefed 2 sessions")
        .says("not reviewed");
    home.run(&all).says("Briefed 4 sessions");
    append(&home.path.join(claude_path(&id(1))), claude(&id(1), 9..10));
    home.ok(&["sync"]);
    home.run(&all).says("Briefed 1 session.");
    assert_eq!(calls(&home), 14);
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
    let brief = home.json(&["brief", &id(1)]);
    assert_eq!(notes_of(&brief, "rejected"), "A second server.\n");
    assert_eq!(notes_of(&brief, "intent"), "They want lasting carts.\n“Never use triggers for expiry.”\n");
    home.ok(&["brief", &id(1)]).says("Stale");
}
