//! Deletes so that nothing is left in the file. Every writer overwrites what it frees; the words need more.

use std::path::Path;

use crate::blocks::rows_of;
use crate::fulltext::Words;
use crate::packed::unpack_texts;
use crate::passages::PER_BLOCK;
use crate::writer::Writer;
use crate::{Error, Index};

/// Set in `meta` while the file may hold something deleted.
const HAS_REMNANTS: &str = "has_remnants";
/// A byte of packed text takes about as long to erase in place as so many of the file take to copy.
const COST_IN_PLACE: u64 = 500;
const ALWAYS_IN_PLACE: u64 = 32 << 10;

impl Index {
    /// Tries to leave nothing deleted in the index's files. If that fails, it takes [`Index::write_clean_copy`].
    pub fn erase_in_place(&self) -> Result<bool, Error> {
        if self.db.meta::<bool>(HAS_REMNANTS)?.is_some() {
            return Ok(false);
        }
        // Until a merge ends, the words that its pages began with stay in `words_idx`, out of a delete's reach.
        self.merge(i32::MAX)?;
        self.db.erase_wal()
    }

    /// Fills the empty file `copy` with a copy in which no deleted text is left. This holds up no writer.
    pub fn write_clean_copy(&self, copy: &Path) -> Result<(), Error> {
        // Merging the full-text index is what drops the words that were only marked as deleted.
        let cleaning = format!(
            "INSERT INTO words (words) VALUES ('optimize'); DELETE FROM meta WHERE key = '{HAS_REMNANTS}'; VACUUM"
        );
        self.db.write_clean_copy(copy, &cleaning)
    }
}

impl Writer<'_> {
    /// Drops all that parsing has found. That needs none of the text, which another parser may have packed otherwise.
    pub(crate) fn drop_all_parses(&self) -> Result<(), Error> {
        if self.db.exists(
            "SELECT 1 FROM parses UNION ALL SELECT 1 FROM titles UNION ALL SELECT 1 FROM blocks",
            [],
        )? {
            self.db.set_meta(HAS_REMNANTS, Some(true))?;
        }
        // Overwriting so much would make the WAL as large as the index.
        let dropped = self.db.batch(
            "PRAGMA secure_delete = OFF;
             DELETE FROM parses; DELETE FROM displaced; DELETE FROM blocks; DELETE FROM titles;
             INSERT INTO words (words) VALUES ('delete-all')",
        );
        self.db.batch("PRAGMA secure_delete = ON").and(dropped)?;
        self.rewind()
    }

    /// Drops the blocks that no version has any more.
    pub(crate) fn drop_unplaced_blocks(&self) -> Result<(), Error> {
        if !self.db.exists("SELECT 1 FROM displaced", [])? {
            return Ok(());
        }
        self.db.batch(
            "DELETE FROM displaced WHERE EXISTS (SELECT 1 FROM placements p WHERE p.block = displaced.block)",
        )?;
        let sql = "SELECT sum(length(texts)) FROM displaced CROSS JOIN blocks ON id = block";
        let bytes: u64 = self.db.value(sql, [])?.unwrap_or(0);
        let sql = "SELECT page_count * page_size FROM pragma_page_count, pragma_page_size";
        let file_bytes: u64 = self.db.value(sql, [])?.unwrap_or(0);
        if bytes <= ALWAYS_IN_PLACE.max(file_bytes / COST_IN_PLACE) {
            self.remove_words_of_displaced()?;
        } else {
            self.db.set_meta(HAS_REMNANTS, Some(true))?;
            self.db.batch("INSERT INTO words (words, rank) VALUES ('secure-delete', 0)")?;
            self.remove_words_of_displaced()?;
            self.db.batch("INSERT INTO words (words, rank) VALUES ('secure-delete', 1)")?;
        }
        self.db.batch("DELETE FROM blocks WHERE id IN displaced; DELETE FROM displaced")
    }

    fn remove_words_of_displaced(&self) -> Result<(), Error> {
        let blocks: Vec<i64> =
            self.db.collect("SELECT block FROM displaced ORDER BY block", [], |row| row.get(0))?;
        for block in blocks {
            let sql = "SELECT context FROM blocks WHERE id = ?";
            let context = self.db.first(sql, [block], |row| unpack_texts(row, 0, 0..PER_BLOCK))?;
            let kinds = self.labels_from(block, 0)?.into_iter().map(|label| label.kind);
            let words: Vec<_> = kinds.zip(self.texts(block)?.iter().map(|text| Words::of(text))).collect();
            for (id, row) in rows_of(block, &words, &context.unwrap_or_default().concat()) {
                self.remove_words(id, &row)?;
            }
        }
        Ok(())
    }
}
