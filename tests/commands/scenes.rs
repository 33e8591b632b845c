//! Starting points that several topics share.

use std::fs;
use std::path::PathBuf;

use crate::harness::Home;
use crate::harness::records::*;

/// A home with one archived Claude Code session of two exchanges: its id and its transcript's path.
pub fn archived() -> (Home, String, PathBuf) {
    let (home, session) = (Home::new(), id(1));
    let path = home.write(claude_path(&session), claude(&session, 0..2));
    home.ok(&["sync"]);
    (home, session, path)
}

/// The same, after the client has deleted the transcript.
pub fn pruned() -> (Home, String, PathBuf) {
    let (home, session, path) = archived();
    fs::remove_file(&path).unwrap();
    (home, session, path)
}

pub fn rollout(thread: &str, prompt: &str) -> String {
    codex_head(thread, serde_json::json!({})) + &codex_exchange(1, prompt, "Done")
}

/// A Claude Code transcript that names a plan.
pub fn with_plan(transcript: &str, slug: &str) -> String {
    transcript.replace("\"cwd\":", &format!("\"slug\":\"{slug}\",\"cwd\":"))
}

/// The ids that `list` gives with these filters, in its order.
pub fn listed_ids(home: &Home, filters: &[&str]) -> Vec<String> {
    let rows = home.json(&[&["list"], filters].concat());
    rows.as_array().unwrap().iter().map(|row| row["id"].as_str().unwrap().to_owned()).collect()
}

pub fn text(path: impl AsRef<std::path::Path>) -> String {
    fs::read_to_string(path).unwrap()
}
