//! What replication asks of the archive's catalog, and of the one that describes each folder of a remote.

use xscript_store::{Chunk, ObjectId, VersionId};

use crate::rows::Columns;
use crate::{Catalog, Error, Extent};

const PAGE: usize = 256;

impl Catalog {
    /// In order, the chunks of a version that `other` does not have at the same place.
    pub fn extents_not_in<'a>(
        &'a self,
        version: VersionId,
        other: Option<(&'a Catalog, VersionId)>,
    ) -> impl Iterator<Item = Result<Extent, Error>> + use<'a> {
        let (mut after, mut page) = (0, Vec::new().into_iter());
        let mut next = move || loop {
            if let Some(extent) = page.next() {
                if !other.map_or(Ok(false), |(other, id)| other.has_extent(id, extent))? {
                    return Ok(Some(extent));
                }
                continue;
            }
            let own = self.extents(version, after, PAGE)?;
            let Some(end) = own.last().map(|last| last.stop) else { return Ok(None) };
            if other.map_or(Ok(Vec::new()), |(other, id)| other.extents(id, after, PAGE))? != own {
                page = own.into_iter();
            }
            after = end;
        };
        std::iter::from_fn(move || next().transpose())
    }

    fn has_extent(&self, version: VersionId, extent: Extent) -> Result<bool, Error> {
        self.db.exists(
            "SELECT 1 FROM extents WHERE version = ? AND stop = ? AND hash = ?",
            (version.0, extent.stop, extent.chunk.hash.0),
        )
    }

    /// The chunks of an object, those of one version together and in order, which compresses best.
    pub fn chunks_of(&self, object: ObjectId) -> Result<Vec<Chunk>, Error> {
        let sql = "SELECT c.hash, c.length, min(file) FROM chunks c
                   LEFT JOIN extents e USING (hash) LEFT JOIN versions v ON v.id = e.version
                   WHERE object = (SELECT id FROM objects WHERE name = ?) GROUP BY c.hash ORDER BY 3, version, stop";
        self.db
            .collect(sql, [object.file_name()], |row| Ok(Chunk { hash: row.hash(0)?, length: row.get(1)? }))
    }

    pub fn version_bytes(&self) -> Result<u64, Error> {
        Ok(self.db.value("SELECT sum(size) FROM versions", [])?.unwrap_or(0))
    }
}
