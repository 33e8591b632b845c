//! When Claude Code deletes a session: some time after its transcript's mtime, unless Claude Desktop holds it.

use std::path::Path;
use std::time::SystemTime;

use serde::Deserialize;

use super::origin::{Origin, origins, release_marker};
use crate::cleanup::{DAY, ends_soon};
use crate::settings::read;
use crate::{Cleanup, Found};

/// What an organisation sets there overrides the person's own settings.
pub(super) const MANAGED_SETTINGS: &str = if cfg!(target_os = "macos") {
    "/Library/Application Support/ClaudeCode/managed-settings.json"
} else {
    "/etc/claude-code/managed-settings.json"
};
/// The same for the app, on Linux.
const MANAGED_APP_SETTINGS: &str = "/etc/claude-desktop/managed-settings.json";
const USUAL_DAYS: u32 = 30;

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase")]
struct Settings {
    cleanup_period_days: Option<u32>,
    /// 0 is for ever.
    desktop_session_cleanup_period_days: Option<u32>,
}

/// By these the app itself deletes idle sessions.
#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase")]
struct AppSettings {
    code_session_retention_days: Option<u32>,
    cowork_session_retention_days: Option<u32>,
}

struct Policy {
    days: u32,
    /// The period for the app's sessions, if they have one.
    desktop_days: Option<u32>,
    app: AppSettings,
}

impl Settings {
    /// The client skips a file that it cannot read, or whose period is 0.
    fn at(path: &Path) -> Settings {
        read(path).filter(|it: &Settings| it.cleanup_period_days != Some(0)).unwrap_or_default()
    }
}

impl Policy {
    fn new(managed: Settings, own: Settings, app: AppSettings) -> Policy {
        if let Some(days) = managed.cleanup_period_days {
            return Policy { days, desktop_days: Some(days), app };
        }
        let days = own.cleanup_period_days.unwrap_or(USUAL_DAYS);
        let cap = managed.desktop_session_cleanup_period_days.or(own.desktop_session_cleanup_period_days);
        Policy { days, desktop_days: cap.filter(|&cap| cap > 0).map(|cap| cap.max(days)), app }
    }

    fn is_due(&self, transcript: &Path, written: SystemTime) -> bool {
        let is_past = |days: Option<u32>| days.is_some_and(|days| days > 0 && ends_soon(written, DAY * days));
        let is_old = is_past(Some(self.days));
        let code_is_past = is_past(self.app.code_session_retention_days);
        let cowork_is_past = is_past(self.app.cowork_session_retention_days);
        // Most transcripts need not be opened.
        if !is_old && !code_is_past && !cowork_is_past {
            return false;
        }
        let origins = origins(transcript);
        let (is_code, is_cowork) = (origins.contains(&Origin::CodeTab), origins.contains(&Origin::Cowork));
        if !is_code && !is_cowork {
            return is_old;
        }
        (is_code && code_is_past)
            || (is_cowork && cowork_is_past)
            || is_past(self.desktop_days)
            || (is_old && self.is_released(transcript))
    }

    /// Deleting a session in the app ends its exemption at once, and archiving it one period later.
    fn is_released(&self, transcript: &Path) -> bool {
        let path = release_marker(transcript);
        let Ok(released) = path.metadata().and_then(|metadata| metadata.modified()) else { return false };
        read::<serde_json::Value>(&path).is_some_and(|marker| marker["reason"] == "delete")
            || ends_soon(released, DAY * self.days)
    }
}

pub(super) fn foresee(root: &Path, transcripts: &[&Found]) -> Cleanup {
    let policy = Policy::new(
        Settings::at(Path::new(MANAGED_SETTINGS)),
        Settings::at(&root.join("settings.json")),
        read(Path::new(MANAGED_APP_SETTINGS)).unwrap_or_default(),
    );
    let mut cleanup = Cleanup { period_days: Some(policy.days), ..Cleanup::default() };
    for found in transcripts {
        if found.metadata.modified().is_ok_and(|written| policy.is_due(&found.path, written)) {
            cleanup.due.insert(found.identity.session.clone());
        }
    }
    cleanup
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Only root could put these settings where the program reads them.
    #[test]
    fn an_organisation_ends_the_exemption() {
        let transcript = tempfile::NamedTempFile::new().unwrap();
        std::fs::write(&transcript, r#"{"entrypoint":"claude-desktop"}"#).unwrap();
        let is_due = |managed, app| {
            let (managed, app) = (serde_json::from_str(managed).unwrap(), serde_json::from_str(app).unwrap());
            Policy::new(managed, Settings::default(), app)
                .is_due(transcript.path(), SystemTime::now() - DAY * 20)
        };
        assert!(!is_due("{}", "{}"));
        assert!(is_due(r#"{"cleanupPeriodDays": 21}"#, "{}"));
        assert!(!is_due(r#"{"cleanupPeriodDays": 60}"#, "{}"));
        assert!(is_due("{}", r#"{"codeSessionRetentionDays": 14}"#));
        assert!(!is_due("{}", r#"{"coworkSessionRetentionDays": 14}"#));
    }
}
