//! The to-do lists that agents keep through a tool.

use super::json::{Index, Json};
use super::text::Text;
use super::{Action, ToolCall};

/// An item of a list, or a change to one.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Todo {
    /// What is to be done.
    pub text: String,
    /// How far it has come.
    pub progress: Progress,
    /// The number of the earlier task that this changes, with a tool that adds one at a time.
    pub changes: Option<u64>,
}

/// How far a [`Todo`] has come.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Progress {
    Waiting,
    Begun,
    Done,
    Cancelled,
}

fn todo(item: Json) -> Todo {
    let progress = match item.get("status").word() {
        _ if item.get("completed").is_true() => Progress::Done,
        "completed" => Progress::Done,
        "in_progress" => Progress::Begun,
        "deleted" | "cancelled" | "canceled" => Progress::Cancelled,
        _ => Progress::Waiting,
    };
    let changes = item.get("taskId").unsigned();
    let name = item.get("content").or(item.get("step")).or(item.get("subject")).or(item.get("text"));
    let name = match changes {
        Some(number) if !name.exists() => format!("task {number}"),
        _ => name.text(),
    };
    let mut parts = vec![name, item.get("description").text()];
    parts.retain(|part| !part.is_empty());
    Todo { text: parts.join(": "), progress, changes }
}

/// A tool takes the whole list, or one task.
fn todos_in(input: Json) -> Vec<Todo> {
    let items = input.get("todos").or(input.get("plan")).or(input.get("items")).or(input).items();
    items.filter(|item| item.is_object()).map(todo).filter(|todo| !todo.text.is_empty()).collect()
}

pub(crate) fn action(input: Json) -> Action {
    let mut text = Text::new();
    text.push_escaped(input.get("explanation").escaped());
    for Todo { text: item, progress, .. } in todos_in(input) {
        text.push_line(&match progress {
            Progress::Waiting => format!("- [ ] {item}"),
            Progress::Begun => format!("- [~] {item}"),
            Progress::Done => format!("- [x] {item}"),
            Progress::Cancelled => format!("- [-] (cancelled) {item}"),
        });
    }
    Action::Plan { text: text.finish() }
}

impl ToolCall {
    /// The items of an [`Action::Plan`] that is a to-do list.
    #[doc(hidden)]
    pub fn todos(&self) -> Vec<Todo> {
        let Action::Plan { .. } = self.action else { return Vec::new() };
        Index::default().object(self.input.as_bytes()).map(todos_in).unwrap_or_default()
    }
}
