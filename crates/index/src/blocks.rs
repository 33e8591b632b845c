//! Runs of lines as the index keeps them. A rewritten file shares every run that it has not changed with its earlier
//! versions, so its text is indexed once.

use std::collections::BTreeMap;
use std::io;

use rusqlite::Row;
use xscript_catalog::Columns;
use xscript_store::{FileKey, Hash, VersionId};

use crate::activity::Tally;
use crate::fulltext::{self, Words};
use crate::packed::{pack, pack_texts};
use crate::passages::{PER_BLOCK, StoredLabel};
use crate::work::Work;
use crate::writer::Writer;
use crate::{Error, Index, Kind, Passage};

#[derive(Debug, Default)]
pub(crate) struct Run {
    pub(crate) passages: Vec<Passage>,
    pub(crate) tallies: Vec<Tally>,
    pub(crate) work: Vec<Work>,
}

/// A run, made ready to insert. That work is done outside the transaction.
#[derive(Debug)]
pub(crate) struct Block {
    first_line: u64,
    digest: [u8; 16],
    labels: Vec<u8>,
    activity: Vec<u8>,
    texts: Vec<u8>,
    words: Vec<(Kind, Words)>,
    name: String,
    work: Vec<Work>,
}

#[derive(Clone, Copy, Debug)]
pub struct Placement {
    pub version: VersionId,
    pub(crate) first_line: u64,
}

impl Block {
    pub(crate) fn of(file: &FileKey, run: Run) -> io::Result<Block> {
        let lines =
            run.passages.iter().map(|passage| passage.line).chain(run.work.iter().map(|work| work.line));
        let first_line = lines.min().unwrap_or(0);
        let label = |it: &Passage| StoredLabel(it.line - first_line, it.kind, it.second, it.text.len());
        let labels: Vec<StoredLabel> = run.passages.iter().map(label).collect();
        let texts = pack_texts(run.passages.iter().map(|passage| passage.text.as_str()))?;
        let (labels, activity) = (pack(&labels)?, pack(&run.tallies)?);
        // The name keeps files from sharing, so that a block has one owner to cite and to forget.
        let name = [&file.agent, &file.session, &file.name].map(String::as_str).join("\0");
        let placed_work: Vec<_> = run.work.iter().map(|work| (work.line - first_line, work)).collect();
        let work = serde_json::to_vec(&placed_work)?;
        let hash = Hash::of(&[name.as_bytes(), &labels, &activity, &texts, &work].concat());
        let mut digest = [0; 16];
        digest.copy_from_slice(&hash.0[..16]);
        let words = run.passages.iter().map(|passage| (passage.kind, Words::of(&passage.text))).collect();
        Ok(Block { first_line, digest, labels, activity, texts, words, name, work: run.work })
    }
}

impl Index {
    /// The blocks of a version, in order.
    pub(crate) fn blocks_of(&self, version: VersionId) -> Result<Vec<i64>, Error> {
        let sql = "SELECT block FROM placements WHERE version = ? ORDER BY position";
        self.db.collect(sql, [version.0], |row| row.get(0))
    }

    /// Where a block is cited: in the best of the versions that have it.
    pub fn placement(&self, block: i64) -> Result<Option<Placement>, Error> {
        let sql = "SELECT version, first_line FROM placements WHERE block = ?";
        let placement = |row: &Row<'_>| Ok(Placement { version: row.version(0)?, first_line: row.get(1)? });
        let placements: Vec<Placement> = self.db.collect(sql, [block], placement)?;
        let [first, _, ..] = placements[..] else { return Ok(placements.first().copied()) };
        let Some(owner) = self.catalog.owner_of(first.version)? else { return Ok(Some(first)) };
        let file = self.file(&owner)?;
        let holders = placements.iter().filter_map(|placement| file.version(placement.version));
        let best = file.best_of(holders).map(|version| version.info.id);
        Ok(placements.into_iter().find(|placement| Some(placement.version) == best))
    }
}

impl Writer<'_> {
    pub(crate) fn add_block(&mut self, version: VersionId, block: &Block) -> Result<(), Error> {
        // Within one version, the same lines twice are two places to find.
        let sql = "SELECT id FROM blocks WHERE digest = ?1 AND NOT EXISTS (
                       SELECT 1 FROM placements INDEXED BY placements_of_block WHERE block = id AND version = ?2)";
        let id = match self.db.value(sql, (block.digest, version.0))? {
            Some(id) => id,
            None => self.insert_block(version, block)?,
        };
        let sql = "INSERT INTO placements SELECT ?1, coalesce(max(position), 0) + 1, ?2, ?3 FROM placements WHERE version = ?1";
        self.db.execute(sql, (version.0, id, block.first_line)).map(drop)
    }

    fn insert_block(&mut self, version: VersionId, block: &Block) -> Result<i64, Error> {
        let mut kinds = block.words.iter().map(|(kind, _)| *kind);
        let begins_with_reply = kinds.find(|kind| kind.is_prose()) == Some(Kind::Human);
        let earlier =
            Words::of(&if begins_with_reply { self.open_proposal(version)? } else { String::new() });
        let context = pack_texts([earlier.end()].into_iter().filter(|end| !end.is_empty()));
        let context = context.map_err(|cause| Error::reading(self.db.path(), cause))?;
        let sql = "INSERT INTO blocks (digest, labels, activity, texts, context) VALUES (?, ?, ?, ?, ?)";
        self.db.execute(sql, (block.digest, &block.labels, &block.activity, &block.texts, context))?;
        let id = self.db.connection().last_insert_rowid();
        for work in &block.work {
            self.add_work(id, block.first_line, &block.name, work)?;
        }
        self.words.extend(rows_of(id, &block.words, earlier.end()));
        Ok(id)
    }
}

/// A block's rows in the full-text index, by id. `earlier` is the end of the proposal that was open before it.
pub(crate) fn rows_of(block: i64, passages: &[(Kind, Words)], earlier: &str) -> BTreeMap<i64, fulltext::Row> {
    let mut rows = BTreeMap::new();
    let mut proposal = earlier;
    for (id, (kind, words)) in (block * PER_BLOCK as i64..).zip(passages) {
        let answered = if *kind == Kind::Human { std::mem::take(&mut proposal) } else { "" };
        rows.insert(id, fulltext::Row::new(words, answered));
        if kind.is_proposal() {
            proposal = words.end();
        }
    }
    rows
}
