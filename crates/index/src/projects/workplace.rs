//! The folders that sessions worked in, with what each says of its repository.

use std::collections::BTreeMap;

use xscript_catalog::Columns;
use xscript_store::FileKey;

use super::Moves;
use crate::{Error, Index, SessionKey, SessionRow};

/// What some sessions have in common.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Workplace {
    pub cwd: String,
    pub renamed_to: Option<String>,
    pub moved_to: Option<String>,
    /// As `host/owner/name`.
    pub repository: Option<String>,
    pub commit: Option<String>,
    pub branch: Option<String>,
    pub top: Option<String>,
    pub client_project: Option<String>,
    /// The home that they were found in, or the machine that they were pulled from.
    pub site: Option<String>,
}

#[derive(Clone, Debug)]
pub struct Visit {
    pub file: FileKey,
    pub folder: String,
    pub repository: Option<String>,
}

impl Workplace {
    pub fn of(session: &SessionRow, moves: &Moves) -> Option<Workplace> {
        Some(Workplace {
            cwd: session.cwd.clone()?,
            renamed_to: session.renamed_to.clone(),
            moved_to: moves.of_session(session),
            repository: session.repository.clone(),
            commit: session.commit.clone(),
            branch: session.branch.clone(),
            top: session.top.clone(),
            client_project: session.client_project.clone(),
            site: session.site.clone(),
        })
    }

    /// The folder that they are resumed in now.
    pub fn folder(&self) -> &str {
        self.moved_to.as_ref().or(self.renamed_to.as_ref()).unwrap_or(&self.cwd)
    }
}

#[derive(Clone, Debug)]
pub struct Made {
    pub session: SessionKey,
    /// Mostly abbreviated.
    pub hash: String,
    /// It may be cut short.
    pub subject: String,
}

impl Index {
    /// Each with its number of sessions.
    pub fn workplaces(&self, moves: &Moves) -> Result<BTreeMap<Workplace, u64>, Error> {
        let _snapshot = self.snapshot()?;
        // A move concerns some sessions of a folder and not others.
        if !moves.is_empty() {
            let mut workplaces = BTreeMap::new();
            for workplace in self.sessions("")?.iter().filter_map(|session| Workplace::of(session, moves)) {
                *workplaces.entry(workplace).or_default() += 1;
            }
            return Ok(workplaces);
        }
        let sql =
            "SELECT cwd, renamed_to, repository, git_commit, branch, top, client_project, site, count(*)
                   FROM sessions WHERE cwd NOTNULL GROUP BY 1, 2, 3, 4, 5, 6, 7, 8";
        let mut workplaces: BTreeMap<Workplace, u64> = self.db.collect(sql, [], |row| {
            let workplace = Workplace {
                cwd: row.get("cwd")?,
                renamed_to: row.get("renamed_to")?,
                moved_to: None,
                repository: row.get("repository")?,
                commit: row.get("git_commit")?,
                branch: row.get("branch")?,
                top: row.get("top")?,
                client_project: row.get("client_project")?,
                site: row.get("site")?,
            };
            Ok((workplace, row.get(8)?))
        })?;
        for key in self.lagging()? {
            if let Some(workplace) = self.describe(&key)?.and_then(|session| Workplace::of(&session, moves)) {
                workplaces.entry(workplace).or_insert(1);
            }
        }
        Ok(workplaces)
    }

    /// The last commit that each session made, newest first.
    pub fn last_commits(&self, most: usize) -> Result<Vec<Made>, Error> {
        let sql = "SELECT agent, session, hash, text, max(second) AS last
                   FROM commits CROSS JOIN placements USING (block) CROSS JOIN parses USING (version)
                   WHERE hash NOTNULL GROUP BY agent, session ORDER BY last DESC LIMIT ?";
        let made: Vec<Option<Made>> = self.db.collect(sql, [most], |row| {
            let (hash, subject) = (row.get("hash")?, row.get("text")?);
            Ok(SessionKey::in_row(row)?.map(|session| Made { session, hash, subject }))
        })?;
        Ok(made.into_iter().flatten().collect())
    }

    /// Every folder that any version of a session's transcripts has been in, or of every session's.
    pub fn visits(&self, session: Option<&SessionKey>) -> Result<Vec<Visit>, Error> {
        let all = "SELECT DISTINCT p.agent, session, name, folder, repository FROM parses p JOIN folders USING (version)
                   LEFT JOIN sessions s ON s.id = session AND s.agent = p.agent";
        let visit = |row: &rusqlite::Row<'_>| {
            Ok(Visit { file: row.file_key(0)?, folder: row.get(3)?, repository: row.get(4)? })
        };
        let Some(SessionKey { agent, id }) = session else { return self.db.collect(all, [], visit) };
        self.db.collect(&format!("{all} WHERE p.agent = ? AND session = ?"), [agent.name(), id], visit)
    }

    /// A number that changes whenever another connection has changed the index.
    pub fn generation(&self) -> Result<i64, Error> {
        Ok(self.db.value("PRAGMA data_version", [])?.unwrap_or(0))
    }
}
