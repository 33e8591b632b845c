//! Shortens what the person pasted, and leaves what they typed.

use std::collections::{HashMap, HashSet};
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};

use crate::item::Place;

/// A shorter repeat costs about as much as the pointer to it.
const SHORTEST_REPEAT: usize = 200;
const LONGEST_LOG_LINES: usize = 60;
/// Kept at each end of a log: the question is at one, and the error often at the other.
const END_LINES: usize = 15;
/// Nobody types this much.
const LONGEST_TEXT: usize = 32 << 10;
const MOST_LINES_KNOWN: usize = 100_000;

/// The hashes of the lines of earlier turns, with where each was first seen.
#[derive(Default)]
pub(crate) struct Pastes(HashMap<u64, Place>);

/// Stands for a text that need only be known again.
pub(crate) fn hash(text: &str) -> u64 {
    BuildHasherDefault::<DefaultHasher>::new().hash_one(text)
}

/// The lines of a log differ mostly in their numbers, or start alike.
pub(crate) fn shape(line: &str) -> String {
    line.trim().chars().filter(|it| !it.is_ascii_digit()).take(8).collect()
}

fn is_log(lines: &[String]) -> bool {
    let filled: Vec<_> = lines.iter().filter(|line| !line.trim().is_empty()).collect();
    filled.iter().map(|line| shape(line)).collect::<HashSet<_>>().len() * 3 <= filled.len()
}

impl Pastes {
    pub(crate) fn shorten(&mut self, text: &str, place: &Place) -> String {
        let lines: Vec<&str> = text.lines().collect();
        let is_known = |line: &&str| line.trim().is_empty() || self.0.contains_key(&hash(line));
        let mut kept = Vec::new();
        for run in lines.chunk_by(|one, next| is_known(one) == is_known(next)) {
            let first = run.iter().find_map(|line| self.0.get(&hash(line)));
            match first.filter(|_| run.iter().map(|line| line.len() + 1).sum::<usize>() >= SHORTEST_REPEAT) {
                Some(first) => kept.push(format!("[… the same text as at {first}]")),
                None => kept.extend(run.iter().map(|line| (*line).to_owned())),
            }
        }
        for line in lines.into_iter().filter(|line| !line.trim().is_empty()) {
            if self.0.len() >= MOST_LINES_KNOWN {
                self.0.clear();
            }
            self.0.entry(hash(line)).or_insert_with(|| place.clone());
        }
        let middle = END_LINES..kept.len().saturating_sub(END_LINES);
        if kept.len() > LONGEST_LOG_LINES && is_log(&kept[middle.clone()]) {
            let mark = format!("[… {} lines of a log left out; all of it is at {place}]", middle.len());
            kept.splice(middle, [mark]);
        }
        let mut text = kept.join("\n");
        if text.len() > LONGEST_TEXT {
            let middle = text.floor_char_boundary(LONGEST_TEXT / 8)
                ..text.ceil_char_boundary(text.len() - LONGEST_TEXT / 8);
            let mark = format!("\n[… {} bytes left out; all of it is at {place}]\n", middle.len());
            text.replace_range(middle, &mark);
        }
        text
    }
}
