//! One page on many sessions, and searching their notes.

use serde_json::{Value, json};

use crate::blocks::{column, copied};
use crate::harness::records::*;
use crate::harness::repository::{Repository, code};
use crate::harness::{Home, tree};
use crate::notes::{REFUSAL, todos};
use crate::script::{Script, assert_holds, notes_of};

const DAY: u32 = 24 * 60;

fn carts(empty: Script) -> Script {
    let questions = json!({"questions": [{"question": "Where do they go?", "options": ["Redis cluster", "SQLite table"]}]});
    let script =
        empty.human("Make carts survive a restart.").call("AskUserQuestion", questions, "Answered.", false);
    let script = script
        .with(json!({"toolUseResult": {"questions": [], "answers": {"Where do they go?": "SQLite table"}}}));
    let left = todos(&[
        ("Expire abandoned guest baskets nightly", "pending"),
        ("Export invoices as spreadsheets", "pending"),
    ]);
    let script = script.edit("cart.py").run("npm install redis", &format!("{REFUSAL}No server."), true);
    script
        .call("TodoWrite", left, "ok", false)
        .run("git commit", "[main 3f602d1] Keep carts", false)
        .reply("Saved.")
}

fn home_with_history() -> Home {
    let home = Home::new();
    carts(Script::new(1)).save(&home);
    home.write(claude_path(&id(2)), copied(&carts(Script::new(1)).transcript(), &id(1), &id(2)));
    Script::new(3)
        .human("Expire abandoned guest baskets nightly.")
        .edit("cron.py")
        .reply("They expire.")
        .save(&home);
    Script::new(4).within("/work/till").human("Print receipts on the till.").reply("They print.").save(&home);
    home.ok(&["sync"]);
    home
}

fn marks_of(page: &Value, kind: &str) -> Vec<String> {
    let marks = page["marks"].as_array().unwrap().iter().filter(|mark| mark["kind"] == kind);
    marks.map(|mark| mark["text"].as_str().unwrap().to_owned()).collect()
}

#[test]
fn forks_collapse_and_only_the_last_session_has_loose_ends() {
    let home = home_with_history();
    let page = home.json(&["brief", "--project", "shop"]);
    assert_eq!(notes_of(&page, "open") + &notes_of(&page, "rejected"), "");
    assert_eq!(notes_of(&page, "decided"), "Asked “Where do they go?”, answered “SQLite table”\n");
    assert_eq!(notes_of(&page, "outcome"), "Committed 3f602d1 “Keep carts”\n");
    let earlier = home.json(&["brief", "--project", "shop", "--until", "2026-03-02"]);
    assert_holds(&notes_of(&earlier, "open"), &["invoices", "guest baskets"]);
    let markdown = page["markdown"].as_str().unwrap();
    assert!(
        markdown.matches("Make carts survive").count() == 1
            && !markdown.contains("receipts")
            && !markdown.contains("Redis"),
        "{markdown}"
    );
    assert!(markdown.ends_with("`xscriptd brief --project shop --model claude`\n"), "{markdown}");
    for label in markdown.split('[').skip(1) {
        home.ok(&["show", label.split(']').next().unwrap()]);
    }
    let later = home.ok(&["brief", "--since", "2026-03-03"]).says("(till) “Print receipts");
    assert!(!later.stdout.contains("SQLite"));
}

#[test]
fn a_hundred_sessions_fit_and_the_page_says_what_it_left_out() {
    let home = Home::new();
    for number in 1..=100 {
        let words = |seed: u64| {
            (0..14).map(|word| noise(u64::from(number) * 1000 + seed + word, 9)).collect::<Vec<_>>().join(" ")
        };
        let script =
            Script::new(number).human(&words(0)).reply("Done.").human(&format!("Do not use {}.", words(20)));
        script.reply("Fine.").save(&home);
    }
    home.ok(&["sync"]);
    let page =
        home.ok(&["brief", "--project", CWD]).says("100 sessions").says("Left out for lack of room: ").stdout;
    assert!((14_000..=16_000).contains(&page.len()), "{}", page.len());
    assert_eq!(home.json(&["brief", "--all", "--max-bytes", "200000"])["left_out"], 0);
}

