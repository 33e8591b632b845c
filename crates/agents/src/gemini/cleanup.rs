//! When Gemini CLI deletes a session: by the `lastUpdated` in its transcript, whatever the mtime.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use jiff::Timestamp;
use memchr::memmem;

use super::retention::{Retention, Settings};
use crate::cleanup::{DAY, ends_soon};
use crate::open::{first_bytes, last_bytes};
use crate::{Cleanup, Found, Reach};

/// Room for the records that follow the last `$set` of it.
const TAIL: u64 = 64 << 10;
/// Enough to hold the header, in either format.
pub(super) const HEAD: u64 = 1024;

pub(super) fn foresee(root: &Path, transcripts: &[&Found], reach: Reach) -> Cleanup {
    let settings = Settings::of(root);
    let period_days =
        settings.usual().max_age.and_then(|age| (age.as_secs() / DAY.as_secs()).try_into().ok());
    let mut cleanup = Cleanup { period_days, ..Cleanup::default() };
    let mut due_by_folder: HashMap<&Path, HashSet<PathBuf>> = HashMap::new();
    for found in transcripts {
        let Some(chats) = found.path.parent() else { continue };
        let due = due_by_folder.entry(chats).or_insert_with(|| match found.stated_folder() {
            Some(project) if reach == Reach::Projects => {
                due_in(chats, &settings.possible_in(Path::new(&project)))
            }
            _ => due_in(chats, &[settings.usual()]),
        });
        if due.contains(&found.path) {
            cleanup.due.insert(found.identity.session.clone());
        }
    }
    cleanup
}

/// The transcripts of one project that any of these retentions gives up.
fn due_in(chats: &Path, retentions: &[Retention]) -> HashSet<PathBuf> {
    let mut transcripts: Vec<(SystemTime, PathBuf)> = Vec::new();
    for entry in chats.read_dir().into_iter().flatten().flatten() {
        let path = entry.path();
        let is_json = path.extension().is_some_and(|extension| extension == "json" || extension == "jsonl");
        if is_json && entry.file_name().as_encoded_bytes().starts_with(b"session-") {
            let updated = last_updated(&path).and_then(|time| time.try_into().ok());
            let updated = updated.or_else(|| path.metadata().ok()?.modified().ok());
            transcripts.extend(updated.map(|updated| (updated, path)));
        }
    }
    transcripts.sort();
    let mut due = HashSet::new();
    for (newer, (updated, path)) in transcripts.into_iter().rev().enumerate() {
        let gives_up = |retention: &Retention| {
            retention.max_age.is_some_and(|age| ends_soon(updated, age))
                || retention.max_count.is_some_and(|count| newer >= count)
        };
        if retentions.iter().any(gives_up) {
            due.insert(path);
        }
    }
    due
}

/// The string that follows the last mention of `key`, which has its quotes and its colon.
pub(super) fn last_value<'a>(text: &'a [u8], key: &str) -> Option<&'a str> {
    let rest = &text[memmem::rfind(text, key.as_bytes())? + key.len()..];
    let inside = rest.trim_ascii_start().strip_prefix(b"\"")?;
    str::from_utf8(&inside[..memchr::memchr(b'"', inside)?]).ok()
}

pub(super) fn last_updated(path: &Path) -> Option<Timestamp> {
    let text = if path.extension()? == "json" { first_bytes(path, HEAD) } else { last_bytes(path, TAIL) }?;
    last_value(&text, "\"lastUpdated\":")?.parse().ok()
}
