//! From entries to notes.

use std::collections::BTreeMap;

use jiff::Timestamp;

use crate::entry::{Author, Change, Closing, Entry, Proof, Reading};
use crate::id::NoteId;
use crate::statement::Statement;

/// An entry and its session. Of copies of a note in several sessions, that of the lowest home counts.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Filed<H> {
    pub home: H,
    pub entry: Entry,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Weight {
    Unweighed,
    Minor,
    Major,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Closure {
    pub state: Closing,
    pub by: Author,
    pub proof: Option<Proof>,
}

/// A note as it stands.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Folded<H> {
    pub home: H,
    pub part: Option<String>,
    pub statement: Statement,
    pub by: Author,
    /// When it was last added. What a model said of it before does not count.
    added: Timestamp,
    pub weight: Weight,
    /// `None` while it holds. One that is joined to another shares that one's fate and weight.
    pub closure: Option<Closure>,
    /// The note that stands for it, which is joined to none.
    pub same_as: Option<NoteId>,
    /// The person, or else an agent, if one has said how it stands. Nobody of a lower rank then changes that.
    pub settled_by: Option<Author>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Review {
    pub at: Timestamp,
    pub by: Author,
    pub until: Timestamp,
    pub tip: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Ledger<H> {
    pub notes: BTreeMap<NoteId, Folded<H>>,
    /// The last [`Change::Read`] of each transcript.
    pub readings: Vec<Filed<H>>,
    pub review: Option<Review>,
    /// The time of the last stored entry. A new one must come after it, whatever the clock says.
    pub latest: Option<Timestamp>,
}

impl Entry {
    pub fn reading(&self) -> Option<&Reading> {
        if let Change::Read(reading) = &self.change { Some(reading) } else { None }
    }

    /// The note whose state it sets. To add a note is to say that it holds.
    fn subject(&self) -> Option<&NoteId> {
        match &self.change {
            Change::Join { note, .. } | Change::Close { note, .. } | Change::Reopen { note } => Some(note),
            Change::Add(statement) if self.by == Author::Person => Some(&statement.id),
            _ => None,
        }
    }

    /// The other note that it relies on.
    fn support(&self) -> Option<&NoteId> {
        match &self.change {
            Change::Join { to: other, .. } | Change::Close { proof: Some(Proof::Note(other)), .. } => {
                Some(other)
            }
            _ => None,
        }
    }
}

/// The notes that have been added, less those that a later reading has replaced. `entries` are oldest first.
fn added<H: Ord + Clone>(entries: &[Filed<H>]) -> BTreeMap<NoteId, Folded<H>> {
    let mut latest: BTreeMap<&NoteId, &Filed<H>> = BTreeMap::new();
    let mut fresh_starts = BTreeMap::new();
    let mut settled = BTreeMap::new();
    for filed @ Filed { home, entry } in entries {
        match &entry.change {
            Change::Add(statement) => {
                let known = latest.entry(&statement.id).or_insert(filed);
                if (entry.by.rank(), entry.at) > (known.entry.by.rank(), known.entry.at) {
                    *known = filed;
                }
            }
            Change::Read(reading) if reading.is_afresh => {
                _ = fresh_starts.insert((home, &entry.part), entry.at)
            }
            _ => {}
        }
        if let Some(subject) = entry.subject()
            && entry.by.rank() > settled.get(subject).map_or(0, Author::rank)
        {
            settled.insert(subject, entry.by.clone());
        }
    }
    let mut notes = BTreeMap::new();
    for (id, Filed { home, entry }) in latest {
        let Change::Add(statement) = &entry.change else { continue };
        let settled_by = settled.remove(id);
        let is_replaced = fresh_starts.get(&(home, &entry.part)).is_some_and(|start| entry.at < *start);
        if entry.by.is_model() && is_replaced && settled_by.is_none() {
            continue;
        }
        let note = Folded {
            home: home.clone(),
            part: entry.part.clone(),
            statement: statement.clone(),
            by: entry.by.clone(),
            added: entry.at,
            weight: Weight::Unweighed,
            closure: None,
            same_as: None,
            settled_by,
        };
        notes.insert(id.clone(), note);
    }
    notes
}

/// Where the joins lead from `start`. Two reviews can join notes in a ring, and then the lowest id stands for all.
fn root_of<'a>(start: &'a NoteId, joins: &BTreeMap<&'a NoteId, &'a NoteId>) -> &'a NoteId {
    let mut path = vec![start];
    let mut current = start;
    while let Some(&next) = joins.get(current) {
        if let Some(ring) = path.iter().position(|seen| *seen == next) {
            return path[ring..].iter().copied().min().unwrap_or(next);
        }
        path.push(next);
        current = next;
    }
    current
}

