//! How the last push went, for `status` and the daemon.

use std::io::Write;
use std::path::Path;
use std::time::SystemTime;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use xscript_catalog::Catalog;
use xscript_store::{Context, Duty, Store};

use crate::{Error, Holder, Remote};

const FILE_NAME: &str = "standing.json";

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Mark {
    /// The sizes of the journal, which any change alters.
    pub journal: (u64, u64),
    pub bytes: u64,
    pub tombstones: u64,
}

impl Mark {
    pub fn of(store: &Store, catalog: &Catalog) -> Result<Mark, Error> {
        Ok(Mark {
            journal: store.journal().sizes()?,
            bytes: catalog.version_bytes()?,
            tombstones: catalog.tombstones()?,
        })
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Origin {
    Hand,
    /// The daemon, which has neither the variables of a shell nor the permissions of a terminal.
    Service,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ServiceFailure {
    pub cause: String,
    pub since: Timestamp,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Standing {
    /// When the last push that succeeded began.
    pub pushed: Option<Timestamp>,
    /// The archive at that time.
    pub mark: Mark,
    /// Why the last attempt failed, if it did.
    pub trouble: Option<String>,
    /// Since when every push has failed, whoever started it.
    pub failing_since: Option<Timestamp>,
    /// Kept apart, since a push by hand can work where the service's cannot. Only the service clears it.
    pub service_failure: Option<ServiceFailure>,
    pub holders: Vec<Holder>,
    /// How many sessions that are here another machine has forgotten.
    pub forgotten_elsewhere: usize,
}

impl Remote {
    pub fn standing(&self, archive: &Path) -> Standing {
        let json = std::fs::read(self.cache_folder(archive).join(FILE_NAME)).unwrap_or_default();
        serde_json::from_slice(&json).unwrap_or_default()
    }

    /// Records a push of the service that was stopped, and so could not say why itself.
    pub fn note_stopped_push(&self, archive: &Path, started: Timestamp, cause: String) -> Result<(), Error> {
        // A process that is stuck on a dead mount keeps the cache's lock even when it is killed.
        let cache = Store::create(&self.cache_folder(archive))?;
        let mut standing = self.standing(archive);
        standing.note_failure(Origin::Service, started, cause);
        standing.write(&cache)
    }

    /// Changes with every pack that a push makes, since each passes through the cache's scratch space.
    pub fn last_activity(&self, archive: &Path) -> Option<SystemTime> {
        Store::open(&self.cache_folder(archive)).ok()?.last_temporary()
    }

    pub fn is_busy(&self, archive: &Path) -> bool {
        Store::open(&self.cache_folder(archive)).is_ok_and(|cache| cache.is_locked(Duty::Upkeep))
    }
}

impl Standing {
    /// Since when pushes have been failing: all of them or only the service's, whichever is earlier.
    pub fn failing_since(&self) -> Option<Timestamp> {
        let of_service = self.service_failure.as_ref().map(|failure| failure.since);
        self.failing_since.into_iter().chain(of_service).min()
    }

    pub(crate) fn note_failure(&mut self, origin: Origin, started: Timestamp, cause: String) {
        if origin == Origin::Service {
            let since = self.service_failure.as_ref().map_or(started, |failure| failure.since);
            self.service_failure = Some(ServiceFailure { cause: cause.clone(), since });
        }
        self.failing_since.get_or_insert(started);
        self.trouble = Some(cause);
    }

    pub(crate) fn note_success(&mut self, origin: Origin) {
        self.trouble = None;
        self.failing_since = None;
        if origin == Origin::Service {
            self.service_failure = None;
        }
    }

    /// It is not synced: losing it only makes `status` more cautious.
    pub(crate) fn write(&self, cache: &Store) -> Result<(), Error> {
        let (mut file, path) = (cache.temporary()?, cache.path().with_file_name(FILE_NAME));
        file.write_all(&serde_json::to_vec(self).unwrap_or_default()).cannot("write", &path)?;
        Ok(file.persist(&path).cannot("write", &path).map(drop)?)
    }
}
