//! Clears up after a crash.

use super::caches::sweep_caches;
use crate::catch_up::refresh_objects;
use crate::{Archive, Error};

/// Learns of objects that a crash left, and removes what else it left.
pub(super) fn clear_leftovers(archive: &Archive) -> Result<(), Error> {
    sweep_caches(archive)?;
    let commit = archive.commit()?;
    commit.trim_notes()?;
    archive.store.sweep_temporaries(&commit.lock)?;
    archive.store.journal().remove_superseded(&commit.lock)?;
    archive.catalog.write(|writer| refresh_objects(&archive.store, writer))
}
