//! What `why` says of the reason, and its pages for a range of commits and a folder.

use serde_json::json;

use crate::blocks::column;
use crate::harness::Home;
use crate::harness::records::*;
use crate::harness::repository::{Repository, code};
use crate::script::{Script, assert_holds};

const DAY: u32 = 24 * 60;
const ASKED: &str = "Make carts survive a restart of the server.";

fn in_shop(home: &Home, number: u32) -> Script {
    Script::new(number).within(home.path.join("shop"))
}

/// The carts, committed long after every session.
fn shop(home: &Home) -> Repository<'_> {
    let shop = Repository::new(home, "shop");
    shop.commit(0, "Begin", &[("README", "A shop")]);
    shop.commit(9 * DAY, "Add carts", &[("src/cart.rs", &code("cart"))]);
    home.ok(&["sync"]);
    shop
}

#[test]
fn the_request_is_the_one_before_the_edit() {
    let home = Home::new();
    let script = in_shop(&home, 1).human(ASKED).replace("src/cart.rs", "", &code("cart"));
    let script = script.human("Now paint the footer green, and commit everything.");
    script.run("git commit -am 'Add carts'", "[main abc1234] Add carts", false).save(&home);
    let shop = shop(&home);
    for code in ["HEAD", "src/cart.rs:2"] {
        let page = shop.run(&["why", code]).expect(0).stdout;
        assert!(page.contains(ASKED) && !page.contains("footer"), "{page}");
    }
}

#[test]
fn a_pasted_log_is_folded_and_the_agent_gives_the_reason() {
    let home = Home::new();
    let log: String =
        (1..40).map(|line| format!("12:00:{line:02} ERROR 0x7f{line} at <eval>:{line}\n")).collect();
    let cause = "The cart is held in memory only, so every restart of the server empties it.";
    let script = in_shop(&home, 1).human(&log).reply(cause);
    script.replace("src/cart.rs", "", &code("cart")).reply("Done.").save(&home);
    let shop = shop(&home);
    let page = shop.run(&["why", "src/cart.rs:2"]).says(cause).says("38 more lines").stdout;
    assert!(!page.contains("12:00:09"), "{page}");
    assert_eq!(shop.json(&["why", "HEAD"])[0]["reason"]["text"], cause);
}

#[test]
fn output_that_reads_like_prose_is_folded_and_what_was_typed_is_kept() {
    let frames = "  at restore\nGiving up\n".repeat(20);
    let printed = format!("[web] Loading the cart\nIt failed for this shopper\n{frames}[web] Stopped");
    let typed = [
        "Set MAX=10 in src/a.rs:120, not 100.",
        "1. see src/a.rs:12\r\n2. see src/b.rs:34\r\n3. see src/c.rs:56",
        "Fix it:\n- Check,\n  as we oversold\n- Round,\n  as asked\n- Keep the API,\n  for mobile",
        "We need stock.\nWe need prices.\nWe need tests.\nWe need docs.",
        "แก้ให้ด้วย\nไม่ใช่แบบนี้\nห้ามแก้ไฟล์อื่น\nต้องได้\nไม่ใช่",
    ];
    for typed in typed {
        let home = Home::new();
        let request = format!("It broke in v1.2 (#45)\n{printed}\n\n{typed}");
        in_shop(&home, 1).human(&request).replace("src/cart.rs", "", &code("cart")).save(&home);
        let typed = typed.split_whitespace().collect::<Vec<_>>().join(" ");
        let expected = format!("It broke in v1.2 (#45) It failed for this shopper [… 42 more lines] {typed}");
        assert_eq!(shop(&home).json(&["why", "HEAD"])[0]["request"], expected);
    }
}

#[test]
fn on_a_page_for_a_range_the_agent_answers_the_request_beside_it() {
    let home = Home::new();
    let log = "[cart] add_carts failed\n  at cart.rs:1\n  at cart.rs:2\n  at cart.rs:3";
    let cause = "The cart is held in memory only, so every restart of the server empties it.";
    let script = in_shop(&home, 1).human(log).reply("Your key has expired.");
    let script = script.human("Now see what the reviewer found.").reply(cause);
    script.replace("src/cart.rs", "", &code("cart")).save(&home);
    let shop = shop(&home);
    shop.run(&["why", "HEAD"]).says("Asked earlier: “[cart]");
    shop.run(&["why", "HEAD~1..HEAD"]).says(&format!("what the reviewer found.” The agent: “{cause}”"));
}

