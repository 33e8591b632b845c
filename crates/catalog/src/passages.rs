//! The text that the index points to, in compressed blocks.

use serde::{Deserialize, Serialize};
use xscript_store::{Context, VersionId};

use crate::packed::{pack, unpack};
use crate::rows::Columns;
use crate::{Catalog, Error, Writer};

/// Fixed by the rowids in the schema.
pub(crate) const PER_BLOCK: usize = 256;
/// Larger blocks compress better, and take longer to open for one hit.
const BLOCK_BYTES: usize = 64 << 10;
/// How much of the end of a proposal is indexed with the reply to it.
const CONTEXT_BYTES: usize = 1500;

/// What a passage is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Kind {
    /// A turn of the person.
    Human,
    /// Prose of the model.
    Assistant,
    /// A plan, a to-do list or a question put to the person.
    Plan,
    /// A command, a web search or an address.
    Command,
    /// The paths of files.
    Paths,
    /// A claim in a model's brief.
    Brief,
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

/// A searchable piece of a transcript.
#[derive(Clone, Debug)]
pub struct Passage {
    /// The physical line.
    pub line: u64,
    /// What it is.
    pub kind: Kind,
    /// Seconds since 1970.
    pub second: Option<i64>,
    /// The text, with any secrets still in it.
    pub text: String,
}

/// A [`Passage`] without its text, which is all that ranking needs.
#[derive(Clone, Copy, Debug)]
pub struct Label {
    /// The physical line.
    pub line: u64,
    /// What it is.
    pub kind: Kind,
    /// Seconds since 1970.
    pub second: Option<i64>,
    /// The bytes of the text.
    pub length: usize,
}

/// Where a passage is kept.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct PassageId {
    /// The block.
    pub block: i64,
    /// The place in it.
    pub index: usize,
}

impl Catalog {
    /// The version that a block is from.
    pub fn version_of_block(&self, block: i64) -> Result<Option<VersionId>, Error> {
        self.first("SELECT version FROM passages WHERE id = ?", [block], |row| row.version(0))
    }

    /// The labels of the passages in a block.
    pub fn labels(&self, block: i64) -> Result<Vec<Label>, Error> {
        let labels = self.first("SELECT labels FROM passages WHERE id = ?", [block], |row| unpack(row, 0))?;
        let label = |(line, kind, second, length)| Label { line, kind, second, length };
        Ok(labels.into_iter().flatten().map(label).collect())
    }

    /// The texts of the passages in a block, with any secrets still in them.
    pub fn texts(&self, block: i64) -> Result<Vec<String>, Error> {
        Ok(self
            .first("SELECT texts FROM passages WHERE id = ?", [block], |row| unpack(row, 0))?
            .unwrap_or_default())
    }

    /// One of those.
    pub fn text_of(&self, id: PassageId) -> Result<String, Error> {
        Ok(self.texts(id.block)?.into_iter().nth(id.index).unwrap_or_default())
    }

    /// The nearest turn, reply or plan before a place in a version, or after it.
    pub fn neighbour(
        &self,
        version: VersionId,
        of: PassageId,
        after: bool,
    ) -> Result<Option<(PassageId, Label)>, Error> {
        // A live session has a block for each append, and most of those hold only commands.
        const MOST_BLOCKS: usize = 64;
        let sql = match after {
            true => "SELECT id FROM passages WHERE version = ? AND id >= ? ORDER BY id LIMIT ?",
            false => "SELECT id FROM passages WHERE version = ? AND id <= ? ORDER BY id DESC LIMIT ?",
        };
        for block in self.collect::<i64, Vec<_>>(sql, (version.0, of.block, MOST_BLOCKS), |row| row.get(0))? {
            let is_beyond =
                |index| block != of.block || if after { index > of.index } else { index < of.index };
            let labels = self.labels(block)?.into_iter().enumerate();
            let mut prose = labels.filter(|(index, it)| is_beyond(*index) && it.kind.is_prose());
            if let Some((index, label)) = if after { prose.next() } else { prose.next_back() } {
                return Ok(Some((PassageId { block, index }, label)));
            }
        }
        Ok(None)
    }
}

impl Writer<'_> {
    /// What the person would be replying to at the end of a version.
    fn open_proposal(&self, version: VersionId) -> Result<String, Error> {
        let last = self.neighbour(version, PassageId { block: i64::MAX, index: 0 }, false)?;
        last.filter(|(_, label)| label.kind.is_proposal())
            .map_or(Ok(String::new()), |(id, _)| self.text_of(id))
    }

    /// Returns the id of the new block.
    fn add_block(&self, version: VersionId, block: &[Passage]) -> Result<i64, Error> {
        let labels: Vec<_> = block.iter().map(|it| (it.line, it.kind, it.second, it.text.len())).collect();
        let texts: Vec<&str> = block.iter().map(|it| it.text.as_str()).collect();
        let (labels, texts) = pack(&labels)
            .and_then(|labels| Ok((labels, pack(&texts)?)))
            .cannot("compress text for", self.path())?;
        self.execute("INSERT INTO passages VALUES (NULL, ?, ?, ?)", (version.0, labels, texts))?;
        Ok(self.connection().last_insert_rowid())
    }

    /// Adds passages to the end of a version's.
    pub(crate) fn add_passages(&self, version: VersionId, passages: &[Passage]) -> Result<(), Error> {
        let has_reply = passages.iter().any(|passage| passage.kind == Kind::Human);
        let earlier = if has_reply { self.open_proposal(version)? } else { String::new() };
        let mut proposal = earlier.as_str();
        let (mut bytes, mut count) = (0, 0);
        let blocks = passages.split_inclusive(|passage| {
            (bytes, count) = (bytes + passage.text.len(), count + 1);
            let is_full = bytes >= BLOCK_BYTES || count == PER_BLOCK;
            if is_full {
                (bytes, count) = (0, 0);
            }
            is_full
        });
        for block in blocks {
            for (row, passage) in (self.add_block(version, block)? * PER_BLOCK as i64..).zip(block) {
                let context = if passage.kind == Kind::Human { std::mem::take(&mut proposal) } else { "" };
                self.add_words(
                    row,
                    &passage.text,
                    &context[context.ceil_char_boundary(context.len().saturating_sub(CONTEXT_BYTES))..],
                )?;
                if passage.kind.is_proposal() {
                    proposal = &passage.text;
                }
            }
        }
        Ok(())
    }
}
