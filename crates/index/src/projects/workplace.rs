//! The folders that sessions worked in, with what each says of its repository.

use std::collections::BTreeMap;

use xscript_catalog::Columns;
use xscript_store::FileKey;

use crate::{Error, Index, SessionKey, SessionRow};

/// What some sessions have in common.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Workplace {
    /// The folder that they began in.
    pub cwd: String,
    /// The name that it has been given since.
    pub renamed_to: Option<String>,
    /// As `host/owner/name`.
    pub repository: Option<String>,
    /// The commit that they began on.
    pub commit: Option<String>,
    /// Their last git branch.
    pub branch: Option<String>,
}

/// A folder that a transcript has been in.
#[derive(Clone, Debug)]
pub struct Visit {
    pub file: FileKey,
    pub folder: String,
    /// The session's.
    pub repository: Option<String>,
}

impl SessionRow {
    fn workplace(self) -> Option<Workplace> {
        let SessionRow { cwd, renamed_to, repository, commit, branch, .. } = self;
        Some(Workplace { cwd: cwd?, renamed_to, repository, commit, branch })
    }
}

impl Index {
    /// Each with its number of sessions.
    pub fn workplaces(&self) -> Result<BTreeMap<Workplace, u64>, Error> {
        let _snapshot = self.snapshot()?;
        let sql =
            "SELECT cwd, renamed_to, repository, git_commit, branch, count(*) FROM sessions WHERE cwd NOTNULL
                   GROUP BY 1, 2, 3, 4, 5";
        let mut workplaces: BTreeMap<Workplace, u64> = self.db.collect(sql, [], |row| {
            let workplace = Workplace {
                cwd: row.get("cwd")?,
                renamed_to: row.get("renamed_to")?,
                repository: row.get("repository")?,
                commit: row.get("git_commit")?,
                branch: row.get("branch")?,
            };
            Ok((workplace, row.get(5)?))
        })?;
        for key in self.lagging()? {
            if let Some(workplace) = self.describe(&key)?.and_then(SessionRow::workplace) {
                workplaces.entry(workplace).or_insert(1);
            }
        }
        Ok(workplaces)
    }

    /// Every folder that any version of a session's transcripts has been in, or of every session's.
    pub fn visits(&self, session: Option<&SessionKey>) -> Result<Vec<Visit>, Error> {
        let all = "SELECT DISTINCT p.agent, session, name, folder, repository FROM parses p JOIN folders USING (version)
                   LEFT JOIN sessions s ON s.id = session AND s.agent = p.agent";
        let visit = |row: &rusqlite::Row<'_>| {
            Ok(Visit { file: row.file_key(0)?, folder: row.get(3)?, repository: row.get(4)? })
        };
        match session {
            Some(SessionKey { agent, id }) => self.db.collect(
                &format!("{all} WHERE p.agent = ? AND session = ?"),
                [agent.name(), id],
                visit,
            ),
            None => self.db.collect(all, [], visit),
        }
    }

    /// A number that changes whenever another connection has changed the index.
    pub fn generation(&self) -> Result<i64, Error> {
        Ok(self.db.value("PRAGMA data_version", [])?.unwrap_or(0))
    }
}
