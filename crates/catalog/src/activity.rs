//! What `stats` counts, kept so that it outlives the transcripts and needs no parsing.

use serde::{Deserialize, Serialize};
use xscript_agents::Tokens;
use xscript_store::{Context, VersionId};

use crate::packed::{pack, unpack};
use crate::{Catalog, Error, SessionKey, Writer};

/// Something to count.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Counted {
    /// A turn of the person.
    Human,
    /// A prose reply.
    Assistant,
    /// A tool call.
    ToolCall,
    /// A model's response, with its cost.
    Response(Tokens),
}

/// One thing that happened.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Activity {
    /// What.
    pub counted: Counted,
    /// The model in use.
    pub model: Option<String>,
    /// Minutes since 1970.
    pub minute: Option<i64>,
    /// The same in every copy of it.
    pub key: u64,
}

impl Catalog {
    /// The activity of every version of a session's transcripts, each version's in order.
    pub fn activity_of(&self, session: &SessionKey) -> Result<Vec<Activity>, Error> {
        let sql = "SELECT packed FROM files f CROSS JOIN versions v ON v.file = f.id CROSS JOIN activity a ON a.version = v.id
                   WHERE agent = ? AND session = ? ORDER BY born, a.id";
        let blocks: Vec<Vec<Activity>> =
            self.collect(sql, [session.agent.name(), &session.id], |row| unpack(row, 0))?;
        Ok(blocks.into_iter().flatten().collect())
    }
}

impl Writer<'_> {
    pub(crate) fn add_activity(&self, version: VersionId, activity: &[Activity]) -> Result<(), Error> {
        if !activity.is_empty() {
            let packed = pack(activity).cannot("compress statistics for", self.path())?;
            self.execute("INSERT INTO activity VALUES (NULL, ?, ?)", (version.0, packed))?;
        }
        Ok(())
    }
}
