//! What reads have run into. A reader takes no lock and records nothing, so it leaves word for a writer.

use std::collections::BTreeSet;
use std::sync::{MutexGuard, PoisonError};

use crate::{ObjectId, Store};

/// Things to look into. None is a finding yet: compaction may only have moved an object.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Incidents {
    /// Objects that were absent, damaged or unreadable, or that parity had to heal.
    pub objects: BTreeSet<ObjectId>,
    pub worn_journal: bool,
    /// Whether a version that is not known to be damaged could not be read whole.
    pub lost_bytes: bool,
}

impl Incidents {
    pub fn is_empty(&self) -> bool {
        *self == Incidents::default()
    }

    pub fn merge(&mut self, other: Incidents) {
        self.objects.extend(other.objects);
        self.worn_journal |= other.worn_journal;
        self.lost_bytes |= other.lost_bytes;
    }
}

impl Store {
    /// What reads through this handle and its clones have run into.
    pub fn incidents(&self) -> MutexGuard<'_, Incidents> {
        self.incidents.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn take_incidents(&self) -> Incidents {
        std::mem::take(&mut self.incidents())
    }
}
