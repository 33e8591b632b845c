//! Damaged lines lose no readable turn.

use serde_json::{Value, json};
use xscript_agents::Agent::Claude;
use xscript_agents::Parser;

use crate::claude::{call, user, with};
use crate::reading::Reading;

fn outline(pieces: &[&[u8]]) -> Vec<String> {
    Reading::of_bytes(Claude, &pieces.concat()).outline()
}

fn prompt(text: &str) -> Vec<u8> {
    user(text).to_string().into_bytes()
}

#[test]
fn padding_is_ignored() {
    let (a, b, c) = (prompt("a"), prompt("b"), prompt("c"));
    let bytes = [b"\xef\xbb\xbf", &a[..], b"\r\n\n\0\0\0", &b, &c, b"\0\nnot json\n[1]\n"].concat();
    let reading = Reading::of_bytes(Claude, &bytes);
    assert_eq!(reading.outline(), ["1 Prompt: a", "3 Prompt: b", "3 Prompt: c"]);
    assert_eq!(reading.summary.unreadable_lines, 2);
}

#[test]
fn a_record_spliced_on_at_any_byte_is_read() {
    let deep = (0..30).fold(json!(["{\"", "a\\", 1]), |inner, _| json!({"in": inner}));
    let cut = call("Edit", json!({"list": [{"type": "text", "text": "x"}, true], "deep": deep})).to_string();
    for end in 0..cut.len() {
        for gap in [&b""[..], b"\0\0"] {
            let cut = &cut.as_bytes()[..end];
            let bytes = [cut, gap, &prompt("a"), cut, gap, &prompt("b"), b"\n"].concat();
            let reading = Reading::of_bytes(Claude, &bytes);
            assert_eq!(reading.outline(), ["1 Prompt: a", "1 Prompt: b"], "cut at {end}");
        }
    }
}

#[test]
fn a_bad_character_costs_only_itself() {
    let bytes = [br#"{"type":"user","message":{"content":"a\ud83d b\ud83d\ude00 "#, &b"\xff\0c\\q\"}}"[..]];
    assert_eq!(outline(&bytes), ["1 Prompt: a\u{fffd} b😀 \u{fffd}c\\q"]);

    let record = call("Bash", json!({"command": "X"})).to_string().replace('X', r"\ud83d");
    let reading = Reading::of_bytes(Claude, record.as_bytes());
    let input: Value = serde_json::from_str(reading.events[0].body.text()).unwrap();
    assert_eq!(input, json!({"command": "\u{fffd}"}));
}

#[test]
fn a_field_of_another_type_costs_only_itself() {
    let odd =
        json!({"timestamp": [], "cwd": 7, "origin": "x", "isMeta": {}, "uuid": false, "toolUseResult": "x"});
    assert_eq!(Reading::of(Claude, &[with(user("a"), odd)]).outline(), ["1 Prompt: a"]);
}

#[test]
fn depth_and_width_neither_overflow_nor_take_long() {
    let around = |value: String| format!(r#"{{"x":{value},"type":"user","message":{{"content":"a"}}}}"#);
    let deep = around("[".repeat(200_000) + &"]".repeat(200_000));
    let wide = around(format!("[{}0]", "0,".repeat(200_000)));
    assert_eq!(outline(&[deep.as_bytes(), wide.as_bytes()]), ["1 Prompt: a", "1 Prompt: a"]);
    for junk in [r#"{"a":"#, r#"{""#, "{", "\\"] {
        assert_eq!(
            outline(&[junk.repeat(50_000).as_bytes(), &prompt("a"), b"\n"]),
            ["1 Prompt: a"],
            "{junk}"
        );
    }
}

#[test]
fn a_torn_last_line_waits_and_a_whole_one_does_not() {
    let bytes = [&prompt("a")[..], b"\n", &prompt("b")].concat();
    let mut parser = Parser::new(Claude);
    parser.feed(&bytes[..bytes.len() - 1], u64::MAX, &mut drop).unwrap();
    let offset = prompt("a").len() + 1;
    assert_eq!((parser.offset(), parser.line()), (offset as u64, 2));
    parser.feed(&bytes[offset..], u64::MAX, &mut drop).unwrap();
    assert_eq!((parser.offset(), parser.summary().human_turns), (bytes.len() as u64, 2));
}
