//! What compaction needs to know: which chunks are still used, and where the tails are.

use std::ops::Range;

use xscript_store::{Hash, Millis, ObjectId, VersionId};

use crate::rows::Columns;
use crate::{Catalog, Error, Writer};

#[derive(Clone, Copy, Debug)]
pub struct ObjectUse {
    pub id: ObjectId,
    /// Plain bytes that some version uses and no preferred object also holds.
    pub needed: u64,
    /// Plain bytes that no version uses.
    pub unused: u64,
    pub total: u64,
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Usage {
    /// The bytes of the largest version of each file.
    pub content: u64,
    pub objects: u64,
}

impl Catalog {
    pub fn version_count(&self) -> Result<u64, Error> {
        Ok(self.db.value("SELECT count(*) FROM versions", [])?.unwrap_or(0))
    }

    pub fn usage(&self) -> Result<Usage, Error> {
        let sql = "SELECT (SELECT coalesce(sum(size), 0) FROM (SELECT max(size) AS size FROM versions
                              WHERE file NOT IN (SELECT id FROM files WHERE role = 'brief') GROUP BY file)),
                          coalesce(sum(bytes), 0) FROM objects";
        let usage = self.db.first(sql, [], |row| Ok(Usage { content: row.get(0)?, objects: row.get(1)? }))?;
        Ok(usage.unwrap_or_default())
    }

    /// The use of every object without a known fault, oldest first.
    pub fn object_uses(&self) -> Result<Vec<ObjectUse>, Error> {
        let sql = "SELECT name, total(length * (used AND preferred)), total(length * NOT used), total(length) FROM (
                       SELECT o.id, name, length, EXISTS (SELECT 1 FROM extents WHERE hash = c.hash) AS used,
                              o.id = (SELECT id FROM chunks JOIN objects ON id = object WHERE hash = c.hash
                                      ORDER BY is_pack DESC, id LIMIT 1) AS preferred
                       FROM objects o JOIN chunks c ON object = o.id WHERE fault IS NULL)
                   GROUP BY id ORDER BY id";
        self.db.collect(sql, [], |row| {
            let bytes = |column| row.get::<_, f64>(column).map(|bytes| bytes as u64);
            Ok(ObjectUse { id: row.object(0)?, needed: bytes(1)?, unused: bytes(2)?, total: bytes(3)? })
        })
    }

    /// The undamaged versions that have loose chunks and were last seen before `quiet_since`, by path.
    pub fn versions_with_tails(&self, quiet_since: Millis) -> Result<Vec<VersionId>, Error> {
        let sql = "SELECT id FROM versions WHERE (seen <= ? OR seen > ?) AND id NOT IN (SELECT version FROM damaged_versions) AND id IN (
                       SELECT version FROM objects CROSS JOIN chunks ON object = objects.id CROSS JOIN extents USING (hash)
                       WHERE NOT is_pack)
                   ORDER BY path";
        // A time in the future says nothing about the file.
        self.db.collect(sql, [quiet_since.0, Millis::now().0], |row| row.version(0))
    }

    /// The ranges of a version that are in loose objects, each with the chunk before it: that one was cut by
    /// the end of the file rather than by its content.
    pub fn tails(&self, version: VersionId) -> Result<Vec<Range<u64>>, Error> {
        let sql = "SELECT coalesce((SELECT stop FROM extents WHERE version = ?1 AND stop < e.stop
                                    ORDER BY stop DESC LIMIT 1 OFFSET 1), 0), stop
                   FROM extents e WHERE version = ?1
                   AND NOT EXISTS (SELECT 1 FROM chunks JOIN objects ON id = object WHERE hash = e.hash AND is_pack)
                   ORDER BY stop";
        let ranges: Vec<Range<u64>> =
            self.db.collect(sql, [version.0], |row| Ok(row.get(0)?..row.get(1)?))?;
        let runs = ranges.chunk_by(|before, next| next.start <= before.end);
        Ok(runs.map(|run| run[0].start..run[run.len() - 1].end).collect())
    }

    /// Whether a line applied since [`Writer::remember_mentions`] named the chunk.
    pub fn was_mentioned(&self, hash: Hash) -> Result<bool, Error> {
        self.db.exists(
            "SELECT 1 FROM released WHERE hash = ?1 UNION ALL SELECT 1 FROM extents WHERE hash = ?1",
            [hash.0],
        )
    }

    /// The first version that gave the chunk up since [`Writer::remember_mentions`].
    pub fn released_by(&self, hash: Hash) -> Result<Option<VersionId>, Error> {
        self.db.first("SELECT version FROM released WHERE hash = ?", [hash.0], |row| row.version(0))
    }
}

impl Writer<'_> {
    /// Makes this connection remember the chunks that versions give up, to tell them from those that no line names.
    pub fn remember_mentions(&self) -> Result<(), Error> {
        self.db.batch(
            "CREATE TEMP TABLE released (hash BLOB PRIMARY KEY, version INTEGER) WITHOUT ROWID;
             CREATE TEMP TRIGGER release AFTER DELETE ON main.extents
             WHEN EXISTS (SELECT 1 FROM versions WHERE id = old.version)
             BEGIN INSERT OR IGNORE INTO released VALUES (old.hash, old.version); END",
        )
    }

    pub fn drop_mentions(&self) -> Result<(), Error> {
        self.db.batch("DROP TRIGGER temp.release; DROP TABLE temp.released")
    }
}
