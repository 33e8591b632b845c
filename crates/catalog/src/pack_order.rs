//! The order in which bulk reads take versions, so that each pack is decoded about once.

use std::collections::HashMap;

use xscript_store::{FileKey, VersionId};

use crate::rows::Columns;
use crate::{Catalog, Error};

#[derive(Clone, Copy)]
struct End {
    object: Option<i64>,
    born: i64,
}

impl Catalog {
    /// Sorts things that each stand for a version. Those that stand for none come first.
    pub fn sort_by_pack<T>(
        &self,
        items: &mut [T],
        version: impl Fn(&T) -> Option<VersionId>,
    ) -> Result<(), Error> {
        // The last chunk tells best: a file often starts as an older one did, and shares that one's chunk.
        let sql = "SELECT born, (SELECT object FROM chunks WHERE hash =
                       (SELECT hash FROM extents WHERE version = :version ORDER BY stop DESC)) AS object
                   FROM versions WHERE id = :version";
        let read = |row: &rusqlite::Row<'_>| Ok(End { object: row.get("object")?, born: row.get("born")? });
        let _snapshot = self.db.snapshot()?;
        let mut ends = HashMap::new();
        // A rebuilt catalog numbers objects anyhow, so a pack's place is that of the oldest version that ends in it.
        let mut oldest = HashMap::new();
        for id in items.iter().filter_map(&version) {
            if let Some(end) = self.db.first(sql, &[(":version", &id.0)], read)? {
                ends.insert(id, end);
                let born = oldest.entry(end.object).or_insert(end.born);
                *born = end.born.min(*born);
            }
        }
        items.sort_by_cached_key(|item| {
            let end = ends.get(&version(item)?)?;
            Some((oldest[&end.object], end.object, end.born))
        });
        Ok(())
    }

    /// Every file, in the order of its latest version.
    pub fn file_keys_by_pack(&self) -> Result<Vec<FileKey>, Error> {
        let sql = "SELECT agent, session, name, v.id, max(born) FROM files f JOIN versions v ON v.file = f.id
                   GROUP BY f.id ORDER BY f.id";
        let mut files: Vec<_> = self.db.collect(sql, [], |row| Ok((row.file_key(0)?, row.version(3)?)))?;
        self.sort_by_pack(&mut files, |(_, version)| Some(*version))?;
        Ok(files.into_iter().map(|(key, _)| key).collect())
    }
}
