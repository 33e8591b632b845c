//! Reads the sessions table.

use rusqlite::Row;
use serde::Serialize;
use xscript_agents::{Agent, Parent, Relation};
use xscript_store::Millis;

use crate::rows::{Columns, of_known_agent};
use crate::{Catalog, Error};

/// How a session in the archive compares with the agent's own folder.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum State {
    /// The agent still has it.
    Present,
    /// Its transcript is gone from the agent's folder.
    Pruned,
    /// The archive holds turns that the agent's copy has lost.
    Shrunk,
    /// It was pulled from another machine, and has never been on this one.
    Elsewhere,
}

impl State {
    /// `present`, `pruned`, `shrunk` or `elsewhere`.
    pub fn name(self) -> &'static str {
        match self {
            State::Present => "present",
            State::Pruned => "pruned",
            State::Shrunk => "shrunk",
            State::Elsewhere => "elsewhere",
        }
    }

    fn from_name(name: &str) -> Option<State> {
        [State::Present, State::Pruned, State::Shrunk, State::Elsewhere]
            .into_iter()
            .find(|state| state.name() == name)
    }
}

/// Which session.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct SessionKey {
    /// Whose.
    pub agent: Agent,
    /// The agent's id for it.
    pub id: String,
}

/// A row of the sessions table, which `migrations/` describes.
#[derive(Clone, Debug)]
#[expect(missing_docs, reason = "the fields are the columns")]
pub struct SessionRow {
    pub key: SessionKey,
    pub state: State,
    pub title: Option<String>,
    pub name: Option<String>,
    pub cwd: Option<String>,
    pub branch: Option<String>,
    pub commit: Option<String>,
    pub machine: String,
    pub models: Vec<String>,
    pub client_version: Option<String>,
    pub started: Millis,
    pub updated: Millis,
    pub human_turns: u64,
    pub assistant_turns: u64,
    pub tool_calls: u64,
    pub parent: Option<Parent>,
    pub lineage: Option<String>,
    pub files: u64,
    pub bytes: u64,
    pub unknown_records: u64,
    pub unparsed_lines: u64,
    pub overlong_lines: u64,
}

pub(crate) fn key(row: &Row<'_>) -> rusqlite::Result<SessionKey> {
    Ok(SessionKey { id: row.get(0)?, agent: row.word(1, |name| name.parse().ok())? })
}

pub(crate) fn relation_word(relation: Relation) -> &'static str {
    if relation == Relation::Subagent { "subagent" } else { "fork" }
}

fn session(row: &Row<'_>) -> rusqlite::Result<SessionRow> {
    let is_subagent = row.get_ref(14)?.as_str_or_null()? == Some(relation_word(Relation::Subagent));
    let relation = if is_subagent { Relation::Subagent } else { Relation::Fork };
    Ok(SessionRow {
        key: key(row)?,
        state: row.word(2, State::from_name)?,
        title: row.get(3)?,
        name: row.get::<_, Option<String>>(3)?.filter(|_| row.get(21).unwrap_or(false)),
        cwd: row.get(4)?,
        branch: row.get(5)?,
        commit: row.get(22)?,
        machine: row.get(23)?,
        models: row.word(6, |json| serde_json::from_str(json).ok())?,
        client_version: row.get(7)?,
        started: row.time(8)?,
        updated: row.time(9)?,
        human_turns: row.get(10)?,
        assistant_turns: row.get(11)?,
        tool_calls: row.get(12)?,
        parent: row.get::<_, Option<String>>(13)?.map(|id| Parent { id, relation }),
        lineage: row.get(15)?,
        files: row.get(16)?,
        bytes: row.get(17)?,
        unknown_records: row.get(18)?,
        unparsed_lines: row.get(19)?,
        overlong_lines: row.get(20)?,
    })
}

