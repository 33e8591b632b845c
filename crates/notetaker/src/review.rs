//! The second call: which of a project's notes matter, which say the same, and which the commits have closed.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::path::Path;

use anyhow::Result;
use jiff::{SignedDuration, Timestamp};
use xscript_archive::{Addition, SessionKey};
use xscript_distill::overview::{Landed, commits_made, commits_on_main, commits_since};
use xscript_ledger::{Author, Change, Entry, NoteId, Review, Weight};
use xscript_query::notes::{Note, Origins};
use xscript_query::{Archive, Checkout, Error, Session};

use crate::caller::Caller;
use crate::client::{Failure, Model};
use crate::desk::Desk;
use crate::verdicts::{self, Item, Verdict};

/// About 60,000 tokens. A model that has to judge more at once judges less well.
const LONGEST_PROMPT: usize = 200_000;

/// All that a review of one project is about.
pub struct Project {
    pub name: String,
    /// Those of models, agents and people that hold, oldest first.
    notes: Vec<Note>,
    commits: Vec<Landed>,
    /// Where the main branch is.
    tip: Option<String>,
    /// The hashes that the last review did not see, if git can tell.
    unseen: Option<HashSet<String>>,
    pub(crate) last_review: Option<Review>,
    /// The end of the last session that a model has read.
    read_until: Timestamp,
    at: Timestamp,
}

/// Splits `items` into runs of at most `most` bytes, with one item at least in each.
fn runs<'a>(items: &[Item<'a>], most: usize) -> Vec<Vec<Item<'a>>> {
    let mut runs: Vec<Vec<Item<'a>>> = Vec::new();
    let mut bytes = 0;
    for &item in items {
        let length = item.line().len();
        match runs.last_mut() {
            Some(run) if bytes + length <= most => run.push(item),
            _ => {
                runs.push(vec![item]);
                bytes = 0;
            }
        }
        bytes += length;
    }
    runs
}

impl Project {
    /// `sessions` are all of one project. `here` is a repository that may be its own. `may_send` says whether
    /// all the commits of a repository in some folder may go to the model.
    pub fn of(
        archive: &Archive,
        sessions: &[Session],
        here: Option<&Checkout>,
        may_send: impl Fn(&Path) -> bool,
    ) -> Result<Project, Error> {
        let project = sessions.first().and_then(|session| session.project.as_ref());
        let name = project.map_or("", |project| project.name()).to_owned();
        let mut all = archive.notes(sessions, Origins::LedgerAndRules)?;
        let is_shown = |note: &&Note| note.form.is_none() && note.kind != xscript_ledger::Kind::Intent;
        let notes: Vec<Note> =
            all.notes.iter().filter(is_shown).filter(|it| it.holds() && it.stands_alone()).cloned().collect();
        let last_review = all.reviews.remove(&name);
        let mut commits = Vec::new();
        let (mut tip, mut unseen) = (None, None);
        if let Some(oldest) = notes.iter().find(|note| note.kind.can_change()) {
            let is_its = |checkout: &Checkout| project.is_some_and(|project| checkout.is(project));
            here.map_or(Ok(()), |here| archive.compare(here))?;
            let at_its_folder = project.and_then(|project| Checkout::around(Path::new(project.folder())));
            let checkout = here.into_iter().chain(&at_its_folder).find(|checkout| is_its(checkout));
            let repository = checkout.map(Checkout::repository).filter(|it| may_send(it.top()));
            tip = repository.and_then(|it| it.main_tip().ok()?);
            unseen = repository.zip(last_review.as_ref()).and_then(|(it, review)| commits_since(it, review));
            let on_main = repository.and_then(|it| commits_on_main(it, oldest.time).ok());
            commits = on_main.unwrap_or_else(|| commits_made(&all.notes));
            commits.retain(|commit| commit.time >= oldest.time);
        }
        let current = all.readings.iter().filter(|it| !it.is_stale);
        let read_until = current.map(|it| it.session.updated).max().unwrap_or_default();
        Ok(Project { last_review, name, notes, commits, tip, unseen, read_until, at: all.next_time() })
    }

