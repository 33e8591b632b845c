//! The things that happen in a session, which its records prove.

use std::collections::BTreeMap;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use xscript_agents::{Progress, Relay};
use xscript_store::VersionId;

use crate::Done;

/// About 5,000 exchanges, which is far more than any real session has.
const MOST_AT_EACH_END: usize = 10_000;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Moment {
    pub(crate) line: u64,
    pub(crate) time: Option<Timestamp>,
    pub(crate) what: What,
}

/// Bounds the memory that a session's notes take, by leaving out the middle.
pub(super) fn thin(moments: &mut Vec<Moment>) {
    if moments.len() > 3 * MOST_AT_EACH_END {
        moments.drain(MOST_AT_EACH_END + 1..moments.len() - MOST_AT_EACH_END);
        moments[MOST_AT_EACH_END].what = What::Gap;
    }
}

/// Each text is the start of what was said, on one line. Any secrets are still in it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) enum What {
    Said(String),
    /// A slash command, which is a request only if the agent responds to it.
    Command(String),
    /// The reason that the person gave for a refusal.
    Reason(String),
    Relayed {
        relay: Relay,
        text: String,
    },
    /// The agent's first response since the person spoke.
    Responded,
    Answered {
        asked_on: u64,
        question: String,
        answer: String,
        others: Vec<String>,
    },
    Stopped(Stop),
    /// It stands for those that [`thin`] has left out.
    Gap,
    Committed {
        hash: String,
        subject: String,
        is_amendment: bool,
    },

    // These hold only at the end.
    Todo {
        text: String,
        progress: Progress,
    },
    PlanAlone(String),
    Unanswered(String),
    Ended(End),
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) enum Stop {
    Refusal(Call),
    Interruption,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) enum Call {
    Plan(String),
    Question(String),
    Tool { tool: String, target: String },
}

/// The last thing in the conversation.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) enum End {
    Reply(String),
    Request,
    Call(Call),
    Interruption,
}

/// A moment, and where it stands in the whole conversation.
#[derive(Clone, Debug)]
pub struct Seen {
    pub(crate) moment: Moment,
    pub(crate) version: Option<VersionId>,
    pub(crate) is_taken_back: bool,
    /// Its line in each of the other versions that have it too.
    pub(crate) copies: BTreeMap<VersionId, u64>,
}

impl Seen {
    pub fn line_in(&self, version: VersionId) -> Option<u64> {
        match self.version == Some(version) {
            true => Some(self.moment.line),
            false => self.copies.get(&version).copied(),
        }
    }

    /// Where a session stood in a second: at the last of its `moments` until then.
    pub fn place_at(moments: &[Seen], second: i64) -> Option<Done> {
        let before = moments.iter().filter(|it| it.moment.time.is_some_and(|own| own.as_second() <= second));
        let last = before.max_by_key(|it| it.moment.time)?;
        Some(Done { version: last.version?, line: last.moment.line, second: Some(second) })
    }

    /// Tells whether a line of a version was taken back with the last of a session's `moments` before it.
    pub fn rewinds_in(moments: &[Seen], version: VersionId) -> impl Fn(u64) -> bool + use<> {
        let by_line: BTreeMap<u64, bool> =
            moments.iter().filter_map(|it| Some((it.line_in(version)?, it.is_taken_back))).collect();
        move |line| by_line.range(..=line).next_back().is_some_and(|(_, is_taken_back)| *is_taken_back)
    }
}