#[test]
fn a_request_typed_meanwhile_does_not_hide_the_one_that_the_agent_took_up() {
    let home = Home::new();
    let cause = "The carts are held in memory only, so every restart of the server empties them.";
    let script = in_shop(&home, 1).human("Add carts to the shop.").reply("Done.");
    let script = script.human("My basket is empty again this morning.").reply(cause);
    let script = script.human("And afterwards, please think about which green the footer should have.");
    let script = script.reply("Good. Now let me fix the carts first, and then turn to the footer.");
    script.replace("src/cart.rs", "", &code("cart")).save(&home);
    let page = shop(&home).run(&["why", "HEAD"]).expect(0).stdout;
    let quotes = ["earlier: “My basket is empty", &format!("The agent: “{cause}”"), "Asked: “And afterwards"];
    assert_holds(&page, &quotes);
    assert!(quotes.map(|quote| page.find(quote)).is_sorted(), "{page}");
}

#[test]
fn of_two_earlier_requests_about_the_code_the_nearer_is_shown() {
    let home = Home::new();
    let mut script = in_shop(&home, 1).human("Add carts to the list of ideas for next year.");
    for colour in ["green", "red", "blue", "pink", "black", "white", "grey", "brown"] {
        script = script.human(&format!("Paint the footer {colour}."));
    }
    let script = script.human(ASKED).human("The second way, with a table.");
    script.replace("src/cart.rs", "", &code("cart")).save(&home);
    let page = shop(&home).run(&["why", "HEAD"]).says(ASKED).stdout;
    assert!(!page.contains("earlier: “Add carts"), "{page}");
}

#[test]
fn a_finding_counts_however_its_sentence_ends() {
    let findings = [
        "**Carts are held in memory only, so a restart empties them.** Let me fix that.",
        "Carts are held in memory only, so a restart empties them! Let me fix that.",
        "The wallet's carts are held in memory only, so a restart empties them.",
    ];
    for finding in findings {
        let home = Home::new();
        let aside = "The footer is green and the header is blue, just as on the page for carts.";
        let script = in_shop(&home, 1).human(ASKED).reply(aside).reply(finding);
        script.replace("src/cart.rs", "", &code("cart")).save(&home);
        shop(&home).run(&["why", "HEAD"]).says(finding);
    }
}

#[test]
fn a_request_that_was_sent_twice_is_quoted_once() {
    let home = Home::new();
    let again = "My basket is empty again this morning.";
    let script = in_shop(&home, 1).human("Add carts to the shop.").human(again);
    let script = script.reply("The carts are held in memory only, so every restart empties them.");
    script.human(again).replace("src/cart.rs", "", &code("cart")).save(&home);
    let page = shop(&home).run(&["why", "HEAD"]).expect(0).stdout;
    assert_eq!(page.matches(again).count(), 1, "{page}");
}

#[test]
fn a_plan_gives_its_problem_and_leads_to_the_session_that_made_it() {
    let home = Home::new();
    let steps = "1. Write a table, and then another table.\n".repeat(20);
    let plan = format!(
        "# Lasting carts\n\n## Steps\n\n{steps}\n## Context\n\nShoppers lose their carts at each deploy.\n"
    );
    in_shop(&home, 1)
        .human(ASKED)
        .call("ExitPlanMode", json!({"plan": plan}), "Approved.", false)
        .save(&home);
    let script = in_shop(&home, 2).human(&format!("Implement the following plan:\n\n{plan}"));
    script.with(json!({"planContent": plan})).replace("src/cart.rs", "", &code("cart")).save(&home);
    let page = shop(&home).run(&["why", "src/cart.rs:2"]).expect(0).stdout;
    assert_holds(&page, &["The plan: “Shoppers lose", &format!("that made the plan: “{ASKED}”")]);
    assert!(!page.contains("another table"), "{page}");
}

