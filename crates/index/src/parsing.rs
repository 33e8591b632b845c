//! Parses a version from the store, a piece at a time. So it works on pruned sessions too.

use std::collections::{BTreeSet, HashMap};
use std::fs::File;
use std::io::{self, BufRead, Read};

use jiff::Timestamp;
use xscript_agents::{Agent, Branches, Detail, Parser, Role, SessionName};
use xscript_catalog::Content;
use xscript_ledger::{Change, entries_in};
use xscript_store::{Store, Unpacker};

use crate::blocks::Block;
use crate::extract::Extractor;
use crate::notes::Watcher;
use crate::{Error, Findings, Index, Kind, Passage, Unparsed};

const STEP: u64 = 1 << 20;
/// A piece ends where the offset passes a multiple of this, and leaves a waypoint.
const WAYPOINT_SPACING: u64 = 2 << 20;
/// Or once it has found this much.
const FINDINGS_BYTES: usize = 512 << 10;
const LONGEST_NAME_LINE: u64 = 1 << 20;

enum Format {
    Transcript(Box<Readers>),
    Names(Agent),
    Own,
}

struct Readers {
    parser: Parser,
    /// `None` for a subagent, whose notes nobody gathers.
    watcher: Option<Watcher>,
}

/// Gives the [`Findings`] of each piece of a version that is left to parse.
pub struct Parsing<'a> {
    index: &'a Index,
    work: Unparsed,
    store: Store,
    content: Content<'a, &'a mut Unpacker>,
    /// `None` at the end.
    format: Option<Format>,
}

