//! How the service's briefs are going. The process that writes them keeps this, and `status` reads it.

use std::collections::BTreeMap;
use std::path::PathBuf;

use anyhow::Result;
use jiff::{SignedDuration, Timestamp};
use serde::{Deserialize, Serialize};
use xscript_distill::model::Failure;
use xscript_query::Session;
use xscript_setup::{Setup, config};
use xscript_text::printable;
use xscript_text::units::{count, number};

use crate::problem::Problem;

/// After this many, a session is left until it changes.
const MOST_TRIES: u32 = 3;
const DAY: SignedDuration = SignedDuration::from_hours(24);

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
struct Tries {
    count: u32,
    /// The session's size at the time.
    bytes: u64,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Briefing {
    pub briefed: usize,
    pub waiting: usize,
    /// Why the last run wrote nothing.
    pub trouble: Option<String>,
    pub looked: Option<Timestamp>,
    /// Those of the last day.
    calls: Vec<Timestamp>,
    /// By the hash of the session's id, which must not outlast a `forget`.
    failures: BTreeMap<String, Tries>,
}

/// What `status` says of it.
#[derive(Clone, Debug, Serialize)]
pub struct Briefs {
    pub model: String,
    pub briefed: usize,
    pub waiting: usize,
    pub failing: usize,
    pub trouble: Option<String>,
    pub looked: Option<Timestamp>,
}

fn path(setup: &Setup) -> PathBuf {
    setup.settings.archive.join("briefs.toml")
}

fn key(session: &Session) -> String {
    format!(
        "{:.16}",
        xscript_store::Hash::of(format!("{}:{}", session.agent, session.id).as_bytes()).to_string()
    )
}

impl Briefing {
    pub fn read(setup: &Setup) -> Briefing {
        config::read(&path(setup)).ok().flatten().unwrap_or_default()
    }

    pub fn write(&self, setup: &Setup) -> Result<()> {
        config::write(&path(setup), "run", self)
    }

    pub fn calls_today(&self) -> usize {
        self.calls.iter().filter(|&&call| Timestamp::now().duration_since(call).abs() < DAY).count()
    }

    pub fn count_calls(&mut self, calls: usize) {
        self.calls.retain(|&call| Timestamp::now().duration_since(call).abs() < DAY);
        self.calls.extend(std::iter::repeat_n(Timestamp::now(), calls));
    }

    /// For calls that were counted and then not made.
    pub fn refund_calls(&mut self, calls: usize) {
        self.calls.truncate(self.calls.len().saturating_sub(calls));
    }

    pub fn has_given_up(&self, session: &Session) -> bool {
        self.failures
            .get(&key(session))
            .is_some_and(|tries| tries.count >= MOST_TRIES && tries.bytes == session.bytes)
    }

    pub fn note_failure(&mut self, session: &Session, failure: &Failure) {
        // While the model answers nobody, no session is to blame.
        let weight = match failure {
            Failure::TooLong(_) => MOST_TRIES,
            _ => u32::from(self.trouble.is_none()),
        };
        let tries = self.failures.entry(key(session)).or_default();
        *tries = Tries { count: tries.count + weight, bytes: session.bytes };
    }

    /// Forgets the failures of sessions that have been briefed since, or are gone.
    pub fn keep_failures_of<'a>(&mut self, due: impl Iterator<Item = &'a Session>) {
        let mut earlier = std::mem::take(&mut self.failures);
        self.failures.extend(due.filter_map(|session| earlier.remove_entry(&key(session))));
    }

    pub fn note_success(&mut self, session: &Session) {
        self.failures.remove(&key(session));
        self.briefed += 1;
    }

    pub fn failing(&self) -> usize {
        self.failures.len()
    }
}

impl Briefs {
    /// `None` unless the service is set to write briefs.
    pub fn of(setup: &Setup) -> Option<Briefs> {
        let model = setup.briefs.as_ref()?.model.clone();
        let briefing = Briefing::read(setup);
        let failing = briefing.failing();
        let Briefing { briefed, waiting, trouble, looked, .. } = briefing;
        Some(Briefs { model, briefed, waiting, failing, trouble, looked })
    }

    pub fn line(&self) -> String {
        let model = printable::line(&self.model);
        if self.looked.is_none() {
            return format!("by {model}: the service has not begun yet");
        }
        let briefed = count(self.briefed, "session");
        format!(
            "by {model}: {briefed} briefed, {} waiting, {} failing",
            number(self.waiting),
            number(self.failing)
        )
    }

    pub fn problem(&self) -> Option<Problem> {
        let what =
            format!("The service gets no briefs from its model: {}", printable::line(self.trouble.as_ref()?));
        let model = printable::shell_word(&self.model).unwrap_or("NAME".into());
        let problem =
            Problem::notice("briefs_failing", what, format!("xscriptd brief --model {model} --since 1d"));
        Some(problem.advising(
            "If that works in a shell, give the command's whole path and its `env` under [models].",
        ))
    }
}
