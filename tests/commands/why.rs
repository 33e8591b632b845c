//! `why`

use serde_json::json;

use crate::blocks::{column, copied};
use crate::harness::Home;
use crate::harness::records::*;
use crate::harness::repository::{Repository, code};
use crate::notes::REFUSAL;
use crate::script::{Script, assert_holds};

const DAY: u32 = 24 * 60;

fn writing(number: u32, file: &str, text: &str) -> Script {
    Script::new(number)
        .within(r"D:\old\store")
        .human("Make carts survive a restart of the server.")
        .replace(file, "", text)
}

#[test]
fn a_line_leads_to_its_pruned_session_across_a_rename_and_another_system() {
    let home = Home::new();
    let script = Script::new(1).within(r"D:\old\store").human("Make carts survive a restart of the server.");
    let script = script.run("docker compose up", &format!("{REFUSAL}No Redis cluster."), true);
    let first = script.replace(r"src\cart.rs", "", &code("cart").replace('\n', "\r\n")).reply("Done.");
    first.save(&home);
    home.write(claude_path(&id(7)), copied(&first.transcript(), &id(1), &id(7)));
    writing(2, "src/cart.rs", &code("tax")).save(&home);
    Script::new(3)
        .human("Explain the cart")
        .call("Read", json!({"file_path": "src/cart.rs"}), &code("cart"), false)
        .save(&home);
    home.ok(&["sync"]);
    std::fs::remove_dir_all(home.path.join(".claude")).unwrap();

    let shop = Repository::new(&home, "shop");
    shop.commit(
        3 * DAY,
        "Add carts",
        &[("src/cart.rs", &(code("cart") + &code("tax") + &code("own") + "}\n"))],
    );
    shop.git(0, &["mv", "src/cart.rs", "src/basket.rs"]);
    shop.commit(4 * DAY, "Rename", &[]);
    let reasons = shop.json(&["why", "src/basket.rs:2"]);
    assert_eq!(column(&reasons, "session"), [id(1)]);
    assert_eq!(reasons[0]["request"], "Make carts survive a restart of the server.");
    home.ok(&["show", reasons[0]["citation"].as_str().unwrap()]).says("cart_2");
    shop.run(&["why", "src/basket.rs:2"]).says("Redis cluster").says("wrote the line");
    assert_eq!(shop.authors("src/basket.rs:5-12"), [id(2), id(1)]);
    assert_eq!(shop.authors("src/basket.rs").len(), 2);
    assert_eq!(shop.authors("src/basket.rs:14"), [""; 0]);
    shop.run(&["why", "src/basket.rs:14"]).expect(0).says("No archived session wrote this");
    shop.run(&["why", "src/basket.rs:19"]).expect(0).says("too little");
    shop.run(&["why", "src/basket.rs:99"]).expect(1).says("lines 1 to 19");
    shop.run(&["why", "src/nothing.rs"]).expect(1).says("cannot read");
    shop.run(&["why", "HEAD~30"]).expect(1).says("HEAD~30 is no commit and no file");
}

#[test]
fn a_commit_is_found_by_its_hash_its_subject_or_its_lines() {
    let home = Home::new();
    let shop = Repository::new(&home, "shop");
    let by_hash = shop.commit(5, "One", &[("a.txt", "1")]);
    let squashed =
        shop.commit(9 * DAY, "Coupons (#12)\n\n* Let coupons expire after thirty days", &[("b.txt", "2")]);
    let by_lines = shop.commit(9 * DAY, "Three", &[("src/tax.rs", &code("tax"))]);
    let nobodys = shop.commit(9 * DAY, "fix", &[("src/own.rs", &code("own"))]);
    Script::new(1)
        .human("Commit it all")
        .run("git commit -aF-", &format!("[main {by_hash:.7}] One"), false)
        .save(&home);
    let commit = "git add . && git commit -m 'Let coupons expire after thirty days'";
    Script::new(2)
        .human("Expire coupons")
        .run(commit, "[main abc1234] Let coupons expire after thirty days", false)
        .save(&home);
    Script::new(3)
        .human("Add tax")
        .run(&format!("cat > src/tax.rs <<'END'\n{}END", code("tax")), "", false)
        .save(&home);
    // Refused, too late, and a subject that anybody writes.
    let refused = json!({"file_path": "src/own.rs", "content": code("own")});
    Script::new(4)
        .human("Try")
        .call("Write", refused, "No", true)
        .run("git commit -m 'fix'", "", false)
        .save(&home);
    writing(12, "src/own.rs", &code("own")).save(&home);
    home.ok(&["sync"]);

    for length in [4, 7, 40] {
        assert_eq!(shop.authors(&by_hash[..length]), [id(1)]);
    }
    assert_eq!(shop.authors(&squashed), [id(2)]);
    assert_eq!(shop.authors("abc1234"), [id(2)]);
    assert_eq!(shop.authors(&by_lines), [id(3)]);
    assert_eq!(shop.authors(&nobodys), [""; 0]);
    assert_eq!(home.json(&["search", &by_hash])[0]["session"], id(1));
}

