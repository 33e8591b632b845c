//! The to-do lists that agents keep through a tool.

use serde::{Deserialize, Serialize};

use super::json::{Index, Json};
use super::text::Text;
use super::{Action, ToolCall};

/// An item of a list, or a change to one.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Todo {
    pub text: String,
    pub progress: Progress,
    /// The number of the earlier task that this changes, with a tool that adds one at a time.
    pub changes: Option<u64>,
    /// Whether it came by itself, and not in a list that replaces the last.
    pub is_alone: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Progress {
    Waiting,
    Begun,
    Done,
    Cancelled,
}

fn todo(item: Json, is_alone: bool) -> Todo {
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
    Todo { text: parts.join(": "), progress, changes, is_alone }
}

/// A tool takes the whole list, or one task.
fn todos_in(input: Json) -> Vec<Todo> {
    let list = input.get("todos").or(input.get("plan")).or(input.get("items"));
    let items = list.or(input).items().filter(|item| item.is_object());
    items.map(|item| todo(item, !list.exists())).filter(|todo| !todo.text.is_empty()).collect()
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