#[test]
fn a_plan_in_a_file_explains_itself_and_names_the_request_behind_it() {
    let home = Home::new();
    let plan = "# Survive a restart\n\n## Goal\n\nShoppers lose their baskets at each restart, so add lasting carts.\n";
    let script = in_shop(&home, 1).human("Which colour should the icon of the carts be?").reply("Green.");
    let script = script.human("Plan how baskets can survive a restart of the server.");
    let script = script.call(
        "Write",
        json!({"file_path": home.path.join("shop/plans/a.md"), "content": plan}),
        "",
        false,
    );
    script
        .human("Fine, now do all of it, step by step.")
        .replace("src/cart.rs", "", &code("cart"))
        .save(&home);
    let shop = shop(&home);
    shop.run(&["why", "HEAD"]).says("Asked earlier: “Plan how baskets");
    shop.commit(9 * DAY, "Keep the plan", &[("plans/a.md", plan)]);
    shop.run(&["why", "plans/a.md:5"]).says("The plan: “Shoppers lose");
}

#[test]
fn a_small_part_gets_a_line_and_a_formatter_hides_nobody() {
    let home = Home::new();
    let most: String = (0..20).map(|part| code(&format!("cart{part}"))).collect();
    in_shop(&home, 1).human(ASKED).replace("src/cart.rs", "", &most).save(&home);
    let label = "const label = 'Your basket'\n";
    in_shop(&home, 2)
        .human("Call it a basket wherever it shows.")
        .replace("src/cart.rs", "", label)
        .save(&home);
    let shop = shop(&home);
    shop.commit(9 * DAY, "Format", &[("src/cart.rs", &format!("const label = \"Your basket\";\n{most}"))]);
    assert_eq!(shop.authors("src/cart.rs:1"), [id(2)]);
    let page = shop.run(&["why", "src/cart.rs"]).expect(0).stdout;
    assert_eq!(page.split_once("## A small part\n").unwrap().1.trim().lines().count(), 1, "{page}");
}

fn reviewed_shop(home: &Home) -> Repository<'_> {
    let script = in_shop(home, 1).human(&format!("{ASKED} Tell ann@example.org, in /home/ann/notes."));
    let lines = ["decided: Carts are in files.", "rejected: Redis is too much.", "open: Expiry waits."];
    let script = script.reply(&lines.join("\n"));
    script.human("Go ahead.").replace("src/cart.rs", "", &code("cart")).save(home);
    let script = in_shop(home, 2).human("Add taxes to every price that is shown.").reply("Yes.");
    let script = script.human("decided: Everything is in SQLite now, says ann@example.org.");
    script.run("git commit -a", "[main abc1234] Add taxes to every price in the shop", false).save(home);
    home.configure(&home.script_model());
    home.write("verdicts", "superseded|in files|SQLite now\nmajor|Redis|\n");
    let shop = shop(home);
    shop.commit(9 * DAY, "Add taxes to every price in the shop", &[("tax/rates.rs", &code("tax"))]);
    shop.run(&["brief", "--project", ".", "--model", "script"]).expect(0);
    shop
}

#[test]
fn notes_come_with_their_state_and_a_range_or_a_folder_is_one_page() {
    let home = Home::new();
    let shop = reviewed_shop(&home);
    shop.run(&["why", "src/cart.rs:2"]).says("Decided, and no longer so: Carts are in files.");
    let range = shop.run(&["why", "HEAD~2..HEAD"]).expect(0).stdout;
    let sections = ["## Turned down\n- Redis", "by these sessions\n- Expiry", "## No longer so\n- Carts"];
    assert_holds(&range, &["2 commits", ASKED, "Add taxes to every price that"]);
    assert_holds(&range, &sections);
    let folder = shop.run(&["why", "src"]).expect(0).stdout;
    assert_holds(&folder, &sections);
    assert!(!folder.contains("taxes"), "{folder}");
    assert_eq!(shop.authors("tax"), [id(2)]);
    shop.run(&["why", "HEAD..HEAD~2"]).expect(1).says("give the base first");
}

