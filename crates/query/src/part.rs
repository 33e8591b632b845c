//! One file of a conversation, and reading its events.

use std::collections::VecDeque;
use std::io::{self, BufRead, BufReader, Read};
use std::path::PathBuf;
use std::sync::Arc;

use xscript_agents::{Branches, Detail, Parser, open_regular};
use xscript_catalog::Content;
use xscript_store::{Unpacker, VersionId};

use crate::{Agent, Archive, Entry, Secrets, Source};

const STEP: u64 = 256 << 10;

#[derive(Debug)]
pub(crate) struct Part<'a> {
    pub(crate) source: Arc<Source>,
    pub(crate) bytes: Bytes<'a>,
    /// Where the next part takes over. What follows was edited away.
    pub(crate) cut: u64,
    pub(crate) inherited: bool,
}

#[derive(Debug)]
pub(crate) enum Bytes<'a> {
    Archived { archive: &'a Archive, version: VersionId, length: u64 },
    File(PathBuf),
}

impl<'a> Bytes<'a> {
    /// A parser and its input, at a waypoint before `line` or else at the start.
    pub(crate) fn open_before(&self, agent: Agent, line: u64) -> io::Result<(Parser, Box<dyn BufRead + 'a>)> {
        if let &Bytes::Archived { archive, version, length } = self
            && let Some(parser) =
                archive.index.parser_before(version, line)?.filter(|it| it.offset() <= length)
        {
            let content = Content::new(
                archive.index.catalog(),
                Unpacker::new(&archive.store),
                version,
                parser.offset()..length,
            );
            return Ok((parser.with_detail(Detail::Full), Box::new(content.salvaging())));
        }
        let file = match self {
            &Bytes::Archived { archive, version, .. } => archive.index.catalog().owner_of(version)?,
            Bytes::File(_) => None,
        };
        let parser = file.map_or_else(|| Parser::new(agent), |file| Parser::for_file(agent, &file.name));
        Ok((parser, self.open()?))
    }

    pub(crate) fn open(&self) -> io::Result<Box<dyn BufRead + 'a>> {
        Ok(match self {
            &Bytes::Archived { archive, version, length } => Box::new(
                Content::new(archive.index.catalog(), Unpacker::new(&archive.store), version, 0..length)
                    .salvaging(),
            ),
            Bytes::File(path) if path.extension().is_some_and(|it| it == "zst") => {
                Box::new(BufReader::new(zstd::Decoder::new(open_regular(path)?)?))
            }
            Bytes::File(path) => Box::new(BufReader::with_capacity(STEP as usize, open_regular(path)?)),
        })
    }
}

pub(crate) struct PartReader<'a, 'p> {
    part: &'p Part<'a>,
    input: Box<dyn BufRead + 'a>,
    parser: Parser,
    branches: Branches,
    ready: VecDeque<Entry>,
}

impl<'a, 'p> PartReader<'a, 'p> {
    pub(crate) fn open(
        agent: Agent,
        part: &'p Part<'a>,
        line: u64,
        follows_branches: bool,
    ) -> io::Result<PartReader<'a, 'p>> {
        let branches = if follows_branches {
            Branches::read(agent, part.bytes.open()?.take(part.cut))?
        } else {
            Branches::default()
        };
        let (parser, input) = part.bytes.open_before(agent, line)?;
        Ok(PartReader { part, input, parser, branches, ready: VecDeque::new() })
    }

    pub(crate) fn next(&mut self, secrets: Secrets) -> io::Result<Option<Entry>> {
        let PartReader { part, input, parser, branches, ready } = self;
        while ready.is_empty() && !input.fill_buf()?.is_empty() {
            let is_past_cut = parser.offset() >= part.cut;
            let until = (parser.offset() + STEP).min(if is_past_cut { u64::MAX } else { part.cut });
            parser.feed(&mut *input, until, &mut |mut event| {
                event.inherited |= part.inherited;
                let abandoned = is_past_cut || branches.is_abandoned(event.line);
                ready.push_back(Entry { event, source: part.source.clone(), abandoned });
            })?;
        }
        let mut entry = ready.pop_front();
        if let Some(entry) = entry.as_mut().filter(|_| secrets == Secrets::Masked) {
            entry.edit(&mut |key, text| secrets.edit(key, text));
        }
        Ok(entry)
    }
}
