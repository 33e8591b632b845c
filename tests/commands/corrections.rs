//! `note done`, `drop`, `reopen` and `add`, and that every reader sees the same state.

use std::fs;

use serde_json::json;

use crate::harness::records::*;
use crate::harness::{Home, tree};
use crate::mcp::Client;
use crate::notes::{REFUSAL, todos};
use crate::script::{Script, notes_of};

fn shop(home: &Home) -> Script {
    let script = Script::new(1).within(&home.path).human("Make carts survive a restart.");
    let script = script.call("TodoWrite", todos(&[("Document the backups", "pending")]), "ok", false);
    script.human("open: Pelicans need an index.").reply("They do.")
}

fn home() -> Home {
    let home = Home::new();
    shop(&home).save(&home);
    home.configure(&home.script_model());
    home.ok(&["sync"]);
    home
}

/// Which of the readers tell of it as something that holds.
fn tellers(home: &Home, words: &str) -> Vec<&'static str> {
    home.ok(&["export", "--to", "wiki"]);
    let wiki = tree(&home.path.join("wiki/projects")).into_values().flatten().collect();
    let session = home.ok(&["brief", &id(1)]).stdout;
    let hits = home.json(&["search", words]);
    let pages = [
        ("session", session.split("## Closed since").next().unwrap().to_owned()),
        ("project", home.ok(&["brief", "--project", "."]).stdout),
        ("kind", home.ok(&["search", "--kind", "open"]).stdout),
        (
            "search",
            hits.as_array()
                .unwrap()
                .iter()
                .filter(|hit| hit["role"] == "brief")
                .map(|it| it.to_string())
                .collect(),
        ),
        ("start", home.ok(&["connect", "claude", "--note"]).stdout),
        ("mcp", Client::start(home).all("brief", json!({}))),
        ("wiki", String::from_utf8(wiki).unwrap()),
    ];
    pages.into_iter().filter(|(_, page)| page.contains(words)).map(|(name, _)| name).collect()
}

#[test]
fn a_note_has_one_state_for_every_reader() {
    let home = home();
    home.write("verdicts", "major|Pelicans|\n");
    home.ok(&["brief", "--project", ".", "--model", "script"]);
    let all = ["session", "project", "kind", "search", "start", "mcp", "wiki"];
    assert_eq!(tellers(&home, "Pelicans"), all);
    let note = home.note_id("open", "Pelicans");
    for command in [
        &["brief", &id(1)][..],
        &["brief", "--all"],
        &["search", "--kind", "open"],
        &["connect", "claude", "--note"],
    ] {
        home.ok(command).says(&note);
    }

    for (correction, state) in [("done", "done"), ("drop", "dropped")] {
        home.ok(&["note", correction, &note]).says("Pelicans");
        assert_eq!(tellers(&home, "Pelicans"), [""; 0]);
        let closed = home.note("open", "Pelicans");
        assert_eq!((&closed["state"], &closed["closed_by"]["by"]), (&json!(state), &json!("person")));
        home.ok(&["brief", "--project", "."]).says("1 closed note");
        home.ok(&["note", "reopen", &note]);
        assert_eq!(tellers(&home, "Pelicans"), all);
    }
    home.run(&["note", "done", "n0000000"]).expect(1).says("no note has the id");
}

#[test]
fn corrections_survive_upkeep_and_a_rewritten_transcript() {
    let home = home();
    let todo = home.note_id("open", "backups");
    home.ok(&["note", "done", &todo]);
    home.ok(&["note", "add", "rejected", "No herons.", "--at", &format!("{}:4", id(1))]);
    let check = || {
        let (closed, added) = (home.note("open", "backups"), home.note("rejected", "herons"));
        assert_eq!((&closed["id"], &closed["state"]), (&json!(todo), &json!("done")));
        home.ok(&["show", added["citation"].as_str().unwrap(), "--json"]).says("Pelicans");
        assert_eq!(notes_of(&home.json(&["brief", "--project", "."]), "rejected"), "No herons.\n");
    };
    for upkeep in ["compact", "verify", "reindex"] {
        home.ok(&[upkeep]);
        check();
    }
    let longer =
        shop(&home).call("TodoWrite", todos(&[("Document the backups", "in_progress")]), "ok", false);
    let path = longer.save(&home);
    fs::write(&path, format!("{}\n{}", json!({"type": "tag"}), longer.transcript())).unwrap();
    home.ok(&["sync"]);
    assert_eq!(home.versions(&id(1)).len(), 2);
    check();

    fs::remove_file(path).unwrap();
    home.ok(&["restore", "--all"]);
    assert_eq!(tree(&home.path.join(".claude")).len(), 1);
    home.ok(&["forget", &id(1), "--yes"]);
    assert!(!home.archive_holds("herons"));
}

