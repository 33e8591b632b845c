//! Tells a session that a program ran for itself, such as a memory plugin's observer, from the person's.
//!
//! No client records this. Editors drive a client just as plugins do, so no one sign is enough.

use serde::{Deserialize, Serialize};

use super::Action;
use crate::BRIEF_FOLDER;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Signs {
    /// The client says that the session is housekeeping of its own.
    pub is_internal: bool,
    /// The client was last run through its SDK, or with no terminal.
    pub is_headless: bool,
    gives_role: bool,
    quotes_session: bool,
    has_worked: bool,
}

impl Signs {
    pub(super) fn first_prompt(&mut self, text: &str) {
        self.gives_role = text.starts_with("You are ");
        self.quotes_session = text.contains("<observed_from_primary_session>");
    }

    pub(super) fn call(&mut self, action: &Action) {
        self.has_worked |=
            matches!(action, Action::Shell { .. } | Action::Edit { .. } | Action::Write { .. });
    }

    pub(super) fn is_background(&self, cwd: &str) -> bool {
        let signs = [self.is_headless, self.gives_role, self.quotes_session, is_folder_of_program(cwd)];
        let is_likely = !self.has_worked && signs.into_iter().filter(|sign| *sign).count() >= 2;
        is_likely || self.is_internal || cwd.contains(BRIEF_FOLDER)
    }
}

/// Whether it is in a hidden folder of a home. Apps also keep the person's worktrees there.
fn is_folder_of_program(cwd: &str) -> bool {
    let parts: Vec<&str> = cwd.split(['/', '\\']).skip(1).take(3).collect();
    let in_home = match parts[..] {
        ["home" | "Users", _, folder] | ["root", folder, ..] => folder,
        _ => return false,
    };
    in_home.starts_with('.') && !cwd.contains("worktree")
}
