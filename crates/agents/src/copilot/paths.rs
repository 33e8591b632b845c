//! The names that Copilot CLI has given a transcript, from release to release.

use std::path::PathBuf;

pub(super) const SESSIONS: &str = "session-state";
/// Where sessions were before release 0.0.342, each as one JSON document.
pub(super) const HISTORY: &str = "history-session-state";
pub(super) const EVENTS: &str = "events.jsonl";

/// The id in `<id>.jsonl`, as a transcript was called before sessions had folders.
pub(super) fn id_of_flat(file: &str) -> Option<&str> {
    file.strip_suffix(".jsonl").filter(|id| !id.is_empty() && !id.starts_with('.'))
}

/// The id in `session_<id>_<time>.json`.
pub(super) fn id_of_document(file: &str) -> Option<&str> {
    let rest = file.strip_prefix("session_")?.strip_suffix(".json")?;
    rest.split('_').next().filter(|id| !id.is_empty())
}

pub(super) fn transcript_of(session: &str) -> PathBuf {
    [SESSIONS, session, EVENTS].iter().collect()
}
