//! The inventories of the streams that grew last, so that a turn does not cost a reading of all that came before.

use std::sync::{Mutex, MutexGuard, PoisonError};

use xscript_agents::Inventory;
use xscript_catalog::Version;
use xscript_store::VersionId;

/// Few sessions are written to at once.
const MOST_INVENTORIES: usize = 4;

struct Kept {
    version: VersionId,
    size: u64,
    inventory: Inventory,
}

#[derive(Default)]
pub(crate) struct Inventories(Mutex<Vec<Kept>>);

impl Inventories {
    fn all(&self) -> MutexGuard<'_, Vec<Kept>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub(crate) fn take(&self, version: &Version) -> Option<Inventory> {
        let mut all = self.all();
        let kept = all.extract_if(.., |kept| kept.version == version.info.id).last()?;
        if kept.size == version.info.size { Some(kept.inventory) } else { None }
    }

    pub(crate) fn keep(&self, version: VersionId, size: u64, inventory: Inventory) {
        let mut all = self.all();
        all.truncate(MOST_INVENTORIES - 1);
        all.insert(0, Kept { version, size, inventory });
    }
}
