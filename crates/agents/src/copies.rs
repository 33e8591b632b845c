//! The names that sync tools, clients and people give to a copy of a transcript.

use crate::layout::is_uuid;

const EXTENSION: &str = ".jsonl";
const UUID_LENGTH: usize = 36;
const MARKS: &[&str] = &["backup", "bak", "conflict", "copy", "old", "orig", "orphaned", "sync-conflict"];
const COMPRESSED: &[&str] = &[".bz2", ".gz", ".xz", ".zip", ".zst"];

/// The name of the transcript that a file of this name is a copy of.
pub(crate) fn original_name(name: &str) -> Option<String> {
    let (stem, after) = name.split_once(EXTENSION)?;
    let is_marked_after = after == "~" || MARKS.iter().any(|mark| after.contains(mark));
    if is_compressed(name) || !(after.is_empty() || is_marked_after) {
        return None;
    }
    let original = &stem[..mark_in(stem).unwrap_or(stem.len())];
    let is_copy = is_marked_after || original.len() < stem.len();
    (is_copy && !original.is_empty()).then(|| format!("{original}{EXTENSION}"))
}

/// Where `.sync-conflict-…`, ` (1)` or the like begins.
fn mark_in(stem: &str) -> Option<usize> {
    let is_mark = |&(at, separator): &(usize, &str)| match separator {
        "." => MARKS.iter().any(|mark| starts_with_word(&stem[at + 1..], mark)),
        // A space may be part of a name that somebody chose.
        _ => stem.get(at.saturating_sub(UUID_LENGTH)..at).is_some_and(is_uuid),
    };
    stem.match_indices(['.', ' ']).find(is_mark).map(|(at, _)| at)
}

fn starts_with_word(text: &str, word: &str) -> bool {
    text.strip_prefix(word).is_some_and(|rest| !rest.starts_with(char::is_alphabetic))
}

pub(crate) fn is_compressed(name: &str) -> bool {
    COMPRESSED.iter().any(|ending| name.ends_with(ending))
}

/// Whether a file is being written under this name, to be renamed. Programs put a process id or a random number beside
/// the `.tmp`, which tells theirs from a person's `nginx.conf.tmpl` or `notes.tmp.md`.
pub(crate) fn is_temporary(name: &str) -> bool {
    let is_number = |text: &str| {
        let is_hex = text.bytes().all(|byte| byte.is_ascii_hexdigit() || b".-".contains(&byte));
        is_hex && (text.len() >= 8 || text.starts_with(|first: char| first.is_ascii_digit()))
    };
    // Every file is asked about, and `contains` is several times as fast as a split.
    if !name.contains(".tmp") {
        return false;
    }
    match name.rsplit_once(".tmp") {
        Some((before, "")) => before.rsplit_once('.').is_some_and(|(_, last)| is_number(last)),
        Some((_, after)) => after.strip_prefix(['.', '-']).is_some_and(is_number),
        None => false,
    }
}

/// Whether a name that is not on the allow-list could be a transcript's all the same.
pub(crate) fn may_be_transcript(name: &str) -> bool {
    name.contains(EXTENSION) && !name.ends_with(".tmp") && !is_temporary(name) && !name.starts_with('.')
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn copies_are_told_from_other_sessions_and_side_files() {
        let id = "11111111-0000-4000-8000-000000000001";
        let copies = [
            ".sync-conflict-20261201-101500-ABCDEFG.jsonl",
            ".orphaned-1766000000000-a1b2c3.jsonl",
            " (Desk's conflicted copy 2026-12-01).jsonl",
            " 2.jsonl",
            ".jsonl.conflict.20261201-101600",
            ".jsonl.bak",
            ".jsonl~",
        ];
        for ending in copies {
            assert_eq!(original_name(&format!("{id}{ending}")), Some(format!("{id}.jsonl")), "{ending}");
        }
        for ending in [".jsonl", "-worker.jsonl", ".original-plan.jsonl", ".jsonl.lock", ".jsonl.bak.gz"] {
            assert_eq!(original_name(&format!("{id}{ending}")), None, "{ending}");
        }
        assert_eq!(original_name("my old plan.jsonl"), None);
    }
}