#[test]
fn a_full_page_still_has_an_old_answer_and_an_old_correction_and_counts_the_rest() {
    let home = Home::new();
    carts(Script::new(1)).save(&home);
    Script::new(2).human("Rename the ledger table.").reply("Renamed.").save(&home);
    for number in 3..=60 {
        let mut script = Script::new(number);
        for turn in 0..4 {
            script = script.human(&format!("Build part {turn} of module {number}.")).reply("Built.");
        }
        script.save(&home);
    }
    home.ok(&["sync"]);
    home.ok(&["note", "add", "rejected", "No second table", "--at", &format!("{}:1", id(2))]);
    let arguments = ["brief", "--project", CWD, "--max-bytes", "2000"];
    let page = home.ok(&arguments).says("60 sessions").says("SQLite table").says("No second table");
    let page = page.says("module 60").says("and what was said in 34 older sessions.").stdout;

    let data = home.json(&arguments);
    assert_eq!(data["markdown"].as_str().unwrap().trim_end(), page.trim_end());
    let whole = home.json(&["brief", "--project", CWD, "--max-bytes", "200000"]);
    assert_eq!(data["sessions"], whole["sessions"]);
    let lines = |page: &serde_json::Value| page["notes"].as_array().unwrap().len() as u64;
    assert_eq!(lines(&data) + data["left_out"].as_u64().unwrap(), lines(&whole));
    assert!(!whole["markdown"].as_str().unwrap().contains("Left out"));
}

#[test]
fn a_new_fork_is_not_credited_with_the_lines_of_an_old_session() {
    let home = Home::new();
    let parent = || Script::new(1).human("Add the original cart page.").reply("Added.");
    parent().save(&home);
    for number in 2..=100 {
        Script::new(number).human(&format!("Build module {number}.")).reply("Built.").save(&home);
    }
    let own = claude_exchange(&id(200), 200 * DAY, "Give the page a footer.", "Done.");
    let copy = parent().transcript().replace(&format!("{}\"", id(1)), &format!("{}\"", id(200)));
    home.write(claude_path(&id(200)), copy + &own);
    home.ok(&["sync"]);
    let page = home.json(&["brief", "--all", "--max-bytes", "2000"]);
    let markdown = page["markdown"].as_str().unwrap();
    assert_holds(markdown, &["a footer", "older sessions"]);
    assert!(!markdown.contains("original"), "{markdown}");
    assert_eq!(page["sessions"][0]["citation"], format!("{}:3", id(200)));
}

#[test]
fn what_never_shipped_and_what_was_reverted_is_marked_with_its_evidence() {
    let home = Home::new();
    let shop = Repository::new(&home, "shop");
    shop.commit(0, "Begin", &[(".gitignore", "scratch.rs"), ("old.rs", &code("old"))]);
    for (number, name) in (2..).zip(["kept", "lost", "undone", "redone", "scratch", "old"]) {
        let script = Script::new(number).within(&shop.top).human(&format!("Write the {name} module."));
        script.replace(&format!("{name}.rs"), "", &code(name)).reply("Written.").save(&home);
    }
    shop.commit(9 * DAY, "Add kept under another name", &[("renamed.rs", &code("kept"))]);
    let undone = shop.commit(10 * DAY, "Add undone", &[("undone.rs", &code("undone"))]);
    shop.git(11 * DAY, &["revert", "--no-edit", "HEAD"]);
    shop.commit(12 * DAY, "Add redone", &[("redone.rs", &code("redone"))]);
    for day in [13, 14] {
        shop.git(day * DAY, &["revert", "--no-edit", "HEAD"]);
    }
    home.ok(&["sync"]);

    let page = shop.json(&["brief", "--project", "."]);
    let [lost] = &marks_of(&page, "uncommitted")[..] else { panic!("{page:#}") };
    let [reverted] = &marks_of(&page, "reverted")[..] else { panic!("{page:#}") };
    assert!(lost.starts_with("lost.rs (6 lines)") && reverted.starts_with(&undone[..8]), "{lost} {reverted}");
    assert_eq!(home.json(&["brief", "--project", "shop"])["marks"], json!([]));
}

