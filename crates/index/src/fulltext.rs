//! The full-text index, whose rows point to passages and titles.

use std::collections::HashMap;

use xscript_store::VersionId;

use crate::passages::PER_BLOCK;
use crate::words::{Query, beginning_with, beginnings, parts, spaced};
use crate::writer::Writer;
use crate::{Error, Index, PassageId, SessionKey};

/// How much of the end of a proposal is indexed with the reply to it.
const CONTEXT_BYTES: usize = 1500;
/// What a question's verb counts beside a word of its topic, and so does a word that only begins like one.
const LESSER: f64 = 0.4;

#[derive(Clone, Debug)]
pub(crate) struct Words {
    text: String,
    parts: String,
}

pub(crate) struct Row {
    words: Words,
    context: String,
}

impl Row {
    pub(crate) fn new(words: &Words, context: &str) -> Row {
        Row { words: words.clone(), context: context.to_owned() }
    }
}

impl Words {
    /// A row is deleted by the same words, so a change here takes a new `PARSER_VERSION`.
    pub(crate) fn of(text: &str) -> Words {
        Words { text: spaced(text), parts: parts(text) }
    }

    pub(crate) fn end(&self) -> &str {
        &self.text[self.text.ceil_char_boundary(self.text.len().saturating_sub(CONTEXT_BYTES))..]
    }
}

#[derive(Clone, Copy, Debug)]
pub enum Match {
    Passage(PassageId),
    Title(i64),
}

/// A row that matches.
#[derive(Clone, Copy, Debug)]
pub struct Scored {
    id: i64,
    /// By BM25.
    pub score: f64,
    /// A bit for each term that it holds.
    pub terms: u64,
}

impl Scored {
    fn block(self) -> i64 {
        self.id.div_euclid(PER_BLOCK as i64)
    }

    pub fn found(self) -> Match {
        match usize::try_from(self.id) {
            Ok(id) => Match::Passage(PassageId { block: self.block(), index: id % PER_BLOCK }),
            Err(_) => Match::Title(-self.id),
        }
    }

    /// Adds what another term has found, if that is the same row.
    fn absorb(&mut self, other: &Scored) -> bool {
        if self.id == other.id {
            self.score += other.score;
            self.terms |= other.terms;
        }
        self.id == other.id
    }
}

#[derive(Debug)]
pub struct Absent {
    pub word: String,
    /// What the words begin with that it stands for.
    pub beginning: Option<String>,
}

#[derive(Debug, Default)]
pub struct Matches {
    /// Best first.
    pub rows: Vec<Scored>,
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

impl Index {
    /// Asks for each term apart, which tells how much of the query each row answers.
    pub fn matches(&self, query: &Query) -> Result<Matches, Error> {
        // Counting reads a whole table, and a lone term is all of its query whatever its weight.
        let size: f64 = match query.terms.len() {
            1 => 1.0,
            _ => self.db.value("SELECT 1.0 * count(*) FROM words_docsize", [])?.unwrap_or(0.0),
        };
        let mut matches = Matches::default();
        let mut rows: Vec<Scored> = Vec::new();
        let topics = query.terms.len() - query.verbs;
        for (bit, term) in query.terms.iter().enumerate() {
            // A quoted phrase must be in the passage itself, not in what it replies to.
            let term = if bit < query.required { format!("{{text parts}}: {term}") } else { term.clone() };
            let share = if bit < topics && query.guessed >> bit & 1 == 0 { 1.0 } else { LESSER };
            let scored = |row: &rusqlite::Row<'_>| {
                Ok(Scored { id: row.get(0)?, score: share * row.get::<_, f64>(1)?, terms: 1 << bit })
            };
            let before = rows.len();
            let sql = "SELECT rowid, -bm25(words) FROM words(?)";
            self.db.for_each(sql, [term], |row| scored(row).map(|it| rows.push(it)))?;
            let found = rows.len() - before;
            let rarity = if found == 0 { 0.0 } else { (1.0 + size / found as f64).ln() };
            matches.weights.push(share * rarity);
            rows.sort_by_key(|row| row.id);
            rows.dedup_by(|next, kept| kept.absorb(next));
        }
        for of_block in rows.chunk_by(|one, next| one.block() == next.block()) {
            let terms = of_block.iter().fold(0, |all, row| all | row.terms);
            matches.terms_by_block.insert(of_block[0].block(), terms);
        }
        rows.retain(|row| row.terms.trailing_ones() as usize >= query.required);
        rows.retain(|row| (row.terms.trailing_zeros() as usize) < topics);
        rows.sort_unstable_by(|one, other| other.score.total_cmp(&one.score).then(one.id.cmp(&other.id)));
        matches.rows = rows;
        Ok(matches)
    }

