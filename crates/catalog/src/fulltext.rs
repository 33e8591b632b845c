//! The full-text index, whose rows point to passages and titles.

use std::collections::HashMap;

use xscript_store::VersionId;

use crate::passages::PER_BLOCK;
use crate::rows::of_known_agent;
use crate::words::{Query, parts, spaced};
use crate::{Catalog, Error, PassageId, SessionKey, Writer};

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
        let sql = format!("SELECT session, agent FROM titles WHERE id = ? AND {}", of_known_agent());
        self.first(&sql, [title], crate::sessions::key)
    }
}

impl Writer<'_> {
    pub(crate) fn add_words(&self, row: i64, text: &str, context: &str) -> Result<(), Error> {
        let sql = "INSERT INTO words (rowid, text, parts, context) VALUES (?, ?, ?, ?)";
        self.execute(sql, (row, spaced(text), parts(text), spaced(context))).map(drop)
    }

    /// Makes a session's title searchable, in place of the one it had.
    pub(crate) fn set_title(&self, agent: &str, session: &str, title: Option<&str>) -> Result<(), Error> {
        self.execute(
            "DELETE FROM titles WHERE session = ? AND agent = ? AND title IS NOT ?",
            (session, agent, title),
        )?;
        let Some(title) = title else { return Ok(()) };
        if self.execute("INSERT OR IGNORE INTO titles VALUES (NULL, ?, ?, ?)", (agent, session, title))? > 0 {
            self.add_words(-self.connection().last_insert_rowid(), title, "")?;
        }
        Ok(())
    }
}
