//! Reads what `/chat save` wrote. It names no session, so only its turns tell whose it is.

use std::io::{BufReader, Read};

use serde_json::Value;

use crate::transcript::digest::Digest;

/// How the turns begin that the client adds to every conversation.
const OPENINGS: &[&str] = &["<session_context>", "This is the Gemini CLI", "Got it. Thanks for the"];

fn digest(content: &Value) -> Option<u64> {
    let said = content["parts"].as_array()?.iter().filter(|part| part["thought"] != true);
    let said = said.filter_map(|part| part["text"].as_str()).map(str::trim);
    let text: String =
        said.filter(|text| !OPENINGS.iter().any(|opening| text.starts_with(opening))).collect();
    let digest = if content["role"] == "user" { Digest::of_prompt(&text) } else { Digest::of_reply(&text) };
    (!text.is_empty()).then(|| digest.finish())
}

pub(super) fn turns(file: &mut dyn Read) -> Vec<u64> {
    let saved: Value = serde_json::from_reader(BufReader::new(file)).unwrap_or_default();
    // Older releases saved the bare list.
    let history = saved.get("history").unwrap_or(&saved).as_array();
    history.into_iter().flatten().filter_map(digest).collect()
}
