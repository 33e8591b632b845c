//! The full-text index, and the text that it points to.

use std::collections::HashMap;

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

/// Everything that matches a query.
#[derive(Debug, Default)]
pub struct Matches {
    /// Best first: each row with its BM25 score, and a bit for each term that it holds.
    pub rows: Vec<(Match, f64, u64)>,
    /// The terms that occur anywhere in each block.
    terms_by_block: HashMap<i64, u64>,
    /// How much each term says: the rarer, the more.
    weights: Vec<f64>,
}

impl Matches {
    /// The share of the query that these terms make up, from 0 to 1.
    pub fn coverage(&self, terms: u64) -> f64 {
        let held = self.weights.iter().enumerate().filter(|(bit, _)| terms >> bit & 1 == 1);
        held.map(|(_, weight)| weight).sum::<f64>() / self.weights.iter().sum::<f64>().max(f64::MIN_POSITIVE)
    }
}

impl Catalog {
    /// Asks for each term apart, which tells how much of the query each row answers.
    pub fn matches(&self, query: &Query) -> Result<Matches, Error> {
        let size: f64 = self.value("SELECT 1.0 * count(*) FROM words_docsize", [])?.unwrap_or(0.0);
        let (mut matches, mut rows) = (Matches::default(), HashMap::<i64, (f64, u64)>::new());
        for (bit, term) in query.terms.iter().enumerate() {
            // A quoted phrase must be in the passage itself, not in what it replies to.
            let term = if bit < query.required { format!("{{text parts}}: {term}") } else { term.clone() };
            let sql = "SELECT rowid, -bm25(words) FROM words(?)";
            let found: Vec<(i64, f64)> = self.collect(sql, [term], |row| Ok((row.get(0)?, row.get(1)?)))?;
            matches.weights.push(if found.is_empty() { 0.0 } else { (1.0 + size / found.len() as f64).ln() });
            for (id, score) in found {
                let (total, terms) = rows.entry(id).or_default();
                (*total, *terms) = (*total + score, *terms | 1 << bit);
                *matches.terms_by_block.entry(id.div_euclid(PER_BLOCK as i64)).or_default() |= 1 << bit;
            }
        }
        let mut rows: Vec<_> = rows
            .into_iter()
            .filter(|(_, (_, terms))| terms.trailing_ones() as usize >= query.required)
            .collect();
        rows.sort_by(|(one, (score, _)), (other, (other_score, _))| {
            other_score.total_cmp(score).then(one.cmp(other))
        });
        matches.rows.extend(rows.into_iter().map(|(id, (score, terms))| match id {
            ..0 => (Match::Title(-id), score, terms),
            _ => (
                Match::Passage(PassageId { block: id / PER_BLOCK as i64, index: id as usize % PER_BLOCK }),
                score,
                terms,
            ),
        }));
        Ok(matches)
    }

    /// The terms that occur anywhere in a version.
    pub fn terms_in(&self, matches: &Matches, version: VersionId) -> Result<u64, Error> {
        let blocks: Vec<i64> =
            self.collect("SELECT id FROM passages WHERE version = ?", [version.0], |row| row.get(0))?;
        Ok(blocks
            .iter()
            .filter_map(|block| matches.terms_by_block.get(block))
            .fold(0, |all, terms| all | terms))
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
            let mut prose = passages.filter(|(index, it)| is_beyond(*index) && it.kind.is_prose());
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
