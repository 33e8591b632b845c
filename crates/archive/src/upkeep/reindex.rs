//! Builds the catalog and the index from the store alone.

use std::sync::Arc;

use xscript_store::{Duty, Store};

use super::repair::rescue_journal;
use crate::archive::Trust;
use crate::{Archive, Error, Monitor, Settings, Verdict, index_all};

/// Also says what damage that has shown.
pub fn reindex(settings: Arc<Settings>, monitor: &dyn Monitor) -> Result<(Archive, Verdict), Error> {
    Store::open(&settings.archive)?;
    let store = Store::create(&settings.archive)?;
    // Not while a repair or a compaction compares the catalog with the journal.
    let upkeep = store.lock(Duty::Upkeep)?;
    let mut journal = Vec::new();
    // In place where that can be done, since deleting the file would fail the commands that have it open.
    let in_place = Archive::create(settings.clone()).and_then(|archive| {
        archive.catalog.database().check()?;
        // The old catalog may be the only thing that still knows what a damaged line said.
        journal = rescue_journal(&archive, &upkeep)?;
        archive.commit()?.refill()?;
        Ok(archive)
    });
    let mut archive = match in_place {
        Err(error) if error.needs_rebuild() => Archive::with_catalog(settings, Trust::Never)?,
        archive => archive?,
    };
    drop(upkeep);
    archive.recovering(|archive| {
        archive.index()?.database().check()?;
        Ok(archive.index()?.clear()?)
    })?;
    let indexed = index_all(&archive, monitor);
    archive.settle()?;
    indexed?;
    let mut verdict = archive.known_damage()?;
    verdict.journal.extend(journal);
    Ok((archive, verdict))
}
