//! `search`, ranked and raw, and the index behind it.

use serde_json::{Value, json};

use crate::blocks::*;
use crate::harness::records::*;
use crate::harness::{Home, append, wait_until};
use crate::scenes::*;

#[track_caller]
fn found(home: &Home, arguments: &[&str]) -> Value {
    home.ok(&[&["search", "--json"], arguments].concat()).json()
}

/// A session for each prompt, from `id(1)` on.
fn asked(prompts: &[&str]) -> Home {
    let home = Home::new();
    for (session, prompt) in (1..).map(id).zip(prompts) {
        home.write(claude_path(&session), claude_exchange(&session, 0, prompt, "Done"));
    }
    home.ok(&["sync"]);
    home
}

#[test]
fn no_query_is_a_syntax_error() {
    let home = asked(&["don't use foo-bar with --force"]);
    let long = (0..200).map(|number| format!("\"w{number}\" x{number} ")).collect::<String>();
    let odd =
        ["", " ", "\"", "\"\"", "*", "a AND", "NOT", "NEAR(a b)", "text:x", "^x", "(", "-", "\u{1}\u{2}"];
    for query in odd.into_iter().chain(["é++", "İ#", "\u{301}", "\"ⓐ\"", "🙂", &long]) {
        assert_eq!(found(&home, &["--", query]), json!([]), "{query}");
    }
    for query in ["don't", "foo-bar", "--force", "-foo", "\"foo", "foo* OR", "{text}: foo"] {
        assert_eq!(found(&home, &["--", query])[0]["line"], 1, "{query}");
    }
    assert_eq!(found(&home, &["foo", "--limit", "0"]), json!([]));
    assert_eq!(found(&home, &["foo", "--limit", "18446744073709551615"])[0]["line"], 1);
}

#[test]
fn words_are_found_and_highlighted_in_their_other_forms() {
    let padded = format!("{0} the café {0}", "é🙂".repeat(300));
    let home =
        asked(&["fix parseRetryAfter", &padded, "数据库连接失败", "port it to C++17", "plan C", "rejected"]);
    let cases =
        [(1, "RetryAfter", "RetryAfter"), (2, "cafe", "café"), (3, "连接", "连接"), (4, "C++", "C++")];
    for (number, query, highlighted) in cases.into_iter().chain([(6, "reject", "rejected")]) {
        let hits = found(&home, &[query]);
        assert_eq!(column(&hits, "session"), [id(number)], "{query}");
        let [start, end] = ["start", "end"].map(|it| hits[0]["highlights"][0][it].as_u64().unwrap() as usize);
        assert_eq!(&hits[0]["snippet"].as_str().unwrap()[start..end], highlighted);
    }
}

#[test]
fn quotes_ask_for_a_phrase() {
    let home = asked(&["the connection pool", "pool the connection"]);
    assert_eq!(column(&found(&home, &["connection pool"]), "session").len(), 2);
    assert_eq!(column(&found(&home, &["\"connection pool\""]), "session"), [id(1)]);
    assert_eq!(column(&found(&home, &["connection pool", "size"]), "session"), [id(1)]);
}

#[test]
fn a_hit_is_the_proposal_with_the_reply() {
    let s = id(1);
    let home = holding(
        &(claude_exchange(&s, 0, "Speed up", "I suggest Redis") + &claude_exchange(&s, 1, "Never", "OK")),
    );
    let hits = found(&home, &["where did I reject Redis"]);
    assert_eq!(column(&hits, "snippet"), ["I suggest Redis"]);
    assert_eq!(hits[0]["reply"]["snippet"], "Never");
    home.ok(&["search", "Redis"]).says("Never").says("shop").says("2026");
}

#[test]
fn copies_in_forks_collapse_into_the_original() {
    let (s, fork) = (id(2), id(1));
    let original = claude_exchange(&s, 0, "Use a pelican", "Done");
    let home = holding(&(copied(&original, &s, &fork) + &claude(&fork, 1..2)));
    keep(&home, &s, &original);
    assert_eq!(column(&found(&home, &["pelican"]), "session"), [s]);
}

#[test]
fn one_session_does_not_crowd_out_the_rest() {
    let (home, s) = (asked(&["we might want a pelican for this", "nothing"]), id(9));
    let loud = (0..300).map(|minute| claude_exchange(&s, minute, &format!("pelican {minute}"), "Done"));
    keep(&home, &s, &loud.collect::<String>());
    assert!(column(&found(&home, &["pelican"]), "session").contains(&id(1)));
}

#[test]
fn filters_apply_to_both_kinds_of_search() {
    let home = holding(&claude_exchange(&id(1), 0, "pelican", "Done"));
    let later = pi(&id(2), "pelican", "Done").replace(CWD, "/work/zoo").replace("2026-03-01", "2026-04-01");
    home.write(pi_path(&id(2)), later);
    home.ok(&["sync"]);
    let filters = [
        ("--pruned", 1),
        ("--agent=pi", 2),
        ("--project=zoo", 2),
        ("--since=2026-03-02", 2),
        ("--until=2026-03-01", 1),
    ];
    for (filter, number) in filters {
        assert_eq!(column(&found(&home, &["pelican", filter]), "session"), [id(number)], "{filter}");
        assert_eq!(column(&found(&home, &["--raw", "pelican", filter]), "session"), [id(number)], "{filter}");
    }
}

#[test]
fn the_daemon_s_index_answers_as_a_rebuilt_one_does() {
    let (home, s, path) = archived();
    let daemon = home.daemon(&[]);
    for minute in 2..5 {
        let exchange =
            claude_exchange(&s, minute, &format!("Try bird{minute}"), &format!("A pelican, {minute}"));
        append(&path, exchange + &shell(&s, minute, "make feathers", "ok"));
        wait_until("the new turn is found", || found(&home, &[&format!("bird{minute}")]) != json!([]));
    }
    daemon.terminate();
    let answers = || [found(&home, &["pelican bird3"]), found(&home, &["feathers"]), home.json(&["stats"])];
    let before = answers();
    home.ok(&["reindex"]);
    assert_eq!(answers(), before);
}

