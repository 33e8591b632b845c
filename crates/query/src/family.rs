//! Which sessions hold copies of each other's records.

use std::collections::HashMap;
use std::sync::Arc;

use xscript_index::{SessionKey, SessionRow};

use crate::projects::Projects;
use crate::{Archive, Error, Relation, Session};

/// Longer than any real line of forks, and the end of one that loops.
const MOST_ANCESTORS: usize = 100;

pub(crate) struct Families<'a> {
    archive: &'a Archive,
    rows: HashMap<SessionKey, Option<SessionRow>>,
    projects: Option<Arc<Projects>>,
}

impl<'a> Families<'a> {
    pub(crate) fn new(archive: &'a Archive) -> Families<'a> {
        Families { archive, rows: HashMap::new(), projects: None }
    }

    pub(crate) fn row(&mut self, key: &SessionKey) -> Result<Option<&SessionRow>, Error> {
        if !self.rows.contains_key(key) {
            self.rows.insert(key.clone(), self.archive.index.session(key)?);
        }
        Ok(self.rows.get(key).and_then(Option::as_ref))
    }

    /// With its secrets still in it.
    pub(crate) fn session(&mut self, key: &SessionKey) -> Result<Option<Session>, Error> {
        let projects = match &self.projects {
            Some(projects) => projects.clone(),
            None => self.projects.insert(self.archive.projects()?).clone(),
        };
        Ok(self.row(key)?.cloned().map(|row| Session::from_row(row, &projects)))
    }

    /// The session in which a person asked for this one's work, and, for a subagent, the second that it began.
    pub(crate) fn asker(&mut self, key: &SessionKey) -> Result<(SessionKey, Option<i64>), Error> {
        let (mut key, mut started) = (key.clone(), None);
        for _ in 0..MOST_ANCESTORS {
            let Some(session) = self.session(&key)? else { break };
            let Some(parent) = session.parent.filter(|it| it.relation == Relation::Subagent) else { break };
            let parent = SessionKey { agent: key.agent, id: parent.id };
            if self.row(&parent)?.is_none() {
                break;
            }
            (key, started) = (parent, Some(session.started.as_second()));
        }
        Ok((key, started))
    }

    /// A name that a session shares with its forks and its parent, and how many forks away from the first it is.
    pub(crate) fn family(&mut self, key: &SessionKey) -> Result<(String, usize), Error> {
        let (mut key, mut depth) = (key.clone(), 0);
        loop {
            let row = self.row(&key)?;
            let lineage = row.and_then(|row| row.lineage.clone());
            match row.and_then(|row| row.parent.clone()).filter(|_| depth < MOST_ANCESTORS) {
                Some(parent) if lineage.is_none() => key.id = parent.id,
                parent => return Ok((lineage.unwrap_or(key.id), depth + usize::from(parent.is_some()))),
            }
            depth += 1;
        }
    }
}
