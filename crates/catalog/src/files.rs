//! Files, their versions, and where they lie.

use std::collections::{BTreeMap, HashSet};
use std::ffi::OsString;
use std::path::{Path, PathBuf};

use rusqlite::Row;
use xscript_agents::{Agent, Role};
use xscript_store::{
    Cause, Check, Coding, Departure, FileKey, Left, Millis, Sighting, Stamp, VersionId, VersionInfo,
};

use crate::rows::{Columns, blob, role_of};
use crate::{Catalog, Error};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Version {
    pub info: VersionInfo,
    pub damaged: bool,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Place {
    /// The last time that it was read.
    pub sighting: Sighting,
    /// When it was found deleted.
    pub gone: Option<Millis>,
}

impl Place {
    pub fn path(&self) -> PathBuf {
        self.sighting.root.join(&self.sighting.path)
    }
}

/// The little that a scan needs to know of a [`Place`].
#[derive(Clone, Copy, Debug)]
pub struct PlaceState {
    pub stamp: Stamp,
    /// Whether the file was archived only up to a point, because of an exclusion.
    pub is_cut: bool,
    pub check: Check,
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Weight {
    pub files: u64,
    pub bytes: u64,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ArchivedFile {
    pub key: FileKey,
    /// Oldest first. A version's number is its position here, from 1.
    pub versions: Vec<Version>,
    /// The one seen last comes last.
    pub places: Vec<Place>,
}

impl ArchivedFile {
    pub fn role(&self) -> Role {
        role_of(&self.key)
    }

    pub fn version(&self, id: VersionId) -> Option<&Version> {
        self.versions.iter().find(|version| version.info.id == id)
    }

    /// The places that held the file when they were last looked at.
    pub fn live_places(&self) -> impl DoubleEndedIterator<Item = &Place> {
        self.places.iter().filter(|place| place.gone.is_none())
    }

    /// The live places at which the client finds the file, which a conflict copy's is not.
    pub fn usable_places(&self) -> impl Iterator<Item = &Place> {
        self.live_places().filter(|place| self.proper_path(&place.sighting.path).is_none())
    }

    /// Where the client would look for this file, if that is not at `path` within its root.
    pub fn proper_path(&self, path: &Path) -> Option<PathBuf> {
        let layout = self.key.agent.parse::<Agent>().ok()?.layout();
        let proper = layout.proper_path(path)?;
        // Release 0.1.0 took such a file for a session of its own, and that one belongs where it lies.
        let identity = layout.identify_path(&proper)?;
        (identity.session == self.key.session && identity.name == self.key.name).then_some(proper)
    }

    /// Where the file is, or else where it was last.
    pub fn last_place(&self) -> Option<&Place> {
        self.live_places().next_back().or(self.places.last())
    }

    pub fn is_elsewhere(&self) -> bool {
        self.places.is_empty() && self.versions.iter().all(|version| version.info.pulled_from.is_some())
    }

    /// Whether a version is a copy with gaps of another, and has not been added to.
    pub fn is_mere_salvage(&self, info: &VersionInfo) -> bool {
        let is_original = |it: &Version| it.info.size == info.size && it.info.cause != Cause::Salvaged;
        info.cause == Cause::Salvaged && self.versions.iter().any(is_original)
    }
}

const KEYS: &str = "SELECT agent, session, name FROM files";

fn stamp(row: &Row<'_>, first: usize) -> rusqlite::Result<Stamp> {
    Ok(Stamp {
        length: row.get(first)?,
        mtime: row.get(first + 1)?,
        ctime: row.get(first + 2)?,
        inode: row.get(first + 3)?,
    })
}

impl Catalog {
    pub(crate) fn file_id(&self, key: &FileKey) -> Result<Option<i64>, Error> {
        self.db.value(
            "SELECT id FROM files WHERE agent = ? AND session = ? AND name = ?",
            [&key.agent, &key.session, &key.name],
        )
    }

    /// A file, which has no versions if it was never archived.
    pub fn file(&self, key: &FileKey) -> Result<ArchivedFile, Error> {
        let _snapshot = self.snapshot()?;
        let Some(id) = self.file_id(key)? else {
            return Ok(ArchivedFile { key: key.clone(), versions: Vec::new(), places: Vec::new() });
        };
        self.file_with_id(id, key)
    }

    /// The rows are few, and SQLite takes longer to set up a sort than to read them.
    fn file_with_id(&self, id: i64, key: &FileKey) -> Result<ArchivedFile, Error> {
        let mut is_cut = false;
        let mut versions: Vec<Version> = self.db.collect(
            "SELECT id, size, born, seen, mtime, path, cause, machine, pulled_from,
                    id IN (SELECT version FROM damaged_versions),
                    EXISTS (SELECT 1 FROM extents WHERE version = id AND stop > size)
             FROM versions WHERE file = ?",
            [id],
            |row| {
                let info = VersionInfo {
                    id: row.version(0)?,
                    file: key.clone(),
                    size: row.get(1)?,
                    born: row.time(2)?,
                    seen: row.time(3)?,
                    mtime: row.get(4)?,
                    path: row.path(5)?,
                    cause: row.word(6, Cause::from_word)?,
                    machine: row.get(7)?,
                    pulled_from: row.get(8)?,
                };
                is_cut |= row.get::<_, bool>(10)?;
                Ok(Version { info, damaged: row.get(9)? })
            },
        )?;
        versions.sort_by_key(|version| (version.info.born, version.info.id.0));
        if is_cut {
            return Err(self.db.needs_rebuild("it gives a version fewer bytes than its chunks have"));
        }
        let mut places: Vec<Place> = self.db.collect(
            "SELECT version, size, seen, root, path, length, mtime, ctime, inode, certainty, coding, gone
             FROM places WHERE file = ? ORDER BY root, path",
            [id],
            |row| {
                let sighting = Sighting {
                    version: row.version(0)?,
                    file: key.clone(),
                    size: row.get(1)?,
                    at: row.time(2)?,
                    root: row.path(3)?,
                    path: row.path(4)?,
                    stamp: stamp(row, 5)?,
                    check: row.word(9, Check::from_word)?,
                    coding: row.word(10, Coding::from_word)?,
                };
                Ok(Place { sighting, gone: row.get::<_, Option<i64>>(11)?.map(Millis) })
            },
        )?;
        places.sort_by_key(|place| place.sighting.at);
        Ok(ArchivedFile { key: key.clone(), versions, places })
    }

    /// Every file, those of one session together.
    pub fn file_keys(&self) -> Result<Vec<FileKey>, Error> {
        self.db.collect(&format!("{KEYS} ORDER BY agent, session, name"), [], |row| row.file_key(0))
    }

    pub(crate) fn files_where(
        &self,
        condition: &str,
        params: impl rusqlite::Params,
    ) -> Result<Vec<ArchivedFile>, Error> {
        let _snapshot = self.snapshot()?;
        self.each_file(condition, params)?.collect()
    }

    /// Reads them one by one, those of one session together. The caller holds a snapshot.
    pub(crate) fn each_file(
        &self,
        condition: &str,
        params: impl rusqlite::Params,
    ) -> Result<impl Iterator<Item = Result<ArchivedFile, Error>>, Error> {
        let sql = format!(
            "SELECT id, agent, session, name FROM files WHERE {condition} ORDER BY agent, session, name"
        );
        let keys: Vec<(i64, FileKey)> =
            self.db.collect(&sql, params, |row| Ok((row.get(0)?, row.file_key(1)?)))?;
        Ok(keys.into_iter().map(|(id, key)| self.file_with_id(id, &key)))
    }

    /// The files that the agent wrote for a session, by name.
    pub fn files_of(&self, agent: &str, session: &str) -> Result<Vec<ArchivedFile>, Error> {
        self.files_where("agent = ? AND session = ? AND role != 'brief'", [agent, session])
    }

    pub fn briefs_of(&self, agent: &str, session: &str) -> Result<Vec<ArchivedFile>, Error> {
        self.files_where("agent = ? AND session = ? AND role = 'brief'", [agent, session])
    }

    /// The files of no session whose names start with `prefix`.
    pub fn shared_files(&self, agent: &str, prefix: &str) -> Result<Vec<ArchivedFile>, Error> {
        self.files_where(
            "agent = ?1 AND session = '' AND name >= ?2 AND name < ?2 || char(1114111)",
            [agent, prefix],
        )
    }

    /// The files that hold a session's conversation; the last is the one that goes on. Where the main
    /// transcript was lost before it could be archived, those of its subagents stand in.
    pub fn transcript_keys(&self, agent: &str, session: &str) -> Result<Vec<FileKey>, Error> {
        let sql = "SELECT agent, session, name FROM files WHERE agent = ? AND session = ? AND role = ? ORDER BY name";
        let with_role = |role| self.db.collect(sql, [agent, session, role], |row| row.file_key(0));
        let transcripts: Vec<_> = with_role("transcript")?;
        if transcripts.is_empty() { with_role("subagent") } else { Ok(transcripts) }
    }

    pub fn transcripts_of(&self, agent: &str, session: &str) -> Result<Vec<ArchivedFile>, Error> {
        let _snapshot = self.snapshot()?;
        self.transcript_keys(agent, session)?.iter().map(|key| self.file(key)).collect()
    }

    /// How many files the agent wrote for a session, and the bytes of the largest version of each.
    pub fn weight_of(&self, agent: &str, session: &str) -> Result<Weight, Error> {
        let sql = "SELECT count(*), coalesce(sum((SELECT max(size) FROM versions WHERE file = files.id)), 0)
                   FROM files WHERE agent = ? AND session = ? AND role != 'brief'";
        let weight = self
            .db
            .first(sql, [agent, session], |row| Ok(Weight { files: row.get(0)?, bytes: row.get(1)? }))?;
        Ok(weight.unwrap_or_default())
    }

    /// Agent and id of every session that an agent has written a file for.
    pub fn sessions_with_files(&self) -> Result<HashSet<(String, String)>, Error> {
        self.db.collect("SELECT agent, session FROM files WHERE role != 'brief'", [], |row| row.try_into())
    }

    pub fn owner_of(&self, version: VersionId) -> Result<Option<FileKey>, Error> {
        self.db.first(
            &format!("{KEYS} WHERE id = (SELECT file FROM versions WHERE id = ?)"),
            [version.0],
            |row| row.file_key(0),
        )
    }

    pub fn size_of(&self, version: VersionId) -> Result<Option<u64>, Error> {
        self.db.value("SELECT size FROM versions WHERE id = ?", [version.0])
    }

    pub fn file_at(&self, root: &Path, path: &Path) -> Result<Option<FileKey>, Error> {
        let sql = format!("{KEYS} WHERE id = (SELECT file FROM places WHERE root = ? AND path = ?)");
        self.db.first(&sql, [blob(root), blob(path)], |row| row.file_key(0))
    }

    /// Whether a transcript was archived from this folder of a root.
    pub fn has_transcript_in(&self, folder: &Path) -> Result<bool, Error> {
        let sql = "SELECT 1 FROM versions v JOIN files f ON f.id = v.file WHERE role = 'transcript' AND path > ? AND path < ?";
        self.db.exists(sql, [[blob(folder), b"/"].concat(), [blob(folder), b"0"].concat()])
    }

    /// The versions of an agent's files whose path holds `text`, with their files and those paths.
    pub fn versions_with_in_path(
        &self,
        agent: &str,
        text: &str,
    ) -> Result<Vec<(FileKey, VersionId, PathBuf)>, Error> {
        let sql = "SELECT agent, session, name, v.id, path FROM versions v JOIN files f ON f.id = v.file
                   WHERE agent = ? AND instr(path, ?)";
        self.db.collect(sql, (agent, text.as_bytes()), |row| {
            Ok((row.file_key(0)?, row.version(3)?, row.path(4)?))
        })
    }

    /// The moves and deletions of a file, oldest first.
    pub fn departures(&self, key: &FileKey) -> Result<Vec<Left>, Error> {
        let sql = "SELECT how, time, root, path FROM files JOIN departures ON file = id
                   WHERE agent = ? AND session = ? AND name = ? ORDER BY time";
        self.db.collect(sql, [&key.agent, &key.session, &key.name], |row| {
            let how = row.word(0, Departure::from_word)?;
            Ok(Left { file: key.clone(), how, at: row.time(1)?, root: row.path(2)?, path: row.path(3)? })
        })
    }

    pub fn has_place_in(&self, agent: &str, root: &Path) -> Result<bool, Error> {
        self.db.exists(
            "SELECT 1 FROM places JOIN files f ON f.id = file WHERE root = ? AND agent = ?",
            (blob(root), agent),
        )
    }

    pub fn known_roots(&self) -> Result<Vec<PathBuf>, Error> {
        // Steps from one root to the next in the index, where DISTINCT would read every row.
        let sql = "WITH RECURSIVE roots(root) AS (
                       SELECT min(root) FROM places
                       UNION ALL SELECT (SELECT min(root) FROM places WHERE root > roots.root) FROM roots WHERE root NOTNULL)
                   SELECT root FROM roots WHERE root NOTNULL";
        self.db.collect(sql, [], |row| row.path(0))
    }

    /// The live places at or below `below`, which is empty for the whole root, by their path within it.
    pub fn places_below(&self, root: &Path, below: &Path) -> Result<BTreeMap<OsString, PlaceState>, Error> {
        let below = blob(below);
        // `0` is the byte after `/`, and no path starts with 255.
        let (from, to) = if below.is_empty() {
            (vec![], vec![255])
        } else {
            ([below, b"/"].concat(), [below, b"0"].concat())
        };
        self.db.collect(
            "SELECT path, length, mtime, ctime, inode, certainty, size < length FROM places
             WHERE root = ?1 AND path >= ?2 AND path < ?4 AND (path = ?2 OR path >= ?3) AND gone IS NULL",
            (blob(root), below, from, to),
            |row| {
                Ok((
                    row.path(0)?.into(),
                    PlaceState {
                        stamp: stamp(row, 1)?,
                        is_cut: row.get(6)?,
                        check: row.word(5, Check::from_word)?,
                    },
                ))
            },
        )
    }

    /// The live files that an unseen edit could hide in and that last changed before `ctime`, with their sizes.
    pub fn unconfirmed(&self, ctime: i64) -> Result<Vec<(PathBuf, u64)>, Error> {
        let sql = "SELECT root, path, size FROM places WHERE certainty = ? AND ctime < ? AND gone IS NULL ORDER BY size";
        self.db.collect(sql, (Check::Likely.word(), ctime), |row| {
            Ok((row.path(0)?.join(row.path(1)?), row.get(2)?))
        })
    }

    /// Whether the file, or its whole session, was forgotten.
    pub fn is_forgotten(&self, key: &FileKey) -> Result<bool, Error> {
        let sql = "SELECT 1 FROM forgotten_files WHERE agent = ? AND session = ? AND name IN ('', ?)";
        self.db.exists(sql, [&key.agent, &key.session, &key.name])
    }

    /// The longest id that starts so, of a session that is archived or forgotten.
    pub fn session_starting_with(&self, agent: &str, start: &str) -> Result<Option<String>, Error> {
        let starts_so = "agent = ?1 AND session >= ?2 AND session < ?2 || char(1114111)";
        let sql = format!(
            "SELECT session FROM (SELECT session FROM files WHERE {starts_so}
             UNION SELECT session FROM forgotten_files WHERE {starts_so}) ORDER BY length(session) DESC"
        );
        self.db.value(&sql, [agent, start])
    }

    /// The agents of which a session with exactly this id is forgotten, or has any file archived.
    pub fn agents_with(&self, id: &str) -> Result<Vec<String>, Error> {
        let sql = "SELECT agent FROM forgotten_files WHERE session = ?1 AND name = '' AND ?1 != ''
                   UNION SELECT agent FROM files WHERE session = ?1 AND ?1 != ''";
        self.db.collect(sql, [id], |row| row.get(0))
    }

    pub fn has_forgotten_session(&self, agent: &str) -> Result<bool, Error> {
        self.db.exists("SELECT 1 FROM forgotten_files WHERE agent = ? AND name = ''", [agent])
    }

    pub fn tombstones(&self) -> Result<u64, Error> {
        Ok(self.db.value("SELECT count(*) FROM forgotten_files", [])?.unwrap_or(0))
    }
}