    /// The sessions of each project that one of `chosen` is of, the most active project first.
    pub fn sessions_by_project(all: &[Session], chosen: &[Session]) -> Vec<Vec<Session>> {
        let names: HashSet<&str> =
            chosen.iter().map(Session::project_name).filter(|name| !name.is_empty()).collect();
        let mut projects: BTreeMap<&str, Vec<Session>> = BTreeMap::new();
        for session in all.iter().filter(|it| it.is_by_person() && names.contains(it.project_name())) {
            projects.entry(session.project_name()).or_default().push(session.clone());
        }
        let mut projects: Vec<Vec<Session>> = projects.into_values().collect();
        projects.sort_by_key(|sessions| std::cmp::Reverse(sessions.iter().map(|it| it.updated).max()));
        projects
    }

    fn timeline(&self) -> Vec<Item<'_>> {
        let mut items: Vec<Item<'_>> =
            self.notes.iter().map(Item::Note).chain(self.commits.iter().map(Item::Commit)).collect();
        items.sort_by_key(|item| item.time());
        items
    }

    fn is_new(&self, item: Item<'_>) -> bool {
        match (item, &self.unseen, &self.last_review) {
            (_, _, None) => true,
            (Item::Commit(commit), Some(unseen), _) => unseen.contains(&commit.hash),
            _ if item.judged().is_some_and(|note| note.weight == Weight::Unweighed) => true,
            // A date in the future would be new every day.
            (_, _, Some(review)) => review.until < item.time() && item.time() <= self.at,
        }
    }

    /// Whether there is a note that a review could change, and anything that the last one did not see.
    pub fn is_due(&self, refresh: bool) -> bool {
        let can_change = self.notes.iter().any(|note| note.kind.can_change() && note.by != Author::Person);
        can_change && (refresh || self.timeline().into_iter().any(|item| self.is_new(item)))
    }

    /// About how much a review sends, once sessions have added `more` bytes of notes.
    pub fn bytes(&self, model: &Model, more: usize) -> u64 {
        let fixed = verdicts::prompt(&[]).len();
        let length = |item: &Item<'_>| item.line().len();
        let timeline = self.timeline();
        let all = more + timeline.iter().map(length).sum::<usize>();
        let judged = more + timeline.iter().filter(|it| it.judged().is_some()).map(length).sum::<usize>();
        let half = (room_of(model) / 2).max(1);
        if all <= 2 * half {
            return (fixed + all) as u64;
        }
        let stretches = all.div_ceil(half);
        let sent_for = |done: usize| {
            let carried = judged * done / stretches;
            carried + carried.div_ceil(half).max(1) * (fixed + all / stretches)
        };
        (0..stretches).map(sent_for).sum::<usize>() as u64
    }
}

/// A review under way.
struct Sitting<'a, D> {
    desk: &'a D,
    caller: &'a Caller<'a>,
    project: &'a Project,
    at: Timestamp,
    /// Those that have been closed or joined.
    gone: HashSet<NoteId>,
    weights: HashMap<NoteId, Weight>,
}

