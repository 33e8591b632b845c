//! Brings the index up to date: shares out the parsing, and sees to the damage that it meets.

use std::collections::HashSet;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use xscript_index::{Findings, Parsing, Unparsed};
use xscript_store::{Reserve, Unpacker, VersionId};

use crate::upkeep::attend_to_incidents;
use crate::{Archive, Error, Monitor, Task, parallel};

/// Each holds two decoded packs, and one of them may hold a line of 64 MiB besides.
const MOST_WORKERS: usize = 2;
/// A huge file is parsed this much at a time, so that others get their turn.
const SLICE: u64 = 64 << 20;
/// More than this may be one line, which is held whole. Such work gets one worker.
const HEAVY: u64 = 32 << 20;
/// Larger work waits for capture to end, since the two would not fit in memory together.
const MOST_BESIDE_CAPTURE: u64 = 8 << 20;
const LEAST_RESERVE: u64 = 16 << 20;
const BYTES_PER_COMMIT: usize = 512 << 10;
const PIECES_PER_COMMIT: usize = 256;
/// How long an indexer that runs beside capture rests when it has caught up.
const REST: Duration = Duration::from_millis(100);

struct CaptureEnded(AtomicBool);

impl Monitor for CaptureEnded {
    fn should_stop(&self) -> bool {
        self.0.load(Ordering::Relaxed)
    }
}

pub fn index_all(archive: &Archive, monitor: &dyn Monitor) -> Result<(), Error> {
    index_with(archive, MOST_WORKERS, monitor)
}

/// As [`index_all`], for work that can go on without it when the disk is full.
pub fn index_if_room(archive: &Archive, monitor: &dyn Monitor) -> Result<(), Error> {
    index_all(archive, monitor).or_else(|error| if error.is_no_room() { Ok(()) } else { Err(error) })
}

/// As [`index_if_room`], for work that can also go on without what the disk will not give.
pub fn index_if_possible(archive: &Archive, monitor: &dyn Monitor) -> Result<(), Error> {
    match index_if_room(archive, monitor) {
        Err(error) if error.is_unreadable() => tracing::warn!("{error}"),
        result => result?,
    }
    Ok(())
}

/// Brings the index up to date for a decision about what to erase or replace, and fails if it cannot be relied on.
/// The person has asked for that, so it may use nearly all of the reserve.
pub(crate) fn index_to_decide(archive: &Archive, monitor: &dyn Monitor) -> Result<(), Error> {
    let indexed = match index_all(archive, monitor) {
        Err(error) if error.is_no_room() => index_all(&archive.with_reserve(LEAST_RESERVE)?, monitor),
        indexed => indexed,
    };
    archive.index()?.audit()?;
    match indexed {
        // What is appended to a file changes neither whose it is nor, as a rule, which version is the best.
        Err(error) if error.is_no_room() && !archive.index()?.unparsed()?.iter().any(Unparsed::is_unread) => {
            Ok(())
        }
        indexed => indexed,
    }
}

/// Runs `capture`, and on another thread indexes what that has committed so far.
pub(crate) fn indexing_beside<T>(archive: &Archive, capture: impl FnOnce() -> T) -> T {
    let Ok(archive) = archive.open_again() else { return capture() };
    let ended = &CaptureEnded(AtomicBool::new(false));
    let index = move || {
        std::thread::park_timeout(REST);
        // A failure is met again, and reported, by the indexing that follows the capture.
        while !ended.should_stop() && parse_due(&archive, ended).is_ok() {
            std::thread::park_timeout(REST);
        }
    };
    std::thread::scope(|scope| {
        let indexer = std::thread::Builder::new().spawn_scoped(scope, index);
        let captured = capture();
        ended.0.store(true, Ordering::Relaxed);
        if let Ok(indexer) = indexer {
            indexer.thread().unpark();
        }
        captured
    })
}

fn parse_due(archive: &Archive, monitor: &dyn Monitor) -> Result<(), Error> {
    let mut queue = due(archive)?;
    queue.retain(|work| work.bytes() <= MOST_BESIDE_CAPTURE);
    let rounds = parse_all(archive, &queue, 1, monitor)?;
    let mut skipped = rounds.into_iter().flat_map(|round| round.skipped);
    skipped.next().map_or(Ok(()), |(_, error)| Err(error))
}

