//! One repository, with all the folders that it has been in.

use std::collections::HashMap;
use std::sync::Arc;

use serde::{Serialize, Serializer};
use xscript_index::projects::{Folder, Group, Sign, Site, last_part};

use crate::Secrets;

/// A repository, with its worktrees, subfolders and clones on any machine. As JSON it is its name.
#[derive(Clone, Debug)]
pub struct Project(pub(crate) Arc<Facts>);

#[derive(Clone, Debug)]
pub(crate) struct Facts {
    pub(crate) name: String,
    /// Without what tells it from another of that name.
    pub(crate) short_name: String,
    pub(crate) folder: String,
    /// The one with most sessions is first.
    pub(crate) roots: Vec<Folder>,
    /// Those of them at which something else may be now.
    pub(crate) left: Vec<Folder>,
    /// The folders that it has moved from, and that are another project's now.
    pub(crate) ceded: Vec<Folder>,
    /// Whether it is only a mount point, and may be any number of repositories.
    pub(crate) is_mixed: bool,
    pub(crate) repositories: Vec<String>,
    /// A few of those that its sessions began on.
    pub(crate) commits: Vec<String>,
}

/// The project of each folder and each repository.
pub(super) fn by_sign(groups: Vec<Group>) -> HashMap<Sign, Project> {
    let names: Vec<[String; 3]> = groups.iter().map(names_of).collect();
    let mut uses: HashMap<(usize, &str), usize> = HashMap::new();
    for (length, name) in names.iter().flat_map(|names| names.iter().enumerate()) {
        *uses.entry((length, name)).or_default() += 1;
    }
    let mut projects = HashMap::new();
    for (group, names) in groups.into_iter().zip(&names) {
        let folder = folder_of(&group);
        let Group { roots, left, ceded, is_mixed, repositories, commits, signs, .. } = group;
        let unique = names.iter().enumerate().find(|&(length, name)| uses.get(&(length, name)) == Some(&1));
        let project = Project(Arc::new(Facts {
            name: unique.map_or(&names[2], |(_, name)| name).clone(),
            short_name: names[0].clone(),
            folder,
            roots,
            left,
            ceded,
            is_mixed,
            repositories,
            commits,
        }));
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
        Project(Arc::new(Facts {
            name: root.name().into(),
            short_name: root.name().into(),
            folder: root.spelled(),
            roots: vec![root],
            left: Vec::new(),
            ceded: Vec::new(),
            is_mixed: false,
            repositories: Vec::new(),
            commits: Vec::new(),
        }))
    }

    pub(crate) fn masked(self, secrets: Secrets) -> Project {
        let (name, folder) = (secrets.apply(&self.0.name), secrets.apply(&self.0.folder));
        if name == self.0.name && folder == self.0.folder {
            return self;
        }
        Project(Arc::new(Facts { name: name.into(), folder: folder.into(), ..Facts::clone(&self.0) }))
    }

    /// What it is called. No other project of the archive has this name.
    pub fn name(&self) -> &str {
        &self.0.name
    }

    /// Its main folder, or else its address. No other project has the same.
    pub fn folder(&self) -> &str {
        &self.0.folder
    }
}

impl Serialize for Project {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(self.name())
    }
}
