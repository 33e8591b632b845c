//! Which app or extension a thread of Codex came from.

use std::path::Path;

use crate::Reopening;
use crate::open::first_line;
use crate::transcript::json::Index;

/// The header's `source` does not tell, since the terminal client also writes `vscode` there.
fn originator(rollout: &Path) -> Option<String> {
    let line = first_line(rollout)?;
    let mut index = Index::default();
    Some(index.object(&line).ok()?.get("payload").get("originator").word().to_lowercase())
}

pub(super) fn reopening(session: &str, rollout: &Path) -> Reopening {
    let (app, link) = match originator(rollout) {
        Some(name) if name.contains("desktop") => ("The Codex app", "codex://threads"),
        Some(name) if name.contains("vscode") => ("Codex's extension", "vscode://openai.chatgpt/local"),
        _ => return Reopening::default(),
    };
    let step = format!(
        "{app} keeps a list of its own. If the thread is not in it, run `codex resume {session}`, send a message and \
         restart the app, or open {link}/{session}"
    );
    Reopening { step: Some(step), release_marker: None }
}