fn due(archive: &Archive) -> Result<Vec<Unparsed>, Error> {
    let index = archive.index()?;
    index.database().expect_attached()?;
    index.follow()?;
    let mut queue = index.unparsed()?;
    archive.catalog.sort_by_pack(&mut queue, |work| Some(work.version))?;
    Ok(queue)
}

/// As [`index_all`], on no more than `workers` threads. A version that cannot be read stays queued and holds
/// up no other; the error comes at the end.
pub fn index_with(archive: &Archive, workers: usize, monitor: &dyn Monitor) -> Result<(), Error> {
    attend_to_incidents(archive, monitor)?;
    let mut queue = due(archive)?;
    if !queue.is_empty() {
        monitor.begin(Task::Indexing, queue.iter().map(Unparsed::bytes).sum());
    }
    let (mut failure, mut tried_again, mut given_up) = (None, HashSet::new(), HashSet::new());
    while !queue.is_empty() && !monitor.should_stop() {
        let mut is_complete = true;
        let (heavy, light): (Vec<_>, Vec<_>) = queue.iter().cloned().partition(|work| work.bytes() > HEAVY);
        let mut rounds = parse_all(archive, &light, workers, monitor)?;
        rounds.extend(parse_all(archive, &heavy, 1, monitor)?);
        for round in rounds {
            is_complete &= round.is_complete;
            for (version, error) in round.skipped {
                // Damage is recorded or mended before the next round, which then gets past it.
                if error.is_unreadable() || !tried_again.insert(version) {
                    given_up.insert(version);
                    failure.get_or_insert(error);
                } else {
                    is_complete = false;
                }
            }
        }
        let has_mended = attend_to_incidents(archive, monitor)?;
        if is_complete && !has_mended {
            break;
        }
        queue = due(archive)?;
        queue.retain(|work| !given_up.contains(&work.version));
    }
    failure.map_or(Ok(()), Err)
}

fn parse_all(
    archive: &Archive,
    queue: &[Unparsed],
    workers: usize,
    monitor: &dyn Monitor,
) -> Result<Vec<Round>, Error> {
    let workers = parallel::workers(workers.min(MOST_WORKERS));
    let cost = |work: &Unparsed| work.bytes().min(SLICE);
    archive.share(queue, workers, cost, |archive, runs| {
        let mut unpacker = runs.unpacker(&archive.store);
        let mut batch = Batch { archive, monitor, pieces: Vec::new(), is_complete: true };
        let mut skipped = Vec::new();
        for work in runs.items().take_while(|_| !monitor.should_stop()) {
            match batch.parse(work.clone(), &mut unpacker) {
                Err(Error::Catalog(xscript_catalog::Error::Forgotten)) => {}
                Err(error) if error.is_unreadable() || error.is_damage() => {
                    skipped.push((work.version, error))
                }
                result => result?,
            }
        }
        batch.commit().map(|()| Round { is_complete: batch.is_complete, skipped })
    })
}

struct Round {
    is_complete: bool,
    skipped: Vec<(VersionId, Error)>,
}

struct Batch<'a> {
    archive: &'a Archive,
    monitor: &'a dyn Monitor,
    pieces: Vec<Findings>,
    /// Whether every version was read to its end.
    is_complete: bool,
}

impl Batch<'_> {
    fn parse(&mut self, work: Unparsed, unpacker: &mut Unpacker) -> Result<(), Error> {
        let mut bytes_read = 0;
        for findings in Parsing::new(self.archive.index()?, work, unpacker)? {
            let findings = findings?;
            bytes_read += findings.bytes_read();
            self.monitor.advance(findings.bytes_read());
            self.pieces.push(findings);
            if self.pieces.len() >= PIECES_PER_COMMIT || self.bytes() >= BYTES_PER_COMMIT {
                self.commit()?;
            }
            if bytes_read >= SLICE || self.monitor.should_stop() {
                self.is_complete = false;
                break;
            }
        }
        Ok(())
    }

    fn bytes(&self) -> usize {
        self.pieces.iter().map(|piece| piece.bytes).sum()
    }

    fn commit(&mut self) -> Result<(), Error> {
        if self.pieces.is_empty() {
            return Ok(());
        }
        // What was captured up to the reserve must still be listed, so the index may take half of that.
        let workspace = self.archive.workspace();
        workspace
            .with_reserve(Reserve::Bytes(workspace.room()?.reserve / 2))
            .need_room(self.bytes() as u64)?;
        Ok(self.archive.index()?.add_findings(&std::mem::take(&mut self.pieces))?)
    }
}
