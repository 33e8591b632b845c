//! Finds agents' files in a backup of unknown shape.

use std::fs;
use std::path::{Path, PathBuf};

use crate::copies::is_compressed;
use crate::walk::Walk;
use crate::{Agent, Entry, Found, Role, Root, STREAMS, Summary, open_regular};

/// Visits the allow-listed files of a copy of a home, of a root, of part of one, or of single transcripts.
pub fn walk_backup(path: &Path, visit: &mut dyn FnMut(Entry)) {
    match fs::metadata(path) {
        Ok(metadata) if metadata.is_dir() => folder(path, visit),
        Ok(_) => match Agent::ALL.iter().find(|agent| is_database(**agent, path)) {
            Some(&agent) => whole_root(&Root { agent, path: path.to_owned() }, visit),
            None => _ = stray(path, visit),
        },
        Err(error) => visit(Entry::Unreadable(path.to_owned(), error)),
    }
}

fn is_database(agent: Agent, file: &Path) -> bool {
    agent.description().database.is_some_and(|database| !database.list(file).streams.is_empty())
}

fn folder(path: &Path, visit: &mut dyn FnMut(Entry)) {
    let in_home = |&agent: &Agent| Root { agent, path: path.join(agent.description().home_folder) };
    let mut roots: Vec<Root> = Agent::ALL.iter().map(in_home).filter(|root| root.path.is_dir()).collect();
    if roots.is_empty() {
        roots.extend(Agent::ALL.iter().map(|&agent| Root { agent, path: path.to_owned() }).find(is_root));
    } else {
        roots.extend(Agent::ALL.iter().flat_map(|&agent| other_roots(agent, path)));
    }
    if !roots.is_empty() {
        return roots.iter().for_each(|root| whole_root(root, visit));
    }
    let mut entries: Vec<_> = match fs::read_dir(path).and_then(Iterator::collect) {
        Ok(entries) => entries,
        Err(error) => return visit(Entry::Unreadable(path.to_owned(), error)),
    };
    entries.sort_by_key(fs::DirEntry::file_name);
    let (folders, files): (Vec<_>, Vec<_>) =
        entries.into_iter().partition(|entry| entry.file_type().is_ok_and(|kind| kind.is_dir()));
    let taken: Vec<String> = files.iter().flat_map(|file| stray(&file.path(), visit)).collect();
    for entry in folders.iter().filter(|entry| !taken.iter().any(|name| entry.file_name() == **name)) {
        folder(&entry.path(), visit);
    }
}

/// The folders below `start` that a pattern stands for, in which a `*` is any name.
fn matching(start: &Path, pattern: &str) -> Vec<PathBuf> {
    let children = |path: &PathBuf| path.read_dir().into_iter().flatten().flatten().map(|entry| entry.path());
    let mut paths = vec![start.to_owned()];
    for name in pattern.split('/') {
        paths = match name {
            "*" => paths.iter().flat_map(children).collect(),
            _ => paths.iter().map(|path| path.join(name)).collect(),
        };
    }
    paths.retain(|path| path.is_dir());
    paths.sort();
    paths
}

/// The roots in a copy of a home besides the usual one. Those of an app's tasks come with its folder.
fn other_roots(agent: Agent, home: &Path) -> Vec<Root> {
    let about = agent.description();
    let folders = about.other_homes.iter().chain(about.app.map_or(&[][..], |app| app.folders()));
    folders.map(|folder| Root { agent, path: home.join(folder) }).filter(|root| root.path.is_dir()).collect()
}

fn whole_root(root: &Root, visit: &mut dyn FnMut(Entry)) {
    root.walk(Path::new(""), visit);
    // A copy of an app's folder may have any name.
    let tasks = root.agent.description().app.into_iter().flat_map(|app| app.task_roots());
    for path in tasks.flat_map(|pattern| matching(&root.path, pattern)) {
        Root { agent: root.agent, path }.walk(Path::new(""), visit);
    }
    let Some(database) = root.agent.description().database else { return };
    let listing = database.list(&root.path);
    listing.unreadable.into_iter().for_each(|(path, cause)| visit(Entry::Unreadable(path, cause)));
    let streams = listing.streams.into_iter().filter_map(|stream| Found::of_stream(root, stream));
    streams.for_each(|found| visit(Entry::File(Box::new(found))));
    // A copy that `restore --to` made has them as files.
    let streams = root.path.join(STREAMS);
    if streams.is_dir() {
        folder(&streams, visit);
    }
}

/// Any folder can have a `projects` or a `sessions`; only a transcript in the right place makes it a root.
fn is_root(root: &Root) -> bool {
    let about = root.agent.description();
    let has_database = about.database.is_some_and(|it| !it.holders(&root.path).is_empty());
    let is_of_app = about.app.is_some_and(|app| root.path.join(app.top()).is_dir());
    let mut confirmed = has_database || is_of_app || root.path.ends_with(about.home_folder);
    root.walk(Path::new(""), &mut |entry| {
        if let Entry::File(found) = entry
            && !confirmed
            && about.layout.role(&found.identity.name) == Role::Transcript
        {
            confirmed = about.layout.adopt(&found.path, &head(root.agent, &found.path)).is_some();
        }
    });
    confirmed
}

/// Visits a transcript that lies in no root, with the folders that go with it, and returns their names.
fn stray(file: &Path, visit: &mut dyn FnMut(Entry)) -> Vec<String> {
    let name = file.file_name().unwrap_or_default().to_string_lossy();
    if !name.contains(".json") {
        return Vec::new();
    }
    // Any other `.json` may hold credentials, so only an agent that knows it by its name opens it.
    let head = |agent| if name.contains(".jsonl") { head(agent, file) } else { Summary::default() };
    // Claude Code comes last, because its transcripts may have any name.
    let adopt = |&agent: &Agent| Some((agent, agent.layout().adopt(file, &head(agent))?));
    let Some((agent, relative)) = Agent::ALL.iter().rev().find_map(adopt) else { return Vec::new() };
    let companions = agent.layout().companions(file);
    let mut walk = Walk { agent, visit, followed: Vec::new() };
    for name in &companions {
        let folder = file.with_file_name(name);
        let stat = fs::symlink_metadata(&folder);
        walk.entry(folder, relative.with_file_name(name), stat, &[]);
    }
    walk.entry(file.to_owned(), relative, fs::symlink_metadata(file), &[]);
    companions
}

/// Whether a file that a walk did not recognise holds a transcript of this agent, or may.
pub fn looks_like_transcript(agent: Agent, file: &Path) -> bool {
    is_compressed(&file.to_string_lossy()) || head(agent, file).cwd.is_some()
}

fn head(agent: Agent, file: &Path) -> Summary {
    open_regular(file).and_then(|file| Summary::of_head(agent, file)).unwrap_or_default()
}
