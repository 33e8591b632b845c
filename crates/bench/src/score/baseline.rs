//! What can be had with no effort, to measure the real thing against.

use std::collections::HashSet;

use xscript_query::{Body, Entry};

pub fn distillate(entries: &[Entry]) -> String {
    let text = |entry: &Entry| match &entry.event.body {
        Body::Human { text, .. } | Body::Assistant { text } => Some(text.clone()),
        Body::ToolCall(call) => Some(call.input.chars().take(200).collect()),
        _ => None,
    };
    entries.iter().filter_map(text).collect::<Vec<_>>().join("\n")
}

pub fn words(text: &str) -> HashSet<String> {
    text.split(|it: char| !it.is_alphanumeric())
        .filter(|word| word.len() > 3)
        .map(str::to_lowercase)
        .collect()
}

/// A turn: its session, its line and its words.
pub type Turn = (String, u64, HashSet<String>);

pub fn search(turns: &[Turn], question: &str, limit: usize) -> Vec<(String, u64)> {
    let (wanted, mut turns) = (words(question), turns.iter().collect::<Vec<_>>());
    turns.sort_by_cached_key(|(_, _, words)| std::cmp::Reverse(wanted.intersection(words).count()));
    turns.into_iter().take(limit).map(|(session, line, _)| (session.clone(), *line)).collect()
}
