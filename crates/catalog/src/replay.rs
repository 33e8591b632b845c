//! Applies journal records. Live commits and a rebuild both go through here, so they cannot disagree.

use rusqlite::params;
use xscript_store::{
    Cause, Chunk, Departure, FileKey, Left, Millis, Record, Sighting, Tombstone, VersionId, VersionInfo,
};

use crate::rows::{blob, role_word};
use crate::{Error, Fact, Writer};

impl Writer<'_> {
    /// Applies one record. Applying it again changes nothing.
    pub fn apply(&mut self, record: &Record) -> Result<(), Error> {
        match record {
            Record::Version(info) => self.put_version(info).map(drop),
            Record::Chunks { version, offset, chunks } => self.put_chunks(*version, *offset, chunks),
            Record::Seen(sighting) => self.put_sighting(sighting),
            Record::Left(left) => self.put_departure(left),
            Record::Forgotten(tombstone) => self.forget(tombstone),
            Record::Erased => self.set_time(Fact::ErasureDue, None),
        }
    }

    fn put_version(&mut self, info: &VersionInfo) -> Result<i64, Error> {
        let FileKey { agent, session, name } = &info.file;
        let file = match self.file_id(&info.file)? {
            Some(file) => file,
            None => {
                let role = role_word(&info.file);
                self.db.execute(
                    "INSERT INTO files VALUES (NULL, ?, ?, ?, ?)",
                    params![agent, session, name, role],
                )?;
                self.db.connection().last_insert_rowid()
            }
        };
        self.changed.insert(file);
        // Its chunks come first if the line that introduced it is damaged.
        let sql = "INSERT INTO versions VALUES (
                       ?1, ?2, coalesce((SELECT max(stop) FROM extents WHERE version = ?1), 0), ?3, ?4, ?5, ?6, ?7, ?8, ?9)
                   ON CONFLICT DO UPDATE SET seen = ?4, mtime = ?5, path = ?6 WHERE seen <= ?4";
        let VersionInfo { id, born, seen, mtime, path, cause, machine, pulled_from, .. } = info;
        self.db.execute(
            sql,
            (id.0, file, born.0, seen.0, mtime, blob(path), cause.word(), machine, pulled_from),
        )?;
        self.grow(info.id, info.size)?;
        Ok(file)
    }

    fn grow(&mut self, version: VersionId, size: u64) -> Result<(), Error> {
        let sql = "UPDATE versions SET size = ?2 WHERE id = ?1 AND size < ?2";
        if size > 0 && self.db.execute(sql, (version.0, size))? > 0 {
            self.note_change_of(version)?;
        }
        Ok(())
    }

    fn put_chunks(&mut self, version: VersionId, offset: u64, chunks: &[Chunk]) -> Result<(), Error> {
        let end = offset + chunks.iter().map(|chunk| u64::from(chunk.length)).sum::<u64>();
        self.db.execute(
            "DELETE FROM extents WHERE version = ? AND stop > ? AND stop <= ?",
            (version.0, offset, end),
        )?;
        let mut stop = offset;
        for chunk in chunks {
            stop += u64::from(chunk.length);
            self.db.execute(
                "INSERT INTO extents VALUES (?, ?, ?, ?)",
                (version.0, stop, chunk.length, chunk.hash.0),
            )?;
        }
        self.grow(version, end)
    }

    fn put_sighting(&mut self, sighting: &Sighting) -> Result<(), Error> {
        let Sighting { version, size, at, root, path, stamp, check, coding, .. } = sighting;
        // All of this is known already, unless the line that introduced the version is damaged.
        let file = self.put_version(&VersionInfo {
            id: *version,
            file: sighting.file.clone(),
            size: *size,
            born: *at,
            seen: *at,
            mtime: stamp.mtime,
            path: sighting.content_path(),
            cause: Cause::First,
            machine: String::new(),
            pulled_from: None,
        })?;
        // Another file may have been last seen at this path.
        let sql = "SELECT file FROM places WHERE root = ? AND path = ?";
        self.changed.extend(self.db.value::<i64>(sql, (blob(root), blob(path)))?);
        let (length, mtime, ctime, inode) = (stamp.length, stamp.mtime, stamp.ctime, stamp.inode);
        self.db.execute(
            "REPLACE INTO places VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, NULL)",
            params![
                blob(root),
                blob(path),
                file,
                version.0,
                size,
                at.0,
                length,
                mtime,
                ctime,
                inode,
                check.word(),
                coding.word()
            ],
        )?;
        // A time in the future comes from a wrong clock, and would hide every later capture.
        self.captured = self.captured.max(Some(*at).filter(|&at| at <= Millis::now()));
        Ok(())
    }

    pub(crate) fn record_capture(&self) -> Result<(), Error> {
        if self.captured.is_none() {
            return Ok(());
        }
        let last = self.time_of(Fact::Captured)?.filter(|&last| last <= Millis::now());
        self.set_time(Fact::Captured, last.max(self.captured))
    }

    fn put_departure(&mut self, Left { file, how, at, root, path }: &Left) -> Result<(), Error> {
        let Some(file) = self.file_id(file)? else { return Ok(()) };
        self.changed.insert(file);
        let (root, path) = (blob(root), blob(path));
        self.db.execute(
            "INSERT OR IGNORE INTO departures VALUES (?, ?, ?, ?, ?)",
            (file, at.0, how.word(), root, path),
        )?;
        match how {
            Departure::Gone => {
                self.db.execute("UPDATE places SET gone = ? WHERE root = ? AND path = ?", (at.0, root, path))
            }
            Departure::Moved => {
                self.db.execute("DELETE FROM places WHERE root = ? AND path = ?", (root, path))
            }
        }
        .map(drop)
    }

    fn forget(&mut self, tombstone: &Tombstone) -> Result<(), Error> {
        self.set_time(Fact::ErasureDue, Some(Millis::now()))?;
        let (agent, session, name) = match tombstone {
            Tombstone::Session { agent, session } => (agent, session, ""),
            Tombstone::File(file) => (&file.agent, &file.session, file.name.as_str()),
            Tombstone::Version(version) => return self.forget_version(*version),
        };
        self.reduced.insert((agent.clone(), session.clone()));
        self.db.execute("INSERT OR IGNORE INTO forgotten_files VALUES (?, ?, ?)", (agent, session, name))?;
        let files = "files WHERE agent = ?1 AND session = ?2 AND ?3 IN ('', name)";
        let versions = format!("SELECT id FROM versions WHERE file IN (SELECT id FROM {files})");
        self.db
            .execute(&format!("DELETE FROM extents WHERE version IN ({versions})"), (agent, session, name))?;
        self.db.execute(&format!("DELETE FROM {files}"), (agent, session, name)).map(drop)
    }

    fn forget_version(&mut self, version: VersionId) -> Result<(), Error> {
        self.reduced.extend(self.owner_of(version)?.map(|file| (file.agent, file.session)));
        let file: Option<i64> = self.db.value("SELECT file FROM versions WHERE id = ?", [version.0])?;
        let statements = [
            "INSERT OR IGNORE INTO forgotten_versions VALUES (?1)",
            "DELETE FROM extents WHERE version = ?1",
            "DELETE FROM places WHERE version = ?1 AND file = (SELECT file FROM versions WHERE id = ?1)",
            "DELETE FROM versions WHERE id = ?1",
        ];
        statements.iter().try_for_each(|sql| self.db.execute(sql, [version.0]).map(drop))?;
        let emptied =
            "DELETE FROM files WHERE id = ?1 AND NOT EXISTS (SELECT 1 FROM versions WHERE file = ?1)";
        self.db.execute(emptied, [file]).map(drop)
    }

    /// Drops the chunk lists of versions whose every other line was lost to damage.
    pub fn drop_nameless_extents(&self) -> Result<(), Error> {
        self.db.batch("DELETE FROM extents WHERE version NOT IN (SELECT id FROM versions)")
    }
}