impl Catalog {
    /// The sessions whose id starts with `prefix`, newest first.
    pub fn sessions(&self, prefix: &str) -> Result<Vec<SessionRow>, Error> {
        // For all of them, a plain scan beats the index. SQLite would copy whole rows to sort them.
        let all = format!("SELECT * FROM sessions WHERE {}", of_known_agent());
        let mut rows: Vec<SessionRow> = match prefix {
            "" => self.collect(&all, [], session)?,
            _ => {
                self.collect(&format!("{all} AND id >= ?1 AND id < ?1 || char(1114111)"), [prefix], session)?
            }
        };
        rows.sort_by_cached_key(|row| (std::cmp::Reverse(row.updated), row.key.id.clone()));
        Ok(rows)
    }

    /// One session.
    pub fn session(&self, key: &SessionKey) -> Result<Option<SessionRow>, Error> {
        self.first("SELECT * FROM sessions WHERE id = ? AND agent = ?", [&key.id, key.agent.name()], session)
    }

    /// The recorded state of every session.
    pub fn session_states(&self) -> Result<std::collections::HashMap<SessionKey, State>, Error> {
        let sql = format!("SELECT id, agent, state FROM sessions WHERE {}", of_known_agent());
        let states: Vec<_> = self.collect(&sql, [], |row| Ok((key(row)?, row.word(2, State::from_name)?)))?;
        Ok(states.into_iter().collect())
    }

    /// How many sessions there are.
    pub fn session_count(&self) -> Result<u64, Error> {
        Ok(self.value(&format!("SELECT count(*) FROM sessions WHERE {}", of_known_agent()), [])?.unwrap_or(0))
    }

    /// How many sessions are recorded as being in this state.
    pub fn count_in(&self, state: State) -> Result<u64, Error> {
        Ok(self.value("SELECT count(*) FROM sessions WHERE state = ?", [state.name()])?.unwrap_or(0))
    }

    /// The sessions that are recorded as being in this state.
    pub fn sessions_in(&self, state: State) -> Result<Vec<SessionKey>, Error> {
        let sql = format!("SELECT id, agent FROM sessions WHERE state = ? AND {}", of_known_agent());
        self.collect(&sql, [state.name()], key)
    }

    /// Whether a session with exactly this id was forgotten.
    pub fn is_forgotten_id(&self, id: &str) -> Result<bool, Error> {
        self.exists("SELECT 1 FROM forgotten_files WHERE session = ? AND name = ''", [id])
    }

    /// How many lines of the sessions' transcripts are too long to parse.
    pub fn overlong_lines(&self) -> Result<u64, Error> {
        Ok(self.value("SELECT sum(overlong_lines) FROM sessions", [])?.unwrap_or(0))
    }

    /// The sessions that `parent` started as subagents, or that were forked from it.
    pub fn children(&self, parent: &SessionKey, relation: Relation) -> Result<Vec<SessionKey>, Error> {
        let sql =
            "SELECT id, agent FROM sessions WHERE parent = ? AND agent = ? AND relation = ? ORDER BY id";
        self.collect(sql, [&parent.id, parent.agent.name(), relation_word(relation)], key)
    }

    /// The other sessions that begin with the same record: forks made by copying, and what they copied.
    pub fn copies_of(&self, session: &SessionKey) -> Result<Vec<SessionKey>, Error> {
        let sql = "SELECT id, agent FROM sessions WHERE id != ?1 AND agent = ?2
                   AND lineage = (SELECT lineage FROM sessions WHERE id = ?1 AND agent = ?2) ORDER BY id";
        self.collect(sql, [&session.id, session.agent.name()], key)
    }

    /// The other sessions that cannot be read or resumed without this one.
    pub fn dependents(&self, session: &SessionKey) -> Result<Vec<SessionKey>, Error> {
        let sql = "SELECT DISTINCT session, agent FROM parses JOIN versions v ON v.id = version JOIN files f ON f.id = v.file
                   WHERE session != ?1 AND agent = ?2 AND base IN (
                       SELECT iif(name = 'rollout', session, substr(name, length('rollout_') + 1))
                       FROM files WHERE session = ?1 AND agent = ?2)
                   ORDER BY session";
        self.collect(sql, [&session.id, session.agent.name()], key)
    }
}
