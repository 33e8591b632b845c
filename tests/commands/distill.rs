//! `distill`, and `brief` with no model.

use serde_json::{Value, json};

use crate::blocks::holding;
use crate::harness::records::*;
use crate::script::{Script, assert_holds};

impl Script {
    fn round(self, file: &str, complaint: &str) -> Script {
        self.human(complaint).run("pytest", "boom", true).edit(file).reply("That should be the real cause.")
    }
}

fn opening() -> Script {
    Script::default()
        .human("I want carts to survive a restart of the server.")
        .reply("1. Files\n2. Redis\n3. SQLite\n\nWhich one?")
}

#[test]
fn turns_stay_verbatim_and_calls_become_a_log() {
    let refusal = "The user doesn't want to proceed with this tool use. To tell you how to proceed, the user said:\nKeep the old data";
    let todos = json!({"todos": [{"content": "Write the migration", "status": "pending"}]});
    let script = (0..14).fold(opening().human("3 is better"), |script, _| script.edit("server.py"));
    let text = script
        .run("ls", "LISTING-OUTPUT", false)
        .call(
            "WebSearch",
            json!({"query": "sqlite wal"}),
            r#"Links: [{"url":"https://example.com/wal"}] PAGE-TEXT"#,
            false,
        )
        .call("TodoWrite", todos, "ok", false)
        .run("rm carts.db", refusal, true)
        .print(&["distill"]);
    assert_holds(
        &text,
        &[
            "  3. SQLite\n",
            "- [L3] **Human**\n  3 is better\n",
            "edited server.py x14",
            "\"sqlite wal\" -> https://example.com/wal",
        ],
    );
    assert_holds(
        &text,
        &["- [ ] Write the migration", "**Refused**, and not run: Bash `rm carts.db`", "  Keep the old data"],
    );
    assert!(
        !text.contains("LISTING-OUTPUT") && !text.contains("PAGE-TEXT") && !text.contains("ran `rm"),
        "{text}"
    );
}

#[test]
fn a_paste_is_kept_once_and_a_long_log_is_trimmed() {
    let paste: String = (0..8).map(|seed| noise(seed, 40) + "\n").collect();
    let log: String = (0..500).map(|number| format!("worker {number} retrying\n")).collect();
    let script = opening()
        .human(&format!("See:\n{paste}"))
        .reply("Seen.")
        .human(&format!("Once more:\n{paste}and why?"))
        .reply("So.");
    let text = script.human(&format!("Why this?\n{log}It ends here.")).print(&["distill"]);
    assert_eq!(text.matches(&noise(3, 40)).count(), 1);
    assert_holds(
        &text,
        &[
            "Once more:",
            "the same text as at [L3]",
            "and why?",
            "Why this?",
            "all of it is at [L7]",
            "It ends here.",
        ],
    );
    assert!(!text.contains("worker 250"));
}

#[test]
fn grind_becomes_one_marker_and_a_pivot_stays_outside_it() {
    let script = (0..5).fold(opening(), |script, _| script.round("cart.py", "still broken"));
    let script = script.round("cart.py", "wait, let's step back").run("pytest", "1 passed", false);
    let json: Value = serde_json::from_str(&script.print(&["distill", "--json"])).unwrap();
    let of_kind = |kind: &str| {
        json["items"].as_array().unwrap().iter().filter(|item| item["kind"] == kind).collect::<Vec<_>>()
    };
    let [grind] = of_kind("grind")[..] else { panic!("{json}") };
    assert_eq!(
        (&grind["line"], &grind["last_line"], &grind["files"]),
        (&json!(3), &json!(30), &json!(["cart.py"]))
    );
    assert_eq!(grind["turns"].as_array().unwrap().len(), 5);
    assert_holds(grind["ended"].as_str().unwrap(), &["changed direction"]);
    assert_eq!(of_kind("human").iter().map(|turn| &turn["pivot"]).collect::<Vec<_>>(), [false, true]);
}

#[test]
fn grind_is_found_without_english_and_steady_work_is_not_grind() {
    let grinding = (0..4)
        .fold(opening(), |script, _| script.round("cart.py", "zase to spadlo"))
        .run("pytest", "1 passed", false);
    assert_holds(
        &grinding.print(&["distill"]),
        &["**Grind**", "`pytest` reported no error", "zase to spadlo"],
    );
    let steady = (0..6).fold(opening(), |script, step| {
        script.human(&format!("add field {step}")).edit("cart.py").run("pytest", "ok", false)
    });
    let scattered = (0..6).fold(opening(), |script, step| script.round(&format!("file{step}.py"), "next"));
    assert!(
        !steady.print(&["distill"]).contains("Grind") && !scattered.print(&["distill"]).contains("Grind")
    );
}

