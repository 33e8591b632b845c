//! Files of an agent that a build does not know are kept without a role, and get one once a build knows it.

use xscript_agents::Agent;
use xscript_store::FileKey;

use crate::rows::{Columns, role_word};
use crate::{Catalog, Error, Writer};

/// Followed by the name of an agent all of whose files have their roles.
const MARK: &str = "has_roles/";

impl Catalog {
    /// Whether the files of every agent that this build knows have their roles.
    pub fn has_roles(&self) -> Result<bool, Error> {
        for agent in Agent::ALL {
            if self.db.meta::<bool>(&format!("{MARK}{agent}"))?.is_none() {
                return Ok(false);
            }
        }
        Ok(true)
    }
}

impl Writer<'_> {
    /// Tells a build that knows the agent of this new file to look at it.
    pub(crate) fn note_if_unknown(&self, file: &FileKey) -> Result<(), Error> {
        match file.agent.parse::<Agent>() {
            Ok(_) => Ok(()),
            Err(_) => self.db.set_meta(&format!("{MARK}{}", file.agent), None::<bool>),
        }
    }

    /// Gives each file of a known agent its role.
    pub fn assign_roles(&mut self) -> Result<(), Error> {
        for agent in Agent::ALL {
            let sql = "SELECT agent, session, name, role FROM files WHERE agent = ?";
            let files: Vec<(FileKey, String)> =
                self.db.collect(sql, [agent.name()], |row| Ok((row.file_key(0)?, row.get(3)?)))?;
            for (file, _) in files.iter().filter(|(file, role)| role != role_word(file)) {
                let sql = "UPDATE files SET role = ? WHERE agent = ? AND session = ? AND name = ?";
                self.db.execute(sql, [role_word(file), &file.agent, &file.session, &file.name])?;
                self.changed.extend(self.file_id(file)?);
            }
            self.db.set_meta(&format!("{MARK}{agent}"), Some(true))?;
        }
        Ok(())
    }
}
