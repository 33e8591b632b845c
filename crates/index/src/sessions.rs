//! The sessions table. Where it is behind the catalog, reads work the rows out afresh.

use std::collections::HashMap;

use rusqlite::{Row, named_params};
use xscript_agents::{Parent, Relation};
use xscript_catalog::Columns;
use xscript_store::{Millis, Tombstone};

use crate::writer::Writer;
use crate::{Error, Index, SessionKey, State};

#[derive(Clone, Debug)]
pub struct SessionRow {
    pub key: SessionKey,
    pub state: State,
    pub title: Option<String>,
    pub title_by: Option<String>,
    pub name: Option<String>,
    pub cwd: Option<String>,
    pub renamed_to: Option<String>,
    pub repository: Option<String>,
    pub top: Option<String>,
    pub client_project: Option<String>,
    pub site: Option<String>,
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
    pub background: bool,
}

fn relation_word(relation: Relation) -> &'static str {
    if relation == Relation::Subagent { "subagent" } else { "fork" }
}

/// Every query here begins with the two that [`key`] reads.
const COLUMNS: &[&str] = &[
    "id",
    "agent",
    "relation",
    "state",
    "title",
    "title_by",
    "is_named",
    "cwd",
    "renamed_to",
    "repository",
    "top",
    "client_project",
    "site",
    "branch",
    "git_commit",
    "machine",
    "models",
    "client_version",
    "started",
    "updated",
    "human_turns",
    "assistant_turns",
    "tool_calls",
    "parent",
    "lineage",
    "files",
    "bytes",
    "unknown_records",
    "unparsed_lines",
    "overlong_lines",
    "background",
];

/// SQLite's own lookup by name would be a third of the time of listing many sessions.
fn at(column: &str) -> usize {
    COLUMNS.iter().position(|name| *name == column).unwrap_or(COLUMNS.len())
}

fn select(condition: &str) -> String {
    format!("SELECT {} FROM sessions WHERE {condition}", COLUMNS.join(", "))
}

fn key(row: &Row<'_>) -> rusqlite::Result<SessionKey> {
    Ok(SessionKey { id: row.get(at("id"))?, agent: row.word(at("agent"), |name| name.parse().ok())? })
}

fn session(row: &Row<'_>) -> rusqlite::Result<SessionRow> {
    let is_subagent =
        row.get_ref(at("relation"))?.as_str_or_null()? == Some(relation_word(Relation::Subagent));
    let relation = if is_subagent { Relation::Subagent } else { Relation::Fork };
    Ok(SessionRow {
        key: key(row)?,
        state: row.word(at("state"), State::from_name)?,
        title: row.get(at("title"))?,
        title_by: row.get(at("title_by"))?,
        name: if row.get(at("is_named"))? { row.get(at("title"))? } else { None },
        cwd: row.get(at("cwd"))?,
        renamed_to: row.get(at("renamed_to"))?,
        repository: row.get(at("repository"))?,
        top: row.get(at("top"))?,
        client_project: row.get(at("client_project"))?,
        site: row.get(at("site"))?,
        branch: row.get(at("branch"))?,
        commit: row.get(at("git_commit"))?,
        machine: row.get(at("machine"))?,
        models: row.word(at("models"), |json| serde_json::from_str(json).ok())?,
        client_version: row.get(at("client_version"))?,
        started: row.time(at("started"))?,
        updated: row.time(at("updated"))?,
        human_turns: row.get(at("human_turns"))?,
        assistant_turns: row.get(at("assistant_turns"))?,
        tool_calls: row.get(at("tool_calls"))?,
        parent: row.get::<_, Option<String>>(at("parent"))?.map(|id| Parent { id, relation }),
        lineage: row.get(at("lineage"))?,
        files: row.get(at("files"))?,
        bytes: row.get(at("bytes"))?,
        unknown_records: row.get(at("unknown_records"))?,
        unparsed_lines: row.get(at("unparsed_lines"))?,
        overlong_lines: row.get(at("overlong_lines"))?,
        background: row.get(at("background"))?,
    })
}

impl Index {
    /// The sessions whose id starts with `prefix`, newest first.
    pub fn sessions(&self, prefix: &str) -> Result<Vec<SessionRow>, Error> {
        let _snapshot = self.snapshot()?;
        let mut rows: Vec<SessionRow> = Vec::new();
        if prefix.is_empty() {
            // A list of such large rows is slow to grow.
            rows.reserve(self.db.value("SELECT count(*) FROM sessions", [])?.unwrap_or(0));
            // For all of them, a plain scan beats the index. SQLite would copy whole rows to sort them.
            self.db.for_each(&select("true"), [], |row| session(row).map(|it| rows.push(it)))?;
        } else {
            rows = self.db.collect(&select("id >= ?1 AND id < ?1 || char(1114111)"), [prefix], session)?;
        }
        let lagging = self.lagging()?;
        rows.retain(|row| !lagging.contains(&row.key));
        for key in lagging.iter().filter(|key| key.id.starts_with(prefix)) {
            rows.extend(self.describe(key)?);
        }
        rows.sort_by_cached_key(|row| (std::cmp::Reverse(row.updated), row.key.id.clone()));
        Ok(rows)
    }