impl<H> Folded<H> {
    fn heeds(&self, entry: &Entry) -> bool {
        !entry.by.is_model() || entry.at >= self.added
    }
}

fn set_weights<H>(entries: &[Filed<H>], notes: &mut BTreeMap<NoteId, Folded<H>>) {
    for Filed { entry, .. } in entries {
        if let Change::Weigh { note, is_major } = &entry.change
            && let Some(note) = notes.get_mut(note).filter(|note| note.heeds(entry))
        {
            note.weight = if *is_major { Weight::Major } else { Weight::Minor };
        }
    }
    // The person adds or reopens only what they want to see.
    for note in notes.values_mut().filter(|note| note.settled_by == Some(Author::Person)) {
        note.weight = Weight::Major;
    }
}

fn set_states<H>(entries: &[Filed<H>], notes: &mut BTreeMap<NoteId, Folded<H>>) {
    let mut last_words: BTreeMap<&NoteId, &Entry> = BTreeMap::new();
    for Filed { entry, .. } in entries {
        let Some(subject) = entry.subject() else { continue };
        if !notes.get(subject).is_some_and(|note| note.heeds(entry)) {
            continue;
        }
        // Its evidence has been forgotten or replaced, and no note is closed without any.
        if entry.support().is_some_and(|other| !notes.contains_key(other)) {
            continue;
        }
        let known = last_words.entry(subject).or_insert(entry);
        if entry.by.rank() >= known.by.rank() {
            *known = entry;
        }
    }
    let mut joins = BTreeMap::new();
    for (&id, entry) in &last_words {
        let Some(note) = notes.get_mut(id) else { continue };
        match &entry.change {
            Change::Join { to, .. } => _ = joins.insert(id, to),
            Change::Close { state, proof, .. } => {
                note.closure = Some(Closure { state: *state, by: entry.by.clone(), proof: proof.clone() });
            }
            _ => {}
        }
    }
    for &id in joins.keys() {
        let root = root_of(id, &joins);
        let Some(Folded { closure, weight, .. }) = notes.get(root) else { continue };
        let (closure, weight) = (closure.clone(), *weight);
        if let Some(note) = notes.get_mut(id)
            && root != id
        {
            note.same_as = Some(root.clone());
            note.closure = closure;
            note.weight = weight;
        }
    }
}

/// `entries` are oldest first.
fn drop_undone<H>(entries: &mut Vec<Filed<H>>) {
    let mut undone = BTreeMap::new();
    for Filed { entry, .. } in entries.iter() {
        if let Change::Undo { note } = &entry.change {
            undone.insert((note.clone(), entry.by.clone()), entry.at);
        }
    }
    entries.retain(|Filed { entry, .. }| {
        let Change::Close { note, .. } = &entry.change else { return true };
        undone.get(&(note.clone(), entry.by.clone())).is_none_or(|at| *at < entry.at)
    });
}

/// Any order of the entries, with any repeats, gives the same.
pub fn fold<H: Ord + Clone>(mut entries: Vec<Filed<H>>) -> Ledger<H> {
    entries.sort_by(|one, other| (one.entry.at, one).cmp(&(other.entry.at, other)));
    drop_undone(&mut entries);
    let mut notes = added(&entries);
    set_weights(&entries, &mut notes);
    set_states(&entries, &mut notes);
    let mut readings = BTreeMap::new();
    let mut review = None;
    for filed @ Filed { home, entry } in &entries {
        match &entry.change {
            Change::Read(_) => _ = readings.insert((home, &entry.part), filed.clone()),
            Change::Reviewed { until, tip } => {
                review = Some(Review { at: entry.at, by: entry.by.clone(), until: *until, tip: tip.clone() });
            }
            _ => {}
        }
    }
    let latest = entries.iter().rfind(|it| it.entry.by != Author::Rules).map(|it| it.entry.at);
    Ledger { notes, readings: readings.into_values().collect(), review, latest }
}