#[test]
fn every_agents_edits_count_and_a_subagents_lead_to_the_persons_request() {
    let home = Home::new();
    let added = |name: &str| code(name).lines().map(|line| format!("+{line}\n")).collect::<String>();
    let patch = format!(
        "apply_patch <<'END'\n*** Begin Patch\n*** Add File: src/a.rs\n{}*** End Patch\nEND",
        added("a")
    );
    let arguments = json!({"command": ["bash", "-lc", patch]}).to_string();
    let call = json!({"timestamp": time(2), "type": "response_item",
                      "payload": {"type": "function_call", "call_id": "c", "name": "shell", "arguments": arguments}});
    home.write(
        codex_path(&id(1)),
        crate::scenes::rollout(&id(1), "Write the first part of the shop") + &lines([call]),
    );
    let edit = json!({"type": "toolCall", "id": "c", "name": "edit", "arguments": {"path": "src/b.rs", "oldText": "", "newText": code("b")}});
    let entry = json!({"type": "message", "id": "c", "parentId": "b", "timestamp": time(2), "message": {"role": "assistant", "content": [edit]}});
    home.write(pi_path(&id(2)), pi(&id(2), "Write the second part of the shop", "Yes") + &lines([entry]));
    let parent = Script::new(3).human("Have a helper write the third part.").reply("Started.").save(&home);
    let helper =
        Script::new(3).human("You are a helper.").with(json!({"isSidechain": true, "agentId": "a1"}));
    home.write(
        parent.with_extension("").join("subagents/agent-a1.jsonl"),
        helper.replace("src/c.rs", "", &code("c")).transcript(),
    );
    home.ok(&["sync"]);

    for (number, name, request) in [(1, "a", "first part"), (2, "b", "second part"), (3, "c", "third part")] {
        // No repository is needed.
        home.write(format!("src/{name}.rs"), code(name));
        let reasons = home.json(&["why", &format!("src/{name}.rs:1")]);
        assert_eq!(column(&reasons, "session"), [id(number)]);
        assert_holds(reasons[0]["request"].as_str().unwrap(), &[request]);
    }
    home.ok(&["forget", &id(2), "--yes"]);
    assert!(!home.archive_holds("src/b.rs"));
}

#[test]
fn nothing_that_the_repository_configures_is_run() {
    let home = Home::new();
    let shop = Repository::new(&home, "shop");
    let attributes = (".gitattributes", "* diff=mine filter=mine");
    let commit = shop.commit(DAY, "Add carts", &[("src/cart.rs", &code("cart")), attributes]);
    let trace = format!("echo >{}; cat", home.path.join("ran").display());
    for key in [
        "diff.external",
        "diff.mine.textconv",
        "diff.mine.command",
        "filter.mine.clean",
        "core.fsmonitor",
        "core.pager",
    ] {
        shop.git(0, &["config", key, &trace]);
    }
    home.write("shop/src/cart.rs", code("cart") + "\n");
    writing(1, "src/cart.rs", &code("cart")).save(&home);
    Script::new(2)
        .within(&shop.top)
        .human("Add taxes to carts")
        .replace("src/tax.rs", "", &code("tax"))
        .save(&home);
    home.ok(&["sync"]);
    assert_eq!([shop.authors(&commit), shop.authors("src/cart.rs:1")], [[id(1)], [id(1)]]);
    shop.run(&["brief", "--project", "."]).says("in no commit");
    assert!(!home.path.join("ran").exists());
}
