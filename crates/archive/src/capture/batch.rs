//! One worker's captures: staged with no lock held, then committed together.

use std::collections::{HashMap, HashSet};
use std::io;

use xscript_catalog::{ArchivedFile, Fact, Place};
use xscript_store::{
    Cause, Check, Choice, Chunk, Chunker, Condition, Departure, FileKey, Filled, Hash, LARGEST_CHUNK, Left,
    Millis, ObjectId, PACK_BYTES, Packing, Record, Runs, Sighting, Stage, VersionId, VersionInfo,
};

use super::plan::{Plan, plan};
use super::rows::Reading;
use super::{Captured, Source};
use crate::commit::chunk_records;
use crate::identity::file_key;
use crate::on_disk::is_missing;
use crate::{Archive, Error, Monitor, Pending, Problem};

/// These bound the memory of a batch that stores little, and the time that its commit holds the lock.
const MOST_CHUNKS: usize = 4096;
const MOST_FILES: usize = 1024;
/// A file up to this size starts a new pack rather than straddling two, so that reading it decodes one.
const LARGEST_UNDIVIDED: u64 = PACK_BYTES as u64 / 4;
/// Roughly what a journal line and its rows take.
const BYTES_PER_RECORD: u64 = 1024;

/// What has been read of one file since the last commit.
struct Change<'a> {
    pending: &'a Pending,
    /// The file as it was planned against. If another writer changes it first, the work is done again.
    file: ArchivedFile,
    version: VersionId,
    /// Set until the version's first commit.
    begins: Option<Cause>,
    offset: u64,
    chunks: Vec<Chunk>,
    /// Chunks that were not staged because the store had them, with the objects that were checked for that.
    reused: Vec<(Hash, ObjectId)>,
}

struct Finished<'a> {
    change: Change<'a>,
    records: Vec<Record>,
    counts: Captured,
}

pub(super) struct Batch<'a, 'b> {
    archive: &'b Archive,
    runs: &'b Runs<'a, Pending>,
    monitor: &'b dyn Monitor,
    stage: Stage,
    finished: Vec<Finished<'a>>,
    keys: HashSet<FileKey>,
    chunks: usize,
    /// Whether each object that offered a chunk could be read back.
    checked: HashMap<ObjectId, bool>,
    /// If this changes before the commit, the staged objects may hold something forgotten.
    tombstones: u64,
    captured: Captured,
    overtaken: Vec<&'a Pending>,
}

impl<'a> Change<'a> {
    fn end(&self) -> u64 {
        self.offset + self.chunks.iter().map(|chunk| u64::from(chunk.length)).sum::<u64>()
    }

