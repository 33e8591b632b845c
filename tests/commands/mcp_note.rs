//! The MCP tool `note`.

use serde_json::{Value, json};

use crate::harness::Home;
use crate::harness::records::*;
use crate::mcp::Client;
use crate::script::{Script, assert_holds};

const REVIEW: [&str; 5] = ["brief", "--project", ".", "--model", "script"];

fn home() -> Home {
    let home = Home::new();
    let shop = Script::new(1).within(&home.path).human("Make carts survive a restart.").reply("Yes.");
    shop.human("open: Pelicans need an index.").reply("They do.").save(&home);
    let other = Script::new(2).within("/srv/other").human("Tidy the ponds.").reply("Yes.");
    other.human("open: Herons need a pond.").reply("They do.").save(&home);
    home.configure(&home.script_model());
    home.write("verdicts", "major|Pelicans|\n");
    home.ok(&["sync"]);
    home.ok(&REVIEW);
    home
}

fn change(action: &str, id: &str) -> Value {
    json!({"action": action, "id": id})
}

fn add(kind: &str, text: &str) -> Value {
    json!({"action": "add", "kind": kind, "text": text})
}

#[test]
fn an_agent_closes_and_reopens_until_the_person_has_spoken() {
    let home = home();
    let note = home.note_id("open", "Pelicans");
    let mut client = Client::start(&home);
    assert_holds(&client.call("note", change("reopen", &note), true), &["holds already"]);
    assert_holds(&client.all("note", change("done", &note)), &["Pelicans"]);
    assert_eq!(home.note("open", "Pelicans")["closed_by"]["by"], "agent");
    home.ok(&["brief", &id(1)]).says("done, says the agent");
    client.call("note", change("reopen", &note), false);
    assert_eq!(home.note("open", "Pelicans")["state"], "holds");

    client.call("note", change("done", &note), false);
    for (command, action, state) in [("reopen", "done", "holds"), ("drop", "reopen", "dropped")] {
        home.ok(&["note", command, &note]);
        assert_holds(&client.call("note", change(action, &note), true), &["nothing was changed", state]);
        assert_eq!(home.note("open", "Pelicans")["state"], state);
    }
    let again = client.call("note", add("open", "Pelicans need an index."), true);
    assert_holds(&again, &["nothing was added", "dropped"]);
}

#[test]
fn an_agent_stays_within_its_project_and_is_told_what_is_wrong() {
    let home = home();
    home.ok(&["brief", &id(2), "--model", "script"]);
    let mut client = Client::start(&home);
    for (arguments, cause) in [
        (change("done", &home.note_id("open", "Herons")), "no note of this project"),
        (change("drop", &home.note_id("open", "Pelicans")), "done or reopen"),
        (json!({"action": "done"}), "with an id"),
        (add("wish", "Ponds."), "kind must be"),
        (add("open", " "), "empty"),
        (add("open", &"long ".repeat(300)), "1000 characters"),
    ] {
        assert_holds(&client.call("note", arguments, true), &[cause]);
    }
    assert_eq!(home.note("open", "Herons")["state"], "holds");
}

#[test]
fn an_added_note_is_marked_and_starts_no_session_until_it_is_weighed() {
    let home = home();
    let mut client = Client::start(&home);
    client.call("note", add("rejected", "No gannets."), false);
    let marked = "No gannets. (added by an agent)";
    home.ok(&["brief", "--project", "."]).says(marked);
    home.ok(&["brief", &id(1)]).says(marked);
    let starts: [&[&str]; 3] = [&["connect", "claude", "--note"], &["handoff"], &["handoff", &id(1)]];
    for start in starts {
        assert!(!home.ok(start).says("Pelicans").stdout.contains("gannets"), "{start:?}");
    }

    home.write("verdicts", "major|gannets|\n");
    home.ok(&REVIEW);
    assert!(home.prompts("Review").iter().any(|prompt| prompt.contains(marked)));
    for start in starts {
        home.ok(start).says(marked);
    }
    home.ok(&["note", "drop", &home.note_id("rejected", "gannets")]);
    assert!(!home.ok(starts[0]).stdout.contains("gannets"));
}
