//! Which sessions a saved chat is of.

use std::collections::BTreeSet;
use std::path::Path;

use xscript_agents::{Agent, Role};
use xscript_index::Index;

use crate::Error;

/// The ids of the archived sessions that hold more than half of the turns of the saved chat at `path`.
pub(crate) fn users_of_saved_chat(
    index: &Index,
    agent: Agent,
    path: &Path,
    turns: &[u64],
) -> Result<BTreeSet<String>, Error> {
    let mut users = BTreeSet::new();
    let Some(folder) = agent.layout().project_folder_of(path).filter(|_| !turns.is_empty()) else {
        return Ok(users);
    };
    for (file, version, _) in
        index.catalog().versions_with_in_path(agent.name(), &format!("{}/", folder.display()))?
    {
        if agent.layout().role(&file.name) == Role::Transcript && !users.contains(&file.session) {
            let held = index.turns_in(&[version])?;
            if 2 * turns.iter().filter(|turn| held.has(**turn)).count() > turns.len() {
                users.insert(file.session);
            }
        }
    }
    Ok(users)
}