#[test]
fn the_index_is_rebuilt_after_the_parsers_change() {
    let (home, s, _) = pruned();
    let before = home.json(&["stats"]);
    rusqlite::Connection::open(home.archive().join("index.sqlite"))
        .unwrap()
        .execute_batch("DELETE FROM placements; UPDATE meta SET value = 0 WHERE key = 'parser_version'")
        .unwrap();
    assert_eq!(found(&home, &["Answer"])[0]["session"], s);
    assert_eq!(home.json(&["stats"]), before);
}

#[test]
fn forgetting_leaves_no_word_in_the_index() {
    let home = asked(&["zqxjvkwpfh", "pelican"]);
    // The index leaves out what a word shares with the one before.
    assert!(home.archive_holds("xjvkwpfh"));
    std::fs::remove_file(home.path.join(claude_path(&id(1)))).unwrap();
    home.ok(&["forget", &id(1), "--yes"]);
    assert!(!home.archive_holds("xjvkwpfh"));
    assert_eq!(found(&home, &["zqxjvkwpfh"]), json!([]));
    assert_eq!(found(&home, &["pelican"])[0]["session"], id(2));
}

#[test]
fn raw_search_covers_tool_output_and_long_lines() {
    let s = id(1);
    let long = format!("{} E4711 {}", "é".repeat(2_200_000), "🙂".repeat(9000));
    let home = holding(&(claude(&s, 0..1) + &shell(&s, 0, "make", &long) + &shell(&s, 1, "make", "E4712")));
    assert_eq!(found(&home, &["E4712"]), json!([]));
    let hits = found(&home, &["--raw", r"E47\d+"]);
    assert_eq!(column(&hits, "citation"), [format!("{s}:4"), format!("{s}:6")]);
    assert!(hits[0]["snippet"].as_str().is_some_and(|it| it.contains("E4711") && it.len() < 300));
    assert_eq!(found(&home, &["--raw", r"(?-u:\xa9)"])[0]["line"], 4);
    assert_eq!(column(&found(&home, &["--raw", "$"]), "citation").len(), 6);
    home.ok(&["show", &format!("{s}:6")]).says("E4712");
    home.run(&["search", "--raw", "("]).expect(2);
}

#[test]
fn a_repeated_command_is_one_hit_and_another_of_its_length_is_a_second() {
    let (home, session, mut transcript) = (Home::new(), id(1), String::new());
    for (minute, command) in (0..).zip(["deploy east", "deploy west", "deploy east"]) {
        transcript += &(claude(&session, minute..minute + 1) + &shell(&session, minute, command, ""));
        home.write(claude_path(&session), &transcript);
        home.ok(&["sync"]);
    }
    let hits = found(&home, &["deploy"]);
    let mut snippets = column(&hits, "snippet");
    snippets.sort();
    assert_eq!(snippets, ["deploy east", "deploy west"]);
}

#[test]
fn a_time_filter_applies_to_the_time_of_the_hit() {
    let (home, s, day) = (Home::new(), id(1), 24 * 60);
    let late = claude_exchange(&s, 4 * day, "Look", "A pelican")
        .replace(r#""cwd":"#, r#""isSidechain":true,"cwd":"#);
    home.write(format!(".claude/projects/-work-shop/{s}/subagents/agent-a1.jsonl"), late);
    keep(
        &home,
        &s,
        &(claude_exchange(&s, 0, "A pelican", "Done") + &claude_exchange(&s, 2 * day, "The pelican", "Done")),
    );
    for (since, until, expected) in
        [(1, 1, Some(":1")), (2, 2, None), (2, 3, Some(":3")), (5, 9, Some("/agent-a1:2")), (6, 9, None)]
    {
        let times = [format!("--since=2026-03-0{since}"), format!("--until=2026-03-0{until}")];
        let expected = Vec::from_iter(expected.map(|place| format!("{s}{place}")));
        for query in [&["pelican"][..], &["--raw", "pelican"]] {
            let hits = found(&home, &[query, &[&times[0], &times[1]]].concat());
            assert_eq!(column(&hits, "citation"), expected, "{query:?} {times:?}");
            assert_eq!(column(&hits, "time").len(), expected.len());
        }
    }
}

#[test]
fn a_higher_limit_gives_the_same_hits_and_then_more() {
    let (home, mut random, mut turns) = (Home::new(), fastrand::Rng::with_seed(1), 0);
    for (number, count) in (1..).zip([150, 90].into_iter().chain([12; 20])) {
        let turn = |minute| {
            let words = "pelican ".repeat(random.usize(1..4)) + &"word ".repeat(random.usize(..30));
            claude_exchange(&id(number), minute, &format!("{words} {number} {minute}"), "Done")
        };
        home.write(claude_path(&id(number)), (0..count).map(turn).collect::<String>());
        turns += count as usize;
    }
    home.ok(&["sync"]);
    for query in [&["pelican word"][..], &["--raw", "pelican"]] {
        let citations =
            |limit: usize| column(&found(&home, &[query, &["-n", &limit.to_string()]].concat()), "citation");
        let all = citations(usize::MAX);
        assert_eq!((all.len(), std::collections::HashSet::<_>::from_iter(&all).len()), (turns, turns));
        for limit in [1, 10, 21, 41, 199, 201, 450] {
            assert_eq!(citations(limit), all[..limit], "{query:?} {limit}");
        }
    }
}
