//! Some clients resume a restored session by its id at once, but list it only after being told of it.

use std::collections::HashMap;
use std::io;
use std::time::Duration;

use xscript_agents::{Agent, Announced, Root};
use xscript_index::SessionKey;

use super::{Restore, RestoredFile, RestoredSession};
use crate::{Archive, Error};

const PICKER_PATIENCE: Duration = Duration::from_secs(15);
const EACH_SESSION: Duration = Duration::from_millis(500);

pub struct Untold {
    pub agent: Agent,
    pub cause: io::Error,
}

fn announced(archive: &Archive, request: &Restore, key: &SessionKey) -> Result<Announced, Error> {
    let moved_to = request.folders.get(key).filter(|folder| folder.is_dir());
    Ok(Announced {
        id: key.id.clone(),
        name: archive.index()?.session(key)?.and_then(|row| row.name),
        moved_to: moved_to.map(|folder| folder.to_string_lossy().into_owned()),
    })
}

/// Tells the installed clients of the sessions that are back, or have moved.
pub fn announce(archive: &Archive, request: &Restore, restored: &[RestoredSession]) -> Vec<Untold> {
    let mut by_root: HashMap<&Root, Vec<&SessionKey>> = HashMap::new();
    for restored in restored.iter().rev().filter(|it| it.in_place) {
        let Some(key) = &restored.session else { continue };
        let has_moved = !restored.refused && request.folders.contains_key(key);
        if has_moved || restored.files.iter().any(RestoredFile::is_written) {
            by_root.entry(&restored.root).or_default().push(key);
        }
    }
    let mut untold = Vec::new();
    for (root, keys) in by_root {
        let Some(tell) = root.agent.description().announce else { continue };
        let Some(program) = request.programs.get(&root.agent) else { continue };
        let patience = PICKER_PATIENCE + EACH_SESSION * keys.len() as u32;
        let sessions: Result<Vec<_>, _> = keys.iter().map(|key| announced(archive, request, key)).collect();
        let told = sessions
            .map_err(io::Error::other)
            .and_then(|sessions| tell(program, &root.path, &sessions, patience));
        if let Err(cause) = told {
            untold.push(Untold { agent: root.agent, cause });
        }
    }
    untold
}
