//! Chooses the files of no session, such as plans and a project's memory, that a restore writes.

use std::collections::{BTreeMap, HashSet};
use std::path::PathBuf;

use xscript_agents::Agent;
use xscript_catalog::ModelBrief;
use xscript_index::IndexedFile;
use xscript_store::FileKey;

use super::select::{Group, Item, Need, items_of};
use crate::{Archive, Error};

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

impl Archive {
    /// Adds plans and a project's memory to the first session that uses them, and with `all` every other file.
    pub(super) fn add_shared_files(&self, groups: &mut Vec<Group>, all: bool) -> Result<(), Error> {
        let name = |item: &Item| (item.version.info.file.clone(), item.last_root.clone());
        let of_sessions: HashSet<FileKey> =
            groups.iter().flat_map(|group| &group.items).map(|item| name(item).0).collect();
        let mut taken = HashSet::new();
        let mut take = |file: &IndexedFile, root: Option<&PathBuf>| {
            Some(items_in(file, root)).filter(|items| items.first().is_some_and(|it| taken.insert(name(it))))
        };
        let mut projects = HashSet::new();
        for Group { agent, session, items, .. } in groups.iter_mut() {
            let root = items.iter().find_map(|item| item.last_root.clone());
            let project = items.first().and_then(|item| agent.layout().project_folder_of(&item.path));
            let mut files = match project.filter(|project| projects.insert((root.clone(), project.clone()))) {
                Some(project) => {
                    self.index()?.shared_files(agent.name(), &format!("{}/", project.display()))?
                }
                None => Vec::new(),
            };
            let links = match session {
                Some(session) => self.index()?.links_of(agent.name(), &session.id)?,
                None => Vec::new(),
            };
            for name in links {
                files.push(self.index()?.file(&FileKey {
                    agent: agent.name().into(),
                    session: String::new(),
                    name,
                })?);
            }
            items.extend(files.iter().filter_map(|file| take(file, root.as_ref())).flatten());
        }
        let mut rest = BTreeMap::new();
        let keys = if all { self.catalog.file_keys()? } else { Vec::new() };
        for key in keys.iter().filter(|key| !of_sessions.contains(key) && !ModelBrief::is_in(key)) {
            let (Ok(agent), file) = (key.agent.parse::<Agent>(), self.index()?.file(key)?) else { continue };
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
}
