//! An edit as a diff, from the input of any agent's tool.

use std::time::Duration;

use serde_json::Value;
use similar::TextDiff;

use super::escape;
use crate::entry::input_of;
use crate::{Action, ToolCall};

/// After this, a coarser diff will do.
const PATIENCE: Duration = Duration::from_millis(100);

fn text<'a>(value: &'a Value, names: &[&str]) -> Option<&'a str> {
    names.iter().find_map(|name| value.get(name)?.as_str())
}

/// The lines of one replacement or one new file, each starting with its sign.
fn change(edit: &Value) -> Option<String> {
    let (old, new) = match (text(edit, &["unified_diff", "patch", "input"]), text(edit, &["content"])) {
        (Some(diff), _) => return Some(diff.to_owned()),
        (_, Some(content)) if text(edit, &["type"]) == Some("delete") => (content, ""),
        (_, Some(content)) => ("", content),
        _ => (text(edit, &["old_string", "oldText"])?, text(edit, &["new_string", "newText"])?),
    };
    let (old, new): (Vec<_>, Vec<_>) = (old.lines().collect(), new.lines().collect());
    let diff = TextDiff::configure().timeout(PATIENCE).diff_slices(&old, &new);
    Some(diff.iter_all_changes().map(|line| format!("{}{}\n", line.tag(), line.value())).collect())
}

fn patch(call: &ToolCall) -> Option<String> {
    let (Action::Edit { paths } | Action::Write { paths }) = &call.action else { return None };
    let input = input_of(call);
    if let Some(changes) = input.get("changes").and_then(Value::as_object) {
        return changes.iter().map(|(path, edit)| Some(format!("*** {path}\n{}", change(edit)?))).collect();
    }
    let edits = match (&input, input.get("edits").and_then(Value::as_array)) {
        (Value::String(patch), _) => return Some(patch.clone()),
        (_, Some(edits)) => edits.iter().map(change).collect::<Option<Vec<_>>>()?.join("@@\n"),
        _ => change(&input)?,
    };
    Some(format!("*** {}\n{edits}", paths.join(", ")))
}

/// `None` for a call that is no edit, or whose input does not say what changed.
pub(super) fn of(call: &ToolCall) -> Option<String> {
    let line = |line: &str| {
        let class = match line.chars().next() {
            Some('+') => "added",
            Some('-') => "removed",
            Some('@' | '*') => "hunk",
            _ => "same",
        };
        format!("<span class=\"{class}\">{}\n</span>", escape(line))
    };
    Some(format!(r#"<pre class="input diff">{}</pre>"#, patch(call)?.lines().map(line).collect::<String>()))
}
