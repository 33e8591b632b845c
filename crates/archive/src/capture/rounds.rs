//! Shares the files out among workers, in order, and tries again those that another writer overtook.

use std::collections::HashMap;
use std::io;
use std::os::unix::fs::MetadataExt;
use std::path::PathBuf;

use xscript_agents::Role;
use xscript_store::{Crew, Effort, LARGEST_CHUNK, PACK_BYTES, Packing, Stage, Store};

use super::batch::Batch;
use crate::{Archive, Captured, Error, Monitor, Pending, Problem, Silent, Task};

/// A loose object costs a sync, so more changes than this at once go into a pack.
const MOST_LOOSE: usize = 64;
/// Larger files wait until last, so that they hold up no others.
const HUGE: u64 = 1 << 30;
/// A round fails only when another writer has just succeeded, so a few are enough unless both want one huge file.
const MOST_ROUNDS: usize = 1000;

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

pub(crate) fn capture(
    archive: &Archive,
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
    let stage = |store: &Store| match workers {
        _ if bytes <= PACK_BYTES as u64 => Stage::new(store),
        // Who allows only one, as the daemon does, wants little memory more than speed.
        1 => Stage::with_effort(store, Effort::Quick),
        _ => Stage::in_bulk(store),
    };
    let is_live =
        pending.len() <= MOST_LOOSE && archive.catalog.time_of(xscript_catalog::Fact::Captured)?.is_some();
    let packing = |it: &Pending| match is_live && it.root.is_some() && it.cost <= LARGEST_CHUNK as u64 {
        true => Packing::Loose,
        false => Packing::Packed,
    };
    let crew = Crew { most: workers, ..Crew::WRITERS };
    for _ in 0..MOST_ROUNDS {
        let outcomes = archive.share(
            &pending,
            crew,
            |it| it.cost,
            |archive, runs| {
                let mut batch = Batch::new(archive, runs, stage(&archive.store), monitor)?;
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

/// A project's marker comes before the files that it speaks for. With exclusions, a list of names keeps only those of
/// archived sessions, so it comes after them.
pub(crate) fn capture_in_order(
    archive: &Archive,
    mut pending: Vec<Pending>,
    workers: usize,
    monitor: &dyn Monitor,
) -> Result<Captured, Error> {
    let is_marker = |Pending { found, .. }: &mut Pending| {
        found.agent.description().marker_for(&found.relative).as_ref() == Some(&found.relative)
    };
    let is_list = |Pending { found, .. }: &mut Pending| {
        archive.gate.excludes_any() && found.agent.layout().role(&found.identity.name) == Role::Names
    };
    let markers: Vec<Pending> = pending.extract_if(.., is_marker).collect();
    let lists: Vec<Pending> = pending.extract_if(.., is_list).collect();
    let mut captured = capture(archive, markers, 1, &Silent)?;
    captured.add(capture(archive, pending, workers, monitor)?);
    captured.add(capture(archive, lists, 1, monitor)?);
    Ok(captured)
}
