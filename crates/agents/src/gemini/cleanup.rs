//! When Gemini CLI deletes a session: some time after the `lastUpdated` in its transcript, whatever the mtime.

use std::io::{Read, Seek, SeekFrom};
use std::path::Path;

use jiff::Timestamp;
use memchr::memmem;
use serde_json::Value;

use crate::cleanup::{DAY, ends_soon};
use crate::settings::read;
use crate::{Cleanup, Found, Reach, open_regular};

const USUAL_DAYS: u32 = 30;
/// Room for the records that follow the last `$set` of it.
const TAIL: u64 = 64 << 10;
const HEAD: u64 = 1024;

pub(super) fn foresee(root: &Path, transcripts: &[&Found], _reach: Reach) -> Cleanup {
    let Some(days) = retention_days(root) else { return Cleanup::default() };
    let mut cleanup = Cleanup { period_days: Some(days), ..Cleanup::default() };
    for found in transcripts {
        let updated = last_updated(&found.path)
            .and_then(|time| time.try_into().ok())
            .or(found.metadata.modified().ok());
        if updated.is_some_and(|updated| ends_soon(updated, DAY * days)) {
            cleanup.due.insert(found.identity.session.clone());
        }
    }
    cleanup
}

fn retention_days(root: &Path) -> Option<u32> {
    let settings: Value = read(&root.join("settings.json")).unwrap_or_default();
    let retention = &settings["general"]["sessionRetention"];
    (retention["enabled"] != false)
        .then(|| retention["maxAge"].as_str().and_then(days_in).unwrap_or(USUAL_DAYS))
}

fn days_in(age: &str) -> Option<u32> {
    let (number, unit) = age.split_at_checked(age.len().checked_sub(1)?)?;
    let number: u32 = number.parse().ok()?;
    match unit {
        "h" => Some(number / 24),
        "d" => Some(number),
        "w" => number.checked_mul(7),
        "m" => number.checked_mul(30),
        _ => None,
    }
}

/// The string that follows the last mention of `key`, which has its quotes and its colon.
pub(super) fn last_value<'a>(text: &'a [u8], key: &str) -> Option<&'a str> {
    let rest = &text[memmem::rfind(text, key.as_bytes())? + key.len()..];
    let inside = rest.trim_ascii_start().strip_prefix(b"\"")?;
    str::from_utf8(&inside[..memchr::memchr(b'"', inside)?]).ok()
}

/// Enough to hold the header, in either format.
pub(super) fn head_of(path: &Path) -> Option<Vec<u8>> {
    let mut head = Vec::new();
    open_regular(path).ok()?.take(HEAD).read_to_end(&mut head).ok()?;
    Some(head)
}

pub(super) fn last_updated(path: &Path) -> Option<Timestamp> {
    let time_in = |text: &[u8]| last_value(text, "\"lastUpdated\":")?.parse().ok();
    if path.extension()? == "json" {
        return time_in(&head_of(path)?);
    }
    let mut file = open_regular(path).ok()?;
    file.seek(SeekFrom::Start(file.metadata().ok()?.len().saturating_sub(TAIL))).ok()?;
    let mut tail = Vec::new();
    file.take(TAIL).read_to_end(&mut tail).ok()?;
    time_in(&tail)
}
