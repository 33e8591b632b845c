//! From something that the index says was done, to its session and its time.

use std::collections::HashMap;

use jiff::Timestamp;
use xscript_index::{Done, SessionKey};
use xscript_store::VersionId;

use crate::{Archive, Error};

/// Tells whose each version is.
pub(crate) struct Owners<'a> {
    archive: &'a Archive,
    known: HashMap<VersionId, Option<SessionKey>>,
}

impl Owners<'_> {
    pub(crate) fn new(archive: &Archive) -> Owners<'_> {
        Owners { archive, known: HashMap::new() }
    }

    pub(crate) fn of(&mut self, version: VersionId) -> Result<Option<SessionKey>, Error> {
        if !self.known.contains_key(&version) {
            let file = self.archive.index.catalog().owner_of(version)?;
            self.known.insert(version, file.and_then(|file| SessionKey::of(&file.agent, &file.session)));
        }
        Ok(self.known.get(&version).cloned().flatten())
    }
}

pub(crate) fn time_of(done: Done) -> Option<Timestamp> {
    Timestamp::from_second(done.second?).ok()
}
