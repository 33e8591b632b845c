//! Finds the way back into a desktop app's folder, which may have vanished with every task's root in it.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use xscript_agents::{Agent, Root};
use xscript_store::Millis;

use super::group::{Group, Item};
use crate::Settings;

pub(super) fn is_of_app(agent: Agent, item: &Item) -> bool {
    agent.description().app.is_some_and(|app| app.keeps(&item.version.info.file.name))
}

/// A task can go on in a new session, and then each has a record of it. This leaves only the latest.
pub(super) fn drop_superseded(groups: &mut [Group]) {
    let mut latest: HashMap<PathBuf, Millis> = HashMap::new();
    for group in groups.iter() {
        for item in group.items.iter().filter(|item| is_of_app(group.agent, item)) {
            let seen = latest.entry(item.path.clone()).or_insert(item.version.info.seen);
            *seen = item.version.info.seen.max(*seen);
        }
    }
    for group in groups {
        group.items.retain(|item| latest.get(&item.path).is_none_or(|seen| *seen == item.version.info.seen));
    }
}

/// The home folder, if this root lies at its usual place in one.
fn home_of(root: &Root) -> Option<&Path> {
    let usual = Path::new(root.agent.description().home_folder);
    if !root.path.ends_with(usual) {
        return None;
    }
    root.path.ancestors().nth(usual.iter().count())
}

fn known_folders(settings: &Settings, agent: Agent) -> Vec<PathBuf> {
    let folders = agent.description().app.map_or(&[][..], |app| app.folders());
    let mut homes: Vec<&Path> = settings.roots.iter().filter_map(home_of).collect();
    homes.dedup();
    homes.iter().flat_map(|home| folders.iter().map(|folder| home.join(folder))).collect()
}

/// The folder that one of the app's files goes back to. `None` if it is from elsewhere, and the app is not here.
pub(super) fn folder_for(settings: &Settings, agent: Agent, item: &Item) -> Option<Root> {
    let mut known = known_folders(settings, agent);
    if let Some(path) = item.last_root.clone() {
        let last = Root { agent, path };
        if known.contains(&last.path) || settings.roots.contains(&last) {
            return Some(last);
        }
    }
    known.retain(|folder| folder.is_dir());
    // Of two builds, the one that has the account.
    let shared_depth = |folder: &PathBuf| item.path.ancestors().filter(|it| folder.join(it).exists()).count();
    known.into_iter().rev().max_by_key(shared_depth).map(|path| Root { agent, path })
}

/// The root of the task that a group is of, whether or not that is there. `last` is where its files were last seen.
pub(super) fn task_root(settings: &Settings, group: &Group, last: Option<&PathBuf>) -> Option<Root> {
    let (agent, app) = (group.agent, group.agent.description().app?);
    if let Some(last) = last {
        let is_task_in = |folder: &PathBuf| {
            last.strip_prefix(folder).is_ok_and(|within| app.task_root(within).as_deref() == Some(within))
        };
        if known_folders(settings, agent).iter().any(is_task_in) {
            return Some(Root { agent, path: last.clone() });
        }
    }
    let item = group.items.iter().find(|item| is_of_app(agent, item))?;
    Some(Root { agent, path: folder_for(settings, agent, item)?.path.join(app.task_root(&item.path)?) })
}
