//! What an edit changes, from the input of any agent's tool.

use std::ops::Range;

use imara_diff::{Algorithm, Diff, InternedInput};
use serde_json::Value;

use super::{Action, ToolCall, heredoc};

/// A diff can take time for each pair of an old and a new line. Beyond this, all of both are shown.
const MOST_PAIRS: usize = 4000 * 4000;

fn text<'a>(value: &'a Value, names: &[&str]) -> Option<&'a str> {
    names.iter().find_map(|name| value.get(name)?.as_str())
}

fn signed_lines(old: &str, new: &str) -> String {
    if old.lines().count().saturating_mul(new.lines().count()) > MOST_PAIRS {
        return signed_lines(old, "") + &signed_lines("", new);
    }
    let mut input = InternedInput::default();
    input.update_before(old.lines());
    input.update_after(new.lines());
    let (diff, mut text, mut shown) = (Diff::compute(Algorithm::Myers, &input), String::new(), 0);
    let mut push = |sign, lines: &[_], range: Range<u32>| {
        let lines = lines.get(range.start as usize..range.end as usize).unwrap_or_default();
        lines.iter().for_each(|&line| text.extend([sign, input.interner[line], "\n"]));
    };
    for hunk in diff.hunks() {
        push(" ", &input.after, shown..hunk.after.start);
        shown = hunk.after.end;
        push("-", &input.before, hunk.before);
        push("+", &input.after, hunk.after);
    }
    push(" ", &input.after, shown..input.after.len() as u32);
    text
}

/// The lines of one replacement or one new file, each starting with its sign.
fn change(edit: &Value) -> Option<String> {
    let (old, new) = match (
        text(edit, &["unified_diff", "patch", "patchText", "input"]),
        text(edit, &["content", "file_text"]),
    ) {
        (Some(diff), _) => return Some(diff.to_owned()),
        (_, Some(content)) if text(edit, &["type"]) == Some("delete") => (content, ""),
        (_, Some(content)) => ("", content),
        _ => (
            text(edit, &["old_string", "oldText", "oldString", "old_str"])?,
            text(edit, &["new_string", "newText", "newString", "new_str"])?,
        ),
    };
    Some(signed_lines(old, new))
}

/// The lines that a call adds to one file, and takes from it.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct FileChange {
    /// As the agent wrote it.
    pub path: String,
    pub added: Vec<String>,
    pub removed: Vec<String>,
}

fn changes_in(patch: &str) -> Vec<FileChange> {
    let mut changes: Vec<FileChange> = Vec::new();
    for line in patch.lines() {
        if let Some(header) = line.strip_prefix("*** ") {
            let path = match header.split_once(": ") {
                _ if matches!(header, "Begin Patch" | "End Patch" | "End of File") => continue,
                Some(("Add File" | "Update File" | "Delete File" | "Move to", path)) => path,
                _ => header,
            };
            changes.push(FileChange { path: path.trim().to_owned(), ..FileChange::default() });
        } else if let Some(change) = changes.last_mut() {
            change.added.extend(line.strip_prefix('+').map(str::to_owned));
            change.removed.extend(line.strip_prefix('-').map(str::to_owned));
        }
    }
    changes
}

impl ToolCall {
    /// A diff with a line `*** PATH` for each file. `None` if it is no edit, or its input does not say what changed.
    #[doc(hidden)]
    pub fn patch(&self) -> Option<String> {
        let (Action::Edit { paths } | Action::Write { paths }) = &self.action else { return None };
        let input = serde_json::from_str(&self.input).unwrap_or_else(|_| Value::from(self.input.as_str()));
        if let Some(changes) = input.get("changes").and_then(Value::as_object) {
            return changes
                .iter()
                .map(|(path, edit)| Some(format!("*** {path}\n{}", change(edit)?)))
                .collect();
        }
        let command = input.get("command").or(input.get("cmd"));
        if let Some(script) =
            command.and_then(|it| it.as_array().map_or(Some(it), |words| words.last())?.as_str())
        {
            return script.find("*** Begin Patch").map(|start| script[start..].to_owned());
        }
        let edits = match (&input, input.get("edits").and_then(Value::as_array)) {
            (Value::String(patch), _) => return Some(patch.clone()),
            (_, Some(edits)) => edits.iter().map(change).collect::<Option<Vec<_>>>()?.join("@@\n"),
            _ => change(&input)?,
        };
        Some(format!("*** {}\n{edits}", paths.join(", ")))
    }

    /// What it does to each file, as far as its input says.
    #[doc(hidden)]
    pub fn changes(&self) -> Vec<FileChange> {
        match &self.action {
            Action::Shell { command } => match command.find("*** Begin Patch") {
                Some(start) => changes_in(&command[start..]),
                None => heredoc::files_written(command),
            },
            Action::Edit { paths } | Action::Write { paths } => match self.patch() {
                Some(patch) => changes_in(&patch),
                None => paths
                    .iter()
                    .map(|path| FileChange { path: path.clone(), ..FileChange::default() })
                    .collect(),
            },
            _ => Vec::new(),
        }
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn every_line_is_shown_once_with_its_sign() {
        assert_eq!(super::signed_lines("a\nb\nc\nd\ne", "a\nB\nc\ne\nf\n"), " a\n-b\n+B\n c\n-d\n e\n+f\n");
        assert_eq!(super::signed_lines("a\nb", "b"), "-a\n b\n");
        assert_eq!(super::signed_lines("", "a"), "+a\n");
        let long = "a\n".repeat(5000);
        assert_eq!(super::signed_lines(&long, &long), "-a\n".repeat(5000) + &"+a\n".repeat(5000));
    }
}
