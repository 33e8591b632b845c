//! Finds grind by its shape: a setback, an edit, another setback, another edit of the same files.

use std::collections::BTreeSet;

use xscript_query::Outcome;

use crate::cues::COMPLAINT;
use crate::item::{Content, Deed, Grind, Item, Verb};

const FEWEST_ROUNDS: usize = 3;
/// A longer turn says something new, and ends the grind.
const LONGEST_SHORT_TURN: usize = 100;
/// After this many calls and replies with neither a setback nor an edit of its files, the work has moved on.
const LONGEST_LULL: usize = 12;
/// So it has after this many without such an edit, whatever the setbacks. This also keeps the search linear.
const LONGEST_ROUND: usize = 100;
/// Items are held back until what follows them is known. This is some thousands, and the rules look a few hundred ahead.
const MOST_BYTES_HELD: usize = 2 << 20;

/// Before actions are merged, each item has the deeds of one call.
fn deeds(item: &Item) -> &[Deed] {
    if let Content::Actions { actions, .. } = &item.content { actions } else { &[] }
}

fn is_setback(item: &Item, earlier_turns: &BTreeSet<&str>) -> bool {
    match &item.content {
        // Saying the same again is a complaint in any language.
        Content::Human { text, pivot: false, .. } => {
            text.len() <= LONGEST_SHORT_TURN
                && (COMPLAINT.is_in(&text.to_lowercase())
                    || (text.len() > 8 && earlier_turns.contains(text.as_str())))
        }
        _ => deeds(item).iter().any(|deed| deed.verb == Verb::Ran && deed.outcome == Outcome::Error),
    }
}

fn may_collapse(item: &Item) -> bool {
    match &item.content {
        Content::Human { text, pivot, .. } => !pivot && text.len() <= LONGEST_SHORT_TURN,
        content => {
            matches!(content, Content::Assistant { .. } | Content::Actions { .. } | Content::Injected { .. })
        }
    }
}

/// The run that starts at the first item: how many items it has up to its last round's edit, its rounds and files.
fn run_at(items: &[Item]) -> (usize, usize, BTreeSet<&str>) {
    let (mut length, mut rounds, mut files, mut turns) = (0, 0, BTreeSet::new(), BTreeSet::new());
    let (mut is_set_back, mut last_event) = (false, 0);
    let is_alike =
        |item: &&Item| (item.abandoned, &item.place.source) == (items[0].abandoned, &items[0].place.source);
    for (index, item) in items.iter().take_while(is_alike).take_while(|item| may_collapse(item)).enumerate() {
        let changed: Vec<&str> =
            deeds(item).iter().filter(|deed| deed.is_change()).map(|deed| deed.target.as_str()).collect();
        let has_commit = deeds(item).iter().any(|deed| !deed.results.is_empty());
        if index > last_event + LONGEST_LULL || index > length + LONGEST_ROUND || has_commit {
            break;
        } else if is_setback(item, &turns) {
            (is_set_back, last_event) = (true, index);
        } else if changed.iter().any(|file| files.contains(file)) || (!changed.is_empty() && rounds == 0) {
            rounds += usize::from(std::mem::take(&mut is_set_back) || rounds == 0);
            (length, last_event) = (index + 1, index);
            files.extend(changed);
        } else if index == 0 && !matches!(item.content, Content::Human { .. }) {
            break;
        }
        if let Content::Human { text, .. } = &item.content {
            turns.insert(text.as_str());
        }
    }
    (length, rounds, files)
}

fn ending(after: &[Item], is_all: bool) -> String {
    for item in after {
        match (&item.content, deeds(item).iter().find(|deed| deed.verb == Verb::Ran)) {
            (_, Some(Deed { target, outcome: Outcome::Ok, .. })) => {
                return format!("`{target}` reported no error at {}", item.place);
            }
            (_, Some(Deed { target, outcome: Outcome::Error, .. })) => {
                return format!("`{target}` still failed at {}", item.place);
            }
            (Content::Human { pivot: true, .. }, _) => {
                return format!("the person changed direction at {}", item.place);
            }
            (Content::Human { .. }, _) => {
                return format!("the person spoke next at {}, with no check run", item.place);
            }
            _ => {}
        }
    }
    if is_all { "the session ends with no check run" } else { "no check was run for a long while" }.to_owned()
}

fn bytes_of(item: &Item) -> usize {
    let held = match &item.content {
        Content::Human { text, .. }
        | Content::Assistant { text }
        | Content::Relayed { text, .. }
        | Content::Plan { text }
        | Content::Question { text } => text.len(),
        _ => deeds(item).iter().map(|deed| size_of::<Deed>() + deed.target.len()).sum(),
    };
    size_of::<Item>() + held
}

/// Replaces each grind with one marker. One that is longer than can be held gets several.
#[derive(Default)]
pub(crate) struct Collapser {
    held: Vec<Item>,
    bytes: usize,
    /// A run that falls short has no longer one starting within it, so these items need not be searched again.
    searched: usize,
}

impl Collapser {
    /// Returns the items that are settled by now.
    pub(crate) fn push(&mut self, item: Item) -> Vec<Item> {
        self.bytes += bytes_of(&item);
        self.held.push(item);
        self.collapse(if self.bytes > MOST_BYTES_HELD { self.held.len() / 2 } else { 0 })
    }

    pub(crate) fn finish(&mut self) -> Vec<Item> {
        self.collapse(self.held.len())
    }

    fn collapse(&mut self, due: usize) -> Vec<Item> {
        let items = &self.held;
        let mut collapsed = Vec::new();
        let mut done = 0;
        while done < due {
            let first = &items[done];
            let starts = self.searched == 0 && is_setback(first, &BTreeSet::new());
            let (length, rounds, files) = if starts { run_at(&items[done..]) } else { Default::default() };
            if rounds < FEWEST_ROUNDS {
                self.searched = length.max(self.searched).saturating_sub(1);
                collapsed.push(first.clone());
                done += 1;
                continue;
            }
            let (within, after) = items[done..].split_at(length);
            let grind = Grind {
                last_line: within[length - 1].place.line,
                rounds,
                files: files.into_iter().map(str::to_owned).collect(),
                turns: within
                    .iter()
                    .filter(|item| matches!(item.content, Content::Human { .. }))
                    .cloned()
                    .collect(),
                ended: ending(after, due == items.len()),
            };
            collapsed.push(Item { content: Content::Grind(grind), ..first.clone() });
            done += length;
        }
        self.bytes -= self.held.drain(..done).map(|item| bytes_of(&item)).sum::<usize>();
        collapsed
    }
}
