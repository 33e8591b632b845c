//! The full-text index, and the text that it points to.

use serde::{Deserialize, Serialize};
use xscript_store::{Context, VersionId};

use crate::packed::{pack, unpack};
use crate::rows::Columns;
use crate::words::{Query, parts, spaced};
use crate::{Catalog, Error, SessionKey, Writer};

/// Fixed by the rowids in the schema.
const PER_BLOCK: usize = 256;
/// Larger blocks compress better, and take longer to open for one hit.
const BLOCK_BYTES: usize = 64 << 10;
/// How much of the end of a proposal is indexed with the reply to it.
const CONTEXT_BYTES: usize = 600;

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
}

impl Kind {
    /// Whether a person would be replying to it.
    pub fn is_proposal(self) -> bool {
        matches!(self, Kind::Assistant | Kind::Plan)
    }
}

/// A searchable piece of a transcript.
#[derive(Clone, Debug, Serialize, Deserialize)]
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

/// Where a passage is kept.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct PassageId {
    /// The block.
    pub block: i64,
    /// The place in it.
    pub index: usize,
}

/// What a row of the index stands for.
#[derive(Clone, Copy, Debug)]
pub enum Match {
    /// A passage.
    Passage(PassageId),
    /// A session's title.
    Title(i64),
}

impl Catalog {
    /// Everything that matches with its BM25 score, best first.
    pub fn matches(&self, query: &Query) -> Result<Vec<(Match, f64)>, Error> {
        let sql = "SELECT rowid, -bm25(words, 1.0, 0.8, 0.5) FROM words(?)";
        let mut matches: Vec<(Match, f64)> = self.collect(sql, [query.expression()], |row| {
            let found = match row.get::<_, i64>(0)? {
                id @ ..0 => Match::Title(-id),
                id => {
                    Match::Passage(PassageId { block: id / PER_BLOCK as i64, index: id as usize % PER_BLOCK })
                }
            };
            Ok((found, row.get(1)?))
        })?;
        matches.sort_by(|one, other| other.1.total_cmp(&one.1));
        Ok(matches)
    }

    /// The session that has this title.
    pub fn titled(&self, title: i64) -> Result<Option<SessionKey>, Error> {
        self.first("SELECT session, agent FROM titles WHERE id = ?", [title], crate::sessions::key)
    }

    /// The version that a block is from.
    pub fn version_of_block(&self, block: i64) -> Result<Option<VersionId>, Error> {
        self.first("SELECT version FROM passages WHERE id = ?", [block], |row| row.version(0))
    }

    /// The passages of a block.
    pub fn block(&self, block: i64) -> Result<Vec<Passage>, Error> {
        Ok(self
            .first("SELECT packed FROM passages WHERE id = ?", [block], |row| unpack(row, 0))?
            .unwrap_or_default())
    }

    /// The nearest turn, reply or plan before a place in a version, or after it.
    pub fn neighbour(
        &self,
        version: VersionId,
        of: PassageId,
        after: bool,
    ) -> Result<Option<Passage>, Error> {
        // A live session has a block for each append, and most of those hold only commands.
        const MOST_BLOCKS: usize = 64;
        let sql = match after {
            true => "SELECT id FROM passages WHERE version = ? AND id >= ? ORDER BY id LIMIT ?",
            false => "SELECT id FROM passages WHERE version = ? AND id <= ? ORDER BY id DESC LIMIT ?",
        };
        for block in self.collect::<i64, Vec<_>>(sql, (version.0, of.block, MOST_BLOCKS), |row| row.get(0))? {
            let is_beyond =
                |index| block != of.block || if after { index > of.index } else { index < of.index };
            let passages = self.block(block)?.into_iter().enumerate();
            let mut prose = passages
                .filter(|(index, it)| is_beyond(*index) && (it.kind == Kind::Human || it.kind.is_proposal()));
            if let Some((_, passage)) = if after { prose.next() } else { prose.next_back() } {
                return Ok(Some(passage));
            }
        }
        Ok(None)
    }

    /// Merges the index into one piece, which also drops the words of what was deleted.
    pub(crate) fn optimize_words(&self) -> Result<(), Error> {
        self.batch("INSERT INTO words (words) VALUES ('optimize')")
    }
}

impl Writer<'_> {
    fn add_words(&self, row: i64, text: &str, context: &str) -> Result<(), Error> {
        let sql = "INSERT INTO words (rowid, text, parts, context) VALUES (?, ?, ?, ?)";
        self.execute(sql, (row, spaced(text), parts(text), spaced(context))).map(drop)
    }

    /// Adds passages to the end of a version's.
    pub(crate) fn add_passages(&self, version: VersionId, passages: &[Passage]) -> Result<(), Error> {
        let has_reply = passages.iter().any(|passage| passage.kind == Kind::Human);
        let last = has_reply
            .then(|| self.neighbour(version, PassageId { block: i64::MAX, index: 0 }, false))
            .transpose()?
            .flatten();
        let mut proposal = last.as_ref().filter(|last| last.kind.is_proposal()).map_or("", |last| &last.text);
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
            let packed = pack(block).cannot("compress text for", self.path())?;
            self.execute("INSERT INTO passages VALUES (NULL, ?, ?)", (version.0, packed))?;
            for (row, passage) in (self.connection.last_insert_rowid() * PER_BLOCK as i64..).zip(block) {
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

    /// Makes a session's title searchable, in place of the one it had.
    pub(crate) fn set_title(&self, agent: &str, session: &str, title: Option<&str>) -> Result<(), Error> {
        self.execute(
            "DELETE FROM titles WHERE session = ? AND agent = ? AND title IS NOT ?",
            (session, agent, title),
        )?;
        let Some(title) = title else { return Ok(()) };
        if self.execute("INSERT OR IGNORE INTO titles VALUES (NULL, ?, ?, ?)", (agent, session, title))? > 0 {
            self.add_words(-self.connection.last_insert_rowid(), title, "")?;
        }
        Ok(())
    }
}
