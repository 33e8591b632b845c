//! The damage that is on record.

use std::collections::BTreeSet;

use xscript_catalog::Catalog;
use xscript_store::{Condition, FileKey, ObjectId, Store, Unreadable};

use crate::Error;

#[derive(Debug, Default)]
pub struct Verdict {
    /// How many objects were read.
    pub objects: u64,
    pub bytes: u64,
    pub faults: Vec<String>,
    pub journal: Vec<String>,
    /// The files with a version that cannot be read whole.
    pub damaged: BTreeSet<FileKey>,
    /// The files that only the catalog still knows whole, because of damage in the journal.
    pub at_risk: BTreeSet<FileKey>,
    /// The packs with text that no journal accounts for.
    pub unaccounted: Vec<ObjectId>,
    /// The objects that could not be read, of which nothing is known.
    pub unreadable: Vec<Unreadable>,
    /// Whether the catalog differed from the journal, and was built again.
    pub rebuilt_catalog: bool,
    pub discarded_index: bool,
}

impl Verdict {
    pub fn is_sound(&self) -> bool {
        !self.needs_repair() && self.unaccounted.is_empty()
    }

    pub fn needs_repair(&self) -> bool {
        !self.faults.is_empty() || !self.journal.is_empty() || !self.damaged.is_empty()
    }
}

pub(crate) fn fault_of(store: &Store, object: ObjectId, condition: Condition) -> Option<String> {
    let fault = match condition {
        Condition::Sound => return None,
        Condition::Healed => "is damaged; its parity makes up for that",
        Condition::Damaged => "does not match its hash",
        Condition::Absent => "is missing",
    };
    Some(format!("{} {fault}", store.object_path(object).display()))
}

pub(crate) fn known_damage(store: &Store, catalog: &Catalog) -> Result<Verdict, Error> {
    // What parity made up for may have been a read that failed only for a while.
    let is_still_worn = |_: &String| !store.journal().wear().is_ok_and(|wear| wear.is_empty());
    let owners =
        catalog.damaged_versions()?.into_iter().filter_map(|version| catalog.owner_of(version).transpose());
    let faults = catalog.objects()?.into_iter().filter_map(|object| object.fault);
    Ok(Verdict {
        faults: faults.chain(catalog.journal_wear()?.filter(is_still_worn)).collect(),
        unaccounted: catalog.unaccounted_objects()?,
        journal: catalog.journal_damage()?.into_iter().collect(),
        damaged: owners.collect::<Result<_, _>>()?,
        ..Verdict::default()
    })
}
