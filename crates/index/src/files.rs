//! A file with what parsing has found in each version, which decides the best of them.

use std::collections::HashMap;
use std::ops::Deref;
use std::path::Path;

use rusqlite::Row;
use xscript_agents::{Role, Standing};
use xscript_catalog::{ArchivedFile, Version};
use xscript_store::{FileKey, Millis, VersionId};

use crate::audit::{SEALED, seal_of};
use crate::{Error, Index};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Reading {
    pub last_turn: Option<Millis>,
    /// How many different turns it holds. They are counted only where there is another version to compare with.
    distinct_turns: Option<u64>,
    /// The size that it had when it was last read to its end.
    read_until: u64,
    /// Whether its client would resume it.
    pub standing: Standing,
}

impl Reading {
    /// Whether a document is this conversation, saved later and ending earlier, as only an undo writes it. One that has
    /// newer turns proves nothing: a second client on the same session overwrites the first one's turns in that way.
    fn is_rewound_in(&self, document: Standing) -> bool {
        let Some(saved) = document.saved else { return false };
        let last_turn = saved.last_turn.map(|time| Millis(time.as_millisecond()));
        let is_later = self.standing.saved.is_none_or(|earlier| earlier.time < saved.time)
            && self.last_turn < Some(Millis(saved.time.as_millisecond()));
        document.began == self.standing.began && is_later && last_turn < self.last_turn
    }
}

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

    /// Whether it lacks the header that another version has. A client resumes nothing of such a file.
    pub(crate) fn lacks_header(&self, standing: Standing) -> bool {
        !standing.has_header && self.readings.values().any(|other| other.standing.has_header)
    }

    fn is_headless(&self, version: &Version) -> bool {
        !version.damaged && self.lacks_header(self.reading(version).standing)
    }

    /// Whether it is a subagent's, which the client wrote beside its parent's and under the same id.
    pub(crate) fn is_subagents(&self, version: &Version) -> bool {
        self.has_parent_of(self.reading(version).standing, &version.info.path)
    }

    /// Whether a transcript that is not archived yet is such a subagent's, and the one that the client would open.
    pub fn is_hidden_by(&self, standing: Standing, path: &Path, last_turn: Option<Millis>) -> bool {
        self.has_parent_of(standing, path)
            && self.best().is_some_and(|it| self.reading(it).last_turn < last_turn)
    }

    fn has_parent_of(&self, own: Standing, path: &Path) -> bool {
        let is_parent = |other: &Version| {
            let Reading { last_turn, standing, .. } = self.reading(other);
            let is_earlier = standing.began.is_some() && standing.began < own.began;
            is_earlier && last_turn.is_some() && other.info.path.file_stem() != path.file_stem()
        };
        own.may_be_subagent && self.versions.iter().any(is_parent)
    }

    /// Whether one version is the other, or the same conversation as a restore renews it.
    pub(crate) fn has_same_turns(&self, version: &Version, other: &Version) -> bool {
        let (one, two) = (self.reading(version), self.reading(other));
        let is_renewed = version.info.path.file_name() != other.info.path.file_name();
        version == other
            || (is_renewed && one.distinct_turns == two.distinct_turns && one.last_turn == two.last_turn)
    }

    /// Whether a copy of the transcript with this standing was made by taking back turns of `version`.
    pub(crate) fn undoes(&self, standing: Standing, version: &Version) -> bool {
        let before = self.reading(version);
        let rewound = standing.rewound.map(|time| Millis(time.as_millisecond()));
        let is_recorded = standing.rewound > before.standing.rewound && rewound >= before.last_turn;
        is_recorded || before.is_rewound_in(standing)
    }

    /// Whether the person took back the turns that the versions after it lack.
    pub(crate) fn is_undone(&self, version: &Version) -> bool {
        if self.readings.values().all(|it| it.standing.rewound.is_none() && it.standing.saved.is_none()) {
            return false;
        }
        let undoes_it = |other: &Version| self.undoes(self.reading(other).standing, version);
        // A backup or another machine may merely have had less of it.
        let is_cut_from_it = |other: &Version| {
            let is_successor = other.info.seen.0 != 0 && other.info.pulled_from == version.info.pulled_from;
            is_successor && self.reading(other).distinct_turns < self.reading(version).distinct_turns
        };
        // Of a file from a backup, it is not known what came next.
        if version.info.seen.0 == 0 {
            return self.versions.iter().any(undoes_it);
        }
        // To put a version back takes the undo back. But one machine may see it still while another has gone on.
        let is_later = |other: &&Version| {
            let are_own = version.info.pulled_from.is_none() && other.info.pulled_from.is_none();
            other.info.size > 0
                && other.info.born > if are_own { version.info.seen } else { version.info.born }
        };
        let mut later = self.versions.iter().filter(is_later);
        later.find(|other| undoes_it(other) || is_cut_from_it(other)).is_some_and(undoes_it)
    }

    /// Whether its turns belong to the conversation that the person would go on with.
    pub fn is_of_live_branch(&self, version: &Version) -> bool {
        !self.is_subagents(version) && !self.is_undone(version)
    }

    /// Whether the client, given this version alone, would resume the person's conversation with all of its turns.
    pub(crate) fn is_resumable(&self, version: &Version) -> bool {
        !self.reading(version).standing.hides_turns
            && !self.is_headless(version)
            && !self.is_subagents(version)
    }

    /// `version`, and those in which the client went on after it had been deleted or had lost its start.
    pub fn with_continuations<'a>(&'a self, version: &'a Version) -> Vec<&'a Version> {
        let last_turn = self.reading(version).last_turn;
        let goes_on =
            |it: &Version| it.info.born > version.info.born && self.reading(it).last_turn > last_turn;
        let later = self.versions.iter().filter(|it| goes_on(it) && self.is_headless(it));
        [version].into_iter().chain(later).collect()
    }

    /// Of a transcript, the one with the most of the conversation, then the latest, then the longest. So a stub never
    /// wins, even if somebody has typed into it since. Nor does one that is undone, headless or a subagent's. Of any other
    /// file, the newest. A salvaged copy yields to its original, which may be mended.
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
            let is_fit = !are_comparable || (!self.is_headless(version) && self.is_of_live_branch(version));
            let content =
                is_transcript.then_some((is_fit, turns, last_turn, !reading.standing.hides_turns, info.size));
            (content, !self.is_mere_salvage(info), info.seen, info.mtime)
        })
    }
}

