//! Choosing sessions.

use std::collections::HashSet;

use jiff::Timestamp;
use unicode_normalization::UnicodeNormalization;

use crate::{Agent, Session, State};

/// Conditions on sessions, all of which must hold. The default has none.
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct Filter {
    agent: Option<Agent>,
    project: Option<String>,
    machine: Option<String>,
    since: Option<Timestamp>,
    until: Option<Timestamp>,
    /// Any of these, or any at all if there are none.
    states: Vec<State>,
    ids: Option<HashSet<String>>,
}

impl Filter {
    /// Only this agent's.
    pub fn agent(self, agent: Agent) -> Filter {
        Filter { agent: Some(agent), ..self }
    }

    /// Only those of a project. An absolute path means that folder and all below it; anything else may occur
    /// anywhere in the folder's path, in any case.
    pub fn project(self, project: impl Into<String>) -> Filter {
        Filter { project: Some(project.into().nfc().collect()), ..self }
    }

    /// Only those from the machine with this name.
    pub fn machine(self, machine: impl Into<String>) -> Filter {
        Filter { machine: Some(machine.into()), ..self }
    }

    /// Only those with a turn at or after `time`.
    pub fn since(self, time: Timestamp) -> Filter {
        Filter { since: Some(time), ..self }
    }

    /// Only those that started before `time`.
    pub fn until(self, time: Timestamp) -> Filter {
        Filter { until: Some(time), ..self }
    }

    /// Only those that exist nowhere but in the archive.
    pub fn pruned(mut self) -> Filter {
        self.states.push(State::Pruned);
        self
    }

    /// Only those whose agent has lost turns that the archive holds. With [`Filter::pruned`], either will do.
    pub fn shrunk(mut self) -> Filter {
        self.states.push(State::Shrunk);
        self
    }

    /// Only those with one of these whole ids.
    pub fn ids(self, ids: impl IntoIterator<Item = String>) -> Filter {
        Filter { ids: Some(ids.into_iter().collect()), ..self }
    }

    /// Whether something that happened at `time` is within the times asked for.
    pub(crate) fn includes(&self, time: Timestamp) -> bool {
        self.since.is_none_or(|since| time >= since) && self.until.is_none_or(|until| time < until)
    }

    /// Nothing is known of a plan or a memory file but its agent.
    pub(crate) fn admits_files_of_no_session(&self, agent: &str) -> bool {
        matches!(self, Filter { project: None, machine: None, since: None, until: None, ids: None, .. })
            && self.states.is_empty()
            && self.agent.is_none_or(|wanted| wanted.name() == agent)
    }

    /// Whether a session passes.
    #[must_use]
    pub fn matches(&self, session: &Session) -> bool {
        let is_in = |project: &String| {
            session.cwd.as_ref().map(|cwd| cwd.nfc().collect::<String>()).is_some_and(|cwd| {
                match project.starts_with('/') {
                    true => std::path::Path::new(&cwd).starts_with(project),
                    false => cwd.to_lowercase().contains(&project.to_lowercase()),
                }
            })
        };
        self.agent.is_none_or(|agent| agent == session.agent)
            && self.machine.as_ref().is_none_or(|machine| *machine == session.machine)
            && self.since.is_none_or(|since| session.updated >= since)
            && self.until.is_none_or(|until| session.started < until)
            && (self.states.is_empty() || self.states.contains(&session.state))
            && self.ids.as_ref().is_none_or(|ids| ids.contains(&session.id))
            && self.project.as_ref().is_none_or(is_in)
    }
}
