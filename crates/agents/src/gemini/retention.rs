//! Gemini CLI's `general.sessionRetention`, from each place that can set it.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::time::Duration;

use serde_json::Value;

use crate::cleanup::DAY;
use crate::settings::read_commented;

const SYSTEM_SETTINGS: &str = if cfg!(target_os = "macos") {
    "/Library/Application Support/GeminiCli/settings.json"
} else {
    "/etc/gemini-cli/settings.json"
};

/// What the client keeps of one project's sessions.
#[derive(Clone, Copy, Default)]
pub(super) struct Retention {
    pub max_age: Option<Duration>,
    pub max_count: Option<usize>,
}

pub(super) struct Settings {
    system_defaults: Value,
    user: Value,
    system: Value,
    /// From a folder to how far it is trusted.
    trusted_folders: BTreeMap<PathBuf, String>,
}

fn period(text: &str) -> Option<Duration> {
    let (number, unit) = text.split_at_checked(text.len().checked_sub(1)?)?;
    let unit = match unit {
        "h" => DAY / 24,
        "d" => DAY,
        "w" => DAY * 7,
        "m" => DAY * 30,
        _ => return None,
    };
    unit.checked_mul(number.parse().ok().filter(|&number| number > 0)?)
}

fn named_by(variable: &str) -> Option<PathBuf> {
    std::env::var_os(variable).filter(|path| !path.is_empty()).map(PathBuf::from)
}

impl Settings {
    pub(super) fn of(root: &Path) -> Settings {
        let system = named_by("GEMINI_CLI_SYSTEM_SETTINGS_PATH").unwrap_or(SYSTEM_SETTINGS.into());
        let defaults = named_by("GEMINI_CLI_SYSTEM_DEFAULTS_PATH")
            .unwrap_or(system.with_file_name("system-defaults.json"));
        Settings {
            system_defaults: read_commented(&defaults).unwrap_or_default(),
            user: read_commented(&root.join("settings.json")).unwrap_or_default(),
            system: read_commented(&system).unwrap_or_default(),
            trusted_folders: read_commented(&root.join("trustedFolders.json")).unwrap_or_default(),
        }
    }

    /// For a project with no settings of its own.
    pub(super) fn usual(&self) -> Retention {
        self.retention(&Value::Null).unwrap_or_default()
    }

    /// A project's own settings count only while it is trusted. Where no rule says, an editor or a variable may, so
    /// either retention can apply.
    pub(super) fn possible_in(&self, project: &Path) -> Vec<Retention> {
        let Some(own) = read_commented(&project.join(".gemini/settings.json")) else {
            return vec![self.usual()];
        };
        let own = self.retention(&own).unwrap_or_default();
        match self.trusts(project) {
            Some(true) => vec![own],
            Some(false) => vec![self.usual()],
            None => vec![own, self.usual()],
        }
    }

    fn value<'a>(&'a self, project: &'a Value, pointer: &str) -> Option<&'a Value> {
        [&self.system, project, &self.user, &self.system_defaults]
            .into_iter()
            .find_map(|it| it.pointer(pointer))
    }

    fn trusts(&self, project: &Path) -> Option<bool> {
        if self.value(&Value::Null, "/security/folderTrust/enabled").is_some_and(|enabled| enabled == false) {
            return Some(true);
        }
        let covers = |(folder, level): &(&PathBuf, &String)| match level.as_str() {
            "TRUST_PARENT" => folder.parent().is_some_and(|parent| project.starts_with(parent)),
            _ => project.starts_with(folder),
        };
        let rules = self.trusted_folders.iter().filter(covers);
        let (_, level) = rules.max_by_key(|(folder, _)| folder.as_os_str().len())?;
        Some(level != "DO_NOT_TRUST")
    }

    /// `None` if the cleanup is off, as it also is when the client finds fault with a value.
    fn retention(&self, project: &Value) -> Option<Retention> {
        let value = |key| self.value(project, &format!("/general/sessionRetention/{key}"));
        if value("enabled").is_some_and(|enabled| enabled == false) {
            return None;
        }
        let least = value("minRetention").and_then(Value::as_str).and_then(period).unwrap_or(DAY);
        let max_age = match value("maxAge").map_or(Some("30d"), Value::as_str) {
            None | Some("") => None,
            Some(age) => Some(period(age).filter(|&age| age >= least)?),
        };
        let max_count = value("maxCount").and_then(Value::as_f64);
        if max_count.is_some_and(|count| count < 1.0) {
            return None;
        }
        Some(Retention { max_age, max_count: max_count.map(|count| count.ceil() as usize) })
    }
}