    fn finish(self, source: &Source, check: Check, machine: &str, had_more: bool) -> Finished<'a> {
        let (found, key, size) = (&self.pending.found, &self.file.key, self.end());
        // These times order the versions, so they must not follow a clock that was set back.
        let latest = self.file.versions.iter().map(|version| version.info.seen.max(version.info.born)).max();
        let at = Millis::now().max(latest.map_or(Millis(0), |latest| Millis(latest.0.saturating_add(1))));
        let mut records = Vec::new();
        records.extend(self.begins.map(|cause| {
            let (path, mtime) = (source.coding().content_path(&found.relative), source.stamp.mtime);
            let (id, file, machine) = (self.version, key.clone(), machine.to_owned());
            Record::Version(VersionInfo {
                id,
                file,
                size: 0,
                born: at,
                seen: Millis(0),
                mtime,
                path,
                cause,
                machine,
                pulled_from: None,
            })
        }));
        records.extend(chunk_records(self.version, self.offset, &self.chunks));
        let mut sighting_is_news = false;
        if let Some(root) = &self.pending.root {
            let (root, path, stamp, coding) =
                (root.clone(), found.relative.clone(), source.stamp, source.coding());
            records.push(Record::Seen(Sighting {
                version: self.version,
                file: key.clone(),
                size,
                at,
                root,
                path,
                stamp,
                check,
                coding,
            }));
            sighting_is_news = !self.file.live_places().any(|place| place.path() == found.path);
        }
        let is_left = |place: &&Place| match &found.stream {
            // Nothing is ever at the path of a stream.
            Some(stream) => {
                let Sighting { root, path, .. } = &place.sighting;
                Some(root) == self.pending.root.as_ref()
                    && *path != found.relative
                    && !stream.others.contains(path)
            }
            None => is_missing(&place.path()),
        };
        for place in self.file.places.iter().filter(|place| sighting_is_news && is_left(place)) {
            let (root, path) = (place.sighting.root.clone(), place.sighting.path.clone());
            records.push(Record::Left(Left { file: key.clone(), how: Departure::Moved, at, root, path }));
        }
        if self.begins.is_none() && self.pending.root.is_none() {
            // No sighting follows, and only a line that names the file brings its session up to date.
            records.extend(
                self.file
                    .version(self.version)
                    .map(|it| Record::Version(VersionInfo { size, ..it.info.clone() })),
            );
        }
        let (is_done, is_new) =
            (check != Check::Partial, had_more || self.begins.is_some() || !self.chunks.is_empty());
        let counts = Captured {
            files: u64::from(is_done && is_new),
            recognised: u64::from(is_done && !is_new),
            rewritten: u64::from(matches!(
                self.begins,
                Some(Cause::Shrank | Cause::Rewritten | Cause::Replaced)
            )),
            bytes: size - self.offset,
            ..Captured::default()
        };
        Finished { change: self, records, counts }
    }
}

/// An object that has the chunk and has just been read back. A file must not depend on one that has rotted.
fn sound_holder_of(
    hash: Hash,
    archive: &Archive,
    checked: &mut HashMap<ObjectId, bool>,
) -> Result<Option<ObjectId>, Error> {
    let reads_back = |object: &ObjectId| {
        matches!(archive.store.condition(*object), Ok(Condition::Sound | Condition::Healed))
    };
    let mut holders = archive.catalog.objects_holding(hash)?.into_iter();
    Ok(holders.find(|&object| *checked.entry(object).or_insert_with_key(reads_back)))
}

impl<'a, 'b> Batch<'a, 'b> {
    pub(super) fn new(
        archive: &'b Archive,
        runs: &'b Runs<'a, Pending>,
        stage: Stage,
        monitor: &'b dyn Monitor,
    ) -> Result<Batch<'a, 'b>, Error> {
        Ok(Batch {
            archive,
            runs,
            monitor,
            stage,
            finished: Vec::new(),
            keys: HashSet::new(),
            chunks: 0,
            checked: HashMap::new(),
            tombstones: archive.catalog.tombstones()?,
            captured: Captured::default(),
            overtaken: Vec::new(),
        })
    }

    /// Reads one file. Only a failure of the archive itself is an error.
    pub(super) fn add(&mut self, pending: &'a Pending, packing: Packing) -> Result<(), Error> {
        self.stage.use_threads(1);
        let would_straddle = pending.cost <= LARGEST_UNDIVIDED && !self.stage.fits(pending.cost as usize);
        if self.finished.len() >= MOST_FILES || would_straddle {
            self.commit()?;
        }
        let mut shown = 0;
        match self.read(pending, packing, &mut shown) {
            // The next scan will find it gone, or at its new place.
            Err(Error::Source { cause, .. }) if cause.kind() == io::ErrorKind::NotFound => {}
            // Each session of a database would say the same.
            Err(Error::Source { path, .. })
                if self.captured.problems.last().is_some_and(|it| it.path == path) => {}
            Err(Error::Source { path, cause }) => self.captured.problems.push(Problem { path, cause }),
            result => result?,
        }
        self.monitor.advance(pending.cost.saturating_sub(shown));
        Ok(())
    }

