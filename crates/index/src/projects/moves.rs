//! Where the person has said that projects are now.

use serde::{Deserialize, Serialize};
use xscript_store::Millis;

use super::folder::Folder;
use crate::SessionRow;

/// The projects at or below one folder are now at another.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Move {
    /// As any system writes it.
    pub old: String,
    /// On this machine.
    pub new: String,
    /// The id of the only session that it applies to.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub session: Option<String>,
    /// It says nothing of the folders below the old one.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub exact: bool,
    /// The moves of one command have the same. Release 0.2.0 did not record it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub said: Option<Said>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Said {
    /// Milliseconds since 1970.
    time: i64,
    machine: String,
}

impl Said {
    pub fn now(machine: &str) -> Said {
        Said { time: Millis::now().0, machine: machine.into() }
    }
}

impl Move {
    pub fn line(&self) -> String {
        serde_json::to_string(self).unwrap_or_default() + "\n"
    }

    /// Where it takes `folder`, if that is at or below its old one.
    pub fn applied_to(&self, folder: &str) -> Option<String> {
        let folder = Folder::new(folder);
        let old = Folder::new(&self.old);
        let new = Folder::new(&self.new);
        let rest = folder.below(&old)?;
        // A project can move into a subfolder of its own, and what is in that has arrived.
        let has_arrived = new != old && new.below(&old).is_some() && folder.below(&new).is_some();
        if has_arrived || (self.exact && !rest.is_empty()) {
            return None;
        }
        Some(new.join(rest).spelled())
    }

    /// Of two that apply to one folder, the more specific has the higher.
    fn closeness(&self) -> usize {
        Folder::new(&self.old).key().len()
    }

    /// A session that began here after the move knew the new state of things. Another machine keeps its old paths.
    fn concerns(&self, session: &SessionRow) -> bool {
        let began_later = |said: &Said| session.started.0 > said.time && session.machine == said.machine;
        self.session.as_ref().is_none_or(|only| *only == session.key.id)
            && !self.said.as_ref().is_some_and(began_later)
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

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn of_session(&self, session: &SessionRow) -> Option<String> {
        let recorded = session.renamed_to.as_ref().or(session.cwd.as_ref())?;
        self.follow(recorded, |step| step.concerns(session))
    }

    /// Where a folder has moved to, whenever it was worked in.
    pub fn of_folder(&self, folder: &str) -> Option<String> {
        self.follow(folder, |step| step.session.is_none())
    }

    /// Whether a session that began in `folder` at that time, on this machine, is of what came after a project that moved.
    pub fn is_reused(&self, folder: &str, began: Millis) -> bool {
        let came_later = |step: &Move| step.said.as_ref().is_none_or(|said| said.time >= began.0);
        self.of_folder(folder).is_some() && self.follow(folder, came_later).is_none()
    }

    /// Of each command's moves only the most specific applies. A later command may name the folder by its first path, to
    /// correct an earlier one, unless that was more specific.
    fn follow(&self, folder: &str, counts: impl Fn(&Move) -> bool) -> Option<String> {
        let mut now: Option<String> = None;
        let mut closeness = 0;
        for command in self.0.chunk_by(|one, next| one.said.is_some() && one.said == next.said) {
            let closest = |from: &str| {
                let steps = command.iter().filter(|step| counts(step) && step.applied_to(from).is_some());
                steps.max_by_key(|step| (step.session.is_some(), step.closeness()))
            };
            let corrects = |step: &&Move| step.session.is_some() || step.closeness() >= closeness;
            if let Some(step) = closest(folder).filter(corrects) {
                closeness = step.closeness();
                now = step.applied_to(folder);
            } else if let Some(from) = &now
                && let Some(step) = closest(from)
            {
                now = step.applied_to(from);
            }
        }
        now
    }
}
