//! The notes that the rules take.

use serde_json::{Value, json};

use crate::script::{Script, assert_holds, notes_of};

fn task() -> Script {
    Script::default().human("Make carts survive a restart of the server.")
}

fn brief(script: Script) -> Value {
    serde_json::from_str(&script.print(&["brief", "--json"])).unwrap()
}

#[test]
fn a_plain_session_has_nothing_rejected_and_nothing_open() {
    let script = task().reply("Now let me read the server.").edit("cart.py").reply("Carts are saved.");
    let brief = brief(script.human("run it").run("ls", "cart.py", false).reply("It runs."));
    assert_eq!(notes_of(&brief, "rejected") + &notes_of(&brief, "open") + &notes_of(&brief, "decided"), "");
    let page = brief["markdown"].as_str().unwrap();
    assert_holds(page, &["## Rejected\nNone found.", "## Open\nNone found."]);
    assert!(!page.contains("let me read") && !page.contains("`ls`"), "{page}");
    assert_eq!(brief["notes"][0]["lines"], json!([1]));
    assert_eq!(brief["notes"][0]["by"], "rules");
}

#[test]
fn picking_an_option_carries_on_the_first_request() {
    let asked = || task().run("ls", "cart.py", false).reply("Either:\n\n1. Redis cluster\n2. SQLite table");
    let picked = brief(asked().human("I have no server to spare. Do 2.").edit("cart.py").reply("Saved."));
    assert_holds(&notes_of(&picked, "intent"), &["Make carts survive"]);
    assert_holds(&notes_of(&picked, "rejected"), &["Redis cluster", "no server to spare"]);
    assert_holds(&notes_of(&picked, "decided"), &["SQLite table"]);
    let unrelated = brief(asked().human("Format the file first. Use 2 spaces.").reply("Formatted."));
    assert!(!notes_of(&unrelated, "rejected").contains("Redis cluster"));
}

#[test]
fn an_answer_is_kept_with_its_question() {
    let script = task().reply("Saved. Want me to add a nightly export to CSV?").human("No thanks.");
    let script =
        script.reply("Fine. Should I expire idle carts after a week?").human("yes").reply("They expire.");
    let brief =
        brief(script.human("thanks").reply("Shall I commit it?").human("yes, commit it").reply("Committed."));
    assert_holds(&notes_of(&brief, "rejected"), &["nightly export to CSV", "No thanks."]);
    let decided = notes_of(&brief, "decided");
    assert!(decided.contains("expire idle carts") && !decided.contains("commit"), "{decided}");
}

#[test]
fn an_answer_to_the_question_tool_rejects_the_other_options() {
    let options = ["Postgres", "SQLite", "Flat files"].map(|label| json!({"label": label}));
    let questions = json!({"questions": [{"question": "Where do carts go?", "options": options}]});
    let script = task().call("AskUserQuestion", questions, "The user has answered.", false);
    let script =
        script.with(json!({"toolUseResult": {"questions": [], "answers": {"Where do carts go?": "SQLite"}}}));
    let brief = brief(script.reply("They are in SQLite."));
    assert_holds(&notes_of(&brief, "rejected"), &["turned down “Postgres”, “Flat files” for “SQLite”"]);
    assert_holds(&notes_of(&brief, "decided"), &["Where do carts go?", "“SQLite”"]);
}

#[test]
fn a_refusal_and_an_undo_name_what_they_stop() {
    let refusal = "The user doesn't want to proceed with this tool use. To tell you how to proceed, the user said:\nThe shop needs that data";
    let script =
        task().run("rm carts.db", refusal, true).edit("cache.py").reply("I added a write-behind cache.");
    let brief = brief(script.human("Undo that.").edit("cache.py").reply("It is as it was."));
    assert_holds(
        &notes_of(&brief, "rejected"),
        &["rm carts.db", "The shop needs that data", "Undone (cache.py)", "write-behind cache"],
    );
}

#[test]
fn a_plans_alternatives_are_rejected_and_a_plan_never_begun_is_open() {
    let plan = "# Store carts in a table\n\nOne row each.\n\n## Alternatives\n- Signed cookies, which are too small.";
    let brief = brief(task().call("ExitPlanMode", json!({"plan": plan}), "Approved", false));
    assert_holds(&notes_of(&brief, "rejected"), &["Signed cookies"]);
    assert_holds(&notes_of(&brief, "open"), &["Not begun", "Store carts in a table"]);
}

#[test]
fn only_what_is_undone_at_the_end_is_open() {
    let todos = |migration: &str| {
        json!({"todos": [{"content": "Write the schema migration", "status": migration},
                         {"content": "Document the backup procedure", "status": "pending"}]})
    };
    let script = task().call("TodoWrite", todos("pending"), "ok", false).edit("cart.py");
    let script = script.reply("Carts are saved.\n\nNext steps:\n- Add an index on the shop column");
    let script = script.human("Add the index on the shop column.").edit("schema.sql");
    let script = script.call("TodoWrite", todos("completed"), "ok", false);
    let script =
        script.reply("I added the index on the shop column.\n\nGuest checkout is out of scope here.");
    let open = notes_of(&brief(script.human("Now make the coupon field optional")), "open");
    assert_holds(&open, &["backup procedure", "Guest checkout", "coupon field optional"]);
    assert!(!open.contains("migration") && !open.contains("index on"), "{open}");
}

#[test]
fn the_task_itself_is_not_a_rejection() {
    let brief =
        brief(Script::default().human("Store carts in a table rather than in memory.").reply("Done."));
    assert_eq!(notes_of(&brief, "rejected"), "");
}
