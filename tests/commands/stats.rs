//! `stats`

use serde_json::{Value, json};

use crate::blocks::*;
use crate::harness::Home;
use crate::harness::records::*;
use crate::scenes::rollout;

/// Sessions, turns, tool calls, responses and output tokens.
fn figures(counts: &Value) -> [u64; 5] {
    ["/sessions", "/human_turns", "/tool_calls", "/responses", "/tokens/output"]
        .map(|field| counts.pointer(field).unwrap().as_u64().unwrap())
}

#[test]
fn a_response_counts_once_across_blocks_versions_and_forks() {
    let (s, fork) = (id(1), id(2));
    let first = claude(&s, 0..1) + &shell(&s, 0, "ls", "");
    let home = holding(&first);
    assert_eq!(figures(&home.json(&["stats"])["total"]), [1, 1, 1, 1, 50]);
    keep(&home, &s, &(claude_stub(&s) + &first + &claude(&s, 1..2)));
    assert_eq!(home.versions(&s).len(), 2);
    keep(&home, &fork, &(copied(&first, &s, &fork) + &claude(&fork, 2..3)));
    assert_eq!(figures(&home.json(&["stats"])["total"]), [2, 3, 1, 3, 60]);
}

#[test]
fn a_response_whose_blocks_are_in_two_versions_has_its_final_count() {
    let s = id(1);
    let home = holding(&claude(&s, 0..1));
    keep(&home, &s, &(claude_stub(&s) + &claude(&s, 0..1) + &shell(&s, 0, "ls", "")));
    assert_eq!(figures(&home.json(&["stats"])["total"]), [1, 1, 1, 1, 50]);
}

#[test]
fn cumulative_counters_count_by_their_growth() {
    let count = |responses: u64| {
        let usage =
            |n: u64| json!({"input_tokens": 100 * n, "cached_input_tokens": 40 * n, "output_tokens": 7 * n});
        let info = json!({"total_token_usage": usage(responses), "last_token_usage": usage(1)});
        lines([
            json!({"timestamp": time(1), "type": "event_msg", "payload": {"type": "token_count", "info": info}}),
        ])
    };
    let (home, a, b) = (Home::new(), id(1), id(2));
    let first = rollout(&a, "One") + &count(1) + &count(1) + &codex_exchange(2, "Two", "Done") + &count(2);
    let fork = continuing(&b, &a, &first) + &count(2) + &codex_exchange(3, "Three", "Done") + &count(3);
    home.write(codex_path(&a), first);
    home.write(codex_path(&b), fork);
    home.ok(&["sync"]);
    let total = &home.json(&["stats"])["total"];
    assert_eq!(figures(total), [2, 3, 0, 3, 21]);
    assert_eq!(total["tokens"], json!({"input": 180, "cache_write": 0, "cache_read": 120, "output": 21}));
}

#[test]
fn every_grouping_adds_up_to_the_same_total() {
    let home = holding(&(claude(&id(1), 0..1) + &claude(&id(1), 1440..1441)));
    home.write(codex_path(&id(2)), rollout(&id(2), "Hello").replace(CWD, "/work/zoo"));
    home.ok(&["sync"]);
    for (by, keys) in [
        ("day", ["2026-03-01", "2026-03-02"]),
        ("project", [CWD, "/work/zoo"]),
        ("agent", ["claude", "codex"]),
        ("model", ["claude-test", "gpt-test"]),
    ] {
        let stats = home.json(&["stats", "--by", by]);
        assert_eq!(column(&stats["rows"], "key"), keys);
        assert_eq!([0, 1].map(|row| figures(&stats["rows"][row])[1]), [2, 1]);
        assert_eq!(figures(&stats["total"]), [2, 3, 0, 2, 10]);
        home.ok(&["stats", "--by", by]).says(keys[1].trim_start_matches("/work/"));
    }
    assert_eq!(figures(&home.json(&["stats", "--since", "2026-03-02"])["total"]), [1, 1, 0, 1, 5]);
    assert_eq!(figures(&home.json(&["stats", "--agent", "pi"])["total"]), [0; 5]);
}
