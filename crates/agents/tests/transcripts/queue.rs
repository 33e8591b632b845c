//! What was typed while Claude Code worked, in releases that record it only in their queue.

use serde_json::{Value, json};
use xscript_agents::{Agent, Parser, Relay};

use crate::claude::{reply, user, with};
use crate::reading::{Reading, jsonl};

const COMMAND: &str = "<command-message>fire</command-message>";
const NOTIFICATION: &str = "<task-notification>done</task-notification>";

fn enqueue(text: &str) -> Value {
    json!({"type": "queue-operation", "operation": "enqueue", "content": text})
}

fn then(operation: &str) -> Value {
    json!({"type": "queue-operation", "operation": operation})
}

fn attached(text: &str) -> Value {
    json!({"type": "attachment", "attachment": {"type": "queued_command", "prompt": text}})
}

/// The turns after the first. The parser is saved and loaded after each line.
fn turns(version: &str, records: &[Value]) -> Vec<String> {
    let first = with(user("Begin."), json!({"version": version}));
    let (mut parser, mut events) = (Parser::new(Agent::Claude), Vec::new());
    for record in [first].iter().chain(records) {
        let record = with(record.clone(), json!({"version": version}));
        parser.feed(&jsonl(&[record])[..], u64::MAX, &mut |event| events.push(event)).unwrap();
        parser = serde_json::from_str(&serde_json::to_string(&parser).unwrap()).unwrap();
    }
    events.retain(|event| event.body.role() == Some("human"));
    Reading { events, summary: parser.summary().clone() }.outline().split_off(1)
}

#[test]
fn a_message_is_a_turn_where_the_agent_takes_it() {
    let records = [
        enqueue(NOTIFICATION),
        enqueue("/compact"),
        enqueue("/etc/hosts is wrong"),
        enqueue("and so is the port"),
        then("remove"),
        then("remove"),
        then("remove"),
    ];
    assert_eq!(turns("2.1.49", &records), ["6 Queued: /etc/hosts is wrong", "7 Queued: and so is the port"]);
}

#[test]
fn what_left_the_queue_another_way_is_not_taken_for_the_next() {
    for (before, earlier_turns) in [
        (vec![enqueue("taken back"), then("popAll")], 0),
        (vec![enqueue("later"), then("dequeue"), user("later")], 1),
        (vec![enqueue("pwd"), then("dequeue"), reply("Yes.")], 0),
        (vec![enqueue("/fire"), then("dequeue"), user(COMMAND), then("remove")], 0),
        (vec![enqueue("lost at exit"), user("After a resume.")], 1),
    ] {
        let found = turns("2.1.63", &[before, vec![enqueue("now"), then("remove")]].concat());
        assert!(
            found.len() == earlier_turns + 1 && found[earlier_turns].ends_with("Queued: now"),
            "{found:?}"
        );
    }
    let records =
        [enqueue(NOTIFICATION), enqueue("now"), then("dequeue"), user(NOTIFICATION), then("remove")];
    assert_eq!(turns("2.1.15", &records), ["6 Queued: now"]);
}

#[test]
fn a_message_with_an_attachment_is_one_turn() {
    let records = [enqueue("now"), then("remove"), attached("now")];
    assert_eq!(turns("2.1.95", &records), ["3 Queued: now"]);
    assert_eq!(turns("2.1.100", &records), ["4 Queued: now"]);
    assert_eq!(turns("2.1.95", &[enqueue("now"), attached("now"), then("remove")]), ["3 Queued: now"]);
}

#[test]
fn what_the_agent_takes_is_no_command() {
    let typed = || enqueue("/login returns 500");
    assert_eq!(turns("2.1.50", &[typed(), then("remove")]), ["3 Queued: /login returns 500"]);
    let records = [enqueue(NOTIFICATION), then("dequeue"), user(NOTIFICATION), typed(), then("remove")];
    assert_eq!(turns("2.1.50", &records), ["6 Queued: /login returns 500"]);
}

#[test]
fn only_a_message_that_was_never_taken_is_told_as_such() {
    for version in ["2.1.50", "2.1.209"] {
        let records = [
            user("Begin."),
            enqueue("now"),
            then("remove"),
            attached("now"),
            enqueue("later"),
            user("Recorded late."),
            then("dequeue"),
            user("later"),
            enqueue("lost at exit"),
            user("After a resume."),
            enqueue("last"),
        ];
        let reading = Reading::of(Agent::Claude, &records.map(|it| with(it, json!({"version": version}))));
        let untaken = reading.events.iter().filter(|event| event.body.relay() == Some(Relay::Untaken));
        let untaken: Vec<_> = untaken.map(|event| (event.line, event.body.text())).collect();
        assert_eq!(untaken, [(11, "lost at exit"), (11, "last")]);
        assert_eq!(reading.summary.human_turns, 5);
    }
}