#[test]
fn an_export_is_linked_harmless_and_the_same_each_time() {
    let home = home_with_history();
    Script::new(5)
        .within("/work/..")
        .human("Show ![x](http://example.com/x) <img src=x> ![[secret]]")
        .reply("No.")
        .save(&home);
    home.ok(&["sync"]);
    home.ok(&["export", "--to", "wiki"]);
    let pages = tree(&home.path.join("wiki"));
    assert_eq!(pages.len(), 9, "{:?}", pages.keys());
    for (path, text) in &pages {
        let text = String::from_utf8_lossy(text);
        assert!(!text.contains("![") && !text.contains("<img") && !text.contains("[["), "{text}");
        for target in text
            .split("](")
            .skip(1)
            .map(|rest| rest.split(')').next().unwrap())
            .filter(|it| it.ends_with(".md"))
        {
            assert!(home.path.join("wiki").join(path).with_file_name(target).is_file(), "{target}");
        }
    }
    home.ok(&["export", "--to", "wiki"]).says("0 new or changed");
    home.ok(&["export", "--project", "till", "--to", "till"]).says("3 pages");
    home.write("wiki/index.md", "My own");
    home.run(&["export", "--to", "wiki"]).expect(1).says("did not write");
}

#[test]
fn an_export_names_the_sessions_of_no_project() {
    let home = Home::new();
    let script = Script::new(1).human("Make carts survive a restart.").with(json!({"cwd": null}));
    script.reply("They are in SQLite.").with(json!({"cwd": null})).save(&home);
    home.ok(&["sync"]);
    home.ok(&["export", "--to", "wiki"]);
    let index = std::fs::read_to_string(home.path.join("wiki/index.md")).unwrap();
    assert!(index.contains("[No project: 1 session") && index.contains("](projects/no-project-"), "{index}");
}

fn exported_home() -> Home {
    let home = Home::new();
    Script::new(1).within(home.path.join("shop")).human("Fix the cart total.").reply("Fixed.").save(&home);
    Script::new(2).within(home.path.join("till")).human("Buy Pelican Ltd.").reply("Planned.").save(&home);
    home.ok(&["sync"]);
    home.ok(&["export", "--to", "wiki"]);
    home
}

fn page(home: &Home, path: &str) -> String {
    std::fs::read_to_string(home.path.join("wiki").join(path)).unwrap()
}

#[test]
fn an_edited_page_is_left_and_one_that_was_only_saved_again_is_updated() {
    let home = exported_home();
    let edited = page(&home, "projects/shop.md") + "My own note.\n";
    home.write("wiki/projects/shop.md", &edited);
    let saved_again = format!("\u{feff}{}", page(&home, "projects/till.md").trim_end().replace('\n', "\r\n"));
    home.write("wiki/projects/till.md", saved_again);
    home.ok(&["export", "--to", "wiki"]).says("0 new or changed");

    Script::new(3).within(home.path.join("shop")).human("Add some coupons.").reply("Added.").save(&home);
    Script::new(4).within(home.path.join("till")).human("Add some receipts.").reply("Added.").save(&home);
    home.ok(&["sync"]);
    home.ok(&["export", "--to", "wiki"]).says("edited").says("projects/shop.md");
    assert_eq!(page(&home, "projects/shop.md"), edited);
    assert!(page(&home, "projects/till.md").contains("receipts"));
}

