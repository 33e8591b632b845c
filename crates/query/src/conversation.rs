//! A transcript as one stream of events, whichever agent wrote it.

use std::io::{self, BufRead, Read};
use std::path::Path;
use std::sync::Arc;

use xscript_agents::{Detail, LONGEST_LINE, Parser, Role, Summary};
use xscript_index::{IndexedFile, SessionKey};
use xscript_store::VersionId;

use crate::part::{Bytes, Part, PartReader};
use crate::reference::part_name;
use crate::{Agent, Archive, Entry, Error, Relation, Secrets, Session, Source};

/// How much of a file that is not archived is read to tell whose it is.
const SNIFFED: u64 = 4 << 20;
/// Reading this much takes about a twentieth of a second.
const LONGEST_FOR_BRANCHES: u64 = 16 << 20;

/// A transcript, open for reading. For a Codex fork or edited thread, that includes what it inherits.
#[derive(Debug)]
pub struct Conversation<'a> {
    pub(crate) archive: Option<&'a Archive>,
    pub(crate) secrets: Secrets,
    session: Session,
    /// Oldest first, and never empty.
    parts: Vec<Part<'a>>,
}

impl Archive {
    /// Opens a transcript of a session. Where the archive is damaged, it reads as far as it can.
    pub fn conversation(&self, source: &Source) -> Result<Conversation<'_>, Error> {
        let found = self.find(source)?;
        let mut version = found.file.versions[found.version_index()?].clone();
        let file = found.file;
        let part = |holder: &IndexedFile, version: &xscript_catalog::Version, cut: u64| {
            // What a thread has edited away is its own history; what a fork's parent did later is not.
            let inherited = holder.key.session != file.key.session;
            let length = if inherited { cut.min(version.info.size) } else { version.info.size };
            let bytes = Bytes::Archived { archive: self, version: version.info.id, length };
            Ok::<_, Error>(Part {
                source: Arc::new(self.source_of(holder, version.info.id)?),
                bytes,
                cut,
                inherited,
            })
        };
        let mut parts = vec![part(&file, &version, u64::MAX)?];
        while let Some(base) = self.index.base_of(&self.store, &version)? {
            let earlier = part(&base.file, &base.version, base.bytes)?;
            if parts.iter().any(|part| part.source == earlier.source) {
                break;
            }
            parts.insert(0, earlier);
            version = base.version;
        }
        // A file of no session, such as a plan, has no subagents and no briefs, like one that is not archived.
        let archive = found.session.is_some().then_some(self);
        let session = found.session.unwrap_or_else(|| {
            Session::from_summary(Path::new(&file.key.name), found.agent, Summary::default())
        });
        Ok(Conversation { archive, secrets: self.secrets, session, parts })
    }
}

impl Conversation<'static> {
    /// Opens a transcript that need not be archived. Its records tell which agent wrote it.
    pub fn of_file(path: &Path, secrets: Secrets) -> Result<Conversation<'static>, Error> {
        let bytes = Bytes::File(path.to_owned());
        let summarise = |agent, length| {
            let mut parser = Parser::new(agent).with_detail(Detail::Conversation);
            let fed = bytes.open().and_then(|input| parser.feed(input, length, &mut |_| {}));
            fed.map(|()| (agent, parser.summary().clone()))
                .map_err(|cause| Error::reading(&path.display(), cause))
        };
        let heads: Vec<_> =
            Agent::ALL.iter().rev().map(|&agent| summarise(agent, SNIFFED)).collect::<Result<_, _>>()?;
        let fit = |summary: &Summary| {
            (
                summary.human_turns + summary.assistant_turns + summary.tool_calls,
                summary.cwd.is_some() || summary.lineage.is_some(),
            )
        };
        let Some((agent, _)) =
            heads.iter().filter(|(_, head)| fit(head) > (0, false)).max_by_key(|(_, head)| fit(head))
        else {
            return Err(Error::reading(
                &path.display(),
                io::Error::other(format!("it holds no records of {}", Agent::titles("or"))),
            ));
        };
        let session = Session::from_summary(path, *agent, summarise(*agent, u64::MAX)?.1).masked(secrets);
        let parts =
            vec![Part { source: Arc::new(Source::of(&session.id)), bytes, cut: u64::MAX, inherited: false }];
        Ok(Conversation { archive: None, secrets, session, parts })
    }
}

impl<'a> Conversation<'a> {
    /// The session that it belongs to. For a file that is not archived, the id is its path.
    pub fn session(&self) -> &Session {
        &self.session
    }

    /// Which file and version was opened.
    pub fn source(&self) -> &Source {
        &self.parts[self.parts.len() - 1].source
    }