    /// Writes about so many pages of the merges that are due, and says whether there were any.
    pub fn merge(&self, pages: i32) -> Result<bool, Error> {
        self.write(|writer| {
            let before = writer.db.connection().total_changes();
            writer.db.execute("INSERT INTO words (words, rank) VALUES ('merge', ?)", [pages])?;
            // The command itself counts as one.
            Ok(writer.db.connection().total_changes() - before > 1)
        })
    }

    fn occurs(&self, term: &str) -> Result<bool, Error> {
        self.db.exists("SELECT 1 FROM words(?)", [term])
    }

    fn begins_a_word(&self, beginning: &str) -> Result<bool, Error> {
        if !beginning.is_ascii() {
            return self.occurs(&beginning_with(beginning));
        }
        // A query would take an English ending off it too, and find `recipe` for `recie`.
        let sql = "SELECT 1 FROM stems WHERE term >= ?1 AND term < ?1 || char(1114111)";
        self.db.exists(sql, [beginning.to_ascii_lowercase()])
    }

    /// Has each word of a query's topic that occurs nowhere stand for the words that begin like it, which serves the
    /// endings of any language. Returns those words.
    pub fn widen(&self, query: &mut Query) -> Result<Vec<Absent>, Error> {
        let mut absent = Vec::new();
        for (place, word) in query.topics().to_vec().into_iter().enumerate() {
            if self.occurs(&query.terms[place])? {
                continue;
            }
            let mut found = None;
            let is_quoted = place < query.required;
            for beginning in if is_quoted { Vec::new() } else { beginnings(&word) } {
                if self.begins_a_word(&beginning)? {
                    query.terms[place] = beginning_with(&beginning);
                    query.guessed |= 1 << place;
                    found = Some(beginning);
                    break;
                }
            }
            absent.push(Absent { word, beginning: found });
        }
        Ok(absent)
    }

    /// The stems that begin with `letter`, each with the number of passages that have it.
    pub fn stems_from(&self, letter: char) -> Result<Vec<(String, u64)>, Error> {
        let sql = "SELECT term, doc FROM stems WHERE term >= ?1 AND term < ?1 || char(1114111)";
        self.db.collect(sql, [letter.to_string()], |row| Ok((row.get(0)?, row.get(1)?)))
    }

    pub fn terms_in(&self, matches: &Matches, version: VersionId) -> Result<u64, Error> {
        Ok(self
            .blocks_of(version)?
            .iter()
            .filter_map(|block| matches.terms_by_block.get(block))
            .fold(0, |all, terms| all | terms))
    }

    pub fn titled(&self, title: i64) -> Result<Option<SessionKey>, Error> {
        let sql = "SELECT agent, session FROM titles WHERE id = ?";
        Ok(self.db.first(sql, [title], SessionKey::in_row)?.flatten())
    }
}

impl Writer<'_> {
    pub(crate) fn insert_words(&self) -> Result<(), Error> {
        let sql = "INSERT INTO words (rowid, text, parts, context) VALUES (?, ?, ?, ?)";
        for (id, Row { words, context }) in &self.words {
            self.db.execute(sql, (id, &words.text, &words.parts, context))?;
        }
        Ok(())
    }

    pub(crate) fn remove_words(&self, id: i64, Row { words, context }: &Row) -> Result<(), Error> {
        let sql = "INSERT INTO words (words, rowid, text, parts, context) VALUES ('delete', ?, ?, ?, ?)";
        self.db.execute(sql, (id, &words.text, &words.parts, context)).map(drop)
    }

    /// Makes a session's title searchable, in place of the one it had.
    pub(crate) fn set_title(&mut self, agent: &str, session: &str, title: Option<&str>) -> Result<(), Error> {
        let row_of = |title: &str| Row::new(&Words::of(title), "");
        let sql = "SELECT id, title FROM titles WHERE session = ? AND agent = ?";
        let old: Option<(i64, String)> = self.db.first(sql, [session, agent], |row| row.try_into())?;
        if old.as_ref().map(|(_, old)| old.as_str()) == title {
            return Ok(());
        }
        if let Some((id, old)) = old {
            self.db.execute("DELETE FROM titles WHERE id = ?", [id])?;
            if self.words.remove(&-id).is_none() {
                self.remove_words(-id, &row_of(&old))?;
            }
        }
        if let Some(title) = title {
            self.db.execute("INSERT INTO titles VALUES (NULL, ?, ?, ?)", (agent, session, title))?;
            let id = self.db.connection().last_insert_rowid();
            self.words.insert(-id, row_of(title));
        }
        Ok(())
    }
}
