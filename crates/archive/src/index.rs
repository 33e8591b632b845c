//! Parses what has been stored. It reads from the store, so it works on pruned sessions too.

use std::io::{self, BufRead, Read};

use xscript_agents::{Agent, Detail, Parser, Role};
use xscript_catalog::{Content, Findings, Unparsed};
use xscript_store::Unpacker;

use crate::{Archive, Error, Monitor, Task, parallel};

/// Each holds two decoded packs, and one of them may hold a line of 64 MiB besides.
const MOST_WORKERS: usize = 2;
/// A huge file is parsed this much at a time, so that others get their turn and a stop loses little.
const SLICE: u64 = 64 << 20;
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

    /// As [`Archive::index`], on no more than `workers` threads.
    pub fn index_with(&self, workers: usize, monitor: &dyn Monitor) -> Result<(), Error> {
        let rest = |work: &Unparsed| work.size.saturating_sub(work.start());
        let mut queue = self.catalog.unparsed()?;
        if !queue.is_empty() {
            monitor.begin(Task::Indexing, queue.iter().map(rest).sum());
        }
        while !queue.is_empty() && !monitor.should_stop() {
            let workers = parallel::workers(workers.min(MOST_WORKERS));
            let finished = self.share(
                &queue,
                workers,
                |work| rest(work).min(SLICE),
                |archive, runs| {
                    let mut unpacker = Unpacker::new(&archive.store);
                    let mut groups =
                        std::iter::from_fn(|| runs.take()).flat_map(|run| run.chunks(FILES_PER_COMMIT));
                    groups.try_fold(true, |so_far, group| {
                        Ok(archive.index_group(group, &mut unpacker, monitor)? && so_far)
                    })
                },
            )?;
            if !finished.contains(&false) {
                break;
            }
            queue = self.catalog.unparsed()?;
        }
        Ok(())
    }

    /// Says whether every version was read to its end.
    fn index_group(
        &self,
        group: &[Unparsed],
        unpacker: &mut Unpacker,
        monitor: &dyn Monitor,
    ) -> Result<bool, Error> {
        let mut results = Vec::new();
        for work in group.iter().take_while(|_| !monitor.should_stop()) {
            let findings = self.parse(work, unpacker)?;
            monitor.advance(findings.offset.saturating_sub(work.start()));
            results.push((work, findings));
        }
        self.catalog.write(|writer| {
            results.iter().try_for_each(|(work, findings)| writer.add_findings(work, findings))
        })?;
        Ok(results.iter().all(|(_, findings)| findings.reached_end))
    }

    fn parse(&self, work: &Unparsed, unpacker: &mut Unpacker) -> Result<Findings, Error> {
        let Ok(agent) = work.file.agent.parse::<Agent>() else {
            return Ok(Findings { reached_end: true, ..Findings::default() });
        };
        let failed = |cause| Error::reading(self.store.path(), cause);
        let content =
            move |from| Content::new(&self.catalog, unpacker, work.version, from..work.size).salvaging();
        let role = agent.layout().role(&work.file.name);
        if role == Role::Names {
            return read_names(agent, work, content(work.start())).map_err(failed);
        }
        let resumed = if work.start() > 0 { self.catalog.parser(work.version)? } else { None };
        let mut parser = resumed.unwrap_or_else(|| Parser::new(agent)).with_detail(Detail::Conversation);
        let (mut findings, until) = (Findings::default(), parser.offset().saturating_add(SLICE));
        let input = content(parser.offset());
        let fed = parser.feed(input, until, &mut |event| {
            if let Some(digest) = work.needs_turns.then(|| event.turn_digest()).flatten() {
                *findings.turns.entry(digest).or_default() += 1;
            }
        });
        fed.map_err(failed)?;
        let offset = parser.offset();
        Ok(Findings {
            offset,
            reached_end: offset < until || offset >= work.size,
            parser: Some(parser),
            ..findings
        })
    }
}
