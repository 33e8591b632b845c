//! A project's page by a model: notes on each session, and a review of them against the commits.

use serde_json::{Value, json};

use crate::harness::Home;
use crate::harness::records::*;
use crate::harness::repository::Repository;
use crate::script::{Script, assert_holds, notes_of};

const DAY: u32 = 24 * 60;
const PAGE: [&str; 5] = ["brief", "--project", "shop", "--model", "script"];

fn saying(number: u32, folder: impl AsRef<std::path::Path>, lines: &[&str]) -> Script {
    let script = Script::new(number).within(folder).human("Work on the carts.").reply("Yes.");
    lines.iter().fold(script, |script, line| script.human(line).reply("Noted."))
}

fn home() -> Home {
    let home = Home::new();
    let shop = home.path.join("shop");
    let first = [
        "open: Caching waits for numbers.",
        "open: Exports come later.",
        "rejected: Redis is too much.",
        "decided: Tabs indent.",
    ];
    saying(1, &shop, &first).save(&home);
    saying(3, &shop, &["rejected: No Redis server.", "outcome: Exports work.", "decided: Prices are cents."])
        .save(&home);
    home.configure(&home.script_model());
    home.write("verdicts", "major|Caching|\ndone|Exports come|Exports work\nsame|too much|Redis server\nmajor|Redis server|\nmajor|cents|\n");
    home.ok(&["sync"]);
    home
}

fn kinds(page: &Value) -> [String; 3] {
    ["open", "rejected", "decided"].map(|kind| notes_of(page, kind))
}

#[test]
fn the_page_has_the_major_notes_and_nothing_is_paid_for_twice() {
    let home = home();
    home.ok(&[&PAGE[..], &["--dry-run"]].concat())
        .says("2 sessions to brief and 1 project to review")
        .says("tokens");
    assert_eq!(home.prompts("").len(), 0);
    let page = home.json(&PAGE);
    assert_eq!(kinds(&page), ["Caching waits for numbers.\n", "No Redis server.\n", "Prices are cents.\n"]);
    assert_eq!(page["notes"][1]["citations"], json!([format!("{}:3", id(3)), format!("{}:7", id(1))]));
    let text = page["markdown"].as_str().unwrap();
    assert_holds(
        text,
        &[
            "Notes by script on 2 of 2 sessions",
            "0 sessions and 0 commits",
            "1 minor note and 1 closed note",
            "By the script",
        ],
    );
    assert!(
        text.find("## Still open") < text.find("## Rejected")
            && text.find("## Rejected") < text.find("## Decided")
    );
    assert_eq!(
        home.note("open", "Exports")["closed_by"],
        json!({"by": "script", "commit": null, "citation": format!("{}:5", id(3))})
    );

    home.ok(&["reindex"]);
    assert_eq!(home.json(&PAGE)["markdown"], page["markdown"]);
    assert_eq!(home.json(&["brief", "--project", "shop"])["markdown"], page["markdown"]);
    assert_eq!(home.prompts("").len(), 3);
    let week = home.ok(&["brief", "--since", "2026-03-03"]).stdout;
    assert!(week.split("## ").nth(1).unwrap().starts_with("Finished\n- 2026-03-03 Exports work."), "{week}");
}

#[test]
fn forgetting_a_session_leaves_none_of_its_words_and_reopens_what_it_closed() {
    let home = home();
    home.ok(&PAGE);
    home.ok(&["forget", &id(3), "--yes"]);
    assert!(!home.archive_holds("Exports work") && !home.archive_holds("Redis server"));
    assert_eq!(home.note("open", "Exports")["state"], "holds");
    assert_eq!(home.note("rejected", "too much")["state"], "holds");
}