fn long_session() -> Script {
    let chatter = |step: u64| {
        (0..12)
            .map(|line| format!("Detail {} of the work.\n", noise(step * 100 + line, 30)))
            .collect::<String>()
    };
    let script = opening()
        .human("3 is better")
        .reply("Redis is ruled out, since it needs a server.")
        .human("Go on, with migrations.");
    let script = (0..40).fold(script, |script, step| {
        script.reply(&chatter(step)).edit("cart.py").reply(&chatter(step + 50)).human("好的，继续")
    });
    script
        .human("No, actually keep one table per shop.")
        .run("cargo test", "ok", false)
        .run("git commit -am store", "[main 3f602d1] Store carts\n 1 file changed", false)
        .reply("Carts now survive a restart. Expiry is not yet implemented.")
}

#[test]
fn a_brief_quotes_each_part_with_its_line() {
    let page = long_session().print(&["brief"]);
    let section = |name: &str| {
        page.split("\n## ")
            .find(|section| section.starts_with(name))
            .unwrap_or_else(|| panic!("no {name}: {page}"))
    };
    assert_holds(
        section("What was asked"),
        &["[L1]", "I want carts to survive a restart", "“3 is better” [L3]"],
    );
    assert_holds(section("How it ended"), &["Carts now survive a restart."]);
    assert!(!page.contains("Detail") && page.len() < 1500, "{page}");
    assert_holds(section("Commits"), &["3f602d1 “Store carts”"]);
    assert_holds(section("Files changed"), &["cart.py x40"]);
}

#[test]
fn a_brief_fits_its_limit_and_invents_nothing() {
    let transcript = long_session().human("Also \u{1b}[2J\u{1b}[2J\u{1b}[2J that.").transcript();
    let home = holding(&transcript);
    for limit in [300, 1000, 3000, 8000] {
        let printed = home.ok(&["brief", &id(1), "--max-bytes", &limit.to_string()]).stdout;
        assert!(
            printed.len() <= limit && printed.contains("carts") && !printed.contains('\u{1b}'),
            "{limit}: {printed}"
        );
    }
    let records: Vec<&str> = transcript.lines().collect();
    for quote in home.json(&["brief", &id(1)])["quotes"].as_array().unwrap() {
        let record = records[quote["line"].as_u64().unwrap() as usize - 1];
        assert!(record.contains(quote["text"].to_string().trim_matches('"')), "{quote}");
    }
}

#[test]
fn secrets_are_masked_before_anything_is_cut() {
    let token = format!("ghp_{}", noise(1, 36));
    for command in ["distill", "brief"] {
        let script = opening().human(&format!("Never use {token} for it")).run(
            &format!("deploy {} {token}", "x".repeat(115)),
            "ok",
            false,
        );
        let text = script.print(&[command]);
        assert!(text.contains("[redacted:github-token]") && !text.contains("ghp_"), "{text}");
    }
}

#[test]
fn a_session_too_long_to_hold_at_once_keeps_every_turn_and_its_landmarks() {
    let routine = |script: Script, steps: std::ops::Range<u32>| {
        steps.fold(script, |script, step| {
            let reply: String =
                (0..50).map(|part| format!("Part {part} of step {step} went as it should. ")).collect();
            script.human(&format!("Go on to step {step}.")).reply(&reply)
        })
    };
    let script = routine(opening(), 0..700).human("Wait, drop Redis, because nobody here can run it.");
    let script = (0..4).fold(script, |script, _| script.round("cart.py", "still broken"));
    let script =
        routine(script.run("pytest", "4 passed", false), 700..1400).reply("Carts now survive a restart.");
    let home = holding(&script.transcript());

    let distillate = home.ok(&["distill", &id(1)]).stdout;
    let steps =
        distillate.lines().filter_map(|line| line.strip_prefix("  Go on to step ")?.strip_suffix('.'));
    assert!(steps.map(|step| step.parse::<u32>().unwrap()).eq(0..1400));
    assert_holds(&distillate, &["4 rounds of error and edit in cart.py", "`pytest` reported no error"]);

    let brief: Value = serde_json::from_str(&home.ok(&["brief", &id(1), "--json"]).stdout).unwrap();
    let quoted = |section: &str| -> Vec<&str> {
        let quotes = brief["quotes"].as_array().unwrap().iter().filter(|quote| quote["section"] == section);
        quotes.map(|quote| quote["text"].as_str().unwrap()).collect()
    };
    assert_eq!(quoted("intent")[0], "I want carts to survive a restart of the server.");
    assert!(
        quoted("intent").contains(&"Go on to step 1399.")
            && !quoted("intent").contains(&"Go on to step 700.")
    );
    assert_eq!(quoted("ending"), ["Carts now survive a restart."]);
    assert_holds(brief["markdown"].as_str().unwrap(), &["cart.py x4"]);
}
