//! What is amiss with objects, short of damage.

use xscript_store::{Chunk, ObjectId};

use crate::rows::Columns;
use crate::{Catalog, Error, Writer};

const UNREADABLE: &str = "unreadable/";
/// Its value is how many of the pack's unused chunks are accounted for.
const UNACCOUNTED: &str = "unaccounted/";
const UNUSED: &str =
    "chunks c WHERE object = o.id AND NOT EXISTS (SELECT 1 FROM extents WHERE hash = c.hash)";

impl Catalog {
    /// The objects whose content is not known, because they have never been read.
    pub fn unread_objects(&self) -> Result<Vec<ObjectId>, Error> {
        let sql = "SELECT name FROM objects WHERE fault IS NULL AND NOT EXISTS (SELECT 1 FROM chunks WHERE object = id)";
        self.db.collect(sql, [], |row| row.object(0))
    }

    fn marked(&self, mark: &str, condition: &str) -> Result<Vec<ObjectId>, Error> {
        let sql = format!(
            "SELECT name FROM meta CROSS JOIN objects o ON name = substr(key, length(?1) + 1)
             WHERE key > ?1 AND key < ?1 || 'g' AND {condition}"
        );
        self.db.collect(&sql, [mark], |row| row.object(0))
    }

    /// The objects that could not be read at the last try. They may be readable by now.
    pub fn last_unreadable(&self) -> Result<Vec<ObjectId>, Error> {
        self.marked(UNREADABLE, "true")
    }

    /// The objects with chunks that no journal accounts for, unless versions have come to use those since.
    pub fn unaccounted_objects(&self) -> Result<Vec<ObjectId>, Error> {
        self.marked(UNACCOUNTED, &format!("value < (SELECT count(*) FROM {UNUSED})"))
    }

    /// Whether any damage is on record. This is quick, however large the archive.
    pub fn has_damage(&self) -> Result<bool, Error> {
        let sql = "SELECT 1 FROM damaged_versions UNION ALL SELECT 1 FROM objects WHERE fault NOTNULL";
        Ok(self.journal_damage()?.is_some() || self.db.exists(sql, [])?)
    }

    pub fn packs_with_unused_chunks(&self) -> Result<Vec<ObjectId>, Error> {
        let sql = format!("SELECT name FROM objects o WHERE is_pack AND EXISTS (SELECT 1 FROM {UNUSED})");
        self.db.collect(&sql, [], |row| row.object(0))
    }

    pub fn unused_chunks(&self, object: ObjectId) -> Result<Vec<Chunk>, Error> {
        let sql = format!("SELECT hash, length FROM objects o, {UNUSED} AND name = ?");
        self.db
            .collect(&sql, [object.file_name()], |row| Ok(Chunk { hash: row.hash(0)?, length: row.get(1)? }))
    }
}

impl Writer<'_> {
    pub fn set_unreadable(&self, object: ObjectId, is_unreadable: bool) -> Result<(), Error> {
        self.db.set_meta(&format!("{UNREADABLE}{}", object.file_name()), is_unreadable.then_some(true))
    }

    pub fn clear_unaccounted(&self) -> Result<(), Error> {
        self.db.execute("DELETE FROM meta WHERE key > ?1 AND key < ?1 || 'g'", [UNACCOUNTED]).map(drop)
    }

    /// Records that only `explained` of a pack's unused chunks are accounted for.
    pub fn set_unaccounted(&self, pack: ObjectId, explained: usize) -> Result<(), Error> {
        self.db.set_meta(&format!("{UNACCOUNTED}{}", pack.file_name()), Some(explained))
    }
}
