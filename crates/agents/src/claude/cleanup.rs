//! When Claude Code deletes a session: some time after its transcript's mtime, unless Claude Desktop holds it.

use std::path::Path;

use serde::Deserialize;

use super::origin::{Origin, origins};
use crate::cleanup::{DAY, ends_soon};
use crate::settings::read;
use crate::{Cleanup, Found};

/// What an organisation sets there overrides the person's own settings.
const MANAGED_SETTINGS: &str = if cfg!(target_os = "macos") {
    "/Library/Application Support/ClaudeCode/managed-settings.json"
} else {
    "/etc/claude-code/managed-settings.json"
};
const USUAL_DAYS: u32 = 30;

pub(super) fn foresee(root: &Path, transcripts: &[&Found]) -> Cleanup {
    #[derive(Deserialize)]
    #[serde(rename_all = "camelCase")]
    struct Settings {
        cleanup_period_days: u32,
    }
    // The client rejects 0, and skips a settings file that it cannot read.
    let days = |path: &Path| Some(read::<Settings>(path)?.cleanup_period_days).filter(|&days| days > 0);
    let days =
        days(Path::new(MANAGED_SETTINGS)).or_else(|| days(&root.join("settings.json"))).unwrap_or(USUAL_DAYS);
    let is_due = |found: &&&Found| {
        found.metadata.modified().is_ok_and(|written| ends_soon(written, DAY * days))
            && origins(&found.path).iter().all(|&origin| origin == Origin::Extension)
    };
    let due = transcripts.iter().filter(is_due).map(|found| found.identity.session.clone()).collect();
    Cleanup { period_days: Some(days), due }
}
