//! What a command owes the archive besides its own work: a usable catalog and index before it, and attention to the
//! damage that it has met after it.

use xscript_store::Incidents;

use crate::indexer::index_if_possible;
use crate::upkeep::attend_to_incidents;
use crate::{Archive, Error, Monitor};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Attended {
    NothingNew,
    /// They were damage, and the archive is whole again.
    Mended,
    Damaged,
}

/// Runs an operation that may write, and then sees to the damage that it has met.
pub fn run_attended<T>(
    mut archive: Archive,
    operation: impl FnMut(&Archive) -> Result<T, Error>,
    monitor: &dyn Monitor,
) -> Result<T, Error> {
    let result = archive.recovering(operation);
    // The operation's own result is what matters; these fail only for a cause that it has met too.
    _ = attend_to_incidents(&archive, monitor);
    _ = archive.settle();
    result
}

/// Brings the catalog and the index as far as they will go, for a reader that has found them wanting.
pub fn make_readable(archive: &mut Archive, monitor: &dyn Monitor) -> Result<(), Error> {
    archive.recovering(|archive| {
        index_if_possible(archive, monitor)?;
        archive.settle()
    })
}

pub fn attend_to(archive: &Archive, incidents: Incidents, monitor: &dyn Monitor) -> Result<Attended, Error> {
    archive.store.incidents().merge(incidents);
    if !attend_to_incidents(archive, monitor)? {
        return Ok(Attended::NothingNew);
    }
    index_if_possible(archive, monitor)?;
    Ok(if archive.known_damage()?.is_sound() { Attended::Mended } else { Attended::Damaged })
}
