//! `compare`

use serde_json::json;

use crate::blocks::{call, column, shell};
use crate::harness::records::*;
use crate::harness::{Home, Ran};
use crate::trace::exec_command;

const SCOPED: &str = "vitest run cart";
const PREDICATE: &str = "--kind shell --matching vitest|jest --first ^vitest.run.cart$";

fn run_of(commands: &[&str]) -> String {
    let calls = commands.iter().zip(0..).map(|(command, minute)| shell(&id(1), minute, command, "ok"));
    claude_exchange(&id(1), 0, "Fix /work/shop/cart.ts", "Yes") + &calls.collect::<String>()
}

/// Writes the runs as `a0.jsonl` and so on, and returns the arguments that name them.
fn arm(home: &Home, name: &str, runs: &[String]) -> String {
    let names = runs.iter().enumerate().map(|(index, run)| {
        home.write(format!("{name}{index}.jsonl"), run);
        format!(" {name}{index}.jsonl")
    });
    format!("--{name}{}", names.collect::<String>())
}

fn compare(a: &[String], b: &[String], flags: &str) -> Ran {
    let home = Home::new();
    let b = if b.is_empty() { String::new() } else { arm(&home, "b", b) };
    let line = format!("compare {} {b} {flags}", arm(&home, "a", a));
    home.run(&line.split_whitespace().collect::<Vec<_>>())
}

fn confounders(a: &str, b: &str) -> Vec<String> {
    column(&compare(&[a.into()], &[b.into()], "--any x --json").expect(0).json()["confounders"], "what")
}

#[test]
fn a_clean_split_separates_and_each_run_cites_its_deciding_call() {
    let with = vec![run_of(&["ls", SCOPED, "vitest"]); 5];
    let mut without = vec![run_of(&["vitest", SCOPED]).replace(CWD, "/work/other-worktree"); 4];
    without.push(run_of(&["ls"]));

    compare(&with, &without, PREDICATE)
        .expect(0)
        .says("The arms separate: 5/5 against 0/5")
        .says("a0.jsonl:5  vitest run cart")
        .says("b4.jsonl    (no such call)")
        .says("no other difference");
    let report = compare(&with, &without, &format!("{PREDICATE} --json")).json();
    assert_eq!([&report["a"]["hits"], &report["b"]["hits"], &report["b"]["runs"]], [5, 0, 5]);
    assert_eq!((&report["b"]["without_call"], &report["confounders"]), (&json!(1), &json!([])));
}

#[test]
fn a_small_difference_or_too_few_runs_show_nothing() {
    let (hit, miss) = (run_of(&[SCOPED]), run_of(&["jest"]));
    let mostly = [vec![hit.clone(); 4], vec![miss.clone()]].concat();
    compare(&vec![hit.clone(); 5], &mostly, PREDICATE).says("do not separate: 5/5 against 4/5");
    compare(&vec![hit; 2], &vec![miss; 2], PREDICATE).says("Too few runs");
}

#[test]
fn with_one_arm_the_exit_status_says_whether_every_run_met_it() {
    let runs = [run_of(&["build", "test --all", "push"])];
    let cases = [
        ("--first build", 0),
        ("--first test", 3),
        ("--matching test|push --first test", 0),
        ("--last push", 0),
        ("--last test", 3),
        ("--any --all", 0),
        ("--any deploy", 3),
        ("--none deploy", 0),
        ("--none test", 3),
        ("--kind edit,write --none .", 0),
        ("--kind edit --first .", 3),
    ];
    for (flags, code) in cases {
        assert_eq!(compare(&runs, &[], flags).code, Some(code), "{flags}");
    }
}

#[test]
fn one_predicate_serves_both_agents_and_paths_are_relative_to_the_worktree() {
    let codex =
        lines([exec_command("item.completed", "item_0", "bash -lc 'vitest run cart'", "completed", Some(0))]);
    compare(&[codex, run_of(&[SCOPED])], &[], PREDICATE).expect(0);

    let edit =
        [run_of(&[]) + &call(&id(1), 0, "Edit", json!({"file_path": "/work/shop/src/a.ts"}), "", json!({}))];
    compare(&edit, &[], "--kind edit --first ^src/").expect(0);
    compare(&edit, &[], "--kind edit --any shop").expect(3);
}

#[test]
fn whatever_else_differs_is_named_and_withholds_the_conclusion() {
    let run = run_of(&[SCOPED]);
    let changes = [
        ("Fix", "Mend", "first prompt"),
        ("claude-test", "claude-next", "model"),
        ("2.1.0", "2.2.0", "client version"),
        ("\"main\"", "\"next\"", "branch"),
        ("2026-03-01", "2026-03-09", "date"),
    ];
    for (from, to, what) in changes {
        assert_eq!(confounders(&run, &run.replace(from, to)), [what]);
    }
    compare(&vec![run; 5], &vec![run_of(&["jest"]).replace("2.1.0", "2.2.0"); 5], PREDICATE)
        .says("cannot be put down to the change");

    let on = |branch, commit| {
        codex_head(&id(1), json!({"git": {"branch": branch, "commit_hash": commit}}))
            + &codex_exchange(1, "Go", "Done")
    };
    assert_eq!(confounders(&on("main", "abc1234"), &on("main", "def5678")), ["commit"]);
    assert!(confounders(&on("with", "abc1234"), &on("without", "abc1234ff")).is_empty());
}

#[test]
fn a_run_that_never_started_meets_nothing_and_a_script_does_not_stand_for_its_calls() {
    let failed =
        lines([json!({"type": "thread.started", "thread_id": id(1)}), json!({"type": "turn.failed"})]);
    compare(&[failed], &[], "--none rm").expect(3).says("never answered");

    let script =
        json!({"type": "custom_tool_call", "call_id": "call_1", "name": "exec", "input": "run('cat a')"});
    let command =
        json!({"type": "CommandExecution", "id": "exec-1", "command": ["sh", "-c", "cat a"], "exit_code": 0});
    let rollout = codex_head(&id(1), json!({"history_mode": "paginated"}))
        + &lines([
            json!({"type": "response_item", "payload": script}),
            json!({"type": "event_msg", "payload": {"type": "item_completed", "item": command}}),
        ]);
    compare(&[rollout], &[], "--matching cat --first ^cat.a$").expect(0);
}

#[test]
fn wrong_usage_is_pointed_at() {
    let runs = [run_of(&["ls \u{1b}[2J"])];
    compare(&runs, &[], "--first vitest(run").expect(2).says("--first").says("vitest(run\n          ^");
    compare(&runs, &[], "--first a --last b").expect(2);
    compare(&runs, &[], "--kind shell").expect(2);
    compare(&runs, &[], "--b ./a0.jsonl --any a").expect(2).says("twice");
    compare(&runs, &[], "--b gone.jsonl --any a").expect(1).says("gone.jsonl");
    assert!(!compare(&runs, &[], "--any ls").expect(0).stdout.contains('\u{1b}'));
}
