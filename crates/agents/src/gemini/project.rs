//! How Gemini CLI names a project: by the SHA-256 of its path, and by a slug that differs between machines.

use std::collections::BTreeMap;
use std::path::Path;

use serde::Deserialize;
use sha2::{Digest, Sha256};

use crate::settings::{read, read_path};

pub(super) const PROJECTS: &str = "tmp";
pub(super) const MARKER: &str = ".project_root";
/// More levels than any project lies deep.
const MOST_LEVELS: usize = 32;

pub(super) fn hash_of(path: &str) -> String {
    hex::encode(Sha256::digest(path))
}

pub(super) fn is_hash(name: &str) -> bool {
    name.len() == 64 && name.bytes().all(|byte| byte.is_ascii_hexdigit())
}

/// The folder at or above `path` that has this hash.
pub(super) fn folder_with_hash<'a>(path: &'a str, hash: &str) -> Option<&'a str> {
    let above = path.match_indices(['/', '\\']).map(|(slash, _)| &path[..slash]);
    above.take(MOST_LEVELS).chain([path]).find(|folder| hash_of(folder) == hash)
}

/// `projects.json`.
#[derive(Default, Deserialize)]
pub(super) struct Registry {
    /// From path to slug.
    projects: BTreeMap<String, String>,
}

impl Registry {
    pub(super) fn of(root: &Path) -> Registry {
        let mut registry: Registry = read(&root.join("projects.json")).unwrap_or_default();
        // A slug becomes part of a path that is written to.
        registry.projects.retain(|_, slug| !slug.is_empty() && slug.chars().all(is_in_slug));
        registry
    }

    pub(super) fn path_with_hash(&self, hash: &str) -> Option<&str> {
        self.projects.keys().map(String::as_str).find(|path| hash_of(path) == hash)
    }

    /// The project of a folder that is named by its hash or its slug.
    pub(super) fn path_of(&self, folder: &str) -> Option<&str> {
        let by_slug = self.projects.iter().find(|(_, slug)| *slug == folder).map(|(path, _)| path.as_str());
        by_slug.or_else(|| self.path_with_hash(folder))
    }

    /// The slug that the client will use for `cwd`, chosen as it does: the listed one, a marked one, or a free one.
    pub(super) fn slug_for(&self, root: &Path, cwd: &str) -> Option<String> {
        let owners =
            |slug: &str| [PROJECTS, "history"].map(|top| read_path(&root.join(top).join(slug).join(MARKER)));
        let is_nobody_elses = |slug: &String| owners(slug).iter().flatten().all(|owner| owner == cwd);
        let listed = self.projects.get(cwd).cloned().filter(is_nobody_elses);
        let marked = || {
            let folders = root.join(PROJECTS).read_dir().into_iter().flatten().flatten();
            let mut slugs = folders.filter_map(|folder| folder.file_name().into_string().ok());
            slugs.find(|slug| owners(slug)[0].as_deref() == Some(cwd))
        };
        let free = || {
            let stem = slug_of(cwd);
            let mut slugs =
                std::iter::once(stem.clone()).chain((1..).map(|number| format!("{stem}-{number}")));
            slugs.find(|slug| is_nobody_elses(slug) && !self.projects.values().any(|taken| taken == slug))
        };
        listed.or_else(marked).or_else(free)
    }
}

fn is_in_slug(character: char) -> bool {
    character.is_ascii_alphanumeric() || character == '-'
}

fn slug_of(cwd: &str) -> String {
    let name = cwd.rsplit(['/', '\\']).next().unwrap_or_default().to_lowercase();
    let words: Vec<&str> =
        name.split(|it: char| !it.is_ascii_alphanumeric()).filter(|it| !it.is_empty()).collect();
    if words.is_empty() { "project".to_owned() } else { words.join("-") }
}
