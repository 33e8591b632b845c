//! This machine's name. A Mac renames itself by the network that it is on, so the first name is kept.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::Result;

use crate::config::{self, RecordedPath};

/// By the archive's path, since machines that share a home folder each have an archive of their own.
type Names = BTreeMap<String, String>;

fn path(home: &Path) -> PathBuf {
    config::state_folder(home).join("machine.toml")
}

fn key(archive: &Path) -> String {
    RecordedPath(archive.to_owned()).into()
}

fn host_name() -> String {
    rustix::system::uname().nodename().to_string_lossy().into_owned()
}

/// The name that was kept, or else the host name.
pub fn name(home: &Path, archive: &Path) -> String {
    let names: Option<Names> = config::read(&path(home)).unwrap_or_default();
    names.and_then(|mut names| names.remove(&key(archive))).unwrap_or_else(host_name)
}

/// Keeps the host name, unless one is kept already.
pub fn keep_name(home: &Path, archive: &Path) -> Result<()> {
    let mut names: Names = config::read(&path(home))?.unwrap_or_default();
    if names.contains_key(&key(archive)) {
        return Ok(());
    }
    names.insert(key(archive), host_name());
    config::write(&path(home), "sync", &names)
}