#[test]
fn a_commit_on_the_main_branch_closes_a_note_unless_the_person_reopens_it() {
    let home = home();
    let shop = Repository::new(&home, "shop");
    shop.commit(0, "Too early", &[]);
    let squash = shop.commit(5 * DAY, "Speed up (#4)\n\n* Add a price cache\n\nA long explanation.", &[]);
    shop.git(6 * DAY, &["checkout", "-b", "trial"]);
    shop.commit(6 * DAY, "Never merged", &[]);
    home.write("verdicts", "done|Caching|price cache\nmajor|Exports come|\n");
    home.ok(&PAGE);
    let [prompt] = &home.prompts("Review")[..] else { panic!() };
    assert!(
        ["Too early", "Never merged", "long explanation"].iter().all(|words| !prompt.contains(words)),
        "{prompt}"
    );
    assert_eq!(home.note("open", "Caching")["closed_by"]["commit"], squash);
    home.ok(&["search", "--kind", "open", "--closed"]).says(&format!("by commit {squash:.8}"));

    home.ok(&["note", "reopen", &home.note_id("open", "Caching")]);
    shop.git(7 * DAY, &["checkout", "main"]);
    shop.commit(7 * DAY, "Tidy up", &[]);
    shop.run(&["brief", "--project", "."]).says("0 sessions and 1 commit.").says("A model would bring");
    home.ok(&PAGE);
    assert_eq!((home.prompts("Review").len(), &home.note("open", "Caching")["state"]), (2, &json!("holds")));
}

#[test]
fn a_clone_at_another_path_gives_its_commits() {
    let home = home();
    let clone = Repository::new(&home, "elsewhere/store");
    let made = clone.commit(4 * DAY, "Keep carts", &[]);
    clone.commit(5 * DAY, "Add a price cache", &[]);
    let script = saying(5, home.path.join("shop"), &["outcome: Carts are kept."]);
    script.run("git commit", &format!("[main {made:.7}] Keep carts"), false).save(&home);
    home.ok(&["sync"]);
    home.write("verdicts", "done|Caching|price cache\n");
    clone.run(&["brief", "--project", ".", "--model", "script"]).expect(0).says("0 sessions and 0 commits.");
    assert_eq!(home.note("open", "Caching")["state"], "done");
}

#[test]
fn without_the_repository_a_review_gets_the_commits_that_the_sessions_made() {
    let home = home();
    let script = saying(5, home.path.join("shop"), &["outcome: It is quick."]);
    script.run("git commit -m 'Add a price cache'", "[main 3f602d1] Add a price cache", false).save(&home);
    home.ok(&["sync"]);
    home.write("verdicts", "done|Caching|price cache\n");
    home.ok(&PAGE);
    assert_eq!(home.note("open", "Caching")["closed_by"]["commit"], "3f602d1");
}

#[test]
fn a_bad_line_costs_that_line_and_a_bad_answer_changes_nothing() {
    let home = home();
    let unsound = "done|Caching|deadbeef\nsuperseded|cents|Tabs\nsame|Tabs|too much\ndone|Redis server|cents\nmajor|nothing|\nodd|Tabs|\n";
    home.write("verdicts", format!("{unsound}major|Exports come|\n"));
    let page = home.json(&PAGE);
    assert_eq!(kinds(&page), ["Exports come later.\n", "", ""]);
    assert_holds(page["markdown"].as_str().unwrap(), &["5 minor notes and 0 closed notes"]);

    home.ok(&["note", "add", "outcome", "Something is new.", "--at", &id(3)]);
    let before = home.json(&["brief", "--project", "shop"]);
    for answer in ["", "I cannot help.", "{\"note\": 7}\n{\"note\": \"n0000000\", \"verdict\": \"major\"}"] {
        home.write("raw", answer);
        home.run(&PAGE).expect(3).says("shop is not reviewed");
        assert_eq!(home.json(&["brief", "--project", "shop"]), before);
    }
}

