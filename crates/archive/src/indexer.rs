//! Brings the index up to date: shares out the parsing, and sees to the damage that it meets.

use std::collections::HashSet;
use std::fs::File;
use std::sync::Mutex;

use xscript_agents::{LONGEST_LINE, open_regular};
use xscript_index::{Findings, Parsing, Unparsed};
use xscript_store::{Crew, PACK_BYTES, Reserve, Unpacker, VersionId};

use crate::upkeep::attend_to_incidents;
use crate::{Archive, Error, Monitor, Task};

/// A huge file is parsed this much at a time, so that others get their turn.
const SLICE: u64 = 64 << 20;
const LEAST_RESERVE: u64 = 16 << 20;
const BYTES_PER_COMMIT: usize = 2 << 20;
/// What those take in memory, with their words and the database's pages.
const FINDINGS_BYTES: u64 = 5 * BYTES_PER_COMMIT as u64;
/// All that a worker takes when it seldom needs a pack.
const BYTES_WITH_ORIGINALS: u64 = 50_000_000;
const PIECES_PER_COMMIT: usize = 256;
/// The index grows by as many, since a merge frees what it has read only at the end of a step.
const PAGES_PER_MERGE: i32 = 64;
/// Several times what one step adds to the WAL.
const ROOM_TO_MERGE: u64 = 8 << 20;

pub fn index_all(archive: &Archive, monitor: &dyn Monitor) -> Result<(), Error> {
    index_with(archive, usize::MAX, monitor)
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
    let indexed = index_to_decide_again(archive, monitor);
    archive.index()?.audit()?;
    indexed
}

/// As [`index_to_decide`], where that has just checked the index for rot.
pub(crate) fn index_to_decide_again(archive: &Archive, monitor: &dyn Monitor) -> Result<(), Error> {
    let indexed = match index_all(archive, monitor) {
        Err(error) if error.is_no_room() => index_all(&archive.with_reserve(LEAST_RESERVE)?, monitor),
        indexed => indexed,
    };
    match indexed {
        // What is appended to a file changes neither whose it is nor, as a rule, which version is the best.
        Err(error) if error.is_no_room() && !archive.index()?.unparsed()?.iter().any(Unparsed::is_unread) => {
            Ok(())
        }
        indexed => indexed,
    }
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
    index_after(archive, 0, workers, monitor)
}

/// As [`index_with`], just after `fresh_bytes` have been archived.
pub(crate) fn index_after(
    archive: &Archive,
    fresh_bytes: u64,
    workers: usize,
    monitor: &dyn Monitor,
) -> Result<(), Error> {
    attend_to_incidents(archive, monitor)?;
    let mut queue = due(archive)?;
    let has_work = !queue.is_empty();
    if has_work {
        monitor.begin(Task::Indexing, queue.iter().map(Unparsed::bytes).sum());
    }
    let (mut failure, mut tried_again, mut given_up) = (None, HashSet::new(), HashSet::new());
    while !queue.is_empty() && !monitor.should_stop() {
        let mut is_complete = true;
        for round in parse_all(archive, &queue, fresh_bytes, workers, monitor)? {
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
    if has_work {
        finish_merges(archive, monitor)?;
    }
    failure.map_or(Ok(()), Err)
}

/// A search then reads fewer segments, and `forget` need not do this first. It can wait for room.
fn finish_merges(archive: &Archive, monitor: &dyn Monitor) -> Result<(), Error> {
    while !monitor.should_stop() && archive.workspace().need_room(ROOM_TO_MERGE).is_ok() {
        if !archive.index()?.merge(PAGES_PER_MERGE)? {
            break;
        }
    }
    Ok(())
}

fn parse_all(
    archive: &Archive,
    queue: &[Unparsed],
    fresh_bytes: u64,
    workers: usize,
    monitor: &dyn Monitor,
) -> Result<Vec<Round>, Error> {
    let largest = queue.iter().map(Unparsed::bytes).max().unwrap_or(0);
    let mut crew = Crew { most: workers, bytes_once: largest.min(LONGEST_LINE as u64), ..Crew::READERS };
    // To read the files again is cheaper than to decode packs, and leaves their room to the findings. Those of a
    // backlog may be gone.
    let backlog = queue.iter().map(Unparsed::bytes).sum::<u64>().saturating_sub(fresh_bytes);
    let has_originals = fresh_bytes > PACK_BYTES as u64 && backlog <= PACK_BYTES as u64;
    crew.bytes_each = if has_originals { BYTES_WITH_ORIGINALS } else { crew.bytes_each + FINDINGS_BYTES };
    let turn = &Mutex::new(());
    let cost = |work: &Unparsed| work.bytes().min(SLICE);
    archive.share(queue, crew, cost, |archive, runs| {
        let mut unpacker = runs.unpacker(&archive.store);
        let mut batch = Batch { archive, monitor, turn, pieces: Vec::new(), is_complete: true };
        let mut skipped = Vec::new();
        for work in runs.items().take_while(|_| !monitor.should_stop()) {
            let original = if has_originals { original_of(archive, work) } else { None };
            match batch.parse(work.clone(), &mut unpacker, original) {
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

fn original_of(archive: &Archive, work: &Unparsed) -> Option<File> {
    let file = archive.catalog.file(&work.file).ok()?;
    let place = file.live_places().find(|place| place.sighting.version == work.version)?;
    open_regular(&place.path()).ok()
}

struct Round {
    is_complete: bool,
    skipped: Vec<(VersionId, Error)>,
}

struct Batch<'a> {
    archive: &'a Archive,
    monitor: &'a dyn Monitor,
    /// Left to SQLite, a worker that waits for another to commit would oversleep.
    turn: &'a Mutex<()>,
    pieces: Vec<Findings>,
    /// Whether every version was read to its end.
    is_complete: bool,
}

impl Batch<'_> {
    fn parse(
        &mut self,
        work: Unparsed,
        unpacker: &mut Unpacker,
        original: Option<File>,
    ) -> Result<(), Error> {
        let mut bytes_read = 0;
        for findings in Parsing::new(self.archive.index()?, work, unpacker, original)? {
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
        let _turn = self.turn.lock();
        Ok(self.archive.index()?.add_findings(&std::mem::take(&mut self.pieces))?)
    }
}
