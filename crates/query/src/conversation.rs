//! A transcript as one stream of events, whichever agent wrote it.

use std::io::{self, BufRead, Read};
use std::path::Path;
use std::sync::Arc;

use xscript_agents::{Detail, LONGEST_LINE, Parser, Role};
use xscript_index::IndexedFile;
use xscript_index::SessionKey;
use xscript_store::VersionId;

use crate::citation::part_name;
use crate::part::{Bytes, Part, PartReader};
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

/// The index of the version that `source` asks for.
fn chosen(file: &IndexedFile, source: &Source) -> Result<usize, Error> {
    let best = file.versions.iter().position(|version| Some(version) == file.best());
    let index = source
        .version
        .map_or(best, |number| number.checked_sub(1))
        .filter(|&index| index < file.versions.len());
    index.ok_or_else(|| Error::NotInSession {
        wanted: source.to_string(),
        choices: format!("its versions are 1 to {}", file.versions.len()),
    })
}

impl Archive {
    /// Opens a transcript of a session. Where the archive is damaged, it reads as far as it can.
    pub fn conversation(&self, source: &Source) -> Result<Conversation<'_>, Error> {
        let session = self.session(&source.session)?;
        let file = self.part_of(&session, source.part.as_deref())?;
        let mut version = file.versions[chosen(&file, source)?].clone();
        let part = |file: &IndexedFile, version: &xscript_catalog::Version, cut: u64| {
            // What a thread has edited away is its own history; what a fork's parent did later is not.
            let inherited = file.key.session != session.id;
            let length = if inherited { cut.min(version.info.size) } else { version.info.size };
            let bytes = Bytes::Archived { archive: self, version: version.info.id, length };
            Ok::<_, Error>(Part {
                source: Arc::new(self.source_of(file, version.info.id)?),
                bytes,
                cut,
                inherited,
            })
        };
        let mut parts = vec![part(&file, &version, u64::MAX)?];
        while let Some(base) = self.index.base_of(&self.store, &version).map_err(Error::catalog)? {
            let earlier = part(&base.file, &base.version, base.bytes)?;
            if parts.iter().any(|part| part.source == earlier.source) {
                break;
            }
            parts.insert(0, earlier);
            version = base.version;
        }
        Ok(Conversation { archive: Some(self), secrets: self.secrets, session, parts })
    }

    /// The number and the length of the version that `source` means.
    #[doc(hidden)]
    pub fn version_of(&self, source: &Source) -> Result<(usize, u64), Error> {
        let file = self.part_of(&self.session(&source.session)?, source.part.as_deref())?;
        chosen(&file, source).map(|index| (index + 1, file.versions[index].info.size))
    }

    /// The main transcript, or the one whose name starts with `part`.
    fn part_of(&self, session: &Session, part: Option<&str>) -> Result<IndexedFile, Error> {
        let agent = session.agent.name();
        let files = if part.is_some() {
            self.index.files_of(agent, &session.id)
        } else {
            self.index.transcripts_of(agent, &session.id)
        };
        let mut files = files.map_err(Error::catalog)?;
        files.retain(|file| {
            matches!(file.role(), Role::Transcript | Role::Subagent) || Some(part_name(file)) == part
        });
        let names: Vec<&str> = files.iter().map(part_name).collect();
        let index = part.map_or(names.len().checked_sub(1), |part| {
            let mut starting = (0..names.len()).filter(|&index| names[index].starts_with(part));
            names
                .iter()
                .position(|name| *name == part)
                .or_else(|| starting.next().filter(|_| starting.next().is_none()))
        });
        let missing = || Error::NotInSession {
            wanted: format!("{}/{}", session.id, part.unwrap_or_default()),
            choices: format!("its parts are {}", names.join(", ")),
        };
        let index = index.ok_or_else(missing)?;
        Ok(files.swap_remove(index))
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
        let fit = |summary: &xscript_agents::Summary| {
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
                io::Error::other("it holds no records of Claude Code, Codex or Pi"),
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
        self.entries_from(None)
    }

    /// Whether [`Outline::page`](crate::Outline::page) can tell which entries were abandoned. That takes a reading
    /// of the whole file, which is not done for a large one.
    #[doc(hidden)]
    pub fn pages_show_abandoned(&self) -> bool {
        self.extent_of(self.source()).is_none_or(|(_, length)| length <= LONGEST_FOR_BRANCHES)
    }

    /// The files that it continues, oldest first: a Codex thread's earlier rollouts and its ancestors'.
    pub fn earlier_sources(&self) -> impl Iterator<Item = &Source> {
        self.parts[..self.parts.len() - 1].iter().map(|part| &*part.source)
    }

    /// The bytes of a line of its own file.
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

    /// Given a line, only its own file, from a little before that line.
    pub(crate) fn entries_from(
        &self,
        line: Option<u64>,
    ) -> impl Iterator<Item = Result<Entry, Error>> + use<'_, 'a> {
        let follows_branches = line.is_none() || self.pages_show_abandoned();
        self.parts.iter().skip(line.map_or(0, |_| self.parts.len() - 1)).flat_map(move |part| {
            let (mut reader, mut is_done) = (None, false);
            std::iter::from_fn(move || {
                let mut next = || {
                    let reader = match &mut reader {
                        Some(reader) => reader,
                        None => reader.insert(PartReader::open(
                            self.session.agent,
                            part,
                            line.unwrap_or(0),
                            follows_branches,
                        )?),
                    };
                    reader.next(self.secrets)
                };
                let next = if is_done {
                    None
                } else {
                    next().map_err(|cause| Error::reading(&part.source, cause)).transpose()
                };
                is_done = !matches!(next, Some(Ok(_)));
                next
            })
        })
    }

    /// The transcripts of the subagents that this session started.
    pub fn subagents(&self) -> Result<Vec<Source>, Error> {
        let Some(Archive { index, .. }) = self.archive else { return Ok(Vec::new()) };
        let key = SessionKey { agent: self.session.agent, id: self.session.id.clone() };
        let files = index.files_of(key.agent.name(), &key.id).map_err(Error::catalog)?;
        let has_main = files.iter().any(|file| file.role() == Role::Transcript);
        let within =
            files.iter().filter(|file| file.role() == Role::Subagent).rev().skip(usize::from(!has_main));
        let mut sources: Vec<_> = within
            .map(|file| Source { part: Some(part_name(file).to_owned()), ..Source::of(&key.id) })
            .collect();
        sources.reverse();
        sources.extend(
            index
                .children(&key, Relation::Subagent)
                .map_err(Error::catalog)?
                .into_iter()
                .map(|child| Source::of(child.id)),
        );
        Ok(sources)
    }
}
