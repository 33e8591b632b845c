//! Reads what `/chat save` wrote. It names no session, so only its turns tell whose it is.

use std::io::{BufReader, Read};

use serde::Deserialize;

use crate::transcript::digest::Digest;

/// How the turns begin that the client adds to every conversation.
const OPENINGS: &[&str] = &["<session_context>", "This is the Gemini CLI", "Got it. Thanks for the"];

#[derive(Deserialize)]
#[serde(untagged)]
enum Saved {
    Current { history: Vec<Content> },
    Older(Vec<Content>),
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Content {
    role: String,
    parts: Vec<Part>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Part {
    text: String,
    thought: bool,
}

fn digest(content: &Content) -> Option<u64> {
    let said = content.parts.iter().filter(|part| !part.thought).map(|part| part.text.trim());
    let text: String =
        said.filter(|text| !OPENINGS.iter().any(|opening| text.starts_with(opening))).collect();
    let digest = if content.role == "user" { Digest::of_prompt(&text) } else { Digest::of_reply(&text) };
    (!text.is_empty()).then(|| digest.finish())
}

pub(super) fn turns(file: &mut dyn Read) -> Vec<u64> {
    match serde_json::from_reader(BufReader::new(file)) {
        Ok(Saved::Current { history } | Saved::Older(history)) => history.iter().filter_map(digest).collect(),
        Err(_) => Vec::new(),
    }
}
