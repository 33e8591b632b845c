//! Reads what a session in a database adds to its stream, and decides which version that continues.

use std::cmp::Reverse;
use std::fs::File;
use std::io::{self, BufWriter, Write};

use xscript_agents::{Changes, Circumstances, Database, Inventory, Stream};
use xscript_catalog::{ArchivedFile, Content, Place, Version};
use xscript_store::{Cause, Check, Context, Stamp, Unpacker};

use super::Source;
use super::plan::Plan;
use crate::streams::{identity_of, is_same_holder};
use crate::{Archive, Error, Pending};

const MOST_CANDIDATES: usize = 8;

pub(super) struct Reading<'a> {
    pub archive: &'a Archive,
    pub pending: &'a Pending,
    pub database: &'static Database,
    pub stream: &'a Stream,
}

impl Reading<'_> {
    pub(super) fn plan(&self, file: &ArchivedFile) -> Result<(Source, Plan), Error> {
        for version in self.candidates(file) {
            if let Some(planned) = self.continuing(file, version)? {
                return Ok(planned);
            }
        }
        let (scratch, mut inventory) = (self.scratch()?, Inventory::default());
        let changes = self.write(&mut inventory, true, &scratch)?;
        let source = self.source(scratch, 0, changes)?;
        if self.pending.root.is_some() {
            let cause = match file.live_places().find(|place| self.is_another(place)) {
                Some(_) => Cause::SecondCopy,
                None if file.versions.is_empty() => Cause::First,
                None => Cause::Replaced,
            };
            return Ok((source, Plan::Begin(cause)));
        }
        for version in &file.versions {
            if self.inventory_of(version)?.is_some_and(|held| held.covers(&inventory)) {
                return Ok((source, Plan::Skip));
            }
        }
        Ok((source, Plan::Begin(Cause::Imported)))
    }

    /// Whether the place is this session's in another root or another database.
    fn is_another(&self, place: &Place) -> bool {
        let root = &place.sighting.root;
        match Some(root) == self.pending.root.as_ref() {
            true => self.stream.others.contains(&place.sighting.path),
            false => self.archive.settings.roots.iter().any(|read| read.path == *root),
        }
    }

    /// The one that it has been growing first. A backup continues none, and nor does a second database the first's.
    fn candidates<'f>(&self, file: &'f ArchivedFile) -> Vec<&'f Version> {
        let Some(root) = &self.pending.root else { return Vec::new() };
        let is_taken = |version: &Version| {
            file.live_places()
                .any(|place| self.is_another(place) && place.sighting.version == version.info.id)
        };
        let current =
            file.places.iter().rfind(|place| place.sighting.root == *root && !self.is_another(place));
        let is_current =
            |version: &Version| current.is_some_and(|place| place.sighting.version == version.info.id);
        let mut candidates: Vec<&Version> =
            file.versions.iter().filter(|version| !is_taken(version)).collect();
        candidates.sort_by_key(|version| Reverse((is_current(version), version.info.size)));
        candidates.truncate(MOST_CANDIDATES);
        candidates
    }

    fn continuing(&self, file: &ArchivedFile, version: &Version) -> Result<Option<(Source, Plan)>, Error> {
        let Some(mut inventory) = self.inventory_of(version)? else { return Ok(None) };
        let (id, size) = (version.info.id, version.info.size);
        let mut scratch = self.scratch()?;
        // Its own machine may be adding other bytes at the same offsets, so it is copied.
        let is_pulled = version.info.pulled_from.is_some();
        if is_pulled {
            self.read(version, |content| io::copy(content, &mut scratch))?;
        }
        let mut places = file.places.iter().filter(|place| place.sighting.version == id);
        let is_same_holder = places.any(|place| is_same_holder(place, &self.pending.found));
        let changes = self.write(&mut inventory, is_same_holder, &scratch)?;
        // What was typed on another machine is not lost here.
        if is_pulled && inventory.has_lost_rows() {
            return Ok(None);
        }
        let source = self.source(scratch, if is_pulled { 0 } else { size }, changes)?;
        if is_pulled {
            return Ok(Some((source, Plan::Begin(Cause::Continued))));
        }
        self.archive.inventories.keep(id, source.length, inventory);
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
    fn inventory_of(&self, version: &Version) -> Result<Option<Inventory>, Error> {
        if version.damaged {
            return Ok(None);
        }
        match self.archive.inventories.take(version).map_or_else(|| self.read(version, Inventory::read), Ok) {
            Err(error) if error.is_damage() || error.is_unreadable() => Ok(None),
            inventory => inventory.map(Some),
        }
    }

    /// It has no name, so nothing of a session is left in it.
    fn scratch(&self) -> Result<File, Error> {
        Ok(self.archive.store.temporary()?.into_file())
    }

    fn write(
        &self,
        inventory: &mut Inventory,
        is_same_holder: bool,
        scratch: &File,
    ) -> Result<Changes, Error> {
        // Only the daemon limits its reads, and only it will be back in a moment.
        let may_wait = self.pending.read_limit != u64::MAX;
        let mut output = BufWriter::with_capacity(64 << 10, scratch);
        let written = self.database.write_changes(
            self.stream,
            inventory,
            Circumstances { may_wait, is_same_holder },
            &mut output,
        );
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
            Changes::Partly => (self.stream.updated.saturating_mul(1_000_000), -1),
        };
        let found = &self.pending.found;
        let stamp =
            Stamp { length, mtime: close_mark, ctime: quick_mark, inode: identity_of(&found.metadata) };
        Ok(Source::of_rows(&found.path, scratch, offset, stamp))
    }
}
