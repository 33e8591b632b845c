//! Remembers the sessions that a restore has begun. Half restored, one is no longer pruned or shrunk, so the same
//! command would pass it over if it were run again after a kill or a failure.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use xscript_agents::{Agent, Root};
use xscript_index::{SessionKey, State};
use xscript_store::{Context, Millis, durable};

use super::group::Group;
use super::live::Live;
use super::{Action, Restore, RestoredSession};
use crate::{Archive, Error};

#[derive(Deserialize, Serialize)]
struct Begun {
    agent: Agent,
    id: String,
    /// Before the restore.
    state: State,
    /// When the restore began, if it may have left this one as the newest of its project by mistake.
    touched: Option<i64>,
}

pub struct Unfinished {
    sessions: HashMap<SessionKey, Begun>,
}

fn path(archive: &Path) -> PathBuf {
    archive.join("restoring.json")
}

fn lacks_a_file(restored: &RestoredSession) -> bool {
    restored.files.iter().any(|file| matches!(file.action, Action::Refused(_)))
}

impl Unfinished {
    /// A record that cannot be read must stop no restore, and counts as empty.
    pub fn read(archive: &Path) -> Unfinished {
        let bytes = std::fs::read(path(archive)).unwrap_or_default();
        let sessions: Vec<Begun> = serde_json::from_slice(&bytes).unwrap_or_default();
        let keyed = |begun: Begun| (SessionKey { agent: begun.agent, id: begun.id.clone() }, begun);
        Unfinished { sessions: sessions.into_iter().map(keyed).collect() }
    }

    /// The state that a restore has begun to take the session out of.
    pub fn state_before(&self, session: &SessionKey) -> Option<State> {
        self.sessions.get(session).map(|begun| begun.state).filter(|&state| state != State::Present)
    }

    /// Whether its transcript may have the time of a restore, and not that of its last turn.
    pub(super) fn has_touched(&self, group: &Group) -> bool {
        let touched = group.session.as_ref().and_then(|key| self.sessions.get(key)?.touched);
        let last_turn = group.items.first().and_then(|head| head.last_turn);
        touched.is_some_and(|touched| last_turn < Some(Millis(touched)))
    }

    pub(super) fn begin(
        archive: &Archive,
        request: &Restore,
        groups: &[Group],
        roots: &[(Root, bool)],
        live: &Live,
    ) -> Result<(), Error> {
        let mut unfinished = Unfinished::read(&archive.settings.archive);
        let states = archive.index()?.session_states()?;
        unfinished.sessions.retain(|key, _| states.contains_key(key));
        let now = Millis::now().0;
        for (group, (root, in_place)) in groups.iter().zip(roots) {
            let Some(key) = group.session.as_ref().filter(|_| group.requested && *in_place) else { continue };
            let copies = live.transcripts_of(group, root);
            // The scan before a restore reads databases whole, but of files only those that are there.
            let is_gone = copies.is_empty() && !group.is_rows();
            let state = match states.get(key) {
                Some(State::Elsewhere) => State::Elsewhere,
                Some(&state) if !is_gone => unfinished.state_before(key).unwrap_or(state),
                _ => State::Pruned,
            };
            let is_newest = !request.keep_newest || copies.iter().any(|copy| live.is_newest(root, copy));
            let begun =
                Begun { agent: key.agent, id: key.id.clone(), state, touched: (!is_newest).then_some(now) };
            unfinished.sessions.insert(key.clone(), begun);
        }
        unfinished.write(archive)
    }

    /// Keeps only those that have a file still to come.
    pub(super) fn end(archive: &Archive, restored: &[RestoredSession]) -> Result<(), Error> {
        let mut unfinished = Unfinished::read(&archive.settings.archive);
        // An ancestor or a subagent comes back only along with another.
        let is_any_short = restored.iter().any(|it| !it.requested && lacks_a_file(it));
        for session in restored.iter().filter(|it| it.in_place && it.requested) {
            let Some(key) = &session.session else { continue };
            let Some(begun) = unfinished.sessions.remove(key) else { continue };
            if (is_any_short || lacks_a_file(session)) && begun.state != State::Present {
                unfinished.sessions.insert(key.clone(), Begun { touched: None, ..begun });
            }
        }
        unfinished.write(archive)
    }

    fn write(&self, archive: &Archive) -> Result<(), Error> {
        let path = path(&archive.settings.archive);
        if self.sessions.is_empty() {
            return Ok(durable::remove(&path)?);
        }
        let sessions: Vec<&Begun> = self.sessions.values().collect();
        let bytes = serde_json::to_vec(&sessions).map_err(std::io::Error::from).cannot("write", &path)?;
        Ok(archive.store.put(&path, &bytes)?)
    }
}
