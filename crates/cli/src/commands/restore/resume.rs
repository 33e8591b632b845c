//! Hands a restored session back to its client.

use std::path::Path;
use std::time::Duration;

use xscript_agents::{Agent, Root, list_in_codex_picker};
use xscript_archive::RestoredSession;
use xscript_query::Session;

use super::is_written;
use crate::context::{Context, session_key};
use crate::output::{note, text};

const PICKER_PATIENCE: Duration = Duration::from_secs(15);

/// The shell line that continues a session; `None` if its words cannot be printed safely.
pub fn command(
    context: &Context,
    root: &Root,
    transcript: &Path,
    session: &Session,
    cwd: Option<&str>,
) -> Option<String> {
    // The client would take it for a flag.
    if session.id.starts_with('-') {
        return None;
    }
    let layout = session.agent.layout();
    let is_default_root = root.path == context.home.join(layout.home_folder())
        && std::env::var_os(layout.root_variable()).is_none();
    // A folder of sessions is not the client's root, and the command then names the file.
    let is_below_top = layout.tops().iter().any(|top| transcript.starts_with(top));
    let variable = match is_default_root || (layout.has_sessions_in_root() && !is_below_top) {
        true => String::new(),
        false => format!("{}={} ", layout.root_variable(), text::shell_word(root.path.to_str()?)?),
    };
    let command = |words: Vec<String>| {
        let words: Vec<String> = words.iter().map(|word| text::shell_word(word)).collect::<Option<_>>()?;
        Some(format!("{variable}{}", words.join(" ")))
    };
    let commands = layout.resume(&session.id, &root.path, transcript).into_iter().map(command);
    let change_folder = cwd
        .filter(|cwd| cwd.starts_with('/'))
        .and_then(text::shell_word)
        .map(|cwd| Some(format!("cd {cwd}")));
    Some(change_folder.into_iter().chain(commands).collect::<Option<Vec<_>>>()?.join(" && "))
}

/// Codex resumes a restored thread by its id at once, but lists it only after being asked about it.
pub fn list_in_picker(restored: &[RestoredSession], sessions: &[Session]) {
    let on_path = std::env::split_paths(&std::env::var_os("PATH").unwrap_or_default())
        .map(|folder| folder.join("codex"))
        .find(|it| it.is_file());
    let is_back = |it: &&RestoredSession| {
        it.root.agent == Agent::Codex && it.in_place && it.files.iter().any(|file| is_written(&file))
    };
    let threads: Vec<&RestoredSession> = restored.iter().rev().filter(is_back).collect();
    let Some(codex) = on_path else { return };
    for group in threads.chunk_by(|one, next| one.root == next.root) {
        let named = group.iter().filter_map(|it| it.session.as_ref()).map(|key| {
            (
                key.id.clone(),
                sessions
                    .iter()
                    .find(|session| session_key(session) == *key)
                    .and_then(|session| session.name.clone()),
            )
        });
        if let Err(error) =
            list_in_codex_picker(&codex, &group[0].root.path, &named.collect::<Vec<_>>(), PICKER_PATIENCE)
        {
            note!(
                "Codex's picker may not list it until it has been resumed once: {}",
                text::line(&error.to_string())
            );
        }
    }
}
