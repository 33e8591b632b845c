//! Where the person has said that projects are now.

use serde::{Deserialize, Serialize};

use super::folder::Folder;

/// The projects at or below one folder are now at another.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Move {
    /// As any system writes it.
    pub old: String,
    /// On this machine.
    pub new: String,
    /// The id of the only session that it applies to.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub session: Option<String>,
}

impl Move {
    /// Its line in the store.
    pub fn line(&self) -> String {
        serde_json::to_string(self).unwrap_or_default() + "\n"
    }

    /// Where it takes `folder`, if that is at or below its old one.
    pub fn applied_to(&self, folder: &str) -> Option<String> {
        Some(Folder::new(&self.new).join(Folder::new(folder).below(&Folder::new(&self.old))?).spelled())
    }
}

/// In the order that they were made.
#[derive(Clone, Debug, Default)]
pub struct Moves(Vec<Move>);

impl Moves {
    /// A line that cannot be read costs only itself.
    pub fn parse(stored: &[u8]) -> Moves {
        let text = String::from_utf8_lossy(stored);
        Moves(
            text.trim_start_matches('\u{feff}')
                .lines()
                .filter_map(|line| serde_json::from_str(line).ok())
                .collect(),
        )
    }

    /// Where a folder is now, if it has moved. A later move may name it by any path that it has had, so it can correct
    /// an earlier one.
    pub fn now(&self, folder: &str, session: Option<&str>) -> Option<String> {
        let mut now: Option<String> = None;
        for step in
            self.0.iter().filter(|step| step.session.as_deref().is_none_or(|only| Some(only) == session))
        {
            now = step.applied_to(folder).or_else(|| step.applied_to(now.as_deref()?)).or(now);
        }
        now
    }
}
