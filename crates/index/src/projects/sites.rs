//! A path such as `/workspace` is another folder in each container. This tells them apart.

use std::collections::HashSet;
use std::path::Path;

use super::{Folder, Workplace, top_of};

#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Site {
    /// The path means the same everywhere.
    #[default]
    Any,
    /// Whatever container was given the person's own home.
    OwnHome,
    /// The container that has this home.
    Home(String),
    /// Another machine, of whose homes nothing is known.
    Machine(String),
}

#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Spot {
    pub(super) key: String,
    pub(super) site: Site,
}

/// The mount points at which sessions have worked in git. What is below one is its repository's subfolder.
#[derive(Clone, Debug, Default)]
pub struct Mounts(HashSet<String>);

impl Mounts {
    pub(super) fn add(&mut self, folder: &Folder, site: &Site) {
        // An image may call its user anything. Its home is then found at another path than its sessions knew.
        let is_of_image = |home: &Folder| {
            !home.is_own_home() && matches!(site, Site::Home(found) if Folder::new(found) != *home)
        };
        if folder.is_mount_point() || folder.is_mount_point_given(is_of_image) {
            self.0.insert(folder.key().to_owned());
        }
    }

    /// Whether the path says nothing of which repository was there.
    pub fn cover(&self, folder: &Folder) -> bool {
        folder.is_mount_point()
            || (!self.0.is_empty() && folder.ancestors().any(|it| self.0.contains(it.key())))
    }

    pub(super) fn spot(&self, folder: &Folder, site: &Site) -> Spot {
        let site = if self.cover(folder) { site.clone() } else { Site::Any };
        Spot { key: folder.key().to_owned(), site }
    }

    pub fn spot_of(&self, workplace: &Workplace) -> Spot {
        self.spot(&top_of(workplace.folder()), &workplace.site())
    }
}

pub fn home_around(root: &Path) -> String {
    let is_hidden =
        |folder: &&Path| folder.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"."));
    let home = root.ancestors().find(is_hidden).and_then(Path::parent).unwrap_or(root);
    home.to_string_lossy().into_owned()
}

impl Workplace {
    pub(super) fn site(&self) -> Site {
        match &self.site {
            Some(machine) if !Folder::is_absolute(machine) => Site::Machine(machine.clone()),
            Some(home) if !Folder::new(home).is_own_home() => Site::Home(home.clone()),
            _ => Site::OwnHome,
        }
    }
}
