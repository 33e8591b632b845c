//! The agent's to-do lists. An item that is passed over and then drops off a list is still undone.

use xscript_agents::Progress;

use super::note::{Kind, Note, Quote};
use super::terms::Terms;
use crate::actions::clipped;
use crate::item::Place;

const MOST_KNOWN: usize = 200;
const MOST_OPEN: usize = 10;
const LONGEST_ITEM: usize = 160;

struct Todo {
    text: String,
    terms: Terms,
    /// The last list that had it.
    place: Place,
    /// A tool that adds one task at a time numbers them.
    number: Option<u64>,
    /// Or cancelled.
    is_done: bool,
    /// Whether most of its list was done without it. A list that is replaced before that was only planned anew.
    is_passed_over: bool,
    is_begun: bool,
}

#[derive(Default)]
pub(super) struct Todos {
    todos: Vec<Todo>,
    added_singly: u64,
}

impl Todos {
    pub(super) fn add(&mut self, list: &[xscript_agents::Todo], place: &Place) {
        let is_over = |progress| matches!(progress, Progress::Done | Progress::Cancelled);
        let over = list.iter().filter(|item| is_over(item.progress)).count();
        let is_passed_over =
            2 * over >= list.len() && list.iter().all(|item| item.progress != Progress::Begun);
        for item in list {
            let (text, is_done) = (item.text.as_str(), is_over(item.progress));
            if item.changes.is_some() {
                let changed = self.todos.iter_mut().filter(|todo| todo.number == item.changes);
                changed.for_each(|todo| todo.is_done |= is_done);
                continue;
            }
            let terms = Terms::of(text);
            // Lists are often reworded as they are written again.
            let is_same = |todo: &Todo| {
                todo.text == text || (todo.place != *place && todo.terms.are_within(&terms, 60))
            };
            let earlier = self.todos.iter().position(is_same).map(|index| self.todos.remove(index));
            let is_added =
                list.len() == 1 && !is_done && earlier.as_ref().is_none_or(|todo| todo.text != text);
            self.added_singly += u64::from(is_added);
            let number =
                if is_added { Some(self.added_singly) } else { earlier.and_then(|todo| todo.number) };
            self.todos.push(Todo {
                text: text.into(),
                terms,
                place: place.clone(),
                number,
                is_done,
                is_passed_over,
                is_begun: item.progress == Progress::Begun,
            });
        }
        if list.len() > 1 {
            self.todos.retain(|todo| todo.place == *place || todo.is_passed_over);
        }
        self.todos.drain(..self.todos.len().saturating_sub(MOST_KNOWN));
    }

    /// For what a report says is done.
    pub(super) fn tick_off(&mut self, done: &Terms) {
        self.todos.iter_mut().for_each(|todo| todo.is_done |= todo.terms.are_within(done, 60));
    }

    /// Agents often finish the last item with their report, and so never tick it off.
    pub(super) fn reported(&mut self) {
        if let [last] = &mut self.todos.iter_mut().filter(|todo| !todo.is_done).collect::<Vec<_>>()[..] {
            last.is_done = last.is_begun;
        }
    }

    pub(super) fn open(self) -> Vec<Note> {
        let open = self.todos.into_iter().rev().filter(|todo| !todo.is_done).take(MOST_OPEN);
        let note = |todo: Todo| {
            let quote =
                Quote { place: todo.place, speaker: "To do".into(), text: clipped(&todo.text, LONGEST_ITEM) };
            Note::quoting(Kind::Open, 6, vec![quote])
        };
        let mut notes: Vec<Note> = open.map(note).collect();
        notes.reverse();
        notes
    }
}
