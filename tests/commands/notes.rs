//! What is said of a session with no model: only what its records prove.

use serde_json::{Value, json};

use crate::harness::Home;
use crate::script::{Script, assert_holds, notes_of};

pub const REFUSAL: &str =
    "The user doesn't want to proceed with this tool use. To tell you how to proceed, the user said:\n";

fn task() -> Script {
    Script::default().human("Make carts survive a restart of the server.")
}

/// The same must come of a transcript that is indexed a line at a time, and of one that is not archived.
fn brief(script: Script) -> Value {
    let home = Home::new();
    let path = script.save(&home);
    let stray = home.write("stray.jsonl", script.transcript());
    let mut so_far = String::new();
    for line in script.transcript().split_inclusive('\n') {
        so_far += line;
        home.write(&path, &so_far);
        home.ok(&["sync"]);
    }
    let brief = home.json(&["brief", &script.session]);
    let ids = |brief: &Value| {
        brief["notes"].as_array().unwrap().iter().map(|it| it["id"].clone()).collect::<Vec<_>>()
    };
    assert_eq!(ids(&brief), ids(&home.json(&["brief", stray.to_str().unwrap()])));
    brief
}

pub fn todos(items: &[(&str, &str)]) -> Value {
    json!({"todos": items.iter().map(|(content, status)| json!({"content": content, "status": status})).collect::<Value>()})
}

#[test]
fn prose_is_quoted_and_never_interpreted() {
    let script = task().reply("1. Redis\n2. SQLite\n\nWhich one? Guest checkout is out of scope.");
    let script = script
        .human("No, do not use Redis. Undo that.")
        .edit("cart.py")
        .reply("Saved.\n\nNext steps:\n- An index");
    let script = script.human("yes").run("cargo test | tail", "error: 2 failed, 1318 passed", false);
    let brief = brief(script.reply("It runs."));
    assert_eq!(notes_of(&brief, "rejected") + &notes_of(&brief, "open") + &notes_of(&brief, "decided"), "");
    let asked = "“Make carts survive a restart of the server.”\n“No, do not use Redis. Undo that.”\n";
    assert_eq!(notes_of(&brief, "intent"), asked);
    assert_eq!(notes_of(&brief, "outcome"), "The agent's last words: “It runs.”\n");
    let first = &brief["notes"][0];
    assert_eq!(
        (&first["lines"], &first["by"], &first["state"]),
        (&json!([1]), &json!("rules"), &json!("holds"))
    );
    let page = brief["markdown"].as_str().unwrap();
    assert_holds(page, &["cart.py [L4]", first["id"].as_str().unwrap()]);
    assert!(
        page.trim_end().ends_with("--model claude`") && !page.contains("passed") && !page.contains("failed"),
        "{page}"
    );
}

#[test]
fn a_question_has_its_answer_and_the_other_options() {
    let options = ["Postgres", "SQLite", "Flat files"].map(|label| json!({"label": label}));
    let questions = json!({"questions": [{"question": "Where do carts go?", "options": options}]});
    let script = task().call("AskUserQuestion", questions, "The user has answered.", false);
    let script =
        script.with(json!({"toolUseResult": {"questions": [], "answers": {"Where do carts go?": "SQLite"}}}));
    let brief = brief(script.reply("They are in SQLite."));
    assert_eq!(
        notes_of(&brief, "decided"),
        "Asked “Where do carts go?”, answered “SQLite”, and not “Postgres”, “Flat files”\n"
    );
    assert_eq!(notes_of(&brief, "rejected"), "");
}

#[test]
fn a_stop_is_told_with_what_the_person_said_next() {
    let script =
        task().run("rm carts.db", &format!("{REFUSAL}The shop needs that data"), true).edit("cache.py");
    let script =
        script.human("[Request interrupted by user]").human("Leave the cache alone.").reply("I will.");
    let script = script.human("Add Redis.").reply("Added.").human("Add an index.");
    let rewound_to = script.records[7]["uuid"].clone();
    let brief = brief(script.with(json!({"parentUuid": rewound_to})).reply("It is there."));
    let stops = "Stopped at Bash `rm carts.db`, and said next: “The shop needs that data”\n\
                 Interrupted the agent, and said next: “Leave the cache alone.”\n\
                 Took back “Add Redis.”, and said next: “Add an index.”\n";
    assert_eq!(notes_of(&brief, "rejected"), stops);
    assert!(!notes_of(&brief, "intent").contains("Redis"));
}

#[test]
fn a_plan_is_a_loose_end_until_work_follows_it() {
    let plan = json!({"plan": "# Store carts in a table\n\n## Alternatives\n- Signed cookies, which are too small."});
    let planned = || task().call("ExitPlanMode", plan.clone(), "Approved", false);
    assert_holds(&notes_of(&brief(planned()), "open"), &["no work after it", "Store carts in a table"]);
    assert_eq!(notes_of(&brief(planned().run("sed -i s/a/b/ cart.py", "", false)), "open"), "");

    // This is how a plan ends that is approved and carried out in a new session.
    let script = task().call("ExitPlanMode", plan, "User rejected tool use", true);
    let cleared = brief(script.human("[Request interrupted by user for tool use]"));
    assert_eq!(notes_of(&cleared, "rejected"), "");
    assert_holds(&notes_of(&cleared, "outcome"), &["ends at the plan “Store carts in a table”"]);
}

#[test]
fn the_last_list_of_to_dos_counts() {
    let script =
        task().call("TodoWrite", todos(&[("Migrate", "pending"), ("Sketch", "pending")]), "ok", false);
    let last = todos(&[("Migrate", "completed"), ("Document", "in_progress"), ("Benchmark", "cancelled")]);
    let brief = brief(script.call("TodoWrite", last, "ok", false).human("Now make the coupon optional"));
    assert_eq!(notes_of(&brief, "open"), "To-do not ticked off: “Document”\n");
    assert_eq!(notes_of(&brief, "rejected"), "To-do cancelled: “Benchmark”\n");
    assert_holds(&notes_of(&brief, "outcome"), &["before the agent responded"]);
}

#[test]
fn numbered_tasks_are_told_of_only_if_their_numbers_are_known() {
    let with_tasks = |done: &str| {
        let script = task().call("TaskCreate", json!({"subject": "Migrate"}), "ok", false);
        let script = script.call("TaskCreate", json!({"subject": "Document"}), "ok", false);
        notes_of(
            &brief(script.call("TaskUpdate", json!({"taskId": done, "status": "completed"}), "ok", false)),
            "open",
        )
    };
    assert_eq!(with_tasks("1"), "To-do not ticked off: “Document”\n");
    assert_eq!(with_tasks("7"), "");
}

#[test]
fn only_commits_that_git_reported_are_told() {
    let script = task().run("git commit -m 'Keep carts'", "[main 3f602d1] Keep carts", false);
    let script = script.run("git commit --amend", "[main 9a8b7c6] Keep carts", false);
    let brief = brief(script.run("cat log.txt", "[main 1111111] Somebody else's", false).reply("Done."));
    assert_eq!(brief["facts"]["commits"], json!([{"text": "9a8b7c6 Keep carts", "line": 5}]));
}

#[test]
fn commits_with_one_subject_are_each_told() {
    let commit =
        |script: Script, hash| script.run("git commit -a", &format!("[main {hash}] Fix lint"), false);
    let script = ["aaa1111", "bbb2222"].into_iter().fold(Script::new(1).human("Mend the carts."), commit);
    assert_holds(&script.print(&["brief"]), &["aaa1111", "bbb2222"]);
}