    /// The version that one of its files was opened at, and how much of that is read.
    pub(crate) fn extent_of(&self, source: &Source) -> Option<(VersionId, u64)> {
        match self.parts.iter().find(|part| *part.source == *source)?.bytes {
            Bytes::Archived { version, length, .. } => Some((version, length)),
            Bytes::File(_) => None,
        }
    }

    /// Its events in order. Memory does not grow with the length of the text.
    pub fn entries(&self) -> impl Iterator<Item = Result<Entry, Error>> + use<'_, 'a> {
        self.read_from(0, 0, true)
    }

    /// Its events from a little before a line, in a time that does not depend on its length. `file` is the place of
    /// that line's file in [`Conversation::earlier_sources`], which its own file follows.
    #[doc(hidden)]
    pub fn page_from(
        &self,
        file: usize,
        line: u64,
    ) -> impl Iterator<Item = Result<Entry, Error>> + use<'_, 'a> {
        self.read_from(file, line, self.pages_show_abandoned())
    }

    /// Whether a page can tell which entries were abandoned. That takes a reading of the whole file, which is not
    /// done for a large one.
    #[doc(hidden)]
    pub fn pages_show_abandoned(&self) -> bool {
        self.extent_of(self.source()).is_none_or(|(_, length)| length <= LONGEST_FOR_BRANCHES)
    }

    /// The files that it continues, oldest first: a Codex thread's earlier rollouts and its ancestors'.
    pub fn earlier_sources(&self) -> impl Iterator<Item = &Source> {
        self.parts[..self.parts.len() - 1].iter().map(|part| &*part.source)
    }

    /// How many lines of its own file end within its first `bytes`.
    pub(crate) fn lines_within(&self, bytes: u64) -> Result<u64, Error> {
        let count = || {
            let mut input = self.parts[self.parts.len() - 1].bytes.open()?.take(bytes);
            let mut lines = 0;
            while input.skip_until(b'\n')? > 0 {
                lines += 1;
            }
            Ok(lines)
        };
        count().map_err(|cause| Error::reading(self.source(), cause))
    }

    pub(crate) fn raw_line(&self, line: u64) -> Result<Vec<u8>, Error> {
        let read = || {
            let (parser, mut input) =
                self.parts[self.parts.len() - 1].bytes.open_before(self.session.agent, line)?;
            for _ in parser.line()..line {
                if input.skip_until(b'\n')? == 0 {
                    break;
                }
            }
            let mut bytes = Vec::new();
            input.take(LONGEST_LINE as u64).read_until(b'\n', &mut bytes).map(|_| bytes)
        };
        read().map_err(|cause| Error::reading(self.source(), cause))
    }

    /// From the waypoint before `line` in the part numbered `file`, on. A part ends at its first error.
    pub(crate) fn read_from(
        &self,
        file: usize,
        line: u64,
        follows_branches: bool,
    ) -> impl Iterator<Item = Result<Entry, Error>> + use<'_, 'a> {
        self.parts.iter().enumerate().skip(file).flat_map(move |(index, part)| {
            let line = if index == file { line } else { 0 };
            let mut reader = Some(PartReader::open(self.session.agent, part, line, follows_branches));
            std::iter::from_fn(move || {
                let next = reader.take()?.and_then(|mut open| {
                    let entry = open.next(self.secrets)?;
                    reader = Some(Ok(open));
                    Ok(entry)
                });
                next.map_err(|cause| Error::reading(&part.source, cause)).transpose()
            })
        })
    }

    /// The sessions that were forked from this one.
    #[doc(hidden)]
    pub fn forks(&self) -> Result<Vec<Source>, Error> {
        let Some(archive) = self.archive else { return Ok(Vec::new()) };
        let forks = archive.index.children(&self.session.key(), Relation::Fork)?;
        forks.iter().map(|fork| archive.cite_id(fork.agent.name(), &fork.id)).collect()
    }

    /// The transcripts of the subagents that this session started.
    pub fn subagents(&self) -> Result<Vec<Source>, Error> {
        let Some(archive) = self.archive else { return Ok(Vec::new()) };
        let key = SessionKey { agent: self.session.agent, id: self.session.id.clone() };
        let files = archive.index.files_of(key.agent.name(), &key.id)?;
        let mut within: Vec<_> = files.iter().filter(|file| file.role() == Role::Subagent).collect();
        if files.iter().all(|file| file.role() != Role::Transcript) {
            // The last of them stands in for the main transcript.
            within.pop();
        }
        let own = archive.cite(&self.session)?;
        let mut sources: Vec<_> = within
            .iter()
            .map(|file| Source { part: Some(part_name(file, &files).into()), ..own.clone() })
            .collect();
        for child in archive.index.children(&key, Relation::Subagent)? {
            sources.push(archive.cite_id(child.agent.name(), &child.id)?);
        }
        Ok(sources)
    }
}
