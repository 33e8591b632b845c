//! What holds for any transcript, damaged or not.

use std::io::BufReader;

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::test_runner::RngSeed;
use serde_json::{Value, json};
use xscript_agents::{Agent, Body, Branches, Detail, Parser};

use crate::reading::{Reading, jsonl};
use crate::{claude, codex, pi};

const DAMAGE: &[&[u8]] =
    &[b"", b"\0\0", b"\"", b"\\", b"\\ud83d", b"{\"", b"}", b"[", b"\r\n", b"\xff", b"\xef\xbb\xbf"];

/// A sample transcript in which a few stretches are replaced by damage.
fn transcripts() -> impl Strategy<Value = (Agent, Vec<u8>)> {
    let samples = vec![
        (Agent::Claude, jsonl(&claude::session())),
        (Agent::Claude, jsonl(&claude::replayed())),
        (Agent::Codex, jsonl(&codex::legacy())),
        (Agent::Codex, jsonl(&codex::paginated())),
        (Agent::Codex, jsonl(&codex::code_mode())),
        (Agent::Codex, jsonl(&codex::subagent())),
        (Agent::Pi, jsonl(&pi::session())),
    ];
    let edits = vec((any::<Index>(), 0..40_usize, select(DAMAGE)), 0..5);
    (select(samples), edits, any::<bool>()).prop_map(|((agent, mut bytes), edits, is_one_line)| {
        for (at, length, damage) in edits {
            let at = at.index(bytes.len());
            bytes.splice(at..bytes.len().min(at + length), damage.iter().copied());
        }
        bytes.retain(|byte| !is_one_line || *byte != b'\n');
        bytes.push(b'\n');
        (agent, bytes)
    })
}

fn in_sittings(agent: Agent, bytes: &[u8], ends: impl Iterator<Item = usize>, buffer: usize) -> Reading {
    let (mut parser, mut events) = (Parser::new(agent), Vec::new());
    for end in ends.chain([bytes.len()]) {
        let input = BufReader::with_capacity(buffer, &bytes[parser.offset() as usize..end]);
        parser.feed(input, u64::MAX, &mut |event| events.push(event)).unwrap();
        parser = serde_json::from_str(&serde_json::to_string(&parser).unwrap()).unwrap();
    }
    assert_eq!(parser.offset(), bytes.len() as u64);
    Reading { events, summary: parser.summary().clone() }
}

fn values() -> impl Strategy<Value = Value> {
    let text = || vec(any::<char>(), 0..8).prop_map(String::from_iter);
    let leaves =
        prop_oneof![Just(Value::Null), any::<i64>().prop_map(Value::from), text().prop_map(Value::from)];
    leaves.prop_recursive(12, 40, 3, move |inner| {
        prop_oneof![
            vec(inner.clone(), 0..3).prop_map(Value::from),
            vec((text(), inner), 0..3).prop_map(Value::from_iter)
        ]
    })
}

#[test]
fn feeding_byte_by_byte_changes_nothing() {
    let bytes = jsonl(&codex::code_mode());
    assert_eq!(
        in_sittings(Agent::Codex, &bytes, 0..bytes.len(), 64),
        Reading::of_bytes(Agent::Codex, &bytes)
    );
}

proptest! {
    #![proptest_config(ProptestConfig {
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn sittings_change_nothing((agent, bytes) in transcripts(), cuts in vec(any::<(Index, bool)>(), 0..8), buffer in 1..300_usize) {
        // Half of the cuts fall after a brace, where a line may look complete.
        let place = |(cut, seeks_brace): &(Index, bool)| {
            let cut = cut.index(bytes.len());
            cut + bytes[cut..].windows(2).position(|pair| *seeks_brace && pair == b"}{").map_or(0, |brace| brace + 1)
        };
        let mut ends: Vec<_> = cuts.iter().map(place).collect();
        ends.sort();
        prop_assert_eq!(in_sittings(agent, &bytes, ends.into_iter(), buffer), Reading::of_bytes(agent, &bytes));
    }

    #[test]
    fn detail_changes_only_the_text_that_it_leaves_out((agent, bytes) in transcripts()) {
        let (full, brief) = (Reading::of_bytes(agent, &bytes), Reading::at(Detail::Conversation, agent, &bytes));
        prop_assert_eq!(&full.summary, &brief.summary);
        prop_assert_eq!(full.events.len(), brief.events.len());
        for (full, brief) in full.events.iter().zip(&brief.events) {
            match full.body {
                _ if full.body.relay().is_some() => prop_assert_eq!(full, brief),
                Body::ToolResult(_) if full == brief => {}
                Body::Injected { .. } | Body::Thinking { .. } | Body::ToolResult(_) => prop_assert_eq!(brief.body.text(), ""),
                _ => prop_assert_eq!(full, brief),
            }
        }
    }

    #[test]
    fn any_agents_parser_survives_and_gives_valid_input((_, bytes) in transcripts(), agent in select(Agent::ALL)) {
        Branches::read(agent, &bytes[..]).unwrap();
        for event in Reading::of_bytes(agent, &bytes).events {
            if let Body::ToolCall(call) = event.body {
                prop_assert!(serde_json::from_str::<Value>(&call.input).is_ok(), "{}", call.input);
            }
        }
    }

    #[test]
    fn json_is_read_as_serde_json_wrote_it(value in values(), text in vec(any::<char>(), 0..20)) {
        let (text, input) = (format!("a{}z", String::from_iter(text)), json!({"value": value}));
        let reading = Reading::of(Agent::Claude, &[claude::reply(&text), claude::call("Any", input.clone())]);
        prop_assert_eq!(reading.events[0].body.text(), text);
        prop_assert_eq!(serde_json::from_str::<Value>(reading.events[1].body.text()).unwrap(), input);
    }
}