    fn read(&mut self, pending: &'a Pending, packing: Packing, shown: &mut u64) -> Result<(), Error> {
        let Archive { catalog, settings, .. } = self.archive;
        let key = file_key(&pending.found);
        if catalog.is_forgotten(&key)? {
            return Ok(());
        }
        // A second file with this identity must be compared with what the first has added.
        if !self.keys.insert(key.clone()) {
            self.overtaken.push(pending);
            return Ok(());
        }
        let file = catalog.file(&key)?;
        let (source, plan) =
            match pending.found.agent.description().database.zip(pending.found.stream.as_deref()) {
                Some((database, stream)) => {
                    Reading { archive: self.archive, pending, database, stream }.plan(&file)?
                }
                None => {
                    let mut source = Source::open(self.archive, &pending.found)?;
                    let plan = self.plan(pending, &file, &mut source)?;
                    (source, plan)
                }
            };
        let (version, begins, offset, check) = match plan {
            Plan::Continue { version, size, check } => (version, None, size, check),
            Plan::Begin(cause) => (VersionId::random(), Some(cause), 0, Check::Whole),
            Plan::Defer => {
                self.captured.deferred.push((pending.found.path.clone(), source.length));
                return Ok(());
            }
            Plan::Skip => {
                self.captured.recognised += 1;
                return Ok(());
            }
        };
        let packing = if source.length - offset <= LARGEST_CHUNK as u64 { packing } else { Packing::Packed };
        let mut change =
            Change { pending, file, version, begins, offset, chunks: Vec::new(), reused: Vec::new() };
        let mut chunker = Chunker::new(source.read_from(offset)?, packing);
        let failure = loop {
            match self.fill(&mut chunker, &mut change, shown)? {
                Filled::Whole => break None,
                Filled::Cut(cause) => break Some(source.failed(cause)),
                Filled::Paused if self.monitor.should_stop() => break None,
                Filled::Paused => match self.commit_within(change, &source)? {
                    Some(rest) => change = rest,
                    None => return Ok(()),
                },
            }
        };
        let check = match check {
            _ if change.end() < source.length => Check::Partial,
            _ if source.is_unsettled => Check::Likely,
            check => check,
        };
        if check != Check::Partial || !change.chunks.is_empty() {
            let had_more = change.offset > offset;
            self.finished.push(change.finish(&source, check, &settings.machine, had_more));
        }
        failure.map_or(Ok(()), Err)
    }

    /// Stages a file's chunks until it ends, a commit is due, or the monitor says to stop.
    fn fill(
        &mut self,
        chunker: &mut Chunker<impl io::Read>,
        change: &mut Change<'a>,
        shown: &mut u64,
    ) -> Result<Filled, Error> {
        let Change { pending, chunks, reused, .. } = change;
        if pending.cost > PACK_BYTES as u64 {
            self.stage.use_threads(self.runs.threads_each());
        }
        self.stage.fill(chunker, chunks, |chunk, fits| {
            if !fits || self.chunks >= MOST_CHUNKS || self.monitor.should_stop() {
                return Ok(Choice::Pause);
            }
            self.chunks += 1;
            let step = u64::from(chunk.length).min(pending.cost - *shown);
            self.monitor.advance(step);
            *shown += step;
            let Some(holder) = sound_holder_of(chunk.hash, self.archive, &mut self.checked)? else {
                return Ok(Choice::Add);
            };
            reused.push((chunk.hash, holder));
            Ok(Choice::Reuse)
        })
    }

    /// Also shortens a transcript to what lies outside the excluded projects.
    fn plan(&mut self, pending: &Pending, file: &ArchivedFile, source: &mut Source) -> Result<Plan, Error> {
        let (gate, about) = (&self.archive.gate, pending.found.agent.description());
        let whole = plan(self.archive, pending, file, source)?;
        let can_move = about.layout.has_records(&file.key.name) && about.project_marker.is_none();
        let offset = match whole {
            _ if !gate.excludes_any() || !can_move => return Ok(whole),
            Plan::Defer | Plan::Skip => return Ok(whole),
            Plan::Continue { size, .. } => size,
            Plan::Begin(_) => 0,
        };
        let length = source.length;
        source.end_before_move(&gate.excluded(self.archive.index().ok()), pending.found.agent, offset)?;
        self.captured.withheld += length - source.length;
        // A version may hold what is left, although none held the whole.
        if offset == 0 && source.length < length {
            plan(self.archive, pending, file, source)
        } else {
            Ok(whole)
        }
    }

