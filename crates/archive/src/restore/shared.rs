//! Chooses the files of no session, such as plans and a project's memory, that a restore writes.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::path::PathBuf;

use xscript_agents::Agent;
use xscript_catalog::Version;
use xscript_index::IndexedFile;
use xscript_store::{FileKey, Unpacker};

use super::group::{Group, Item, Need, items_of};
use crate::{Archive, Error, Restore, Selection};

/// The file as it last was in `root`. Two roots can each have a file of this name, and neither must get the other's.
fn items_in(file: &IndexedFile, root: Option<&PathBuf>) -> Vec<Item> {
    let has_several_roots = file.places.iter().any(|it| it.sighting.root != file.places[0].sighting.root);
    let place = file.places.iter().rfind(|place| Some(&place.sighting.root) == root);
    match place.map(|place| &place.sighting) {
        Some(sighting) if has_several_roots => {
            let Some(mut version) = file.version(sighting.version).cloned() else { return Vec::new() };
            version.info.size = sighting.size;
            let in_root = |item| Item { last_root: root.cloned(), ..item };
            items_of(file, &version, Need::Anything).into_iter().map(in_root).collect()
        }
        None if root.is_some() && !file.places.is_empty() => Vec::new(),
        _ => file.best().map_or(Vec::new(), |version| items_of(file, version, Need::Anything)),
    }
}

/// The files of no session in folders that a marker gives to a project. One folder can have been several projects'.
#[derive(Default)]
struct Marked {
    /// By the project's path and the name within its folder, as they last were while that was the project's.
    items: BTreeMap<(Agent, String), BTreeMap<PathBuf, Item>>,
    files: HashSet<FileKey>,
}

impl Marked {
    fn sort_out(&mut self, archive: &Archive, agent: Agent, unpacker: &mut Unpacker) -> Result<(), Error> {
        for file in archive.index()?.shared_files(agent.name(), "")? {
            let mut by_folder: HashMap<String, Vec<&Version>> = HashMap::new();
            for version in &file.versions {
                if let Some(folder) = archive.catalog.marked_folder(&file.key, version.info.id, unpacker)? {
                    by_folder.entry(folder).or_default().push(version);
                }
            }
            for (folder, versions) in by_folder {
                let best = file.best_of(versions.into_iter());
                let Some(item) = best.and_then(|it| items_of(&file, it, Need::Anything).into_iter().next())
                else {
                    continue;
                };
                let depth = agent.layout().project_folder_of(&item.path).map_or(0, |it| it.iter().count());
                let name: PathBuf = item.path.iter().skip(depth).collect();
                let items = self.items.entry((agent, folder)).or_default();
                if items.get(&name).is_none_or(|other| other.version.info.seen < item.version.info.seen) {
                    items.insert(name, item);
                }
                self.files.insert(file.key.clone());
            }
        }
        Ok(())
    }
}

/// Gives each project whose folder has a marker its own files, and returns all files that have such an owner.
fn add_marked_files(
    archive: &Archive,
    groups: &mut Vec<Group>,
    request: &Restore,
) -> Result<HashSet<FileKey>, Error> {
    let all = matches!(request.selection, Selection::All);
    // A copy of everything shows the folders as they last were.
    if all && request.to.is_some() {
        return Ok(HashSet::new());
    }
    let mut unpacker = Unpacker::new(&archive.store);
    let mut marked = Marked::default();
    for &agent in Agent::ALL.iter().filter(|agent| agent.description().project_marker.is_some()) {
        if all || groups.iter().any(|group| group.agent == agent) {
            marked.sort_out(archive, agent, &mut unpacker)?;
        }
    }
    for group in groups.iter_mut().filter(|group| group.agent.description().project_marker.is_some()) {
        let head = group.items.first().map(|head| &head.version.info);
        let stated =
            head.map_or(Ok(None), |it| archive.catalog.marked_folder(&it.file, it.id, &mut unpacker))?;
        let index = archive.index()?;
        let session = group.session.as_ref().map_or(Ok(None), |key| index.session(key))?;
        group.folder = session.and_then(|session| session.cwd).or(stated.clone());
        let mut own = BTreeMap::new();
        for folder in [group.folder.clone(), stated].into_iter().flatten() {
            own.extend(marked.items.remove(&(group.agent, folder)).unwrap_or_default());
        }
        group.items.extend(own.into_values());
    }
    if all {
        groups.extend(marked.items.into_iter().map(|((agent, folder), items)| Group {
            folder: Some(folder),
            items: items.into_values().collect(),
            ..Group::empty(agent, None, true)
        }));
    }
    Ok(marked.files)
}

/// Adds plans and a project's memory to the first session that uses them. If all is asked for, adds every other file.
pub(super) fn add_shared_files(
    archive: &Archive,
    groups: &mut Vec<Group>,
    request: &Restore,
) -> Result<(), Error> {
    let name = |item: &Item| (item.version.info.file.clone(), item.last_root.clone());
    let mut placed: HashSet<FileKey> =
        groups.iter().flat_map(|group| &group.items).map(|item| name(item).0).collect();
    placed.extend(add_marked_files(archive, groups, request)?);
    let mut taken = HashSet::new();
    let mut take = |file: &IndexedFile, root: Option<&PathBuf>| {
        let is_new = |item: &Item| !placed.contains(&file.key) && taken.insert(name(item));
        Some(items_in(file, root)).filter(|items| items.first().is_some_and(is_new))
    };
    let mut projects = HashSet::new();
    for Group { agent, session, items, .. } in groups.iter_mut() {
        let root = items.iter().find_map(|item| item.last_root.clone());
        let project = items.first().and_then(|item| agent.layout().project_folder_of(&item.path));
        let mut files = match project.filter(|project| projects.insert((root.clone(), project.clone()))) {
            Some(project) => {
                archive.index()?.shared_files(agent.name(), &format!("{}/", project.display()))?
            }
            None => Vec::new(),
        };
        let links = match session {
            Some(session) => archive.index()?.links_of(agent.name(), &session.id)?,
            None => Vec::new(),
        };
        for name in links {
            files.push(archive.index()?.file(&FileKey {
                agent: agent.name().into(),
                session: String::new(),
                name,
            })?);
        }
        items.extend(files.iter().filter_map(|file| take(file, root.as_ref())).flatten());
    }
    let mut rest = BTreeMap::new();
    let keys =
        if matches!(request.selection, Selection::All) { archive.catalog.file_keys()? } else { Vec::new() };
    for key in keys.iter().filter(|key| !placed.contains(key) && !key.is_own()) {
        let (Ok(agent), file) = (key.agent.parse::<Agent>(), archive.index()?.file(key)?) else { continue };
        let roots = file.places.iter().map(|place| Some(&place.sighting.root));
        for root in roots.chain(file.places.is_empty().then_some(None)) {
            if let Some(items) = take(&file, root) {
                let group =
                    rest.entry((agent, root.cloned())).or_insert_with(|| Group::empty(agent, None, true));
                group.items.extend(items);
            }
        }
    }
    groups.extend(rest.into_values());
    Ok(())
}
