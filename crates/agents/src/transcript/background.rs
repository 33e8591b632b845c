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
    /// The client was run, at any time, in a way that only a person runs it.
    pub is_interactive: bool,
    is_followed_up: bool,
    gives_role: bool,
    quotes_session: bool,
    has_worked: bool,
}

impl Signs {
    pub(super) fn prompt(&mut self, text: &str, is_first: bool) {
        if is_first {
            self.gives_role = text.starts_with("You are ");
            self.quotes_session = text.contains("<observed_from_primary_session>");
        } else {
            self.is_followed_up = true;
        }
    }

    pub(super) fn call(&mut self, action: &Action) {
        self.has_worked |=
            matches!(action, Action::Shell { .. } | Action::Edit { .. } | Action::Write { .. });
    }

    pub(super) fn is_background(&self, cwd: &str) -> bool {
        let signs = [self.is_headless, self.gives_role, self.quotes_session, is_folder_of_program(cwd)];
        // Of programs, only an observer goes on prompting.
        let is_conversation = self.is_followed_up && !self.quotes_session;
        let is_persons = self.is_interactive || self.has_worked || is_conversation;
        let is_likely = !is_persons && signs.into_iter().filter(|sign| *sign).count() >= 2;
        is_likely || self.is_internal || cwd.contains(BRIEF_FOLDER)
    }
}

/// Whether it is in a hidden folder of a home. Apps also keep the person's worktrees there, and people their settings.
fn is_folder_of_program(cwd: &str) -> bool {
    let parts: Vec<&str> = cwd.split(['/', '\\']).skip(1).take(3).collect();
    let in_home = match parts[..] {
        ["home" | "Users", _, folder] | ["root", folder, ..] => folder,
        _ => return false,
    };
    in_home.starts_with('.') && !matches!(in_home, ".config" | ".dotfiles") && !cwd.contains("worktree")
}
