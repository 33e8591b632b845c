//! A path to this program that still leads to it after a package manager's upgrade.

use std::fs::File;
use std::path::{Component, Path, PathBuf};

use anyhow::{Context, Result};
use xscript_store::durable;

use crate::config;
use crate::places::{absolute, variable};

/// Folders that their owners empty at will: the system's caches, and those of `uvx` and `npx`.
const CACHES: [&str; 4] = [".cache", "Caches", "archive-v0", "_npx"];

/// What a service or a client is told to start.
pub struct Program {
    pub path: PathBuf,
    /// It ran from a place that will not last.
    pub is_copy: bool,
}

/// Every known path to the running file. Links come first, since an upgrade changes where they lead.
fn paths_to_self() -> Result<Vec<PathBuf>> {
    let real = std::env::current_exe().and_then(|path| path.canonicalize());
    let real = real.context("cannot find this program's path")?;
    let typed = std::env::args_os().next().map(PathBuf::from).filter(|path| path.components().count() > 1);
    let search_path = variable("PATH").unwrap_or_default();
    let found = std::env::split_paths(&search_path).map(|folder| folder.join("xscriptd"));
    let mut paths: Vec<PathBuf> = typed
        .into_iter()
        .chain(found)
        .filter_map(|path| absolute(&path).ok())
        .filter(|path| !path.components().any(|part| part == Component::ParentDir))
        .filter(|path| path.canonicalize().is_ok_and(|target| target == real))
        .collect();
    paths.push(real);
    Ok(paths)
}

/// The path that this process was started by, at which a newer program may appear.
pub fn as_started() -> PathBuf {
    paths_to_self().ok().and_then(|paths| paths.into_iter().next()).unwrap_or_else(|| "xscriptd".into())
}

/// Whether the path names this version, or lies in a cache or a temporary folder.
fn will_pass(path: &Path, home: &Path) -> bool {
    // What the home itself lies in says nothing: the archive would go with it.
    let own_part = path.strip_prefix(home).unwrap_or(path);
    let is_passing_name = |name: &str| CACHES.contains(&name) || name.contains(env!("CARGO_PKG_VERSION"));
    let passing_folders =
        [Some(std::env::temp_dir()), variable("XDG_CACHE_HOME"), variable("XDG_RUNTIME_DIR")];
    own_part.iter().any(|name| is_passing_name(&name.to_string_lossy()))
        || passing_folders
            .iter()
            .flatten()
            .any(|folder| path.starts_with(folder) && !home.starts_with(folder))
}

fn copy_path(home: &Path) -> PathBuf {
    config::state_folder(home).join("bin/xscriptd")
}

fn copy_self(to: &Path) -> Result<()> {
    let folder = to.parent().unwrap_or(to);
    durable::create_folder(folder)?;
    // A file that is open for writing cannot be started, so only its name is held.
    let copy = tempfile::NamedTempFile::new_in(folder)?.into_temp_path();
    std::fs::copy(std::env::current_exe()?, &copy)?;
    File::open(&copy)?.sync_all()?;
    copy.persist(to)?;
    Ok(durable::sync_folder(folder)?)
}

/// Finds a path that lasts, or makes one.
pub fn settle(home: &Path) -> Result<Program> {
    if let Some(path) = paths_to_self()?.into_iter().find(|path| !will_pass(path, home)) {
        return Ok(Program { path, is_copy: false });
    }
    let copy = copy_path(home);
    copy_self(&copy).with_context(|| format!("cannot copy this program to {}", copy.display()))?;
    Ok(Program { path: copy, is_copy: true })
}

/// Removes what [`settle`] may have made.
pub fn remove_copy(home: &Path) -> Result<()> {
    durable::remove(&copy_path(home))?;
    Ok(())
}
