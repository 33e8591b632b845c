//! Choosing sessions.

use std::collections::{BTreeSet, HashSet};
use std::path::{Path, PathBuf};

use jiff::civil::{Date, DateTime};
use jiff::{SignedDuration, Span, Timestamp};

use crate::projects::Wanted;
use crate::{Agent, Archive, Checkout, Error, Session, State, States};

/// What [`Filter::parse`] can be given a value for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Condition {
    /// The name of an agent.
    Agent,
    /// As [`Filter::project`], and a folder may start at `.`, `..` or `~`.
    Project,
    /// The name of a machine.
    Machine,
    /// The name of a state. Of several, any will do.
    State,
    /// How long ago (`7d`), or a date or time, which is local unless it has an offset.
    Since,
    /// As [`Condition::Since`]. A date includes its whole day.
    Until,
}

fn moment(text: &str, condition: Condition) -> Option<Timestamp> {
    let zone = xscript_text::units::zone();
    if let Ok(exact) = text.parse() {
        return Some(exact);
    }
    if let Ok(span) = text.parse::<Span>() {
        return Some(Timestamp::now().to_zoned_datetime(zone).checked_sub(span.abs()).ok()?.timestamp());
    }
    let local: DateTime = match text.parse::<Date>() {
        Ok(date) if condition == Condition::Until && !text.contains(':') => date.tomorrow().ok()?.into(),
        _ => text.parse().ok()?,
    };
    zone.to_timestamp(local).ok()
}

/// A project as the clients record it: a folder is absolute, with its links resolved.
fn project(text: &str) -> Option<String> {
    let path = Path::new(text);
    let folder = match path.strip_prefix("~") {
        Ok(within) => std::env::home_dir()?.join(within),
        Err(_) if path.starts_with(".") || path.starts_with("..") => std::path::absolute(path).ok()?,
        Err(_) if text.len() > 1 => return Some(text.trim_end_matches('/').into()),
        Err(_) => return Some(text.into()),
    };
    let folder: PathBuf = folder.canonicalize().unwrap_or_else(|_| folder.components().collect());
    Some(folder.to_string_lossy().into_owned())
}

/// Conditions on sessions, all of which must hold. The default has none.
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct Filter {
    agent: Option<Agent>,
    pub(crate) project: Option<Wanted>,
    machine: Option<String>,
    since: Option<Timestamp>,
    until: Option<Timestamp>,
    /// Any of these, or any at all if there are none.
    states: Vec<State>,
    ids: Option<HashSet<String>>,
    current_states: States,
}