#[test]
fn the_untouched_pages_of_a_forgotten_session_go_and_an_edited_one_is_named() {
    let home = exported_home();
    let own_page = format!("sessions/claude-{}.md", id(1));
    home.write(format!("wiki/{own_page}"), page(&home, &own_page) + "My own note.\n");
    home.ok(&["forget", "--yes", &id(2)]);
    home.ok(&["export", "--project", "shop", "--to", "wiki"]).says("Removed 2 pages");
    let pages = tree(&home.path.join("wiki"));
    assert!(pages.values().all(|text| !String::from_utf8_lossy(text).contains("Pelican")));

    home.ok(&["forget", "--yes", &id(1)]);
    home.run(&["export", "--to", "wiki"]).expect(3).says(&own_page);
    assert!(page(&home, &own_page).contains("My own note."));
}

#[test]
fn a_bare_handoff_has_the_last_work_and_the_projects_major_notes() {
    let home = Home::new();
    carts(Script::new(1).within(&home.path)).save(&home);
    Script::new(2)
        .within(&home.path)
        .human("Add coupons.")
        .edit("a")
        .edit("b")
        .edit("c")
        .reply("Added.")
        .save(&home);
    Script::new(3).within(&home.path).human("What time is it?").reply("Noon.").save(&home);
    home.ok(&["sync"]);
    home.ok(&["note", "add", "rejected", "No Redis cluster.", "--at", &id(1)]);
    let handoff = home.ok(&["handoff"]).says(&format!("Brief of {}", id(2))).says("No Redis cluster.");
    assert!(!handoff.stdout.contains("invoices") && !handoff.stdout.contains("--model"));
}

#[test]
fn search_goes_by_the_topic_and_finds_notes_sessions_and_paths() {
    let home = home_with_history();
    let chatter =
        Script::new(5).human("wow, it works! I have worked where it worked").reply("It is working.");
    chatter
        .call("Read", json!({"file_path": "/work/shop/cart.py"}), "", false)
        .reply("cart.py, cart.py!")
        .save(&home);
    home.ok(&["sync"]);
    let found = |arguments: &[&str]| column(&home.json(&[&["search"], arguments].concat()), "session");
    assert_eq!(found(&["where have I worked on receipts"]), found(&["receipts"]));
    assert_eq!(found(&["where did I expire receipts"])[0], id(4));
    assert_eq!(found(&["cart.py"])[0], id(1));
    assert_eq!(found(&["baskets", "carts", "--by", "session"]).len(), 3);
    assert_eq!(column(&home.json(&["search", "redis", "--kind", "rejected"]), "role"), ["rejected"]);
    assert_eq!(found(&["redis", "--kind", "open"]), [""; 0]);
    assert_eq!(found(&["--kind", "open"]), [id(1), id(1)]);
    home.ok(&["search", "reciepts", "carts"])
        .says("Nothing matches \"reciepts\"; did you mean \"receipts\"?");
}

#[test]
fn git_is_asked_about_a_file_once_however_many_sessions_edited_it() {
    let home = Home::new();
    let shop = Repository::new(&home, "shop");
    shop.commit(0, "Begin", &[]);
    for number in 2..6 {
        let script = Script::new(number).within(&shop.top).human(&format!("Write attempt {number}."));
        script.replace("lost.rs", "", &code(&format!("attempt{number}"))).reply("Written.").save(&home);
    }
    home.ok(&["sync"]);
    let (git, runs) = (home.path.join("bin/git"), home.path.join("runs"));
    let real = std::fs::read_link(&git).unwrap();
    std::fs::remove_file(&git).unwrap();
    home.write(&git, format!("#!/bin/sh\necho \"$*\" >>{runs:?}\nexec {real:?} \"$@\""));
    std::fs::set_permissions(&git, std::os::unix::fs::PermissionsExt::from_mode(0o755)).unwrap();

    assert_eq!(marks_of(&shop.json(&["brief", "--project", "."]), "uncommitted").len(), 4);
    let runs = std::fs::read_to_string(runs).unwrap();
    assert!((1..=2).contains(&runs.matches("lost.rs").count()), "{runs}");
}