pub(crate) const READING: &str = "last_turn, distinct_turns, read_until, standing, seal";

/// From [`READING`] and then [`SEALED`]; `None` if they do not match.
pub(crate) fn sound_reading(row: &Row<'_>) -> rusqlite::Result<Option<Reading>> {
    let standing: Option<String> = row.get(3)?;
    let reading = Reading {
        last_turn: row.get::<_, Option<i64>>(0)?.map(Millis),
        distinct_turns: row.get(1)?,
        read_until: row.get(2)?,
        standing: standing.and_then(|json| serde_json::from_str(&json).ok()).unwrap_or_default(),
    };
    let is_sound = match row.get::<_, Option<Vec<u8>>>(4)? {
        Some(seal) => seal == seal_of(row.get_ref(5)?.as_str()?),
        None => reading == Reading::default(),
    };
    Ok(is_sound.then_some(reading))
}

impl Index {
    pub fn reading(&self, version: VersionId) -> Result<Reading, Error> {
        let sql = format!("SELECT {READING}, {SEALED} FROM parses WHERE version = ?");
        match self.db.first(&sql, [version.0], sound_reading)? {
            Some(None) => Err(self.db.needs_rebuild("a row does not match its seal")),
            reading => Ok(reading.flatten().unwrap_or_default()),
        }
    }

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

    pub fn shared_files(&self, agent: &str, prefix: &str) -> Result<Vec<IndexedFile>, Error> {
        self.all_with_readings(self.catalog.shared_files(agent, prefix)?)
    }
}
