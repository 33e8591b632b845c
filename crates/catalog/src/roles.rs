//! A file's role depends on which agents a build knows, so the roles are worked out again when that list changes.
//!
//! Filling the catalog anew would do that too, but would lose what it alone knows beside a damaged journal.

use xscript_agents::Agent;
use xscript_store::FileKey;

use crate::rows::{Columns, role_word};
use crate::{Catalog, Error, Writer};

const AGENTS: &str = "agents";

impl Catalog {
    /// Whether the files have the roles that this build would give them.
    pub fn has_roles(&self) -> Result<bool, Error> {
        Ok(self.db.meta(AGENTS)? == Some(Agent::names()))
    }
}

impl Writer<'_> {
    pub fn assign_roles(&mut self) -> Result<(), Error> {
        let sql = "SELECT agent, session, name, role, id FROM files";
        let files: Vec<(FileKey, String, i64)> =
            self.db.collect(sql, [], |row| Ok((row.file_key(0)?, row.get(3)?, row.get(4)?)))?;
        for (file, role, id) in files {
            if role != role_word(&file) {
                self.db.execute("UPDATE files SET role = ? WHERE id = ?", (role_word(&file), id))?;
                self.changed.insert(id);
            }
        }
        self.db.set_meta(AGENTS, Some(Agent::names()))
    }
}
