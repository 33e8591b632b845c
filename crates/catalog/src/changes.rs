//! What has changed, in order, for the index to follow.

use xscript_store::{FileKey, Millis, VersionId};

use crate::{Catalog, Error, Writer};

const EPOCH: &str = "epoch";

/// A file that is new or different, or a session that has lost something.
#[derive(Clone, Debug)]
pub struct Change {
    /// Greater than that of every earlier change of its epoch.
    pub stamp: i64,
    pub agent: String,
    /// Empty for files of no session.
    pub session: String,
    /// `None` if files or versions were removed.
    pub name: Option<String>,
}

impl Change {
    pub fn file(&self) -> Option<FileKey> {
        Some(FileKey { agent: self.agent.clone(), session: self.session.clone(), name: self.name.clone()? })
    }
}

impl Catalog {
    /// A number that is new each time the catalog is filled, when stamps start again. `None` for a catalog that records
    /// no changes: one of release 0.1.0, or of a remote's folder.
    pub fn epoch(&self) -> Result<Option<i64>, Error> {
        self.db.meta(EPOCH)
    }

    /// The first `limit` changes after a stamp. After 0, they name every file.
    pub fn changes(&self, after: i64, limit: u32) -> Result<Vec<Change>, Error> {
        let sql = match self.epoch()? {
            Some(_) => {
                "SELECT stamp, agent, session, name FROM changes JOIN files ON id = file WHERE stamp > ?1
                 UNION ALL SELECT stamp, agent, session, NULL FROM removals WHERE stamp > ?1 ORDER BY 1 LIMIT ?2"
            }
            None => "SELECT id, agent, session, name FROM files WHERE id > ?1 ORDER BY id LIMIT ?2",
        };
        self.db.collect(sql, (after, limit), |row| {
            Ok(Change { stamp: row.get(0)?, agent: row.get(1)?, session: row.get(2)?, name: row.get(3)? })
        })
    }

    pub fn last_stamp(&self) -> Result<i64, Error> {
        let sql = match self.epoch()? {
            Some(_) => {
                "SELECT max(coalesce((SELECT max(stamp) FROM changes), 0), coalesce((SELECT max(stamp) FROM removals), 0))"
            }
            None => "SELECT max(id) FROM files",
        };
        Ok(self.db.value(sql, [])?.unwrap_or(0))
    }
}

impl Writer<'_> {
    /// Starts to record changes, with one for every file.
    pub fn begin_epoch(&self) -> Result<(), Error> {
        self.db.batch(
            "DELETE FROM changes; DELETE FROM removals; INSERT INTO changes SELECT id, id FROM files",
        )?;
        self.db.execute("REPLACE INTO meta VALUES (?, random())", [EPOCH]).map(drop)
    }

    pub(crate) fn note_change_of(&mut self, version: VersionId) -> Result<(), Error> {
        self.changed.extend(self.db.value::<i64>("SELECT file FROM versions WHERE id = ?", [version.0])?);
        Ok(())
    }

    pub(crate) fn record_changes(&self) -> Result<(), Error> {
        if (self.changed.is_empty() && self.reduced.is_empty()) || self.epoch()?.is_none() {
            return Ok(());
        }
        // A power cut can undo commits that the index has seen. The clock keeps their stamps from being used again.
        let mut stamp = self.last_stamp()?.max(Millis::now().0.saturating_mul(1000));
        for (agent, session) in &self.reduced {
            stamp += 1;
            self.db.execute("INSERT INTO removals VALUES (?, ?, ?)", (stamp, agent, session))?;
        }
        for file in &self.changed {
            stamp += 1;
            self.db.execute("REPLACE INTO changes SELECT ?, id FROM files WHERE id = ?", (stamp, file))?;
        }
        Ok(())
    }
}
