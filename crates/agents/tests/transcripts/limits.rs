//! Very long lines and texts, and the size of the saved state.

use std::io::{self, BufReader, Read};

use serde_json::json;
use xscript_agents::Agent::Claude;
use xscript_agents::{CLIPPED, LONGEST_LINE, LONGEST_TEXT, Parser};

use crate::claude::{call, reply, user, with};
use crate::reading::{Reading, jsonl};

#[test]
fn an_overlong_line_is_passed_once_and_counted() {
    let length = LONGEST_LINE as u64 + 1;
    let mut parser = Parser::new(Claude);
    parser.feed(BufReader::new(io::repeat(b'x').take(length)), u64::MAX, &mut drop).unwrap();
    assert_eq!(parser.offset(), length);

    let mut lines = Vec::new();
    let rest = jsonl(&[user("still that line"), user("the next")]);
    parser.feed(&rest[..], u64::MAX, &mut |event| lines.push(event.line)).unwrap();
    assert_eq!((lines, parser.summary().overlong_lines, parser.summary().unreadable_lines), (vec![2], 1, 0));
}

#[test]
fn long_texts_are_clipped_between_words() {
    let long = "words ".repeat(LONGEST_TEXT / 5);
    let reading = Reading::of(Claude, &[reply(&long), call("Write", json!({"content": long}))]);
    let input: String = serde_json::from_str(reading.events[1].body.text()).unwrap();
    for text in [reading.events[0].body.text(), &input] {
        assert!(text.len() <= LONGEST_TEXT + CLIPPED.len() && text.ends_with(&format!("words{CLIPPED}")));
    }
}

#[test]
fn a_callback_may_parse_a_large_line_of_its_own() {
    let bytes = jsonl(&[with(user("a"), json!({"image": "A".repeat(5 << 20)}))]);
    let mut inner = 0;
    let mut parse_again = |_| inner += Reading::of_bytes(Claude, &bytes).events.len();
    Parser::new(Claude).feed(BufReader::new(&bytes[..]), u64::MAX, &mut parse_again).unwrap();
    assert_eq!(inner, 1);
}

#[test]
fn the_state_stays_small_and_holds_only_the_title() {
    let mut records = vec![user("The title.")];
    for turn in 0..500 {
        let message = json!({"model": format!("model-{turn}"), "content": "private"});
        let fields =
            json!({"slug": format!("plan-{turn}"), "gitBranch": "b".repeat(turn * 10), "message": message});
        records.extend([user("private"), with(reply(""), fields)]);
    }
    let mut parser = Parser::new(Claude);
    parser.feed(&jsonl(&records)[..], u64::MAX, &mut drop).unwrap();
    let state = serde_json::to_string(&parser).unwrap();
    assert!(state.len() < 2048 && !state.contains("private"), "{state}");
}

#[test]
fn feeding_stops_after_the_line_that_passes_the_limit() {
    let bytes = jsonl(&[user("a"), user("b"), user("c")]);
    let line = bytes.len() as u64 / 3;
    for (until, offset) in [(0, 0), (1, line), (line, line), (line + 1, 2 * line)] {
        let mut parser = Parser::new(Claude);
        parser.feed(BufReader::with_capacity(7, &bytes[..]), until, &mut drop).unwrap();
        assert_eq!(parser.offset(), offset);
    }
}