    /// Commits in the middle of a file, and returns the change for the rest unless it was overtaken.
    fn commit_within(&mut self, change: Change<'a>, source: &Source) -> Result<Option<Change<'a>>, Error> {
        let (pending, key, version, offset) =
            (change.pending, change.file.key.clone(), change.version, change.end());
        let tombstones = self.tombstones;
        if change.chunks.is_empty() {
            self.commit()?;
            self.keys.insert(key);
            if tombstones != self.tombstones {
                self.overtaken.push(pending);
                return Ok(None);
            }
            return Ok(Some(change));
        }
        self.finished.push(change.finish(source, Check::Partial, &self.archive.settings.machine, true));
        let Some(file) = self.commit()? else { return Ok(None) };
        self.keys.insert(key);
        Ok(Some(Change {
            pending,
            file,
            version,
            begins: None,
            offset,
            chunks: Vec::new(),
            reused: Vec::new(),
        }))
    }

    fn still_holds(&self, change: &Change<'_>) -> Result<bool, Error> {
        let Archive { store, catalog, .. } = self.archive;
        let now = catalog.file(&change.file.key)?;
        let infos = |file: &ArchivedFile| {
            file.versions.iter().map(|version| (version.info.id, version.info.size)).collect::<Vec<_>>()
        };
        if infos(&now) != infos(&change.file) || now.places != change.file.places {
            return Ok(false);
        }
        let mut objects = HashSet::new();
        for &(hash, object) in &change.reused {
            let is_gone = objects.insert(object) && !store.has_object(object).unwrap_or(false);
            if is_gone || !catalog.objects_holding(hash)?.contains(&object) {
                return Ok(false);
            }
        }
        Ok(true)
    }

    /// Returns the file of the last change as it now is, unless that change was overtaken.
    fn commit(&mut self) -> Result<Option<ArchivedFile>, Error> {
        let (objects, finished) = (self.stage.finish()?, std::mem::take(&mut self.finished));
        self.keys.clear();
        self.chunks = 0;
        if finished.is_empty() {
            return Ok(None);
        }
        let mut commit = self.archive.commit()?;
        let tombstones = std::mem::replace(&mut self.tombstones, self.archive.catalog.tombstones()?);
        // The objects were staged with no lock held. Committing them after a `forget` could undo it.
        let forgot_meanwhile = tombstones != self.tombstones;
        let mut records = Vec::new();
        let mut counts = Captured::default();
        let mut last = None;
        for it in finished {
            let holds = !forgot_meanwhile && self.still_holds(&it.change)?;
            last = None;
            if holds {
                last = Some(it.change.file.key);
                records.extend(it.records);
                counts.add(it.counts);
            } else {
                self.overtaken.push(it.change.pending);
            }
        }
        if !records.is_empty() {
            self.archive.store.need_room(records.len() as u64 * BYTES_PER_RECORD)?;
            counts.stored_bytes = objects.iter().map(|object| object.bytes).sum();
            // Lines that had to be dated after one from a wrong clock do not tell when this was.
            let is_postdated =
                records.iter().any(|it| matches!(it, Record::Seen(seen) if seen.at > Millis::now()));
            commit.add(objects, &records)?;
            if is_postdated {
                self.archive.catalog.write(|writer| writer.set_time(Fact::Captured, Some(Millis::now())))?;
            }
            self.captured.add(counts);
        }
        Ok(last.map(|key| self.archive.catalog.file(&key)).transpose()?)
    }

    /// Commits the rest. Returns what was done, and the files that must be tried again.
    pub(super) fn finish(mut self) -> Result<(Captured, Vec<&'a Pending>), Error> {
        self.commit()?;
        Ok((self.captured, self.overtaken))
    }
}
