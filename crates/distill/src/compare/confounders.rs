//! What else differs between two arms.

use std::collections::BTreeMap;

use jiff::{SignedDuration, Timestamp};
use serde::Serialize;
use xscript_query::{Body, Conversation, Entry, Error};
use xscript_text::units::moment;

use super::Run;

/// The model behind one name can change from day to day.
const FAR_APART: SignedDuration = SignedDuration::from_hours(24);
/// The shortest that git abbreviates a commit to.
const COMMIT_DIGITS: usize = 7;

pub(super) fn first_prompt(conversation: &Conversation<'_>) -> Result<Option<String>, Error> {
    let is_prompt =
        |it: &Entry| matches!(it.event.body, Body::Human { .. }) && !it.event.inherited && !it.abandoned;
    let first = conversation.entries().find(|entry| entry.as_ref().map_or(true, is_prompt)).transpose()?;
    Ok(first.map(|entry| {
        // A prompt may name the worktree that it runs in.
        let folder = conversation.session().cwd.as_deref().filter(|folder| folder.len() > 1);
        let text = folder.map_or(entry.text(), |folder| entry.text().replace(folder, "."));
        text.split_whitespace().collect::<Vec<_>>().join(" ")
    }))
}

/// Each value, with the number of runs that have it.
type Tally = BTreeMap<String, usize>;

#[derive(Serialize)]
pub struct Confounder {
    pub what: &'static str,
    pub a: Tally,
    pub b: Tally,
}

type Aspect = (&'static str, fn(&Run) -> Option<String>);

const ASPECTS: [Aspect; 6] = [
    ("failed runs", |it| Some(if it.finding.answered { "answered" } else { "never answered" }.into())),
    ("agent", |it| Some(it.session.agent.to_string())),
    ("first prompt", |it| it.prompt.clone()),
    ("model", |it| Some(it.session.models.join(" + ")).filter(|models| !models.is_empty())),
    ("client version", |it| it.session.client_version.clone()),
    COMMIT,
];
const COMMIT: Aspect =
    ("commit", |it| Some(it.session.commit.as_ref()?.chars().take(COMMIT_DIGITS).collect()));
const BRANCH: Aspect = ("branch", |it| it.session.branch.clone());

fn tally(runs: &[Run], (_, value): Aspect) -> Tally {
    let mut tally = Tally::new();
    runs.iter().filter_map(value).for_each(|value| *tally.entry(value).or_default() += 1);
    tally
}

/// Whether each value has the same share of both arms. An arm that shows nothing differs from nothing.
fn is_balanced(a: &Tally, b: &Tally) -> bool {
    let (all_a, all_b) = (a.values().sum::<usize>(), b.values().sum::<usize>());
    a.keys()
        .chain(b.keys())
        .all(|value| a.get(value).unwrap_or(&0) * all_b == b.get(value).unwrap_or(&0) * all_a)
}

/// The starts that are recorded, in order.
fn starts(runs: &[Run]) -> Vec<Timestamp> {
    let mut starts: Vec<_> = runs.iter().map(|run| run.session.started).collect();
    starts.retain(|&start| start != Timestamp::UNIX_EPOCH);
    starts.sort();
    starts
}

fn dates(a: &[Timestamp], b: &[Timestamp]) -> Option<Confounder> {
    let middle = |starts: &[Timestamp]| starts.get(starts.len() / 2).copied();
    let days = |starts: &[Timestamp]| {
        let span = format!("{} to {}", moment(*starts.first()?), moment(*starts.last()?));
        Some(Tally::from([(span, starts.len())]))
    };
    let confounder = Confounder { what: "date", a: days(a)?, b: days(b)? };
    (middle(a)?.duration_since(middle(b)?).abs() > FAR_APART).then_some(confounder)
}

/// The differences, and what not every run records.
pub fn between(a: &[Run], b: &[Run]) -> (Vec<Confounder>, Vec<&'static str>) {
    let is_recorded = |(_, value): &Aspect| a.iter().chain(b).all(|run| value(run).is_some());
    // Two worktrees cannot share a branch, and the commit says all that the branch would.
    let aspects = ASPECTS.into_iter().chain((!is_recorded(&COMMIT)).then_some(BRANCH));
    let differences =
        aspects.map(|aspect| Confounder { what: aspect.0, a: tally(a, aspect), b: tally(b, aspect) });
    let (starts_a, starts_b) = (starts(a), starts(b));
    let confounders = differences.filter(|it| !is_balanced(&it.a, &it.b)).chain(dates(&starts_a, &starts_b));
    let unrecorded = ASPECTS.iter().filter(|aspect| !is_recorded(aspect)).map(|(what, _)| *what);
    let lacks_dates = starts_a.len() + starts_b.len() < a.len() + b.len();
    (confounders.collect(), unrecorded.chain(lacks_dates.then_some("date")).collect())
}
