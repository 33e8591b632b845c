//! Finds what the person typed in a command's template, where a client records only the filled-in template.
//!
//! People write headings and tags too. So a slot counts only where its place and both of its ends are plain.

use std::ops::Range;

use super::markup::opening_tag;

/// How every command of Spec Kit begins.
const FENCED_OPENING: &str = "## User Input\n\n```text\n";
const LAST_HEADING: &str = "\n## User request\n";
const LAST_TAGS: &[&str] = &["user-request", "user_request", "user-task"];
/// Where one of these stands unfilled, the person is showing a template and not using it.
const PLACEHOLDERS: &[&str] = &["$ARGUMENTS", "{{args}}", "$@"];

/// Where the person's words are. `None` if the prompt is no template.
pub(super) fn slot(prompt: &str) -> Option<Range<usize>> {
    let slot = if prompt.starts_with(FENCED_OPENING) {
        in_first_fence(prompt)?
    } else if opening_tag(prompt).is_some() {
        in_last_element(prompt)?
    } else if prompt.starts_with("# ") {
        under_last_heading(prompt)?
    } else {
        return None;
    };
    let words = prompt.get(slot.clone())?.trim();
    (!PLACEHOLDERS.contains(&words)).then_some(slot)
}

/// What was typed may have fences and headings, so the end is told by the line that says to consider it.
fn in_first_fence(prompt: &str) -> Option<Range<usize>> {
    let (end, _) = prompt.rmatch_indices("\n```\n").find(|(at, fence)| {
        let next = prompt[at + fence.len()..].trim_start().lines().next().unwrap_or_default();
        next.to_ascii_lowercase().contains("consider ")
    })?;
    Some(FENCED_OPENING.len()..end)
}

fn in_last_element(prompt: &str) -> Option<Range<usize>> {
    LAST_TAGS.iter().find_map(|tag| {
        let before_end = prompt.strip_suffix(&format!("</{tag}>"))?;
        let opening = format!("\n<{tag}>");
        Some(before_end.find(&opening)? + opening.len()..before_end.len())
    })
}

fn under_last_heading(prompt: &str) -> Option<Range<usize>> {
    let (_, words) = prompt.split_once(LAST_HEADING)?;
    let is_last = !words.lines().any(|line| line.starts_with('#'));
    is_last.then_some(prompt.len() - words.len()..prompt.len())
}
