//! Finds the roots beyond each agent's usual one: other homes, folders of sessions, and those in `config.toml`.

use std::collections::VecDeque;
use std::path::{Path, PathBuf};

use xscript_agents::{Agent, Root, SessionFolder};

use crate::config::Config;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Origin {
    /// Some build of the client keeps a root there.
    Known,
    /// A desktop app keeps files there, once it has run a task.
    App,
    Configured,
}

/// A path or a pattern, and the roots that it stands for now.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Lookout {
    pub agent: Agent,
    pub origin: Origin,
    /// Absolute, or starting with `~`.
    pub pattern: PathBuf,
    pub found: Vec<PathBuf>,
}

fn is_pattern(name: &Path) -> bool {
    name.to_string_lossy().contains(['*', '?'])
}

fn children_matching(folder: &Path, name: &Path) -> Vec<PathBuf> {
    // Only `*` and `?` are special, since brackets occur in real names.
    let pattern = name.to_string_lossy().replace('[', "[[]");
    let Ok(pattern) = glob::Pattern::new(&pattern) else { return Vec::new() };
    let entries = folder.read_dir().into_iter().flatten().flatten();
    let matching = entries.filter(|entry| pattern.matches(&entry.file_name().to_string_lossy()));
    let mut children: Vec<PathBuf> = matching.map(|entry| entry.path()).collect();
    children.sort();
    children
}

impl Lookout {
    fn new(agent: Agent, origin: Origin, pattern: PathBuf, home: &Path) -> Lookout {
        let mut lookout = Lookout { agent, origin, pattern, found: Vec::new() };
        lookout.found = lookout.look(home);
        lookout
    }

    pub fn is_pattern(&self) -> bool {
        is_pattern(&self.pattern)
    }

    pub fn look(&self, home: &Path) -> Vec<PathBuf> {
        let (start, rest) =
            self.pattern.strip_prefix("~").map_or((Path::new(""), &*self.pattern), |rest| (home, rest));
        let mut paths = vec![start.to_owned()];
        for name in rest.components() {
            let name: &Path = name.as_ref();
            paths = match is_pattern(name) {
                true => paths.iter().flat_map(|folder| children_matching(folder, name)).collect(),
                false => paths.iter().map(|folder| folder.join(name)).collect(),
            };
        }
        // A folder that the person named is watched for, and shown, even while it is missing.
        if self.origin == Origin::Known || self.is_pattern() {
            paths.retain(|path| path.is_dir());
        }
        if let (Origin::App, Some(app)) = (self.origin, self.agent.description().app) {
            paths.retain(|path| path.join(app.top()).is_dir());
        }
        paths
    }

    pub fn roots(&self) -> impl Iterator<Item = Root> {
        self.found.iter().map(|path| Root { agent: self.agent, path: path.clone() })
    }
}

pub fn lookouts(config: &Config, home: &Path) -> Vec<Lookout> {
    let mut lookouts = Vec::new();
    for (&agent, patterns) in &config.roots {
        let configured = patterns.iter().map(|pattern| pattern.0.clone());
        lookouts.extend(configured.map(|pattern| Lookout::new(agent, Origin::Configured, pattern, home)));
    }
    for &agent in Agent::ALL {
        let known = agent.description().other_homes.iter().map(|pattern| Path::new("~").join(pattern));
        lookouts.extend(known.map(|pattern| Lookout::new(agent, Origin::Known, pattern, home)));
        let Some(app) = agent.description().app else { continue };
        let folders = app.folders().iter().map(|folder| Path::new("~").join(folder));
        let tasks = folders.clone().flat_map(|folder| app.task_roots().map(|task| folder.join(task)));
        lookouts.extend(tasks.map(|pattern| Lookout::new(agent, Origin::Known, pattern, home)));
        lookouts.extend(folders.map(|folder| Lookout::new(agent, Origin::App, folder, home)));
    }
    lookouts
}

/// The folders that the clients' own settings in these roots send sessions to.
pub fn session_folders(roots: &[Root], home: &Path) -> Vec<Root> {
    let folder_of = |root: &Root| match root.agent.layout().session_folder(&root.path, home)? {
        SessionFolder::Fixed(path) => Some(Root { agent: root.agent, path: path.components().collect() }),
        SessionFolder::InProject(_) => None,
    };
    roots.iter().filter_map(folder_of).collect()
}

/// What `find` makes of the folders at or below `start`, the nearest first. It does not look within a find.
pub fn topmost<T>(
    start: &Path,
    deepest: usize,
    most_folders: usize,
    find: impl Fn(&Path) -> Option<T>,
) -> Vec<T> {
    let mut finds = Vec::new();
    let mut folders = VecDeque::from([(start.to_owned(), 0)]);
    for _ in 0..most_folders {
        let Some((folder, depth)) = folders.pop_front() else { break };
        if let Some(found) = find(&folder) {
            finds.push(found);
        } else if depth < deepest {
            let entries = folder.read_dir().into_iter().flatten().flatten();
            let below = entries.filter(|entry| entry.file_type().is_ok_and(|kind| kind.is_dir()));
            folders.extend(below.take(most_folders).map(|entry| (entry.path(), depth + 1)));
        }
    }
    finds
}

/// Drops the roots that are another name for an earlier one, or that an earlier one reads already.
pub fn distinct(roots: impl IntoIterator<Item = Root>) -> Vec<Root> {
    let mut seen = std::collections::HashSet::new();
    let mut kept: Vec<Root> = Vec::new();
    for root in roots {
        let real = root.path.canonicalize().unwrap_or_else(|_| root.path.clone());
        let about = root.agent.description();
        let is_top = |folder: &Path| {
            let is_named_so = about.tops.iter().any(|top| folder.ends_with(top));
            is_named_so && folder.parent().is_some_and(|above| seen.contains(&(root.agent, above.to_owned())))
        };
        let is_read_already = about.has_sessions_in_root && real.ancestors().any(is_top);
        if !is_read_already && seen.insert((root.agent, real)) {
            kept.push(root);
        }
    }
    kept.sort_by_key(|root| root.agent);
    kept
}
