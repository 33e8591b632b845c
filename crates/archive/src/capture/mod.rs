//! Copies source files into the store. It never parses them.

mod batch;
mod plan;
mod rows;
mod source;

use std::collections::HashMap;
use std::os::unix::fs::MetadataExt;
use std::path::PathBuf;
use std::{fmt, io};

use xscript_agents::Found;
use xscript_store::{
    CHUNKS_PER_LINE, Chunk, Effort, FileKey, LARGEST_CHUNK, PACK_BYTES, Packing, Record, VersionId,
};

use self::batch::Batch;
pub(crate) use self::plan::is_prefix_of;
pub(crate) use self::rows::{Inventories, is_same_holder, rows_since};
pub use self::source::open_transcript;
pub(crate) use self::source::{Source, open_decoded};
use crate::{Archive, Error, Monitor, Pending, Task, parallel};

/// Each holds a pack as it is and compressed: about 22 MB, and 42 MB if it does not compress.
const MOST_WORKERS: usize = 4;
/// A loose object costs a sync, so more changes than this at once go into a pack.
const MOST_LOOSE: usize = 64;
/// Larger files wait until last, so that they hold up no others.
const HUGE: u64 = 1 << 30;
/// A round fails only when another writer has just succeeded, so a few are enough unless both want one huge file.
const MOST_ROUNDS: usize = 1000;

/// A source that could not be read. It holds up nothing else.
#[derive(Debug)]
pub struct Problem {
    pub path: PathBuf,
    pub cause: io::Error,
}

impl fmt::Display for Problem {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "cannot read {}: {}", self.path.display(), self.cause)
    }
}

#[derive(Debug, Default)]
pub struct Captured {
    /// Files of which something new was archived.
    pub files: u64,
    /// Files that the archive turned out to hold already.
    pub recognised: u64,
    /// Files of a backup that are forgotten or excluded.
    pub left_out: u64,
    /// Damaged versions that a backup has made whole.
    pub mended: u64,
    /// Files that shrank or were rewritten, and so began a new version.
    pub rewritten: u64,
    /// The new bytes of those files.
    pub bytes: u64,
    /// The bytes that were left out, because they were written in an excluded project.
    pub withheld: u64,
    /// What they take in the store.
    pub stored_bytes: u64,
    /// Files that could not be read.
    pub problems: Vec<Problem>,
    /// Files that were over their [`Pending::read_limit`], with their lengths.
    pub deferred: Vec<(PathBuf, u64)>,
}

impl Captured {
    pub(crate) fn add(&mut self, other: Captured) {
        self.files += other.files;
        self.recognised += other.recognised;
        self.left_out += other.left_out;
        self.mended += other.mended;
        self.rewritten += other.rewritten;
        self.bytes += other.bytes;
        self.withheld += other.withheld;
        self.stored_bytes += other.stored_bytes;
        self.problems.extend(other.problems);
        self.deferred.extend(other.deferred);
    }
}

pub(crate) fn file_key(found: &Found) -> FileKey {
    FileKey {
        agent: found.agent.name().into(),
        session: found.identity.session.clone(),
        name: found.identity.name.clone(),
    }
}

/// The records that say that `chunks` are the bytes of a version from `offset` on.
pub fn chunk_records(version: VersionId, mut offset: u64, chunks: &[Chunk]) -> impl Iterator<Item = Record> {
    chunks.chunks(CHUNKS_PER_LINE).map(move |line| {
        let record = Record::Chunks { version, offset, chunks: line.to_vec() };
        offset += line.iter().map(|chunk| u64::from(chunk.length)).sum::<u64>();
        record
    })
}

/// Keeps each project and each session together, which compresses best, and puts first those that are next to be
/// cleaned up.
pub(crate) fn sort_by_urgency(pending: &mut [Pending]) {
    let project = |it: &Pending| (it.found.agent, it.found.relative.iter().take(2).collect::<PathBuf>());
    let (mut projects, mut sessions) = (HashMap::new(), HashMap::new());
    for it in pending.iter() {
        let mtime = it.found.metadata.mtime();
        let keep_oldest = |oldest: &mut i64| *oldest = mtime.min(*oldest);
        projects.entry(project(it)).and_modify(keep_oldest).or_insert(mtime);
        sessions.entry(it.found.identity.session.clone()).and_modify(keep_oldest).or_insert(mtime);
    }
    pending.sort_by_cached_key(|it| {
        let (project, session) = (project(it), sessions[&it.found.identity.session]);
        (it.cost > HUGE, projects[&project], project, session, it.found.relative.clone())
    });
}

impl Archive {
    pub(crate) fn capture(
        &self,
        mut pending: Vec<Pending>,
        workers: usize,
        monitor: &dyn Monitor,
    ) -> Result<Captured, Error> {
        let mut total = Captured::default();
        if pending.is_empty() {
            return Ok(total);
        }
        let bytes = pending.iter().map(|it| it.cost).sum();
        monitor.begin(Task::Archiving, bytes);
        // Being safe soon counts for more than the last tenth of the size, which compaction gets later.
        let effort = if bytes > PACK_BYTES as u64 { Effort::Quick } else { Effort::Tight };
        let is_live =
            pending.len() <= MOST_LOOSE && self.catalog.time_of(xscript_catalog::Fact::Captured)?.is_some();
        let packing = |it: &Pending| match is_live && it.root.is_some() && it.cost <= LARGEST_CHUNK as u64 {
            true => Packing::Loose,
            false => Packing::Packed,
        };
        let workers = parallel::workers(workers.min(MOST_WORKERS));
        for _ in 0..MOST_ROUNDS {
            let outcomes = self.share(
                &pending,
                workers,
                |it| it.cost,
                |archive, runs| {
                    let mut batch = Batch::new(archive, runs, effort, monitor)?;
                    for it in runs.items().take_while(|_| !monitor.should_stop()) {
                        batch.add(it, packing(it))?;
                    }
                    batch.finish()
                },
            )?;
            let mut again = Vec::new();
            for (captured, overtaken) in outcomes {
                total.add(captured);
                again.extend(overtaken.into_iter().cloned());
            }
            pending = again;
            if pending.is_empty() {
                break;
            }
        }
        let busy = |it: Pending| Problem {
            path: it.found.path,
            cause: io::Error::other("another xscriptd is archiving it"),
        };
        total.problems.extend(pending.into_iter().map(busy));
        Ok(total)
    }
}
