//! An edit as a diff, from the input of any agent's tool.

use std::ops::Range;

use imara_diff::{Algorithm, Diff, InternedInput};
use maud::{Markup, html};
use serde_json::Value;
use xscript_agents::{Action, ToolCall};

use super::text::readable;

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
    let (old, new) = match (text(edit, &["unified_diff", "patch", "input"]), text(edit, &["content"])) {
        (Some(diff), _) => return Some(diff.to_owned()),
        (_, Some(content)) if text(edit, &["type"]) == Some("delete") => (content, ""),
        (_, Some(content)) => ("", content),
        _ => (text(edit, &["old_string", "oldText"])?, text(edit, &["new_string", "newText"])?),
    };
    Some(signed_lines(old, new))
}

fn patch(call: &ToolCall) -> Option<String> {
    let (Action::Edit { paths } | Action::Write { paths }) = &call.action else { return None };
    let input = serde_json::from_str(&call.input).unwrap_or_else(|_| Value::from(call.input.as_str()));
    if let Some(changes) = input.get("changes").and_then(Value::as_object) {
        return changes.iter().map(|(path, edit)| Some(format!("*** {path}\n{}", change(edit)?))).collect();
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

/// `None` for a call that is no edit, or whose input does not say what changed.
pub(super) fn of(call: &ToolCall) -> Option<Markup> {
    let class = |line: &str| match line.chars().next() {
        Some('+') => "added",
        Some('-') => "removed",
        Some('@' | '*') => "hunk",
        _ => "same",
    };
    let patch = patch(call)?;
    Some(
        html! { pre.input.diff { @for line in patch.lines() { span.(class(line)) { (readable(line)) "\n" } } } },
    )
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