#[test]
fn a_session_that_has_grown_keeps_its_notes_and_their_corrections() {
    let home = home();
    home.ok(&PAGE);
    let cents = home.note_id("decided", "cents");
    home.ok(&["note", "drop", &cents]);
    let lines = [
        "rejected: No Redis server.",
        "outcome: Exports work.",
        "decided: Prices are cents.",
        "open: Refunds are missing.",
    ];
    saying(3, home.path.join("shop"), &lines).save(&home);
    home.ok(&["sync"]);
    home.ok(&["brief", "--project", "shop"])
        .says("1 went on afterwards")
        .says("1 session and 0 commits")
        .says("Refunds");
    home.ok(&PAGE);
    assert_eq!(
        home.prompts("Take").iter().filter(|prompt| prompt.contains("\ndecided: Prices are cents.")).count(),
        1
    );
    let kept = home.note("decided", "cents");
    assert_eq!((&kept["id"], &kept["state"]), (&json!(cents), &json!("dropped")));
    assert_eq!(home.note("open", "Refunds")["by"], "script");
}

#[test]
fn two_projects_never_share_a_review() {
    let home = home();
    saying(4, "/work/till", &["decided: Receipts are in cents."]).save(&home);
    home.ok(&["sync"]);
    home.ok(&["brief", "--since", "2026-03-03", "--model", "script"]).says("Reviewed 2 projects");
    assert!(
        home.prompts("Review").iter().all(|prompt| prompt.contains("Receipts") != prompt.contains("Redis"))
    );
}

#[test]
fn a_large_project_is_reviewed_in_parts_that_leave_no_note_out() {
    let home = Home::new();
    for number in 1..=12 {
        let lines: Vec<String> =
            (0..6).map(|item| format!("open: Item {number}x{item} waits for {}.", noise(1, 60))).collect();
        saying(number, CWD, &lines.iter().map(String::as_str).collect::<Vec<_>>()).save(&home);
    }
    saying(13, CWD, &["outcome: The very first item is finished."]).save(&home);
    home.configure(&(home.script_model() + "max_input_bytes = 7000"));
    home.write("verdicts", "done|Item 1x0|very first\nmajor|Item|\n");
    home.ok(&["sync"]);
    home.ok(&PAGE);
    let prompts = home.prompts("Review");
    assert!(prompts.len() > 2);
    assert!(
        (1..=12).all(|number| (0..6).all(|item| prompts.concat().contains(&format!("Item {number}x{item}"))))
    );
    assert_eq!(home.note("open", "Item 1x0")["state"], "done");
    assert!(!home.ok(&PAGE).stdout.contains("not reviewed"));
    assert_eq!(home.prompts("Review").len(), prompts.len());
}

#[test]
fn a_commit_is_reviewed_whatever_its_date() {
    let home = home();
    let shop = Repository::new(&home, "shop");
    shop.commit(9000 * DAY, "Made by a wrong clock", &[]);
    home.ok(&PAGE);
    home.ok(&PAGE);
    assert_eq!(home.prompts("Review").len(), 1);
    shop.commit(2 * DAY, "Add a price cache", &[]);
    shop.run(&["brief", "--project", "."]).says("0 sessions and 1 commit.");
    home.write("verdicts", "done|Caching|price cache\n");
    home.ok(&PAGE);
    assert_eq!(home.note("open", "Caching")["state"], "done");
}

#[test]
fn a_joined_note_is_closed_by_nothing_older_than_itself() {
    let home = home();
    saying(5, home.path.join("shop"), &["open: Exporting still fails."]).save(&home);
    home.ok(&["sync"]);
    home.write("verdicts", "done|Exports come|Exports work\nsame|still fails|Exports come\n");
    assert_eq!(kinds(&home.json(&PAGE))[0], "Exporting still fails.\n");
}