    pub fn session(&self, key: &SessionKey) -> Result<Option<SessionRow>, Error> {
        if self.is_behind()? {
            return self.describe(key);
        }
        match self.db.first(&select("id = ? AND agent = ?"), [&key.id, key.agent.name()], session)? {
            Some(row) => Ok(Some(row)),
            None => self.describe(key),
        }
    }

    /// The state of every session, as of the last capture.
    pub fn session_states(&self) -> Result<HashMap<SessionKey, State>, Error> {
        let _snapshot = self.snapshot()?;
        let sql = "SELECT id, agent, state FROM sessions";
        // By way of a list, the map is made at its full size and never rehashed.
        let states: Vec<_> =
            self.db.collect(sql, [], |row| Ok((key(row)?, row.word(2, State::from_name)?)))?;
        let mut states: HashMap<_, _> = states.into_iter().collect();
        for key in self.lagging()? {
            match self.state_now(&key, &HashMap::new())? {
                Some(state) => states.insert(key, state),
                None => states.remove(&key),
            };
        }
        Ok(states)
    }

    /// The id of every session, which the table's index has without its rows. One may be just about to go.
    pub fn session_ids(&self) -> Result<Vec<String>, Error> {
        let _snapshot = self.snapshot()?;
        let mut keys: Vec<SessionKey> = self.db.collect("SELECT id, agent FROM sessions", [], key)?;
        let lagging = self.lagging()?;
        keys.retain(|key| !lagging.contains(key));
        Ok(keys.into_iter().chain(lagging).map(|key| key.id).collect())
    }

    /// The sessions that were in this state at the last capture.
    pub fn sessions_in(&self, state: State) -> Result<Vec<SessionKey>, Error> {
        let states = self.session_states()?;
        Ok(states.into_iter().filter(|(_, found)| *found == state).map(|(key, _)| key).collect())
    }

    pub fn forgotten_sessions(&self) -> Result<Vec<SessionKey>, Error> {
        let session_of = |tombstone| match tombstone {
            Tombstone::Session { agent, session } => SessionKey::of(&agent, &session),
            Tombstone::File(_) | Tombstone::Version(_) => None,
        };
        Ok(self.catalog.forgotten()?.into_iter().filter_map(session_of).collect())
    }

    pub fn session_count(&self) -> Result<u64, Error> {
        Ok(self.session_states()?.len() as u64)
    }

    pub fn overlong_lines(&self) -> Result<u64, Error> {
        Ok(self.db.value("SELECT sum(overlong_lines) FROM sessions", [])?.unwrap_or(0))
    }

    /// The sessions that `parent` started as subagents, or that were forked from it.
    pub fn children(&self, parent: &SessionKey, relation: Relation) -> Result<Vec<SessionKey>, Error> {
        let sql =
            "SELECT id, agent FROM sessions WHERE parent = ? AND agent = ? AND relation = ? ORDER BY id";
        self.db.collect(sql, [&parent.id, parent.agent.name(), relation_word(relation)], key)
    }

    /// The other sessions that begin with the same record: forks made by copying, and what they copied.
    pub fn copies_of(&self, session: &SessionKey) -> Result<Vec<SessionKey>, Error> {
        let sql = "SELECT id, agent FROM sessions WHERE id != ?1 AND agent = ?2
                   AND lineage = (SELECT lineage FROM sessions WHERE id = ?1 AND agent = ?2) ORDER BY id";
        self.db.collect(sql, [&session.id, session.agent.name()], key)
    }
}

impl Writer<'_> {
    pub(crate) fn remove_session(&mut self, agent: &str, id: &str) -> Result<(), Error> {
        self.set_title(agent, id, None)?;
        self.db.execute("DELETE FROM sessions WHERE id = ? AND agent = ?", [id, agent]).map(drop)
    }

    pub(crate) fn put_session(&mut self, key: &SessionKey, row: Option<&SessionRow>) -> Result<(), Error> {
        let Some(row) = row else { return self.remove_session(key.agent.name(), &key.id) };
        self.set_title(key.agent.name(), &key.id, row.title.as_deref())?;
        self.db.execute(
            &format!("REPLACE INTO sessions ({}) VALUES (:{})", COLUMNS.join(", "), COLUMNS.join(", :")),
            named_params! {
                ":id": key.id,
                ":agent": key.agent.name(),
                ":state": row.state.name(),
                ":title": row.title,
                ":title_by": row.title_by,
                ":cwd": row.cwd,
                ":renamed_to": row.renamed_to,
                ":repository": row.repository,
                ":top": row.top,
                ":client_project": row.client_project,
                ":site": row.site,
                ":branch": row.branch,
                ":models": serde_json::json!(row.models).to_string(),
                ":client_version": row.client_version,
                ":started": row.started.0,
                ":updated": row.updated.0,
                ":human_turns": row.human_turns,
                ":assistant_turns": row.assistant_turns,
                ":tool_calls": row.tool_calls,
                ":parent": row.parent.as_ref().map(|parent| &parent.id),
                ":relation": row.parent.as_ref().map(|parent| relation_word(parent.relation)),
                ":lineage": row.lineage,
                ":files": row.files,
                ":bytes": row.bytes,
                ":unknown_records": row.unknown_records,
                ":unparsed_lines": row.unparsed_lines,
                ":overlong_lines": row.overlong_lines,
                ":is_named": row.name.is_some(),
                ":git_commit": row.commit,
                ":machine": row.machine,
                ":background": row.background,
            },
        )?;
        Ok(())
    }
}
