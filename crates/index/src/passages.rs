//! The text that the index points to, in compressed blocks.

use std::ops::Range;

use serde::{Deserialize, Serialize};
use xscript_store::VersionId;

use crate::packed::{unpack, unpack_texts};
use crate::{Error, Index};

/// Fixed by the rowids in the schema.
pub(crate) const PER_BLOCK: usize = 256;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Kind {
    Human,
    Assistant,
    /// A plan, a to-do list or a question put to the person.
    Plan,
    /// A command, a web search or an address.
    Command,
    Paths,
    /// A claim in a model's brief.
    Brief,
    /// A request that was not typed into the session, such as an approved plan.
    Relayed,
}

impl Kind {
    /// Whether it is half of an exchange.
    pub fn is_prose(self) -> bool {
        self == Kind::Human || self.is_proposal()
    }

    /// Whether a person would be replying to it.
    pub fn is_proposal(self) -> bool {
        matches!(self, Kind::Assistant | Kind::Plan)
    }
}

#[derive(Clone, Debug)]
pub struct Passage {
    pub line: u64,
    pub kind: Kind,
    /// Seconds since 1970.
    pub second: Option<i64>,
    /// The text, with any secrets still in it.
    pub text: String,
}

/// A [`Passage`] without its text, which is all that ranking needs.
#[derive(Clone, Copy, Debug)]
pub struct Label {
    pub line: u64,
    pub kind: Kind,
    /// Seconds since 1970.
    pub second: Option<i64>,
    /// The bytes of the text.
    pub length: usize,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct PassageId {
    pub block: i64,
    pub index: usize,
}

/// Line within the block, kind, second and length. A list is shorter than an object, and quicker to read.
#[derive(Serialize, Deserialize)]
pub(crate) struct StoredLabel(pub u64, pub Kind, pub Option<i64>, pub usize);

impl Index {
    pub(crate) fn labels_from(&self, block: i64, first_line: u64) -> Result<Vec<Label>, Error> {
        let labels =
            self.db.first("SELECT labels FROM blocks WHERE id = ?", [block], |row| unpack(row, 0))?;
        let label = |StoredLabel(line, kind, second, length)| Label {
            line: first_line.saturating_add(line),
            kind,
            second,
            length,
        };
        Ok(labels.into_iter().flatten().map(label).collect())
    }

    /// The labels of the passages in a block, with the lines that they have in `version`.
    pub fn labels(&self, version: VersionId, block: i64) -> Result<Vec<Label>, Error> {
        let sql = "SELECT first_line FROM placements INDEXED BY placements_of_block WHERE block = ? AND version = ?";
        let Some(first_line) = self.db.value(sql, (block, version.0))? else { return Ok(Vec::new()) };
        self.labels_from(block, first_line)
    }

    /// Every passage of a version, in order.
    pub fn all_labels(&self, version: VersionId) -> Result<Vec<(PassageId, Label)>, Error> {
        let sql = "SELECT block, first_line FROM placements WHERE version = ? ORDER BY position";
        let blocks: Vec<(i64, u64)> =
            self.db.collect(sql, [version.0], |row| Ok((row.get(0)?, row.get(1)?)))?;
        let mut all = Vec::new();
        for (block, first_line) in blocks {
            let labels = self.labels_from(block, first_line)?.into_iter().enumerate();
            all.extend(labels.map(|(index, label)| (PassageId { block, index }, label)));
        }
        Ok(all)
    }

    fn texts_at(&self, block: i64, places: Range<usize>) -> Result<Vec<String>, Error> {
        let sql = "SELECT texts FROM blocks WHERE id = ?";
        Ok(self.db.first(sql, [block], |row| unpack_texts(row, 0, places.clone()))?.unwrap_or_default())
    }

    /// The texts of the passages in a block, with any secrets still in them.
    pub fn texts(&self, block: i64) -> Result<Vec<String>, Error> {
        self.texts_at(block, 0..PER_BLOCK)
    }

    pub fn text_of(&self, id: PassageId) -> Result<String, Error> {
        Ok(self.texts_at(id.block, id.index..id.index + 1)?.pop().unwrap_or_default())
    }

    /// The nearest turn, reply or plan before a place in a version, or after it.
    pub fn neighbour(
        &self,
        version: VersionId,
        of: PassageId,
        after: bool,
    ) -> Result<Option<(PassageId, Label)>, Error> {
        // A live session has a block for each append, and most of those hold only commands.
        const MOST_BLOCKS: usize = 128;
        let sql =
            "SELECT position FROM placements INDEXED BY placements_of_block WHERE block = ? AND version = ?";
        let position = self.db.value(sql, (of.block, version.0))?.unwrap_or(i64::MAX);
        let side = if after { ">= ? ORDER BY position" } else { "<= ? ORDER BY position DESC" };
        let sql =
            format!("SELECT block, first_line FROM placements WHERE version = ? AND position {side} LIMIT ?");
        let blocks: Vec<(i64, u64)> = self
            .db
            .collect(&sql, (version.0, position, MOST_BLOCKS), |row| Ok((row.get(0)?, row.get(1)?)))?;
        for (block, first_line) in blocks {
            let is_beyond =
                |index| block != of.block || if after { index > of.index } else { index < of.index };
            let labels = self.labels_from(block, first_line)?.into_iter().enumerate();
            let mut prose = labels.filter(|(index, it)| is_beyond(*index) && it.kind.is_prose());
            if let Some((index, label)) = if after { prose.next() } else { prose.next_back() } {
                return Ok(Some((PassageId { block, index }, label)));
            }
        }
        Ok(None)
    }

    /// What the person would be replying to at the end of a version.
    pub(crate) fn open_proposal(&self, version: VersionId) -> Result<String, Error> {
        match self.neighbour(version, PassageId { block: i64::MAX, index: 0 }, false)? {
            Some((id, label)) if label.kind.is_proposal() => self.text_of(id),
            _ => Ok(String::new()),
        }
    }
}
