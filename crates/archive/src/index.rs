//! Parses what has been stored. It reads from the store, so it works on pruned sessions too.

use std::collections::HashSet;
use std::io::{self, BufRead, Read};

use xscript_agents::{Agent, Detail, Parser, Role};
use xscript_catalog::{Content, Findings, ModelBrief, Progress, Unparsed};
use xscript_store::{Reserve, Unpacker, VersionId};

use crate::extract::Extractor;
use crate::{Archive, Error, Monitor, Task, parallel};

/// Each holds two decoded packs, and one of them may hold a line of 64 MiB besides.
const MOST_WORKERS: usize = 2;
/// A huge file is parsed this much at a time, so that others get their turn and a stop loses little.
const SLICE: u64 = 64 << 20;
const STEP: u64 = 1 << 20;
/// Indexing text holds SQLite's write lock, which live capture waits for.
const TEXT_PER_COMMIT: usize = 512 << 10;
const FILES_PER_COMMIT: usize = 64;
const LONGEST_NAME_LINE: u64 = 1 << 20;

fn read_names(agent: Agent, work: &Unparsed, mut input: impl BufRead) -> io::Result<Findings> {
    let mut findings = Findings { offset: work.start(), reached_end: true, ..Findings::default() };
    let mut line = Vec::new();
    while input.by_ref().take(LONGEST_NAME_LINE).read_until(b'\n', &mut line)? > 0 {
        if let Some(name) = agent.layout().read_name(&line) {
            findings.names.insert(name.session.unwrap_or_else(|| work.file.session.clone()), name.name);
        }
        // An unfinished last line is read again once it has grown.
        if line.ends_with(b"\n") || line.len() as u64 == LONGEST_NAME_LINE {
            findings.offset += line.len() as u64;
        }
        line.clear();
    }
    Ok(findings)
}

impl Archive {
    /// Parses everything that is stored and not parsed yet.
    pub fn index(&self, monitor: &dyn Monitor) -> Result<(), Error> {
        self.index_with(MOST_WORKERS, monitor)
    }

    /// As [`Archive::index`], for work that can go on without it when the disk is full.
    pub fn index_if_room(&self, monitor: &dyn Monitor) -> Result<(), Error> {
        self.index(monitor).or_else(|error| if error.is_no_room() { Ok(()) } else { Err(error) })
    }

    /// As [`Archive::index_if_room`], for work that can also go on without what the disk will not give.
    pub fn index_if_possible(&self, monitor: &dyn Monitor) -> Result<(), Error> {
        match self.index_if_room(monitor) {
            Err(error) if error.is_unreadable() => tracing::warn!("{error}"),
            result => result?,
        }
        Ok(())
    }

