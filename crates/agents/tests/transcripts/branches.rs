//! Rewound and abandoned branches.

use std::ops::RangeInclusive;

use serde_json::{Value, json};
use xscript_agents::{Agent, Branches};

use crate::claude::{call, replayed, reply, result, user, with};
use crate::codex::{event, item, message};
use crate::reading::jsonl;

fn abandoned(agent: Agent, records: &[Value]) -> Vec<RangeInclusive<u64>> {
    Branches::read(agent, &jsonl(records)[..]).unwrap().abandoned().to_vec()
}

/// Each record comes with the line of its parent, or 0.
fn claude(records: Vec<(u32, Value)>) -> Vec<RangeInclusive<u64>> {
    let link = |(line, (parent, record)): (u32, (u32, Value))| {
        with(
            record,
            json!({"uuid": line.to_string(), "parentUuid": (parent > 0).then(|| parent.to_string())}),
        )
    };
    abandoned(Agent::Claude, &(1..).zip(records).map(link).collect::<Vec<_>>())
}

#[test]
fn a_rewind_abandons_the_earlier_prompt_and_all_below_it() {
    let note = json!({"type": "system", "subtype": "turn_duration"});
    let start = vec![(0, user("a")), (1, reply("b")), (2, note), (3, user("c")), (4, reply("d"))];
    let then = |rest: &[(u32, Value)]| claude([&start, rest].concat());
    assert_eq!(then(&[(2, user("e"))]), [4..=5]);
    assert_eq!(then(&[(0, user("e"))]), [1..=5]);
    assert_eq!(then(&[(3, user("e")), (5, user("back"))]), [6..=6]);
}

#[test]
fn other_forks_of_the_tree_are_not_rewinds() {
    let compaction = json!({"type": "system", "subtype": "compact_boundary", "logicalParentUuid": "6"});
    let records = vec![
        (0, user("a")),
        (1, call("Read", json!({}))),
        (2, call("Read", json!({}))),
        (2, result("first", false)),
        (3, result("second", false)),
        (5, reply("b")),
        (0, with(user("task"), json!({"isSidechain": true}))),
        (0, compaction),
        (8, user("c")),
        (99, user("its parent is lost")),
        (98, user("so is this one's")),
    ];
    assert_eq!(claude(records), []);
    assert_eq!(abandoned(Agent::Claude, &replayed()), []);
}

#[test]
fn pi_lives_on_the_path_to_its_last_entry() {
    let entry = |id: &str, parent: Option<&str>| json!({"type": "message", "id": id, "parentId": parent});
    let entries = [entry("a", None), entry("b", Some("a")), entry("c", Some("a")), entry("e", Some("lost"))];
    assert_eq!(abandoned(Agent::Pi, &entries), [2..=2]);
    assert_eq!(abandoned(Agent::Pi, &crate::pi::session()), []);
}

#[test]
fn codex_rolls_back_whole_turns() {
    let prompt = || item(message("user", "Go."));
    let back = |turns: u32| event(json!({"type": "thread_rolled_back", "num_turns": turns}));
    let notice = item(message("user", "<turn_aborted></turn_aborted>"));
    let records = [prompt(), prompt(), prompt(), notice, back(1), back(1), prompt(), back(0)];
    let branches = Branches::read(Agent::Codex, &jsonl(&records)[..]).unwrap();
    assert_eq!((1..=8).filter(|line| branches.is_abandoned(*line)).collect::<Vec<_>>(), [2, 3, 4, 5, 6]);
}
