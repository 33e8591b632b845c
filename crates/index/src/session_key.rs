//! What names a session.

use xscript_agents::Agent;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct SessionKey {
    pub agent: Agent,
    pub id: String,
}

impl SessionKey {
    /// `None` for the files of no session, and for an agent that this build does not know.
    pub fn of(agent: &str, id: &str) -> Option<SessionKey> {
        let agent = agent.parse().ok()?;
        (!id.is_empty()).then(|| SessionKey { agent, id: id.to_owned() })
    }

    /// Of a row that begins with an agent and a session.
    pub(crate) fn in_row(row: &rusqlite::Row<'_>) -> rusqlite::Result<Option<SessionKey>> {
        Ok(SessionKey::of(row.get_ref(0)?.as_str()?, row.get_ref(1)?.as_str()?))
    }
}
