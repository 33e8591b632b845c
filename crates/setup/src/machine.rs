//! This machine's name. A Mac renames itself by the network that it is on, so the first name is kept.

use std::path::Path;

use anyhow::Result;

use crate::Remembered;

/// By the archive's path, since machines that share a home folder each have an archive of their own.
fn kept(home: &Path, archive: &Path) -> Remembered {
    Remembered::new(home, "machine.toml", archive)
}

fn host_name() -> String {
    rustix::system::uname().nodename().to_string_lossy().into_owned()
}

pub fn name(home: &Path, archive: &Path) -> String {
    kept(home, archive).get().ok().flatten().unwrap_or_else(host_name)
}

pub fn keep_name(home: &Path, archive: &Path) -> Result<()> {
    let kept = kept(home, archive);
    kept.set("sync", Some(kept.get()?.unwrap_or_else(host_name)))
}