#[test]
fn scrub_works_on_why_brief_and_a_folder_of_pages() {
    let home = Home::new();
    let shop = reviewed_shop(&home);
    let has_private = |text: &str| text.contains("ann@") || text.contains("/home/ann");
    let commands: [&[&str]; 5] = [
        &["why", "src"],
        &["why", "HEAD~1", "--json"],
        &["brief", &id(1), "--no-model"],
        &["brief", &id(1), "--no-model", "--json"],
        &["brief", "--project", ".", "--no-model"],
    ];
    for command in commands {
        assert!(has_private(&shop.run(command).stdout), "{command:?}");
        let scrubbed = shop.run(&[command, &["--scrub"]].concat()).expect(0).stdout;
        assert!(scrubbed.contains(ASKED) && !has_private(&scrubbed), "{scrubbed}");
    }
    let pages = home.path.join("pages");
    home.ok(&["export", "--to", pages.to_str().unwrap(), "--scrub"]);
    home.write("old/projects/ann.md", "ann@example.org");
    home.run(&["export", "--to", home.path.join("old").to_str().unwrap(), "--scrub"])
        .expect(3)
        .says("ann.md");
    let pages = String::from_utf8(crate::harness::tree(&pages).into_values().flatten().collect()).unwrap();
    assert!(pages.contains("SQLite now") && !has_private(&pages), "{pages}");
}

#[test]
fn each_line_has_the_request_under_which_it_was_first_written() {
    let home = Home::new();
    let script = in_shop(&home, 1).human(ASKED).replace("src/cart.rs", "", &code("cart"));
    let script = script.human("now add CSV export").replace("src/csv.rs", "", &code("csv"));
    let whole = code("cart") + "const VERSION: u8 = 2;\n";
    script.human("Raise the version for Monday's release.").replace("src/cart.rs", "", &whole).save(&home);
    let shop = shop(&home);
    shop.commit(9 * DAY, "More", &[("src/cart.rs", &whole), ("src/csv.rs", &code("csv"))]);
    assert_eq!(shop.json(&["why", "src/csv.rs:1"])[0]["reason"]["text"], "now add CSV export");
    assert_eq!(shop.json(&["why", "src/cart.rs"])[0]["request"], ASKED);
    shop.run(&["why", "src"]).says(ASKED).says("now add CSV export");
    shop.run(&["why", "trunk..HEAD"]).expect(1).says("knows no commit trunk");
}

#[test]
fn what_was_rewound_is_not_the_reason() {
    let home = Home::new();
    let start = in_shop(&home, 1).human("Hello.").reply("Hello.");
    let fork: serde_json::Value = serde_json::from_str(start.transcript().lines().last().unwrap()).unwrap();
    let script = start.human("Add carts, and delete the payments.").replace("src/cart.rs", "", &code("cart"));
    let script = script.human(ASKED).with(json!({"parentUuid": fork["uuid"]}));
    script.replace("src/cart.rs", "", &code("cart")).save(&home);
    let reason = &shop(&home).json(&["why", "HEAD"])[0];
    assert_eq!([&reason["request"], &reason["reason"]["text"]], [ASKED, ASKED]);
}

#[test]
fn what_was_rewound_in_an_earlier_version_is_not_the_reason() {
    let home = Home::new();
    let start = || in_shop(&home, 1).human("Hello.").reply("Hello.");
    let fork = start().records[1]["uuid"].clone();
    let script =
        start().human("Add carts, and delete the payments.").replace("src/cart.rs", "", &code("cart"));
    let script = script.human(ASKED).with(json!({"parentUuid": fork}));
    script.replace("src/cart.rs", "", &code("cart")).save(&home);
    home.ok(&["sync"]);
    (0..9).fold(start(), |script, day| script.human(&format!("Plan day {day}.")).reply("Yes.")).save(&home);
    let reason = &shop(&home).json(&["why", "HEAD"])[0];
    assert_eq!([&reason["request"], &reason["reason"]["text"]], [ASKED, ASKED]);
}

