//! Hands a restored session back to its client.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};

use xscript_agents::{Agent, Root};
use xscript_archive::RestoredSession;
use xscript_query::Session;

use crate::context::Context;
use crate::output::{note, say, text};

const MOST_STEPS: usize = 10;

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
    let about = session.agent.description();
    let is_default_root =
        root.path == context.home.join(about.home_folder) && std::env::var_os(about.root_variable).is_none();
    // A folder of sessions is not the client's root, and the command then names the file.
    let is_below_top = about.tops.iter().any(|top| transcript.starts_with(top));
    let setting = match about.below_variable {
        _ if is_default_root || (about.has_sessions_in_root && !is_below_top) => None,
        _ if root.path.is_file() => about.session_folder_variable.map(|name| (name, &*root.path)),
        Some(_) => root.path.parent().map(|above| (about.root_variable, above)),
        None => Some((about.root_variable, &*root.path)),
    };
    let variable = match setting {
        Some((name, path)) => format!("{name}={} ", text::shell_word(path.to_str()?)?),
        None => String::new(),
    };
    let command = |words: Vec<String>| {
        let words: Vec<String> = words.iter().map(|word| text::shell_word(word)).collect::<Option<_>>()?;
        Some(format!("{variable}{}", words.join(" ")))
    };
    let commands = about.layout.resume(&session.id, &root.path, transcript).into_iter().map(command);
    let change_folder = cwd
        .filter(|cwd| cwd.starts_with('/'))
        .and_then(text::shell_word)
        .map(|cwd| Some(format!("cd {cwd}")));
    Some(change_folder.into_iter().chain(commands).collect::<Option<Vec<_>>>()?.join(" && "))
}

/// Says how the restored sessions that came from an app or an extension get back into its list.
pub fn print_reopening(context: &Context, restored: &[RestoredSession]) -> std::io::Result<()> {
    let mut steps = Vec::new();
    for restored in restored.iter().filter(|it| it.requested && it.in_place && !it.refused) {
        let (Some(session), Some(transcript)) = (&restored.session, &restored.transcript) else { continue };
        // The id is printed as part of commands and links.
        if text::shell_word(&session.id).as_ref() != Some(&session.id) || session.id.starts_with('-') {
            continue;
        }
        let reopening = session.agent.layout().reopening(&session.id, &restored.root.path, transcript);
        if let Some(marker) = reopening.release_marker {
            note!(
                "warning: the app has released {} to the cleanup, which may delete it again; to keep it, remove {}",
                session.id,
                context.show(&marker)
            );
        }
        steps.extend(reopening.step);
    }
    let mut seen = HashSet::new();
    steps.retain(|step| seen.insert(step.clone()));
    for step in steps.iter().take(MOST_STEPS) {
        say!("{step}")?;
    }
    if steps.len() > MOST_STEPS {
        say!("More of them need such a step: `{} restore ID` prints it for one.", context.program())?;
    }
    Ok(())
}

pub fn on_path(program: &str) -> Option<PathBuf> {
    std::env::split_paths(&std::env::var_os("PATH")?)
        .map(|folder| folder.join(program))
        .find(|it| it.is_file())
}

pub fn installed_clients() -> HashMap<Agent, PathBuf> {
    Agent::ALL.iter().filter_map(|&agent| Some((agent, on_path(agent.description().program)?))).collect()
}
