//! How the service's briefs are going. The process that writes them keeps this, and `status` reads it.

use std::collections::BTreeMap;
use std::fmt;
use std::path::PathBuf;

use anyhow::Result;
use jiff::{SignedDuration, Timestamp};
use serde::{Deserialize, Serialize};
use xscript_agents::prompting::{Failure, Spent};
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
    /// To grow does not help it.
    #[serde(default)]
    is_too_long: bool,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
struct Call {
    at: Timestamp,
    /// Stands for its tokens where the client reports none.
    estimate: u64,
    tokens: Option<u64>,
    dollars: Option<f64>,
}

/// What some calls took, as far as the client reported it.
#[derive(Clone, Copy, Debug, Default, Serialize)]
pub struct Spending {
    pub calls: usize,
    pub tokens: Option<u64>,
    pub dollars: Option<f64>,
}

/// What counts against the day's limits.
pub struct Used {
    pub calls: usize,
    pub tokens: u64,
}

impl Spending {
    pub fn add(&mut self, spent: Spent) {
        self.calls += 1;
        self.tokens = [self.tokens, spent.tokens].into_iter().flatten().reduce(u64::saturating_add);
        self.dollars = [self.dollars, spent.dollars].into_iter().flatten().reduce(|sum, more| sum + more);
    }
}

impl fmt::Display for Spending {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&count(self.calls, "call"))?;
        self.tokens.iter().try_for_each(|tokens| write!(formatter, ", {}", count(*tokens, "token")))?;
        self.dollars.iter().try_for_each(|dollars| match *dollars < 0.1 {
            true => write!(formatter, ", ${dollars:.3} at list prices"),
            false => write!(formatter, ", ${dollars:.2} at list prices"),
        })
    }
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Briefing {
    pub briefed: usize,
    pub waiting: usize,
    pub reviews_waiting: usize,
    /// When the provider's limit ends, if it has said so.
    pub limited_until: Option<Timestamp>,
    /// Why the last run wrote nothing.
    pub trouble: Option<String>,
    pub looked: Option<Timestamp>,
    /// Those of the last day.
    recent_calls: Vec<Call>,
    /// When a review was last tried, by the hash of the project's name.
    reviews: BTreeMap<String, Timestamp>,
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
    pub last_day: Spending,
    pub trouble: Option<String>,
    pub looked: Option<Timestamp>,
}

fn path(setup: &Setup) -> PathBuf {
    setup.settings.archive.join("briefs.toml")
}

fn hashed(text: &str) -> String {
    format!("{:.16}", xscript_store::Hash::of(text.as_bytes()).to_string())
}

/// Another model may do better.
fn key(model: &str, session: &Session) -> String {
    hashed(&format!("{model}:{}:{}", session.agent, session.id))
}

fn is_recent(time: Timestamp) -> bool {
    Timestamp::now().duration_since(time).abs() < DAY
}

impl Briefing {
    pub fn read(setup: &Setup) -> Briefing {
        config::read(&path(setup)).ok().flatten().unwrap_or_default()
    }

    pub fn write(&self, setup: &Setup) -> Result<()> {
        config::write(&path(setup), "run", self)
    }

    fn today(&self) -> impl Iterator<Item = &Call> {
        self.recent_calls.iter().filter(|call| is_recent(call.at))
    }

    pub fn used_today(&self) -> Used {
        let tokens =
            self.today().map(|call| call.tokens.unwrap_or(call.estimate)).fold(0, u64::saturating_add);
        Used { calls: self.today().count(), tokens }
    }

    pub fn count_call(&mut self, estimate: u64) {
        self.recent_calls.retain(|call| is_recent(call.at));
        self.recent_calls.push(Call { at: Timestamp::now(), estimate, tokens: None, dollars: None });
    }

    /// `None` if the last call was turned away.
    pub fn settle_call(&mut self, spent: Option<Spent>) {
        let Some(call) = self.recent_calls.last_mut() else { return };
        match spent {
            Some(Spent { tokens, dollars }) => *call = Call { tokens, dollars, ..call.clone() },
            None => call.estimate = 0,
        }
    }

    pub fn set_trouble(&mut self, failure: Option<&Failure>) {
        self.trouble = failure.map(Failure::to_string);
        self.limited_until =
            if let Some(Failure::RateLimited { until, .. }) = failure { *until } else { None };
    }

    pub fn last_try_at(&self, project: &str) -> Option<Timestamp> {
        self.reviews.get(&hashed(project)).copied()
    }

    pub fn note_try_at(&mut self, project: &str) {
        self.reviews.retain(|_, time| is_recent(*time));
        self.reviews.insert(hashed(project), Timestamp::now());
    }

    pub fn has_given_up(&self, model: &str, session: &Session) -> bool {
        self.failures.get(&key(model, session)).is_some_and(|tries| {
            let is_no_better =
                tries.bytes == session.bytes || (tries.is_too_long && tries.bytes < session.bytes);
            tries.count >= MOST_TRIES && is_no_better
        })
    }

    pub fn note_failure(&mut self, model: &str, session: &Session, failure: &Failure) {
        let is_too_long = matches!(failure, Failure::TooLong(_));
        // While the model answers nobody, no session is to blame.
        let weight = if is_too_long { MOST_TRIES } else { u32::from(self.trouble.is_none()) };
        let tries = self.failures.entry(key(model, session)).or_default();
        *tries = Tries { count: tries.count + weight, bytes: session.bytes, is_too_long };
    }

    /// Forgets the failures of sessions that have been briefed since, or are gone.
    pub fn keep_failures_of<'a>(&mut self, model: &str, due: impl Iterator<Item = &'a Session>) {
        let mut earlier = std::mem::take(&mut self.failures);
        self.failures.extend(due.filter_map(|session| earlier.remove_entry(&key(model, session))));
    }

    pub fn note_success(&mut self, model: &str, session: &Session) {
        self.failures.remove(&key(model, session));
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
        let mut last_day = Spending::default();
        briefing.today().for_each(|call| last_day.add(Spent { tokens: call.tokens, dollars: call.dollars }));
        let Briefing { briefed, waiting, trouble, looked, .. } = briefing;
        Some(Briefs { model, briefed, waiting, failing, last_day, trouble, looked })
    }

    pub fn line(&self) -> String {
        let model = printable::line(&self.model);
        if self.looked.is_none() {
            return format!("by {model}: the service has not begun yet");
        }
        let briefed = count(self.briefed, "session");
        format!(
            "by {model}: {briefed} briefed, {} waiting, {} failing. In the last 24 hours: {}",
            number(self.waiting),
            number(self.failing),
            self.last_day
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