#[test]
fn a_joined_note_is_on_the_page_of_its_week_and_is_corrected_alone() {
    let home = home();
    home.write("verdicts", "same|Redis server|too much\nmajor|too much|\n");
    home.ok(&PAGE);
    assert_eq!(kinds(&home.json(&["brief", "--since", "2026-03-03"]))[1], "No Redis server.\n");
    let page = home.json(&["brief", &id(3)]);
    let joined = page["notes"].as_array().unwrap().iter().find(|note| note["kind"] == "rejected").unwrap();
    home.ok(&["note", "drop", joined["id"].as_str().unwrap()]);
    assert_eq!(home.note("rejected", "too much")["state"], "holds");
    home.ok(&["forget", &id(1), "--yes"]);
    assert_eq!(home.note("rejected", "Redis server")["state"], "dropped");
}

#[test]
fn an_answer_that_is_cut_off_changes_nothing() {
    let home = home();
    home.ok(&PAGE);
    home.ok(&["note", "add", "outcome", "Something is new.", "--at", &id(3)]);
    let before = home.json(&["brief", "--project", "shop"]);
    let caching = home.note_id("open", "Caching");
    home.write("raw", format!("{{\"note\": \"{caching}\", \"verdict\": \"minor\"}}\n{{\"note\": \"n"));
    home.run(&PAGE).expect(3).says("cut off");
    assert_eq!(home.json(&["brief", "--project", "shop"]), before);
}

#[test]
fn a_wrong_closing_is_undone_by_a_refresh_or_by_the_person() {
    for undo in ["--refresh", "reopen"] {
        let home = home();
        home.ok(&PAGE);
        if undo == "reopen" {
            home.write("verdicts", "minor|Exports come|\n");
            home.ok(&["note", "reopen", &home.note_id("open", "Exports")]);
        } else {
            home.write("verdicts", "major|Exports come|\n");
            home.ok(&[&PAGE[..], &[undo]].concat());
        }
        assert!(kinds(&home.json(&PAGE))[0].contains("Exports come later."), "{undo}");
    }
}

#[test]
fn a_note_on_lines_that_were_rewound_no_longer_holds() {
    let home = home();
    home.ok(&PAGE);
    let shop = home.path.join("shop");
    let script = saying(
        3,
        &shop,
        &["rejected: No Redis server.", "outcome: Exports work.", "decided: Prices are cents."],
    );
    let records: Vec<Value> =
        script.transcript().lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    let parent = &records[records.len() - 2]["parentUuid"];
    script.human("Let us talk of taxes.").with(json!({"parentUuid": parent})).reply("Yes.").save(&home);
    home.ok(&["sync"]);
    assert_eq!(home.note("decided", "cents")["state"], "superseded");
    assert_eq!(home.note("rejected", "Redis server")["state"], "holds");

    // Nor does it once the session goes on in another version.
    let plan = |script: Script, day| script.human(&format!("Plan day {day}.")).reply("Yes.");
    (0..12).fold(saying(3, &shop, &[]), plan).save(&home);
    home.ok(&["sync"]);
    assert_eq!(home.note("decided", "cents")["state"], "superseded");
}

#[test]
fn the_service_sends_nothing_of_a_project_that_is_excluded_or_not_named() {
    for (exclude, projects) in
        [("exclude = ['~/client', '~/shop/secret']", ""), ("", "projects = ['~/shop/open']")]
    {
        let home = Home::new();
        let shop = Repository::new(&home, "shop");
        shop.commit(9 * DAY, "Hide the merger", &[("secret/a", "1"), ("open/b", "2")]);
        saying(1, home.path.join("shop/open"), &["open: Caching waits."]).save(&home);
        saying(2, home.path.join("client"), &["open: The merger waits."]).save(&home);
        let moving = saying(3, home.path.join("shop/open"), &[]).human("open: The merger is near.");
        moving.with(json!({"cwd": home.path.join("client")})).reply("Yes.").save(&home);
        home.ok(&["sync"]);
        home.configure(&format!("{exclude}\n{}[briefs]\nmodel = 'script'\n{projects}", home.script_model()));
        home.ok(&["brief", "--service"]);
        let sent = home.prompts("").concat();
        assert!(
            sent.contains("Caching") && sent.contains("Review the notes") && !sent.contains("merger"),
            "{sent}"
        );
    }
}
