//! One repository, with all the folders that it has been in.

use std::collections::HashMap;
use std::sync::Arc;

use serde::{Serialize, Serializer};
use xscript_index::projects::{Folder, Group, Sign, Site, last_part};

use crate::Secrets;

/// A repository, with its worktrees, subfolders and clones on any machine. As JSON it is its name.
#[derive(Clone, Debug)]
pub struct Project {
    name: Arc<str>,
    /// Without what tells it from another of that name.
    pub(crate) short_name: Arc<str>,
    folder: Arc<str>,
    pub(crate) group: Arc<Group>,
}

pub(super) fn by_sign(groups: Vec<Group>) -> HashMap<Sign, Project> {
    let names: Vec<[String; 3]> = groups.iter().map(names_of).collect();
    let mut uses: HashMap<(usize, &str), usize> = HashMap::new();
    for (length, name) in names.iter().flat_map(|names| names.iter().enumerate()) {
        *uses.entry((length, name)).or_default() += 1;
    }
    let mut projects = HashMap::new();
    for (mut group, names) in groups.into_iter().zip(&names) {
        let folder = folder_of(&group).into();
        let signs = std::mem::take(&mut group.signs);
        let unique = names.iter().enumerate().find(|&(length, name)| uses.get(&(length, name)) == Some(&1));
        let name = unique.map_or(&names[2], |(_, name)| name).as_str().into();
        let project = Project { name, short_name: names[0].as_str().into(), folder, group: Arc::new(group) };
        projects.extend(signs.into_iter().map(|sign| (sign, project.clone())));
    }
    projects
}

/// Its main folder, or something else where another project may have the same.
fn folder_of(group: &Group) -> String {
    let folder = group.roots.first().map(Folder::spelled).unwrap_or_default();
    // A folder that another repository has used since is that one's.
    let has_own_folder = matches!(group.signs.first(), Some(Sign::Root(_)));
    match (&group.site, group.repositories.first()) {
        (Site::Any | Site::OwnHome, _) if has_own_folder => folder,
        (_, Some(repository)) => repository.clone(),
        (Site::Home(site) | Site::Machine(site), None) => format!("{site}:{folder}"),
        (Site::Any | Site::OwnHome, None) => folder,
    }
}

/// Ever longer names, of which the first that no other project has is used.
fn names_of(group: &Group) -> [String; 3] {
    let Some(repository) = group.repositories.first() else {
        let name = group.name.clone().unwrap_or_default();
        let parent = match &group.site {
            Site::Home(site) | Site::Machine(site) => Some(Folder::new(site)),
            Site::Any | Site::OwnHome => group.roots.first().and_then(Folder::parent),
        };
        let within = format!("{}/{name}", parent.as_ref().map_or("", Folder::name));
        return [name, within, folder_of(group)];
    };
    // A folder keeps the capitals that the repository's address has lost.
    let name = last_part(repository);
    let name = group.name.as_deref().filter(|own| own.eq_ignore_ascii_case(name)).unwrap_or(name);
    let owner = repository.rsplit('/').nth(1).unwrap_or_default();
    [name.to_owned(), format!("{owner}/{name}"), repository.clone()]
}

impl Project {
    /// Of a folder about which nothing else is known.
    pub(crate) fn alone(root: Folder) -> Project {
        let name: Arc<str> = root.name().into();
        let folder = root.spelled().into();
        let group = Arc::new(Group { roots: vec![root], ..Group::default() });
        Project { name: name.clone(), short_name: name, folder, group }
    }

    pub(crate) fn masked(self, secrets: Secrets) -> Project {
        Project { name: secrets.apply(&self.name).into(), folder: secrets.apply(&self.folder).into(), ..self }
    }

    /// What it is called. No other project of the archive has this name.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// Its main folder, or else its address. No other project has the same.
    pub fn folder(&self) -> &str {
        &self.folder
    }
}

impl Serialize for Project {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(self.name())
    }
}
