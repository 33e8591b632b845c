//! Finds what a fork points into, where an agent's forks do not copy what they inherit.

use xscript_catalog::{Columns, Content, Version};
use xscript_store::{Store, Unpacker, VersionId};

use crate::{Error, Index, IndexedFile, SessionKey};

/// How much before a fork's offset must agree for two versions to count as the same up to there.
const AGREEMENT_BYTES: u64 = 4096;

#[derive(Clone, Debug)]
pub struct Base {
    pub id: String,
    /// How many bytes are inherited.
    pub bytes: u64,
}

/// The start of another file, which a version continues.
#[derive(Clone, Debug)]
pub struct Ancestor {
    pub file: IndexedFile,
    /// Its best version that reads up to the offset as the one did that the fork was made from.
    pub version: Version,
    pub bytes: u64,
}

impl Index {
    pub fn base(&self, fork: VersionId) -> Result<Option<Base>, Error> {
        let sql =
            "SELECT base, base_bytes FROM parses WHERE version = ? AND base NOTNULL AND base_bytes NOTNULL";
        self.db.first(sql, [fork.0], |row| Ok(Base { id: row.get(0)?, bytes: row.get(1)? }))
    }

    /// The file that forks know by this id.
    pub fn file_of_base(&self, agent: &str, id: &str) -> Result<Option<IndexedFile>, Error> {
        let sql = "SELECT agent, session, name FROM parses WHERE own_id = ? AND +agent = ? ORDER BY name";
        let key = self.db.first(sql, [id, agent], |row| row.file_key(0))?;
        key.map(|key| self.file(&key)).transpose()
    }

    /// What `fork` continues, if it continues anything and that is archived.
    pub fn base_of(&self, store: &Store, fork: &Version) -> Result<Option<Ancestor>, Error> {
        let Some(Base { id, bytes }) = self.base(fork.info.id)? else { return Ok(None) };
        let Some(file) = self.file_of_base(&fork.info.file.agent, &id)? else { return Ok(None) };
        let mut unpacker = Unpacker::new(store);
        let mut fitting = Vec::new();
        for version in
            file.versions.iter().filter(|version| file.versions.len() > 1 && version.info.size >= bytes)
        {
            let range = bytes.saturating_sub(AGREEMENT_BYTES)..bytes;
            let mut content = Content::new(&self.catalog, &mut unpacker, version.info.id, range).salvaging();
            let before = content.next_bytes()?.to_vec();
            if before.last().is_none_or(|&last| last == b'\n') {
                fitting.push((version, before));
            }
        }
        let original =
            fitting.iter().rev().find(|(version, _)| version.info.born <= fork.info.born).or(fitting.first());
        let alike = fitting.iter().filter(|(_, before)| Some(before) == original.map(|(_, before)| before));
        let version = file.best_of(alike.map(|(version, _)| *version)).or(file.best()).cloned();
        Ok(version.map(|version| Ancestor { file, version, bytes }))
    }

    /// The other sessions that cannot be read or resumed without this one.
    pub fn dependents(&self, session: &SessionKey) -> Result<Vec<SessionKey>, Error> {
        let sql = "SELECT DISTINCT session FROM parses WHERE session != ?1 AND +agent = ?2
                   AND base IN (SELECT own_id FROM parses WHERE session = ?1 AND agent = ?2) ORDER BY session";
        let key = |row: &rusqlite::Row<'_>| Ok(SessionKey { agent: session.agent, id: row.get(0)? });
        self.db.collect(sql, [&session.id, session.agent.name()], key)
    }
}
