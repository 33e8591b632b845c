//! Which object holds which chunk, and what is known to be damaged.

use std::collections::HashSet;

use xscript_store::{Chunk, Hash, Millis, ObjectId, VersionId};

use crate::rows::Columns;
use crate::{Catalog, Error, Writer};

#[derive(Clone, Debug)]
pub struct ObjectHealth {
    pub id: ObjectId,
    pub bytes: u64,
    /// When it was last read whole.
    pub verified: Option<Millis>,
    pub fault: Option<String>,
}

impl Catalog {
    /// The objects that hold a chunk, packs first.
    pub fn objects_holding(&self, hash: Hash) -> Result<Vec<ObjectId>, Error> {
        let sql =
            "SELECT name FROM chunks JOIN objects ON id = object WHERE hash = ? ORDER BY is_pack DESC, id";
        self.db.collect(sql, [hash.0], |row| row.object(0))
    }

    pub fn objects_of(&self, version: VersionId) -> Result<Vec<ObjectId>, Error> {
        let sql = "SELECT DISTINCT name FROM extents JOIN chunks USING (hash) JOIN objects ON id = object
                   WHERE version = ?";
        self.db.collect(sql, [version.0], |row| row.object(0))
    }

    /// Every object, those verified longest ago first.
    pub fn objects(&self) -> Result<Vec<ObjectHealth>, Error> {
        // A check that is dated in the future must not put off the next for years.
        let sql = "SELECT name, bytes, iif(verified <= ?, verified, NULL), fault FROM objects ORDER BY 3, id";
        self.db.collect(sql, [Millis::now().0], |row| {
            let verified = row.get::<_, Option<i64>>(2)?.map(Millis);
            Ok(ObjectHealth { id: row.object(0)?, bytes: row.get(1)?, verified, fault: row.get(3)? })
        })
    }

    /// The chunks of an object that are not known to be damaged.
    pub fn members(&self, object: ObjectId) -> Result<HashSet<Hash>, Error> {
        let sql = "SELECT hash FROM chunks WHERE object = (SELECT id FROM objects WHERE name = ?)";
        self.db.collect(sql, [object.file_name()], |row| row.hash(0))
    }

    pub fn is_referenced(&self, hash: Hash) -> Result<bool, Error> {
        self.db.exists("SELECT 1 FROM extents WHERE hash = ?", [hash.0])
    }

    pub fn is_damaged(&self, version: VersionId) -> Result<bool, Error> {
        self.db.exists("SELECT 1 FROM damaged_versions WHERE version = ?", [version.0])
    }

    pub fn damaged_versions(&self) -> Result<Vec<VersionId>, Error> {
        self.db.collect("SELECT version FROM damaged_versions", [], |row| row.version(0))
    }
}

impl Writer<'_> {
    pub fn add_object(&self, object: ObjectId, bytes: u64, members: &[Chunk]) -> Result<(), Error> {
        self.remove_object(object)?;
        let is_pack = matches!(object, ObjectId::Pack(_));
        self.db.execute(
            "INSERT INTO objects (name, is_pack, bytes) VALUES (?, ?, ?)",
            (object.file_name(), is_pack, bytes),
        )?;
        self.add_members(self.db.connection().last_insert_rowid(), members)
    }

    fn add_members(&self, object: i64, members: &[Chunk]) -> Result<(), Error> {
        let sql = "INSERT OR IGNORE INTO chunks VALUES (?, ?, ?)";
        members
            .iter()
            .try_for_each(|chunk| self.db.execute(sql, (chunk.hash.0, object, chunk.length)).map(drop))
    }

    pub fn remove_object(&self, object: ObjectId) -> Result<(), Error> {
        self.db.execute("DELETE FROM objects WHERE name = ?", [object.file_name()]).map(drop)
    }

    pub fn set_inspected(&self, object: ObjectId, sound: &[Chunk], fault: Option<&str>) -> Result<(), Error> {
        let sql = "UPDATE objects SET verified = ?, fault = ? WHERE name = ? RETURNING id";
        let Some(id) = self.db.value::<i64>(sql, (Millis::now().0, fault, object.file_name()))? else {
            return Ok(());
        };
        self.set_unreadable(object, false)?;
        if self.members(object)? != sound.iter().map(|chunk| chunk.hash).collect() {
            self.db.execute("DELETE FROM chunks WHERE object = ?", [id])?;
            self.add_members(id, sound)?;
        }
        Ok(())
    }

    /// Works out anew which versions have a hole or use a chunk that no object holds.
    pub fn assess_damage(&mut self) -> Result<(), Error> {
        // An object that has never been read may hold any chunk.
        if !self.unread_objects()?.is_empty() {
            return Ok(());
        }
        let before: HashSet<_> = self.damaged_versions()?.into_iter().collect();
        self.db.batch(
            "DELETE FROM damaged_versions;
             INSERT INTO damaged_versions
             SELECT id FROM versions WHERE size > coalesce((SELECT max(stop) FROM extents WHERE version = id), 0)
                OR EXISTS (SELECT 1 FROM extents e WHERE version = id AND (
                       NOT EXISTS (SELECT 1 FROM chunks WHERE hash = e.hash)
                       OR stop - length > coalesce((SELECT max(stop) FROM extents WHERE version = id AND stop < e.stop), 0)))",
        )?;
        let after: HashSet<_> = self.damaged_versions()?.into_iter().collect();
        before.symmetric_difference(&after).try_for_each(|&version| self.note_change_of(version))
    }
}