impl<D: Desk> Sitting<'_, D> {
    fn change_for(&mut self, note: &Note, verdict: Option<Verdict>, is_first_sight: bool) -> Option<Change> {
        let id = note.id.clone();
        let weight = match verdict {
            Some(Verdict::Same(to)) => return Some(Change::Join { note: id, to }),
            Some(Verdict::Closed { state, proof, .. }) => {
                return Some(Change::Close { note: id, state, proof: Some(proof) });
            }
            Some(Verdict::Major) => Weight::Major,
            None if note.is_major() => return None,
            Some(Verdict::Minor) | None => Weight::Minor,
        };
        if !is_first_sight || note.settled_by == Some(Author::Person) {
            return None;
        }
        let before = self.weights.insert(id.clone(), weight).unwrap_or(note.weight);
        (before != weight).then_some(Change::Weigh { note: id, is_major: weight == Weight::Major })
    }

    /// One call. Notes are weighed among the `fresh` items; `carried` ones are there to be closed by those.
    fn judge(&mut self, carried: &[Item<'_>], fresh: &[Item<'_>], reviewed: Option<Change>) -> Result<()> {
        let mut items = [carried, fresh].concat();
        items.retain(|item| item.judged().is_none_or(|note| !self.gone.contains(&note.id)));
        let mut by_session: BTreeMap<SessionKey, Vec<Entry>> = BTreeMap::new();
        let (at, by) = (self.at, Author::Model(self.caller.model.name.clone()));
        let mut add = |note: &Note, change| {
            let entry = Entry { at, by: by.clone(), part: None, change };
            by_session.entry(note.session.key()).or_default().push(entry);
        };
        if items.iter().any(|item| item.judged().is_some()) {
            let mut verdicts = verdicts::read(&self.caller.ask(&verdicts::prompt(&items))?, &items)?;
            for note in items.iter().filter_map(|item| item.judged()) {
                let is_first_sight = !carried.iter().filter_map(|it| it.judged()).any(|it| it.id == note.id);
                let Some(change) = self.change_for(note, verdicts.remove(&note.id), is_first_sight) else {
                    continue;
                };
                if !matches!(change, Change::Weigh { .. }) {
                    self.gone.insert(note.id.clone());
                }
                add(note, change);
            }
        }
        if let Some((reviewed, last)) = reviewed.zip(self.project.notes.last()) {
            add(last, reviewed);
        }
        self.at = at.checked_add(SignedDuration::from_millis(1))?;
        let additions: Vec<Addition> =
            by_session.into_iter().map(|(session, entries)| Addition { session, entries }).collect();
        self.desk.keep(&additions).map(drop)
    }
}

/// How many bytes of notes and commits one call can have.
fn room_of(model: &Model) -> usize {
    model.longest_prompt().min(LONGEST_PROMPT).saturating_sub(verdicts::prompt(&[]).len())
}

/// A project too large for one call is gone through from its start, a stretch at a time, each with the earlier notes
/// that still hold. Each stretch is kept as it is done, and one with nothing new is not paid for again.
fn go_through(desk: &impl Desk, caller: &Caller<'_>, project: &Project, refresh: bool) -> Result<()> {
    let timeline = project.timeline();
    let room = room_of(caller.model);
    let mut stretches = runs(&timeline, room);
    if stretches.len() > 1 {
        stretches = runs(&timeline, room / 2);
    }
    let mut sitting =
        Sitting { desk, caller, project, at: project.at, gone: HashSet::new(), weights: HashMap::new() };
    let mut earlier: Vec<Item<'_>> = Vec::new();
    for (index, stretch) in stretches.iter().enumerate() {
        if refresh || stretch.iter().any(|item| project.is_new(*item)) {
            let times = stretch.iter().map(|item| item.time()).filter(|time| *time <= project.at);
            let mut until = times.max().unwrap_or_default();
            let mut tip = None;
            if index + 1 == stretches.len() {
                until = until.max(project.read_until);
                tip.clone_from(&project.tip);
            }
            earlier.retain(|item| item.judged().is_some_and(|note| !sitting.gone.contains(&note.id)));
            let mut carried = runs(&earlier, room / 2);
            let last = carried.pop().unwrap_or_default();
            carried.iter().try_for_each(|carried| sitting.judge(carried, stretch, None))?;
            sitting.judge(&last, stretch, Some(Change::Reviewed { until, tip }))?;
        }
        earlier.extend(stretch);
    }
    Ok(())
}

/// Returns the model's failure, if any. An error is the archive's.
pub fn review(
    desk: &impl Desk,
    caller: &Caller<'_>,
    project: &Project,
    refresh: bool,
) -> Result<Option<Failure>> {
    go_through(desk, caller, project, refresh).err().map(anyhow::Error::downcast).transpose()
}
