//! Reads what a session in a database adds to its stream, and decides which version that continues.

use std::cmp::Reverse;
use std::fs::File;
use std::io::{self, BufWriter, Write};
use std::sync::{Mutex, MutexGuard, PoisonError};

use xscript_agents::{Changes, Database, Ledger, Stream};
use xscript_catalog::{ArchivedFile, Content, Version};
use xscript_store::{Cause, Check, Context, Stamp, Unpacker, VersionId};

use super::Source;
use super::plan::Plan;
use crate::streams::identity_of;
use crate::{Archive, Error, Pending};

/// Few sessions are written to at once.
const MOST_LEDGERS: usize = 4;
const MOST_CANDIDATES: usize = 8;

struct Kept {
    version: VersionId,
    size: u64,
    ledger: Ledger,
}

/// The ledgers of the streams that grew last, so that a turn does not cost a reading of all that came before.
#[derive(Default)]
pub(crate) struct Ledgers(Mutex<Vec<Kept>>);

impl Ledgers {
    fn all(&self) -> MutexGuard<'_, Vec<Kept>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn take(&self, version: &Version) -> Option<Ledger> {
        let mut all = self.all();
        let kept = all.extract_if(.., |kept| kept.version == version.info.id).last()?;
        (kept.size == version.info.size).then_some(kept.ledger)
    }

    fn keep(&self, kept: Kept) {
        let mut all = self.all();
        all.truncate(MOST_LEDGERS - 1);
        all.insert(0, kept);
    }
}

/// The capture of one session.
pub(super) struct Reading<'a> {
    pub archive: &'a Archive,
    pub pending: &'a Pending,
    pub database: &'static dyn Database,
    pub stream: &'a Stream,
}

impl Reading<'_> {
    pub(super) fn plan(&self, file: &ArchivedFile) -> Result<(Source, Plan), Error> {
        for version in self.candidates(file) {
            if let Some(planned) = self.continuing(version)? {
                return Ok(planned);
            }
        }
        let (scratch, mut ledger) = (self.scratch()?, Ledger::default());
        let changes = self.write(&mut ledger, &scratch)?;
        let source = self.source(scratch, 0, changes)?;
        if self.pending.root.is_some() {
            let cause = if file.versions.is_empty() { Cause::First } else { Cause::Replaced };
            return Ok((source, Plan::Begin(cause)));
        }
        for version in &file.versions {
            if self.ledger_of(version)?.is_some_and(|held| held.covers(&ledger)) {
                return Ok((source, Plan::Skip));
            }
        }
        Ok((source, Plan::Begin(Cause::Imported)))
    }

    /// The one that it has been growing first. A backup continues none, and nor does a second root the first's.
    fn candidates<'f>(&self, file: &'f ArchivedFile) -> Vec<&'f Version> {
        let Some(root) = &self.pending.root else { return Vec::new() };
        let is_read = |other: &std::path::Path| self.archive.settings.roots.iter().any(|it| it.path == other);
        let is_taken = |version: &Version| {
            let mut elsewhere =
                file.live_places().filter(|it| it.sighting.root != *root && is_read(&it.sighting.root));
            elsewhere.any(|place| place.sighting.version == version.info.id)
        };
        let current = file.places.iter().rfind(|place| place.sighting.root == *root);
        let is_current =
            |version: &Version| current.is_some_and(|place| place.sighting.version == version.info.id);
        let mut candidates: Vec<&Version> =
            file.versions.iter().filter(|version| !is_taken(version)).collect();
        candidates.sort_by_key(|version| Reverse((is_current(version), version.info.size)));
        candidates.truncate(MOST_CANDIDATES);
        candidates
    }

    fn continuing(&self, version: &Version) -> Result<Option<(Source, Plan)>, Error> {
        let Some(mut ledger) = self.ledger_of(version)? else { return Ok(None) };
        let (id, size) = (version.info.id, version.info.size);
        let mut scratch = self.scratch()?;
        // Its own machine may be adding other bytes at the same offsets, so it is copied.
        let is_pulled = version.info.pulled_from.is_some();
        if is_pulled {
            self.read(version, |content| io::copy(content, &mut scratch))?;
        }
        let changes = self.write(&mut ledger, &scratch)?;
        if changes == Changes::Discontinued {
            return Ok(None);
        }
        let source = self.source(scratch, if is_pulled { 0 } else { size }, changes)?;
        if is_pulled {
            return Ok(Some((source, Plan::Begin(Cause::Continued))));
        }
        self.archive.ledgers.keep(Kept { version: id, size: source.length, ledger });
        let has_no_news = changes == Changes::Partly && source.length == size;
        let plan =
            if has_no_news { Plan::Skip } else { Plan::Continue { version: id, size, check: Check::Whole } };
        Ok(Some((source, plan)))
    }

    fn read<T>(
        &self,
        version: &Version,
        read: impl FnOnce(&mut dyn io::BufRead) -> io::Result<T>,
    ) -> Result<T, Error> {
        let Archive { catalog, store, .. } = self.archive;
        let mut content = Content::new(catalog, Unpacker::new(store), version.info.id, 0..version.info.size);
        read(&mut content).map_err(|cause| Error::reading(&self.pending.found.path, cause))
    }

    /// `None` if it cannot be read. The session is then archived afresh, and depends on none of that.
    fn ledger_of(&self, version: &Version) -> Result<Option<Ledger>, Error> {
        if version.damaged {
            return Ok(None);
        }
        match self.archive.ledgers.take(version).map_or_else(|| self.read(version, Ledger::read), Ok) {
            Err(error) if error.is_damage() || error.is_unreadable() => Ok(None),
            ledger => ledger.map(Some),
        }
    }

    /// It has no name, so nothing of a session is left in it.
    fn scratch(&self) -> Result<File, Error> {
        Ok(self.archive.store.temporary()?.into_file())
    }

    fn write(&self, ledger: &mut Ledger, scratch: &File) -> Result<Changes, Error> {
        // Only the daemon limits its reads, and only it will be back in a moment.
        let may_wait = self.pending.read_limit != u64::MAX;
        let mut output = BufWriter::with_capacity(64 << 10, scratch);
        let written = self.database.write_changes(self.stream, ledger, may_wait, &mut output);
        output.flush().cannot("write in", self.archive.store.path())?;
        written.map_err(|cause| {
            Error::reading(self.stream.holders.last().unwrap_or(&self.pending.found.path), cause)
        })
    }

    fn source(&self, scratch: File, offset: u64, changes: Changes) -> Result<Source, Error> {
        let length = offset + scratch.metadata().cannot("write in", self.archive.store.path())?.len();
        let (close_mark, quick_mark) = match changes {
            Changes::Written(mark) => (mark, self.stream.quick_mark),
            // No session has this mark, so the next look finds it changed.
            Changes::Partly | Changes::Discontinued => (self.stream.updated.saturating_mul(1_000_000), -1),
        };
        let found = &self.pending.found;
        let stamp =
            Stamp { length, mtime: close_mark, ctime: quick_mark, inode: identity_of(&found.metadata) };
        Ok(Source::of_rows(&found.path, scratch, offset, stamp))
    }
}