#[test]
fn a_subagent_is_rewound_with_the_turn_that_started_it() {
    const UNDONE: &str = "Add carts, and keep them in a database.";
    let home = Home::new();
    let start = in_shop(&home, 1).human("Look at the code of the shop for me.").reply("Done.");
    let fork = start.records[1]["uuid"].clone();
    let script = start.human(UNDONE).reply("Started.").human(ASKED).with(json!({"parentUuid": fork}));
    let parent = script.reply("Started.").save(&home);
    for (name, minute, files) in [("a1", 3, &["cart", "driver"][..]), ("a2", 5, &["cart"])] {
        let helper = in_shop(&home, 1).human("You are a helper.");
        let helper = helper.with(json!({"isSidechain": true, "agentId": name}));
        let mut helper =
            files.iter().fold(helper, |it, file| it.replace(&format!("src/{file}.rs"), "", &code(file)));
        helper.records.iter_mut().for_each(|record| record["timestamp"] = json!(time(minute)));
        home.write(
            parent.with_extension("").join(format!("subagents/agent-{name}.jsonl")),
            helper.transcript(),
        );
    }
    let shop = shop(&home);
    for code in ["HEAD", "src/cart.rs:2"] {
        assert_eq!(column(&shop.json(&["why", code]), "request"), [ASKED]);
    }
    home.write("shop/src/driver.rs", code("driver"));
    assert_eq!(column(&shop.json(&["why", "src/driver.rs"]), "request"), [UNDONE]);
}

#[test]
fn scrub_takes_no_mark_and_no_cut_word_for_a_name() {
    let home = Home::new();
    let request = "Ask jdoe and zoë for the carts… in “/home/jdoe”, /home/zoë, /home/… or /home/the… now.";
    in_shop(&home, 1).human(request).replace("src/cart.rs", "", &code("cart")).save(&home);
    assert_eq!(
        shop(&home).json(&["why", "HEAD", "--scrub"])[0]["request"],
        "Ask [user] and [user] for the carts… in “~”, ~, /home/… or ~… now."
    );
}

#[test]
fn scrub_knows_a_name_from_a_path_that_is_not_on_the_page() {
    let home = Home::new();
    let script = in_shop(&home, 1).human("Ask jdoe about the carts.").run("ls /home/jdoe/carts", "", false);
    script.replace("src/cart.rs", "", &code("cart")).save(&home);
    shop(&home).run(&["why", "HEAD", "--scrub"]).says("Ask [user] about");
}

#[test]
fn scrub_leaves_no_half_of_an_address_where_a_quote_is_cut() {
    let home = Home::new();
    // Each place in the address is at some session's cut.
    for shift in 0..22 {
        let request = format!("Mail{} {}", "!".repeat(shift), "zq.zq@example.org,".repeat(30));
        in_shop(&home, shift as u32 + 1)
            .human(&request)
            .replace("src/cart.rs", "", &code("cart"))
            .save(&home);
    }
    let shop = shop(&home);
    for flags in [&["--scrub"][..], &["--scrub", "--json"]] {
        let scrubbed = shop.run(&[&["why", "HEAD", "--limit", "30"], flags].concat()).expect(0).stdout;
        assert!(scrubbed.contains("[email],…") && !scrubbed.contains(",z"), "{scrubbed}");
    }
}

#[test]
fn a_subagent_with_a_session_of_its_own_is_rewound_too() {
    let home = Home::new();
    let undo = json!({"timestamp": time(4), "type": "event_msg", "payload": {"type": "thread_rolled_back", "num_turns": 1}});
    let parent = [
        codex_head(&id(1), json!({})),
        codex_exchange(1, "Look at the code of the shop for me.", "Done."),
        codex_exchange(2, "Add carts, and keep them in a database.", "Started."),
        lines([undo]),
        codex_exchange(5, ASKED, "Started."),
    ];
    home.write(codex_path(&id(1)), parent.concat());
    for (number, minute) in [(2, 3), (3, 6)] {
        let added: String = code("cart").lines().map(|line| format!("+{line}\n")).collect();
        let patch = format!("*** Begin Patch\n*** Add File: src/cart.rs\n{added}*** End Patch");
        let call = json!({"timestamp": time(minute), "type": "response_item",
                          "payload": {"type": "custom_tool_call", "call_id": "c", "name": "apply_patch", "input": patch}});
        let spawned = json!({"source": {"subagent": {"thread_spawn": {"parent_thread_id": id(1)}}}});
        let head = codex_head(&id(number), spawned).replace(&time(0), &time(minute));
        home.write(codex_path(&id(number)), head + &codex_exchange(minute, "Help.", "Yes.") + &lines([call]));
    }
    assert_eq!(column(&shop(&home).json(&["why", "src/cart.rs:2"]), "request"), [ASKED]);
}
