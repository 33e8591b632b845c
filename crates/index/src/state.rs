//! The state of a session. One rule gives it, both from what is recorded and from a look at the agent's folder.

use std::collections::HashMap;

use serde::{Deserialize, Serialize};
use xscript_agents::Standing;
use xscript_catalog::{Place, Version};
use xscript_store::{Cause, Check, FileKey, VersionId};

use crate::activity::TurnReader;
use crate::{Error, Index, IndexedFile, SessionKey, Turns};

/// How a session in the archive compares with the agent's own folder.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, Serialize)]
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
    #[doc(hidden)]
    pub const ALL: [State; 4] = [State::Present, State::Shrunk, State::Pruned, State::Elsewhere];
    /// `present`, `pruned`, `shrunk` or `elsewhere`.
    pub fn name(self) -> &'static str {
        match self {
            State::Present => "present",
            State::Pruned => "pruned",
            State::Shrunk => "shrunk",
            State::Elsewhere => "elsewhere",
        }
    }

    pub(crate) fn from_name(name: &str) -> Option<State> {
        State::ALL.into_iter().find(|state| state.name() == name)
    }
}

/// What has become of a transcript in the agent's folder since it was last captured.
#[derive(Clone, Debug)]
pub enum Source {
    /// The client has no copy that it would find.
    Gone,
    /// It is there, and was not compared with the archive.
    Unread,
    /// It has grown, and its client would no longer resume all that it holds.
    Buried,
    Holds(Turns, Standing),
}

/// The turns that putting a version back would take out of the agent's copy.
#[derive(Clone, Copy, Debug)]
pub struct Displaced {
    pub turns: u64,
    /// The number of the version that has them, once they are archived.
    pub version: Option<usize>,
}

/// The version that a place holds all of.
fn held_at<'a>(file: &'a IndexedFile, place: &Place) -> Option<&'a Version> {
    let version = file.version(place.sighting.version)?;
    // A pulled version may have gone on growing on its own machine.
    let is_whole = version.info.size == place.sighting.size || version.info.pulled_from.is_some();
    (is_whole || place.sighting.check == Check::Partial).then_some(version)
}

fn holds(file: &IndexedFile, version: &Version) -> bool {
    file.usable_places().any(|place| held_at(file, place) == Some(version))
}

impl Index {
    /// Whether the agent has the best version of each of a session's transcripts, and a restore nothing to add to it.
    pub fn holds_best(&self, session: &SessionKey) -> Result<bool, Error> {
        let is_held = |file: &IndexedFile| {
            let mut held = file.usable_places().filter_map(|place| held_at(file, place));
            let is_whole = |best| file.with_continuations(best).len() == 1 && holds(file, best);
            file.is_elsewhere() || (held.all(|it| file.is_resumable(it)) && file.best().is_some_and(is_whole))
        };
        Ok(self.transcripts_of(session.agent.name(), &session.id)?.iter().all(is_held))
    }

    /// What the agent's copy of a transcript has, and the `restored` versions have not.
    pub fn displaced_by(
        &self,
        file: &IndexedFile,
        restored: &[VersionId],
        source: Option<&Source>,
    ) -> Result<Option<Displaced>, Error> {
        let held = match source {
            Some(Source::Holds(_, standing)) if file.lacks_header(*standing) => return Ok(None),
            Some(Source::Holds(turns, _)) => vec![(turns.clone(), None)],
            Some(_) => return Ok(None),
            None => {
                let is_held = |it: &Version| {
                    holds(file, it) && !restored.contains(&it.info.id) && !file.is_subagents(it)
                };
                let held = (1..).zip(&file.versions).filter(|(_, version)| is_held(version));
                held.map(|(number, it)| Ok((self.turns_in(&[it.info.id])?, Some(number))))
                    .collect::<Result<_, Error>>()?
            }
        };
        let kept = if held.is_empty() { Turns::default() } else { self.turns_in(restored)? };
        let displaced =
            held.into_iter().map(|(turns, version)| Displaced { turns: turns.missing_from(&kept), version });
        Ok(displaced.filter(|it| it.turns > 0).max_by_key(|it| it.turns))
    }

