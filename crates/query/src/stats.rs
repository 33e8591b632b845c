//! Counts of sessions, turns, tool calls and tokens.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::hash::{BuildHasher, RandomState};

use jiff::Timestamp;
use jiff::tz::TimeZone;
use serde::Serialize;
use xscript_index::{Activity, Counted};

use crate::family::Families;
use crate::{Archive, Error, Filter, Project, Session, Tokens};

const UNKNOWN: &str = "unknown";

/// What the rows of [`Stats`] are.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub enum Grouping {
    /// Days in this time zone, as `2026-03-01`.
    Day(TimeZone),
    /// Projects, each as its main folder.
    Project,
    /// Agents.
    Agent,
    /// Models. A turn of the person counts with the model that answered it.
    Model,
}

/// What happened in some sessions.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Counts {
    /// The sessions that took part.
    pub sessions: u64,
    /// Turns that the person typed.
    pub human_turns: u64,
    /// Prose replies.
    pub assistant_turns: u64,
    /// Tool calls.
    pub tool_calls: u64,
    /// Responses of a model.
    pub responses: u64,
    /// What those cost.
    pub tokens: Tokens,
}

/// Counts by group. Subagents and earlier versions are included, and nothing that a fork copied counts twice.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Stats {
    /// Each group's, by its name.
    pub groups: BTreeMap<String, Counts>,
    /// All together. A session can be in several groups, and counts once here.
    pub total: Counts,
}

impl Counts {
    fn add(&mut self, counted: Counted) {
        match counted {
            Counted::Human => self.human_turns += 1,
            Counted::Assistant => self.assistant_turns += 1,
            Counted::ToolCall => self.tool_calls += 1,
            Counted::Response(Tokens { input, cache_write, cache_read, output }) => {
                self.responses += 1;
                self.tokens = Tokens {
                    input: self.tokens.input.saturating_add(input),
                    cache_write: self.tokens.cache_write.saturating_add(cache_write),
                    cache_read: self.tokens.cache_read.saturating_add(cache_read),
                    output: self.tokens.output.saturating_add(output),
                };
            }
        }
    }
}

impl Grouping {
    fn group(&self, session: &Session, time: Timestamp, model: Option<&str>) -> String {
        match self {
            Grouping::Day(zone) => zone.to_datetime(time).date().to_string(),
            Grouping::Project => session.project.as_ref().map_or(UNKNOWN, Project::folder).to_owned(),
            Grouping::Agent => session.agent.to_string(),
            Grouping::Model => model.unwrap_or(UNKNOWN).to_owned(),
        }
    }
}

/// Gives each response its final count, and each prompt the model that answered it.
fn settle(activity: &mut [Activity]) {
    let mut finals: HashMap<u64, Tokens> = HashMap::new();
    let mut next_model = None;
    for it in activity.iter() {
        if let Counted::Response(tokens) = it.counted {
            finals
                .entry(it.key)
                .and_modify(|kept| *kept = if tokens.output >= kept.output { tokens } else { *kept })
                .or_insert(tokens);
        }
    }
    for it in activity.iter_mut().rev() {
        match (it.counted, finals.get(&it.key)) {
            (Counted::Human, _) => it.model = next_model.clone().or(it.model.take()),
            (Counted::Response(_), Some(&tokens)) => it.counted = Counted::Response(tokens),
            _ => {}
        }
        next_model.clone_from(&it.model);
    }
}

impl Archive {
    /// Counts what happened in the sessions that pass `filter`, within its times.
    pub fn stats(&self, filter: &Filter, grouping: &Grouping) -> Result<Stats, Error> {
        let (mut families, mut sessions) = (Families::new(self), Vec::new());
        for session in self.sessions(filter)? {
            let key = session.key();
            sessions.push((families.family(&key)?, key, session));
        }
        // What several hold counts with the one that had it first.
        sessions.sort_by_key(|((_, depth), _, session)| (*depth, session.started, session.updated));
        let (mut stats, mut seen, hasher) = (Stats::default(), HashSet::new(), RandomState::new());
        for ((family, depth), key, session) in sessions {
            let mut activity = self.index.activity_of(&key)?;
            settle(&mut activity);
            let mut groups = HashSet::new();
            if activity.is_empty() {
                groups.insert(grouping.group(&session, session.updated, None));
            }
            for Activity { counted, model, minute, key } in activity {
                let time = minute
                    .and_then(|minute| Timestamp::from_second(minute.saturating_mul(60)).ok())
                    .unwrap_or(session.started);
                // A response's key is unique in the world; a turn's only tells a copy from its original.
                let scope = if matches!(counted, Counted::Response(_)) { "" } else { &family };
                if filter.includes(time) && seen.insert(hasher.hash_one((key, scope))) {
                    let group = grouping.group(&session, time, model.as_deref());
                    stats.groups.entry(group.clone()).or_default().add(counted);
                    stats.total.add(counted);
                    groups.insert(group);
                }
            }
            if groups.is_empty() && filter.includes(session.updated) {
                groups.insert(grouping.group(
                    &session,
                    session.updated,
                    session.models.last().map(String::as_str),
                ));
            }
            // A subagent's work counts, but it is part of its parent's session.
            let weight = u64::from(!session.is_subagent() || depth == 0);
            stats.total.sessions += if groups.is_empty() { 0 } else { weight };
            groups.into_iter().for_each(|group| stats.groups.entry(group).or_default().sessions += weight);
        }
        Ok(stats)
    }
}