impl<'a> Parsing<'a> {
    /// Goes on from where the index has come to.
    pub fn new(
        index: &'a Index,
        mut work: Unparsed,
        unpacker: &'a mut Unpacker,
        original: Option<File>,
    ) -> Result<Parsing<'a>, Error> {
        let format = if work.file.is_own() {
            Format::Own
        } else if work.agent.layout().role(&work.file.name) == Role::Names {
            Format::Names(work.agent)
        } else {
            let _snapshot = index.snapshot()?;
            let is_watched = work.agent.layout().role(&work.file.name) == Role::Transcript;
            let watcher = if is_watched { Some(index.watcher(work.version)?) } else { None };
            let parser = index.parser(work.version)?;
            let parser = match parser {
                Some(parser) => parser,
                None => Parser::for_file(work.agent, &work.file.name)
                    .in_folder(index.catalog.marked_folder(&work.file, work.version, unpacker)?),
            };
            // Another writer may have parsed some since the work was handed out.
            work.offset = parser.offset();
            work.size = work.size.max(work.offset);
            Format::Transcript(Box::new(Readers {
                parser: parser.with_detail(Detail::Conversation),
                watcher,
            }))
        };
        let store = unpacker.store().clone();
        let mut content = Content::new(&index.catalog, unpacker, work.version, work.offset..work.size);
        content.original = original;
        // Only damage that is on record is parsed around, since only then does mending have it parsed again.
        if index.catalog.is_damaged(work.version)? {
            content = content.salvaging();
        }
        Ok(Parsing { index, work, store, content, format: Some(format) })
    }

    fn piece(&mut self, format: Format) -> io::Result<Findings> {
        let mut findings = Findings {
            work: self.work.clone(),
            offset: self.work.size,
            reached_end: true,
            has_gaps: false,
            parser: None,
            is_waypoint: false,
            folders: BTreeSet::new(),
            names: HashMap::new(),
            watcher: None,
            moments: Vec::new(),
            entries: Vec::new(),
            blocks: Vec::new(),
            bytes: 0,
        };
        let mut extractor = Extractor::default();
        match format {
            Format::Transcript(mut readers) => {
                self.read_transcript(&mut readers, &mut extractor, &mut findings)?;
                let Readers { parser, watcher } = &mut *readers;
                if let Some(watcher) = watcher {
                    if findings.reached_end && watcher.branches_line < parser.last_branching() {
                        watcher.branches = self.read_branches(findings.offset)?;
                        watcher.branches_line = parser.last_branching();
                    }
                    findings.moments = watcher.take_moments();
                }
                findings.folders = parser.take_folders();
                findings.parser = Some(parser.clone());
                findings.watcher = watcher.clone();
                self.format = (!findings.reached_end).then_some(Format::Transcript(readers));
            }
            Format::Names(agent) => self.read_names(agent, &mut findings)?,
            Format::Own => self.read_entries(&mut extractor, &mut findings)?,
        }
        findings.has_gaps = self.content.lost() > 0;
        findings.bytes = extractor.bytes;
        for run in extractor.finish() {
            findings.blocks.push(Block::of(&self.work.file, run)?);
        }
        self.work.offset = findings.offset;
        Ok(findings)
    }

    fn read_transcript(
        &mut self,
        Readers { parser, watcher }: &mut Readers,
        extractor: &mut Extractor,
        findings: &mut Findings,
    ) -> io::Result<()> {
        loop {
            parser.feed(&mut self.content, parser.offset() + STEP, &mut |event| {
                watcher.iter_mut().for_each(|watcher| watcher.add(&event));
                extractor.add(event);
            })?;
            findings.offset = parser.offset();
            findings.reached_end = self.content.fill_buf()?.is_empty();
            findings.is_waypoint = findings.offset / WAYPOINT_SPACING != self.work.offset / WAYPOINT_SPACING;
            if findings.reached_end || findings.is_waypoint || extractor.bytes >= FINDINGS_BYTES {
                return Ok(());
            }
        }
    }

    /// Only the whole file can tell, so a rewind is the one change that costs more than its own bytes.
    fn read_branches(&mut self, length: u64) -> io::Result<Branches> {
        let mut whole =
            Content::new(&self.index.catalog, Unpacker::new(&self.store), self.work.version, 0..length);
        whole.original = self.content.original.take();
        Branches::read(self.work.agent, whole.salvaging())
    }

    fn read_entries(&mut self, extractor: &mut Extractor, findings: &mut Findings) -> io::Result<()> {
        let mut bytes = Vec::new();
        self.content.read_to_end(&mut bytes)?;
        // A pull may have brought only the start of the last line.
        bytes.truncate(bytes.iter().rposition(|byte| *byte == b'\n').map_or(0, |last| last + 1));
        findings.offset = self.work.offset + bytes.len() as u64;
        let Unparsed { file, born, version, .. } = &self.work;
        let written = Timestamp::from_millisecond(born.0).unwrap_or_default();
        findings.entries = entries_in(&file.session, &file.name, written, &bytes);
        let earlier = self.index.entries_of_version(*version)?.len() as u64;
        for (line, entry) in (earlier..).zip(&findings.entries) {
            if let Change::Add(statement) = &entry.change {
                let text = format!("{}: {}", statement.kind.heading(), statement.text);
                extractor.add_passage(Passage { line, kind: Kind::Brief, second: None, text });
            }
        }
        Ok(())
    }

    fn read_names(&mut self, agent: Agent, findings: &mut Findings) -> io::Result<()> {
        findings.offset = self.work.offset;
        let mut line = Vec::new();
        // A session's own file is one document, which is read from its start whenever it has changed.
        if !self.work.file.session.is_empty() {
            self.content.by_ref().take(LONGEST_NAME_LINE).read_to_end(&mut line)?;
            let name = agent.layout().read_name(&line);
            findings.names.extend(name.map(|name| (self.work.file.session.clone(), name.name)));
            return Ok(());
        }
        while self.content.by_ref().take(LONGEST_NAME_LINE).read_until(b'\n', &mut line)? > 0 {
            if let Some(SessionName { session: Some(session), name }) = agent.layout().read_name(&line) {
                findings.names.insert(session, name);
            }
            // An unfinished last line is read again once it has grown.
            if line.ends_with(b"\n") || line.len() as u64 == LONGEST_NAME_LINE {
                findings.offset += line.len() as u64;
            }
            line.clear();
        }
        Ok(())
    }
}

impl Iterator for Parsing<'_> {
    type Item = Result<Findings, Error>;

    fn next(&mut self) -> Option<Result<Findings, Error>> {
        let format = self.format.take()?;
        Some(self.piece(format).map_err(|cause| Error::reading(self.index.db.path(), cause)))
    }
}

impl Index {
    /// Follows the catalog and parses all that is due, on this thread. What cannot be read is left out.
    pub fn parse_all(&self, store: &Store) -> Result<(), Error> {
        self.follow()?;
        let mut unpacker = Unpacker::new(store);
        for work in self.unparsed()? {
            for findings in Parsing::new(self, work, &mut unpacker, None)?.map_while(Result::ok) {
                self.add_findings(&[findings])?;
            }
        }
        Ok(())
    }
}
