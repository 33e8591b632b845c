//! An edit as a diff.

use maud::{Markup, html};
use xscript_agents::ToolCall;

use super::text::readable;

/// `None` for a call that is no edit, or whose input does not say what changed.
pub(super) fn of(call: &ToolCall) -> Option<Markup> {
    let class = |line: &str| match line.chars().next() {
        Some('+') => "added",
        Some('-') => "removed",
        Some('@' | '*') => "hunk",
        _ => "same",
    };
    let patch = call.patch()?;
    Some(
        html! { pre.input.diff tabindex="0" { @for line in patch.lines() { span.(class(line)) { (readable(line)) "\n" } } } },
    )
}
