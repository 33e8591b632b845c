//! A file with what parsing has found in each version, which decides the best of them.

use std::collections::HashMap;
use std::ops::Deref;

use xscript_agents::Role;
use xscript_catalog::{ArchivedFile, Version};
use xscript_store::{FileKey, Millis, VersionId};

use crate::{Error, Index};

/// What parsing has found in a version.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Reading {
    /// The time of its latest conversation turn.
    pub last_turn: Option<Millis>,
    /// How many different turns it holds. They are counted only where there is another version to compare with.
    distinct_turns: Option<u64>,
    /// The size that it had when it was last read to its end.
    read_until: u64,
}

/// All that the archive holds and knows of one file.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct IndexedFile {
    archived: ArchivedFile,
    readings: HashMap<VersionId, Reading>,
}

impl Deref for IndexedFile {
    type Target = ArchivedFile;

    fn deref(&self) -> &ArchivedFile {
        &self.archived
    }
}

impl IndexedFile {
    /// What has been found in one of its versions so far.
    pub fn reading(&self, version: &Version) -> Reading {
        self.readings.get(&version.info.id).copied().unwrap_or_default()
    }

    /// Whether it has ever been read to its end.
    pub(crate) fn is_begun(&self, version: &Version) -> bool {
        version.info.size == 0 || self.reading(version).read_until > 0
    }

    fn is_read(&self, version: &Version) -> bool {
        self.reading(version).read_until >= version.info.size
    }

    /// The version to use when none is asked for.
    pub fn best(&self) -> Option<&Version> {
        self.best_of(self.versions.iter())
    }

    /// Whether a version may hold much more than is known of it.
    fn is_unknown(&self, version: &Version) -> bool {
        let Reading { last_turn, read_until, .. } = self.reading(version);
        let is_unread = read_until == 0 || (version.damaged && last_turn.is_none());
        let is_longest = || self.versions.iter().all(|other| other.info.size <= version.info.size);
        version.info.size > 0 && (is_unread || (!self.is_read(version) && is_longest()))
    }

    /// Of a transcript, the one with the most of the conversation, then the latest, then the longest. So a stub never
    /// wins, even if somebody has typed into it since. Of any other file, the newest. A salvaged copy yields to its
    /// original, which may be mended.
    ///
    /// A version that has not been parsed may hold anything, so beside one of those only the length counts.
    pub fn best_of<'a>(&self, versions: impl Iterator<Item = &'a Version>) -> Option<&'a Version> {
        let is_transcript = matches!(self.role(), Role::Transcript | Role::Subagent);
        let are_comparable = !self.versions.iter().any(|version| self.is_unknown(version));
        // A damaged version holds at least the turns that were counted, and that is still more than a stub has.
        let is_counted = |it: &Version| it.info.size == 0 || self.reading(it).distinct_turns.is_some();
        let are_counted = are_comparable && self.versions.iter().all(is_counted);
        versions.max_by_key(|version| {
            let (info, reading) = (&version.info, self.reading(version));
            let turns = if are_counted { reading.distinct_turns.unwrap_or(0) } else { 0 };
            let last_turn = if are_comparable { reading.last_turn } else { None };
            let content = is_transcript.then_some((turns, last_turn, info.size));
            (content, !self.is_mere_salvage(info), info.seen, info.mtime)
        })
    }
}

impl Index {
    /// What has been found in a version so far.
    pub fn reading(&self, version: VersionId) -> Result<Reading, Error> {
        let sql = "SELECT last_turn, distinct_turns, read_until FROM parses WHERE version = ?";
        let reading = self.db.first(sql, [version.0], |row| {
            let last_turn = row.get::<_, Option<i64>>(0)?.map(Millis);
            Ok(Reading { last_turn, distinct_turns: row.get(1)?, read_until: row.get(2)? })
        })?;
        Ok(reading.unwrap_or_default())
    }

    /// A file of the catalog, with what has been found in it.
    pub fn with_readings(&self, archived: ArchivedFile) -> Result<IndexedFile, Error> {
        let ids = archived.versions.iter().map(|version| version.info.id);
        let readings = ids.map(|id| Ok((id, self.reading(id)?))).collect::<Result<_, Error>>()?;
        Ok(IndexedFile { archived, readings })
    }

    fn all_with_readings(&self, files: Vec<ArchivedFile>) -> Result<Vec<IndexedFile>, Error> {
        files.into_iter().map(|file| self.with_readings(file)).collect()
    }

    /// A file, which has no versions if it was never archived.
    pub fn file(&self, key: &FileKey) -> Result<IndexedFile, Error> {
        self.with_readings(self.catalog.file(key)?)
    }

    /// The files that the agent wrote for a session, by name.
    pub fn files_of(&self, agent: &str, session: &str) -> Result<Vec<IndexedFile>, Error> {
        self.all_with_readings(self.catalog.files_of(agent, session)?)
    }

    /// The files that hold a session's conversation; the last is the one that goes on.
    pub fn transcripts_of(&self, agent: &str, session: &str) -> Result<Vec<IndexedFile>, Error> {
        self.all_with_readings(self.catalog.transcripts_of(agent, session)?)
    }

    /// The files of no session whose names start with `prefix`.
    pub fn shared_files(&self, agent: &str, prefix: &str) -> Result<Vec<IndexedFile>, Error> {
        self.all_with_readings(self.catalog.shared_files(agent, prefix)?)
    }
}
