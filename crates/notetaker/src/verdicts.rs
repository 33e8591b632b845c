//! One call of a review. The model writes no prose: it can only weigh, join and close.

use std::collections::HashMap;

use jiff::Timestamp;
use serde::Deserialize;
use xscript_agents::start_on_one_line;
use xscript_distill::overview::Landed;
use xscript_ledger::{Closing, Kind, NoteId, Proof};
use xscript_query::Secrets;
use xscript_query::notes::Note;

use crate::client::Failure;
use crate::prompts;

const SHORTEST_HASH: usize = 7;
const LONGEST_COMMIT: usize = 1200;

/// What a review is shown.
#[derive(Clone, Copy)]
pub(crate) enum Item<'a> {
    Note(&'a Note),
    Commit(&'a Landed),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Verdict {
    Minor,
    Major,
    Same(NoteId),
    Closed { state: Closing, proof: Proof, time: Timestamp },
}

#[derive(Deserialize)]
struct Answered {
    note: String,
    verdict: String,
    by: Option<String>,
}

impl<'a> Item<'a> {
    pub(crate) fn time(self) -> Timestamp {
        match self {
            Item::Note(note) => note.time,
            Item::Commit(commit) => commit.time,
        }
    }

    /// The note, if it is one that gets a verdict.
    pub(crate) fn judged(self) -> Option<&'a Note> {
        match self {
            Item::Note(note) if note.kind.can_change() => Some(note),
            _ => None,
        }
    }

    pub(crate) fn line(self) -> String {
        let time = self.time().strftime("%Y-%m-%d %H:%M");
        match self {
            Item::Note(note) => format!("{} {time} {}: {}\n", note.id, note.kind.name(), note.signed_text()),
            Item::Commit(Landed { hash, subject, squashed, .. }) => {
                let subjects: Vec<&str> = [subject].into_iter().chain(squashed).map(String::as_str).collect();
                let subjects = Secrets::Masked.apply(&subjects.join("; ")).into_owned();
                format!("{hash:.8} {time} {}\n", start_on_one_line(&subjects, LONGEST_COMMIT, "…"))
            }
        }
    }

    fn is_called(self, name: &str) -> bool {
        match self {
            Item::Note(note) => note.id.as_str() == name,
            Item::Commit(commit) => name.len() >= SHORTEST_HASH && commit.hash.starts_with(name),
        }
    }

    fn proof_against(self, earlier: &Note) -> Option<Proof> {
        match self {
            Item::Commit(commit) => {
                (commit.time > earlier.last_said).then(|| Proof::Commit(commit.hash.clone()))
            }
            Item::Note(note) => {
                let is_below =
                    note.citation.source == earlier.citation.source && note.last_line() > earlier.last_line();
                let is_later = note.time > earlier.last_said || (note.time == earlier.last_said && is_below);
                is_later.then(|| Proof::Note(note.id.clone()))
            }
        }
    }
}

pub(crate) fn prompt(items: &[Item<'_>]) -> String {
    let (notes, commits): (Vec<Item<'_>>, Vec<Item<'_>>) =
        items.iter().partition(|it| matches!(it, Item::Note(_)));
    let lines = |items: Vec<Item<'_>>| items.into_iter().map(Item::line).collect::<String>();
    prompts::for_review(&lines(notes), &lines(commits))
}

/// `None` for one that names what was not in the prompt, or evidence that is not later.
fn verdict_of(answered: &Answered, note: &Note, items: &[Item<'_>]) -> Option<Verdict> {
    let by = answered.by.as_ref().and_then(|by| items.iter().find(|item| item.is_called(by.trim())));
    let closed = |state| Some(Verdict::Closed { state, proof: by?.proof_against(note)?, time: by?.time() });
    match answered.verdict.to_lowercase().as_str() {
        "minor" => Some(Verdict::Minor),
        "major" => Some(Verdict::Major),
        _ if note.settled_by.is_some() => None,
        "same" => {
            let other = by?.judged()?;
            (other.kind == note.kind && other.id != note.id).then(|| Verdict::Same(other.id.clone()))
        }
        "done" if note.kind == Kind::Open => closed(Closing::Done),
        "superseded" => closed(Closing::Superseded),
        _ => None,
    }
}

/// Whether its joins lead to a note that is closed by something no later than itself.
fn is_joined_to_older_news(note: &Note, verdicts: &HashMap<NoteId, Verdict>) -> bool {
    let next = |verdict: &&Verdict| if let Verdict::Same(to) = verdict { verdicts.get(to) } else { None };
    let mut further = std::iter::successors(verdicts.get(&note.id), next).skip(1).take(verdicts.len());
    further.any(|verdict| matches!(verdict, Verdict::Closed { time, .. } if *time <= note.last_said))
}

/// The sound verdicts of an answer, by note. Of two on one note, the first counts.
pub(crate) fn read(answer: &str, items: &[Item<'_>]) -> Result<HashMap<NoteId, Verdict>, Failure> {
    let last = answer.trim_end().lines().next_back().unwrap_or_default().trim();
    if last.starts_with('{') && !last.contains('}') {
        return Err(Failure::NoAnswer("its answer is cut off".into()));
    }
    let judged: HashMap<&str, &Note> =
        items.iter().filter_map(|it| it.judged()).map(|it| (it.id.as_str(), it)).collect();
    let mut verdicts = HashMap::new();
    for answered in prompts::objects_in::<Answered>(answer) {
        if let Some(note) = judged.get(answered.note.trim())
            && let Some(verdict) = verdict_of(&answered, note, items)
        {
            verdicts.entry(note.id.clone()).or_insert(verdict);
        }
    }
    let revived: Vec<_> = judged.values().filter(|note| is_joined_to_older_news(note, &verdicts)).collect();
    verdicts.extend(revived.iter().map(|note| (note.id.clone(), Verdict::Major)));
    if verdicts.is_empty() {
        return Err(Failure::NoAnswer("its answer has no sound verdict".into()));
    }
    Ok(verdicts)
}