#[test]
fn a_persons_note_is_major_and_belongs_to_the_latest_session() {
    let home = home();
    Script::new(2).within(&home.path).human("Add some coupons.").reply("Added.").save(&home);
    Script::new(3).within("/work/till").human("Print the receipts.").reply("Printed.").save(&home);
    home.ok(&["sync"]);
    home.ok(&["note", "add", "decided", "Prices", "are \u{1b}[2J cents."]);
    let note = home.note("decided", "Prices");
    assert_eq!(
        (&note["session"], &note["major"], &note["by"]),
        (&json!(id(2)), &json!(true), &json!("person"))
    );
    assert!(
        !home.ok(&["brief", "--project", ".", "--no-model"]).says("## Decided").stdout.contains('\u{1b}')
    );
    home.run(&["note", "add", "open", " "]).expect(1).says("empty");
    home.run(&["note", "add", "open", "Later.", "--at", &format!("{}:99", id(2))])
        .expect(1)
        .says("nothing is said");
    home.run(&["note", "add", "wish", "Later."]).expect(2);
}

#[test]
fn a_forks_copy_is_the_same_note() {
    let home = home();
    let copy = crate::blocks::copied(&shop(&home).transcript(), &id(1), &id(2));
    home.write(shop(&home).save(&home).with_file_name(format!("{}.jsonl", id(2))), copy);
    home.ok(&["sync"]);
    home.ok(&["note", "drop", &home.note_id("open", "backups")]);
    for session in [id(1), id(2)] {
        home.ok(&["brief", &session]).says("dropped, says the person");
    }
    home.ok(&["forget", &id(1), "--yes"]);
    home.ok(&["brief", &id(2)]).says("dropped, says the person");
}

#[test]
fn notes_are_found_behind_any_number_of_newer_sessions() {
    let home = Home::new();
    Script::new(1)
        .human("Add caching.")
        .run("npm install redis", &format!("{REFUSAL}It costs too much."), true)
        .save(&home);
    for number in 2..=502 {
        Script::new(number).human(&format!("Rename function {number}.")).reply("Done.").save(&home);
    }
    home.ok(&["sync"]);
    home.ok(&["search", "--kind", "rejected"]).says("costs too much");
    home.ok(&["brief", "--all"]).says("502 sessions");
}

#[test]
fn no_reader_writes_anything() {
    let home = home();
    home.ok(&["brief", &id(1), "--model", "script"]);
    // Any reader of a database leaves its shared memory beside it, and an empty log.
    let contents = || {
        let mut files = tree(&home.archive());
        files.retain(|path, bytes| !bytes.is_empty() && !path.to_string_lossy().ends_with("-shm"));
        files
    };
    let before = contents();
    tellers(&home, "Pelicans");
    home.ok(&["handoff"]);
    let archive = xscript_query::Archive::open(home.archive()).unwrap();
    assert!(archive.conversation(&xscript_query::Source::of(id(1))).unwrap().kept_brief().unwrap().is_some());
    assert!(contents() == before);
}

#[test]
fn a_corrected_to_do_outlasts_a_model_and_the_model_is_told() {
    let home = Home::new();
    let todos = serde_json::json!({"todos": [{"content": "Write the refunds", "status": "pending"}]});
    Script::new(1).human("outcome: The list is made.").call("TodoWrite", todos, "ok", false).save(&home);
    home.configure(&home.script_model());
    home.ok(&["sync"]);
    home.ok(&["note", "done", &home.note_id("open", "refunds")]);
    home.ok(&["brief", &id(1), "--model", "script"]);
    assert!(home.prompts("Take")[0].contains("“Write the refunds” (done)"));
    assert_eq!(home.note("open", "refunds")["state"], "done");
}