    /// As [`Archive::index`], on no more than `workers` threads. A version that cannot be read stays queued and holds
    /// up no other; the error comes at the end.
    pub fn index_with(&self, workers: usize, monitor: &dyn Monitor) -> Result<(), Error> {
        self.attend_to_incidents(monitor)?;
        let mut queue = self.catalog.unparsed()?;
        if !queue.is_empty() {
            monitor.begin(Task::Indexing, queue.iter().map(rest_of).sum());
        }
        let (mut failure, mut tried_again, mut given_up) = (None, HashSet::new(), HashSet::new());
        while !queue.is_empty() && !monitor.should_stop() {
            let mut is_complete = true;
            for round in self.parse_all(&queue, workers, monitor)? {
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
            let has_mended = self.attend_to_incidents(monitor)?;
            if is_complete && !has_mended {
                break;
            }
            queue = self.catalog.unparsed()?;
            queue.retain(|work| !given_up.contains(&work.version));
        }
        failure.map_or(Ok(()), Err)
    }

    fn parse_all(
        &self,
        queue: &[Unparsed],
        workers: usize,
        monitor: &dyn Monitor,
    ) -> Result<Vec<Round>, Error> {
        let workers = parallel::workers(workers.min(MOST_WORKERS));
        let cost = |work: &Unparsed| rest_of(work).min(SLICE);
        self.share(queue, workers, cost, |archive, runs| {
            let mut unpacker = Unpacker::new(&archive.store);
            let mut batch = Batch { archive, monitor, results: Vec::new(), text_bytes: 0, is_complete: true };
            let mut skipped = Vec::new();
            for work in std::iter::from_fn(|| runs.take()).flatten().take_while(|_| !monitor.should_stop()) {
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
}

fn rest_of(work: &Unparsed) -> u64 {
    work.size.saturating_sub(work.start())
}

/// How one worker's pass over the queue went.
struct Round {
    is_complete: bool,
    skipped: Vec<(VersionId, Error)>,
}

/// One worker's findings, committed together.
struct Batch<'a> {
    archive: &'a Archive,
    monitor: &'a dyn Monitor,
    results: Vec<(Unparsed, Findings)>,
    text_bytes: usize,
    /// Whether every version was read to its end.
    is_complete: bool,
}

impl Batch<'_> {
    fn parse(&mut self, mut work: Unparsed, unpacker: &mut Unpacker) -> Result<(), Error> {
        let Archive { catalog, store, .. } = self.archive;
        let Ok(agent) = work.file.agent.parse::<Agent>() else {
            return self.add(work, Findings { reached_end: true, ..Findings::default() }, 0);
        };
        let failed = |cause| Error::reading(store.path(), cause);
        let mut content = Content::new(catalog, unpacker, work.version, work.start()..work.size);
        // Only damage that is on record is parsed around, since only then does mending have it parsed again.
        if catalog.is_damaged(work.version)? {
            content = content.salvaging();
        }
        if ModelBrief::is_in(&work.file) {
            let passages =
                ModelBrief::parse(content).map_err(failed)?.map(ModelBrief::passages).unwrap_or_default();
            let findings = Findings { offset: work.size, reached_end: true, passages, ..Findings::default() };
            return self.add(work, findings, 0);
        }
        if agent.layout().role(&work.file.name) == Role::Names {
            let findings = read_names(agent, &work, content).map_err(failed)?;
            return self.add(work, findings, 0);
        }
        let resumed = if work.start() > 0 { catalog.parser(work.version)? } else { None };
        let mut parser = resumed
            .unwrap_or_else(|| Parser::for_file(agent, &work.file.name))
            .with_detail(Detail::Conversation);
        if parser.offset() != work.start() {
            // Another writer has parsed it since the work was handed out.
            self.is_complete = false;
            return Ok(());
        }
        let (slice_end, mut extractor) =
            (parser.offset().saturating_add(SLICE), Extractor::new(work.needs_turns));
        loop {
            let from = parser.offset();
            parser.feed(&mut content, from + STEP, &mut |event| extractor.add(event)).map_err(failed)?;
            self.monitor.advance(parser.offset() - from);
            let (offset, reached_end) = (parser.offset(), content.fill_buf().map_err(failed)?.is_empty());
            let is_last = reached_end || offset >= slice_end || self.monitor.should_stop();
            if is_last || work.passes_waypoint(offset) || extractor.text_bytes >= TEXT_PER_COMMIT {
                let Extractor { findings, text_bytes, .. } =
                    std::mem::replace(&mut extractor, Extractor::new(work.needs_turns));
                self.add(
                    work.clone(),
                    Findings { offset, reached_end, parser: Some(parser.clone()), ..findings },
                    text_bytes,
                )?;
                work.progress = Progress { offset, has_turns: work.needs_turns };
            }
            if is_last {
                self.is_complete &= reached_end;
                return Ok(());
            }
        }
    }

    fn add(&mut self, work: Unparsed, findings: Findings, text_bytes: usize) -> Result<(), Error> {
        self.results.push((work, findings));
        self.text_bytes += text_bytes;
        if self.results.len() >= FILES_PER_COMMIT || self.text_bytes >= TEXT_PER_COMMIT {
            self.commit()
        } else {
            Ok(())
        }
    }

    fn commit(&mut self) -> Result<(), Error> {
        let (results, text_bytes) = (std::mem::take(&mut self.results), std::mem::take(&mut self.text_bytes));
        if results.is_empty() {
            return Ok(());
        }
        // What was captured up to the reserve must still be listed, so the index may take half of that.
        let workspace = self.archive.workspace();
        workspace.with_reserve(Reserve::Bytes(workspace.room()?.reserve / 2)).need_room(text_bytes as u64)?;
        Ok(self.archive.catalog.write(|writer| {
            results.iter().try_for_each(|(work, findings)| writer.add_findings(work, findings))
        })?)
    }
}