    /// Whether the archive holds turns of this transcript that no source file held when it was last captured.
    fn had_lost_turns(&self, file: &IndexedFile) -> Result<bool, Error> {
        let held: Vec<&Version> = file.usable_places().filter_map(|place| held_at(file, place)).collect();
        // Until the parser has caught up, nothing is known to be lost.
        if !held.iter().all(|version| file.is_begun(version)) {
            return Ok(false);
        }
        let (held, useless): (Vec<&Version>, Vec<&Version>) =
            held.into_iter().partition(|it| file.is_resumable(it));
        let Some(first) = held.first() else { return Ok(true) };
        // Of two files with one id, the client opens the one that went on last.
        let last_turn = held.iter().map(|version| file.reading(version).last_turn).max().flatten();
        if useless.iter().any(|it| file.is_subagents(it) && file.reading(it).last_turn > last_turn) {
            return Ok(true);
        }
        if file.versions.len() == held.len() {
            return Ok(false);
        }
        // What was typed on another machine is not lost here, unless the file has been cut since.
        let is_own = |it: &Version| first.info.cause == Cause::Shrank || it.info.pulled_from.is_none();
        // Putting the best version back is the remedy, so what that displaced does not count as a loss.
        let put_back = file.best().and_then(|best| {
            let copy = held.iter().find(|it| file.has_same_turns(it, best))?;
            let originals = file.versions.iter().filter(|it| file.has_same_turns(it, best));
            Some(originals.map(|it| it.info.born).min()?..copy.info.seen)
        });
        let was_displaced = |it: &Version| {
            let is_live = file.live_places().any(|place| place.sighting.version == it.info.id);
            !is_live
                && put_back.as_ref().is_some_and(|time| time.start < it.info.seen && it.info.seen < time.end)
        };
        let turns = self.turns_in(&held.iter().map(|it| it.info.id).collect::<Vec<_>>())?;
        let mut reader = TurnReader::new(self);
        for other in file.versions.iter().filter(|it| is_own(it) && !was_displaced(it) && !held.contains(it))
        {
            if file.is_of_live_branch(other) && reader.turns_of(other.info.id)?.missing_from(&turns) > 0 {
                return Ok(true);
            }
        }
        Ok(false)
    }

    fn has_lost_turns(&self, file: &IndexedFile, source: Option<&Source>) -> Result<bool, Error> {
        let (turns, standing) = match source {
            None if file.is_elsewhere() => return Ok(false),
            None => return self.had_lost_turns(file),
            Some(Source::Gone) => return Ok(!file.is_elsewhere()),
            Some(Source::Unread) => return Ok(false),
            Some(Source::Buried) => return Ok(true),
            Some(Source::Holds(turns, standing)) => (turns, *standing),
        };
        if standing.hides_turns || file.lacks_header(standing) {
            return Ok(true);
        }
        let was_here = |version: &&Version| version.info.pulled_from.is_none() || holds(file, version);
        let Some(best) = file.best_of(file.versions.iter().filter(was_here)) else { return Ok(false) };
        if file.undoes(standing, best) && holds(file, best) {
            return Ok(false);
        }
        Ok(TurnReader::new(self).turns_of(best.info.id)?.missing_from(turns) > 0)
    }

    pub(crate) fn state_of(
        &self,
        transcripts: &[IndexedFile],
        sources: &HashMap<FileKey, Source>,
    ) -> Result<State, Error> {
        let Some(head) = transcripts.last() else { return Ok(State::Pruned) };
        let is_there = match sources.get(&head.key) {
            Some(source) => !matches!(source, Source::Gone),
            None => head.usable_places().next().is_some(),
        };
        if !is_there {
            return Ok(if head.is_elsewhere() { State::Elsewhere } else { State::Pruned });
        }
        for file in transcripts {
            if self.has_lost_turns(file, sources.get(&file.key))? {
                return Ok(State::Shrunk);
            }
        }
        Ok(State::Present)
    }

    /// The state of a session, given what has become of some of its transcripts. `None` if it is not archived.
    pub fn state_now(
        &self,
        session: &SessionKey,
        sources: &HashMap<FileKey, Source>,
    ) -> Result<Option<State>, Error> {
        let transcripts = self.transcripts_of(session.agent.name(), &session.id)?;
        if transcripts.is_empty() { Ok(None) } else { self.state_of(&transcripts, sources).map(Some) }
    }
}
