//! Judges the files that are no transcripts.

use std::path::Path;

use xscript_agents::{Project, Role};
use xscript_index::SessionKey;

use super::saved_chats::users_of_saved_chat;
use super::{Admission, Arrival, Hearing};
use crate::Error;

impl Hearing<'_> {
    pub(super) fn judge_other(&mut self, arrival: &Arrival<'_>) -> Result<Admission, Error> {
        if let Some(objection) = self.judge_app_file(arrival)? {
            return Ok(objection);
        }
        let layout = arrival.agent.layout();
        let session = Some(arrival.session()).filter(|session| !session.id.is_empty());
        let project = self.project_of(arrival);
        let is_admitted = match &session {
            Some(session) if self.keeps_out(session)? => return Ok(Admission::Refused),
            Some(session) if self.is_archived(session)? => true,
            None if project == Project::Inside && self.may_be_anothers(arrival) => false,
            _ if project == Project::Inside => return Ok(Admission::Refused),
            // Its transcript may be about to appear.
            Some(_) => !self.gate.excludes_any() || (project == Project::Outside && arrival.is_settled()),
            None if arrival.role() == Role::Names => true,
            None => match layout.project_folder_of(arrival.path) {
                Some(folder) if layout.saved_chat(&arrival.key.name).is_none() => {
                    project == Project::Outside || self.catalog.has_transcript_in(&folder)?
                }
                _ => self.is_in_use(arrival)?,
            },
        };
        Ok(if is_admitted { Admission::Admitted } else { Admission::Unclaimed })
    }

    /// Whether a project that is not excluded has the same folder within the root.
    fn may_be_anothers(&self, arrival: &Arrival<'_>) -> bool {
        self.gate.memory().workplaces.iter().any(|it| {
            arrival.agent.layout().project(arrival.path, Path::new(&it.cwd)) == Project::Inside
                && !self.excluded.covers(&it.cwd, it.repository.as_deref())
        })
    }

    /// Whether it is of an excluded project, to go by where it lies.
    fn project_of(&self, arrival: &Arrival<'_>) -> Project {
        if !self.gate.excludes_any() {
            return Project::Outside;
        }
        if let Some(folder) = arrival.stated_folder() {
            return if self.excluded.covers(&folder, None) { Project::Inside } else { Project::Outside };
        }
        if self.excluded.folder_of(arrival.agent, arrival.path).is_some() {
            return Project::Inside;
        }
        let is_unknown = |folder| arrival.agent.layout().project(arrival.path, folder) == Project::Unknown;
        if self.excluded.folders().any(is_unknown) { Project::Unknown } else { Project::Outside }
    }

    /// Whether an archived session that keeps nothing out uses a file of no session.
    fn is_in_use(&mut self, arrival: &Arrival<'_>) -> Result<bool, Error> {
        let agent = arrival.agent;
        let saved_chat = agent.layout().saved_chat(&arrival.key.name);
        // Its folder says whose a saved chat is, unless a session of that folder may have been forgotten.
        if saved_chat.is_some()
            && self.project_of(arrival) == Project::Outside
            && !self.catalog.has_forgotten_session(agent.name())?
        {
            return Ok(true);
        }
        let Some(index) = self.index else { return Ok(false) };
        let users = match saved_chat {
            Some(turns_of) => {
                let turns = arrival.read_from(0).map(|mut file| turns_of(&mut file)).unwrap_or_default();
                Vec::from_iter(users_of_saved_chat(index, agent, arrival.path, &turns)?)
            }
            None => index.users_of(&arrival.key)?,
        };
        for id in users {
            if !self.keeps_out(&SessionKey { agent, id })? {
                return Ok(true);
            }
        }
        Ok(false)
    }
}
