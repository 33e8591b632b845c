//! Files, their versions and their bytes.

use std::io::BufRead;
use std::path::PathBuf;

use jiff::Timestamp;
use serde::Serialize;
use xscript_catalog::Content;
use xscript_index::IndexedFile;
use xscript_store::{Millis, Unpacker, VersionId};

use crate::session::timestamp;
use crate::{Agent, Archive, Error, Session};

/// An archived file. It keeps its identity when it is moved.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct File {
    /// Whose it is.
    pub agent: Agent,
    /// The id of its session, if it has one.
    pub session: Option<String>,
    /// Where it is or last was. For a file known only from a backup, this is relative to the agent's folder.
    pub path: PathBuf,
    /// Its moves and deletions, oldest first.
    pub departures: Vec<Departure>,
    /// Never empty.
    versions: Vec<Version>,
    best: Version,
}

impl File {
    /// Its versions, oldest first. A file that only grows has one.
    pub fn versions(&self) -> &[Version] {
        &self.versions
    }

    /// The version to use by default. Of a transcript, that is the one with the most turns that nobody took back,
    /// so a stub or a cut-off copy never wins. Of any other file, it is the newest.
    pub fn best(&self) -> &Version {
        &self.best
    }
}

/// One version of a file.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Version {
    /// Its place among the file's versions, from 1.
    #[serde(rename = "version")]
    pub number: usize,
    /// Its length.
    pub bytes: u64,
    /// Why it began.
    pub cause: Cause,
    /// When it was first archived.
    pub archived: Timestamp,
    /// The time of its last conversation turn.
    pub last_turn: Option<Timestamp>,
    /// How many turns the person typed in it.
    pub human_turns: u64,
    /// How many prose replies it has.
    pub assistant_turns: u64,
    /// Whether it is the file's best version.
    pub best: bool,
    /// Whether the agent's folder held it at the last capture.
    pub current: bool,
    /// Whether part of it is known to be unreadable.
    pub damaged: bool,
    /// The machine that archived it first.
    pub machine: String,
    #[serde(skip)]
    pub(crate) id: VersionId,
}

/// Why a version began.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Cause {
    /// The file was new.
    First,
    /// The file became shorter.
    Shrank,
    /// Earlier bytes changed in place.
    Rewritten,
    /// Another file took its name, or it came back changed.
    Replaced,
    /// A different file with the same id lies elsewhere.
    SecondCopy,
    /// It came from a backup.
    Imported,
    /// A version from another machine went on.
    Continued,
    /// It was restored from a damaged version, with NUL bytes for what was lost.
    Salvaged,
}

/// A file left a path.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Departure {
    /// When that was noticed.
    pub time: Timestamp,
    /// The path.
    pub from: PathBuf,
    /// Whether it went elsewhere, rather than being deleted.
    pub moved: bool,
}

impl Archive {
    /// A session's transcript. Of a Codex thread with several rollouts, this is the newest.
    pub fn transcript(&self, session: &Session) -> Result<File, Error> {
        let head = self.index.transcripts_of(session.agent.name(), &session.id)?.pop();
        let file = head.map(|file| self.describe(file)).transpose()?.flatten();
        file.ok_or_else(|| Error::UnknownSession { wanted: session.id.clone(), similar: Vec::new() })
    }

    /// All of a session's files.
    pub fn files(&self, session: &Session) -> Result<Vec<File>, Error> {
        let files = self.index.files_of(session.agent.name(), &session.id)?;
        files.into_iter().filter_map(|file| self.describe(file).transpose()).collect()
    }

    /// The exact bytes of a version, as a stream. Every chunk is checked against its hash, and damage is an error.
    pub fn read<'a>(&'a self, version: &Version) -> impl BufRead + use<'a> {
        Content::new(self.index.catalog(), Unpacker::new(&self.store), version.id, 0..version.bytes)
    }

    pub(crate) fn describe(&self, file: IndexedFile) -> Result<Option<File>, Error> {
        let (Some(best), Ok(agent)) = (file.best(), file.key.agent.parse()) else { return Ok(None) };
        let mut versions = Vec::new();
        for version in &file.versions {
            let info = &version.info;
            let summary = self.index.summary(info.id)?;
            versions.push(Version {
                number: versions.len() + 1,
                bytes: info.size,
                cause: match info.cause {
                    xscript_store::Cause::First => Cause::First,
                    xscript_store::Cause::Shrank => Cause::Shrank,
                    xscript_store::Cause::Rewritten => Cause::Rewritten,
                    xscript_store::Cause::Replaced => Cause::Replaced,
                    xscript_store::Cause::SecondCopy => Cause::SecondCopy,
                    xscript_store::Cause::Imported => Cause::Imported,
                    xscript_store::Cause::Continued => Cause::Continued,
                    xscript_store::Cause::Salvaged => Cause::Salvaged,
                },
                // A clock that was wrong once dates every later version of the file.
                archived: timestamp(if info.born > Millis::now() {
                    Millis(info.mtime / 1_000_000)
                } else {
                    info.born
                }),
                last_turn: file.reading(version).last_turn.map(timestamp),
                human_turns: summary.human_turns,
                assistant_turns: summary.assistant_turns,
                best: info.id == best.info.id,
                current: file.live_places().any(|place| place.sighting.version == info.id),
                damaged: version.damaged,
                machine: info.machine.clone(),
                id: info.id,
            });
        }
        let departures = self.index.catalog().departures(&file.key)?.into_iter().map(|left| Departure {
            time: timestamp(left.at),
            from: left.root.join(left.path),
            moved: left.how == xscript_store::Departure::Moved,
        });
        let path = file.last_place().map_or(best.info.path.clone(), |place| place.path());
        let session = Some(file.key.session.clone()).filter(|session| !session.is_empty());
        let best = versions.iter().find(|version| version.best).cloned();
        Ok(best.map(|best| File { agent, session, path, departures: departures.collect(), versions, best }))
    }
}