impl Filter {
    /// Reads conditions as a person or a model types them.
    pub fn parse<'a>(conditions: impl IntoIterator<Item = (Condition, &'a str)>) -> Result<Filter, Error> {
        const TIME: &str =
            "a time; give a span such as 30m, 12h, 7d, 2w or 3mo, or a date such as 2026-03-01";
        let mut filter = Filter::default();
        for (condition, text) in conditions {
            let is_not = |what: &str| Error::BadFilter(format!("{text:?} is not {what}"));
            match condition {
                Condition::Agent => {
                    filter.agent = Some(text.parse().map_err(|cause| Error::BadFilter(format!("{cause}")))?);
                }
                Condition::Project => {
                    let project = project(text)
                        .ok_or_else(|| is_not("a folder that can be found; give its whole path"))?;
                    filter.project = Some(Wanted::with_repository(&project, true));
                }
                Condition::Machine => filter.machine = Some(text.into()),
                Condition::State => {
                    let state = State::ALL.into_iter().find(|state| state.name() == text);
                    let names = State::ALL.map(State::name).join(", ");
                    filter.states.push(state.ok_or_else(|| is_not(&format!("one of {names}")))?);
                }
                Condition::Since => filter.since = Some(moment(text, condition).ok_or_else(|| is_not(TIME))?),
                Condition::Until => filter.until = Some(moment(text, condition).ok_or_else(|| is_not(TIME))?),
            }
        }
        Ok(filter)
    }

    /// Judges these sessions by the states that they are in now, rather than at the last capture.
    #[doc(hidden)]
    pub fn with_current_states(self, current_states: States) -> Filter {
        Filter { current_states, ..self }
    }

    /// Only this agent's.
    pub fn agent(self, agent: Agent) -> Filter {
        Filter { agent: Some(agent), ..self }
    }

    /// Only those of a project. An absolute path means that folder and all below it, and the project that it is the
    /// top of. Anything else may occur anywhere in the folder's path or the project's name, in any case.
    pub fn project(self, project: impl Into<String>) -> Filter {
        Filter { project: Some(Wanted::new(&project.into())), ..self }
    }

    /// Only those of the one project that the current folder is in, and none of the projects that lie below it.
    pub fn here(self) -> Result<Filter, Error> {
        let unknown = || Error::BadFilter("the current folder cannot be found; go to the project's".into());
        let folder = project(".").ok_or_else(unknown)?;
        Ok(Filter { project: Some(Wanted::with_repository(&folder, false)), ..self })
    }

    #[doc(hidden)]
    pub fn checkout(&self) -> Option<&Checkout> {
        self.project.as_ref()?.checkout()
    }

    /// Only those from the machine with this name.
    pub fn machine(self, machine: impl Into<String>) -> Filter {
        Filter { machine: Some(machine.into()), ..self }
    }

    /// Only those with a turn at or after `time`. A search gives the hits from then on.
    pub fn since(self, time: Timestamp) -> Filter {
        Filter { since: Some(time), ..self }
    }

    /// Only those that started before `time`. A search gives the hits from before then.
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

    #[doc(hidden)]
    pub fn includes(&self, time: Timestamp) -> bool {
        self.since.is_none_or(|since| time >= since) && self.until.is_none_or(|until| time < until)
    }

    /// Whether a hit is within the times asked for. One with no time of its own may be from any in its session.
    pub(crate) fn includes_hit(&self, time: Option<Timestamp>, session: &Session) -> bool {
        time.map_or_else(|| self.overlaps(session), |time| self.includes(time))
    }

    pub(crate) fn starts_after(&self, time: Timestamp) -> bool {
        self.since.is_some_and(|since| since > time)
    }

    fn overlaps(&self, session: &Session) -> bool {
        !self.starts_after(session.updated) && self.until.is_none_or(|until| session.started < until)
    }

    /// Nothing is known of a plan or a memory file but its agent.
    pub(crate) fn admits_files_of_no_session(&self, agent: &str) -> bool {
        matches!(self, Filter { project: None, machine: None, since: None, until: None, ids: None, .. })
            && self.states.is_empty()
            && self.agent.is_none_or(|wanted| wanted.name() == agent)
    }

    #[doc(hidden)]
    pub fn state_of(&self, session: &Session) -> State {
        session.state_by(&self.current_states)
    }

    /// Whether a session passes, to go by its own fields. [`Archive::passes`] also knows its turns and commits.
    #[must_use]
    pub fn matches(&self, session: &Session) -> bool {
        self.overlaps(session) && self.matches_at_any_time(session)
    }

    fn matches_at_any_time(&self, session: &Session) -> bool {
        self.agent.is_none_or(|agent| agent == session.agent)
            && self.machine.as_ref().is_none_or(|machine| *machine == session.machine)
            && (self.states.is_empty() || self.states.contains(&self.state_of(session)))
            && self.ids.as_ref().is_none_or(|ids| ids.contains(&session.id))
            && self.project.as_ref().is_none_or(|project| project.holds(session))
    }
}

impl Archive {
    /// Whether a session passes. Between two times, it must have a turn.
    pub fn passes(&self, filter: &Filter, session: &Session) -> Result<bool, Error> {
        if !filter.overlaps(session) || !self.passes_at_any_time(filter, session)? {
            return Ok(false);
        }
        if filter.since.is_none() || filter.includes(session.updated) {
            return Ok(true);
        }
        let is_within = |minute: &Timestamp| {
            let end = minute.checked_add(SignedDuration::from_millis(59_999)).unwrap_or(*minute);
            !filter.starts_after(end) && filter.until.is_none_or(|until| *minute < until)
        };
        Ok(self.active_minutes(session)?.iter().any(is_within))
    }

    /// For a search. A subagent or an earlier version can have hits outside the span of its session.
    pub(crate) fn passes_at_any_time(&self, filter: &Filter, session: &Session) -> Result<bool, Error> {
        if let Some(checkout) = filter.checkout() {
            self.compare(checkout)?;
        }
        Ok(filter.matches_at_any_time(session))
    }

    /// The start of each minute in which a session has a turn, in order. If its turns have no times, its start and end.
    #[doc(hidden)]
    pub fn active_minutes(&self, session: &Session) -> Result<Vec<Timestamp>, Error> {
        let activity = self.index.activity_of(&session.key())?;
        let minutes: BTreeSet<i64> = activity.iter().filter_map(|it| it.minute).collect();
        if minutes.is_empty() {
            return Ok(vec![session.started, session.updated]);
        }
        Ok(minutes
            .into_iter()
            .filter_map(|minute| Timestamp::from_second(minute.saturating_mul(60)).ok())
            .collect())
    }
}
