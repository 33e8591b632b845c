//! The agent's to-dos as they last stood.

use serde::{Deserialize, Serialize};
use xscript_agents::{Event, Progress, Todo, start_on_one_line};

use super::moment::{Moment, What};

const MOST_KEPT: usize = 100;
const LONGEST_TEXT: usize = 160;

#[derive(Clone, Debug, Serialize, Deserialize)]
struct Task {
    /// A tool that adds one task at a time numbers them.
    number: Option<u64>,
    moment: Moment,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(super) struct Todos {
    /// Those that are not done.
    tasks: Vec<Task>,
    added_alone: u64,
    /// Sessions can share a list, and then nothing here says which task a number means.
    is_miscounted: bool,
}

impl Task {
    fn has_text(&self, wanted: &str) -> bool {
        matches!(&self.moment.what, What::Todo { text, .. } if text == wanted)
    }
}

impl Todos {
    /// Takes what one call said: a whole list, a new task, or a change to one.
    pub(super) fn add(&mut self, todos: &[Todo], event: &Event) {
        let is_list = todos.iter().all(|todo| !todo.is_alone);
        let earlier = if is_list { std::mem::take(&mut self.tasks) } else { Vec::new() };
        for todo in todos {
            if let Some(number) = todo.changes {
                self.change(number, todo.progress, event);
                continue;
            }
            self.added_alone += u64::from(todo.is_alone);
            if todo.progress == Progress::Done || self.tasks.len() >= MOST_KEPT {
                continue;
            }
            let text = start_on_one_line(&todo.text, LONGEST_TEXT, "…");
            // A note's id rests on its time, and must last while the list is written again and again.
            let time =
                earlier.iter().find(|task| task.has_text(&text)).map_or(event.time, |it| it.moment.time);
            let moment =
                Moment { line: event.line, time, what: What::Todo { text, progress: todo.progress } };
            self.tasks.push(Task { number: todo.is_alone.then_some(self.added_alone), moment });
        }
    }

    fn change(&mut self, number: u64, new: Progress, event: &Event) {
        self.is_miscounted |= number > self.added_alone;
        let Some(index) = self.tasks.iter().position(|task| task.number == Some(number)) else { return };
        let moment = &mut self.tasks[index].moment;
        match (new, &mut moment.what) {
            (Progress::Done, _) => _ = self.tasks.remove(index),
            (Progress::Cancelled, What::Todo { progress, .. }) => {
                *progress = new;
                moment.line = event.line;
            }
            _ => {}
        }
    }

    pub(super) fn left(&self) -> impl Iterator<Item = &Moment> {
        let is_known = |task: &&Task| task.number.is_none() || !self.is_miscounted;
        self.tasks.iter().filter(is_known).map(|task| &task.moment)
    }
}
