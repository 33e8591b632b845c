//! Finds what the person typed in a command's template, where a client records only the filled-in template.
//!
//! Nothing marks such a prompt, so it counts as one only if it is a document that labels the person's part.

use super::markup::opening_tag;

const HEADINGS: &[&str] = &["user input", "user request", "user's request", "user arguments"];
const TAGS: &[&str] = &["user-input", "user_input", "user-request", "user_request", "user-task"];
/// Where one of these stands unfilled, the person is showing a template and not using it.
const PLACEHOLDERS: &[&str] = &["$ARGUMENTS", "{{args}}", "$@"];

/// `None` if the prompt is no template. The words are empty for a command that was given none.
pub(super) fn typed_into(prompt: &str) -> Option<&str> {
    let words = if opening_tag(prompt).is_some() {
        in_element(prompt)?
    } else if prompt.starts_with('#') || prompt.starts_with("---") {
        under_heading(prompt)?
    } else {
        return None;
    };
    let words = unfenced(words.trim());
    (!PLACEHOLDERS.contains(&words)).then_some(words)
}

fn in_element(prompt: &str) -> Option<&str> {
    TAGS.iter().find_map(|tag| {
        let (_, rest) = prompt.split_once(&format!("\n<{tag}>"))?;
        Some(rest.rsplit_once(&format!("</{tag}>"))?.0)
    })
}

fn is_heading(line: &str) -> bool {
    line.starts_with('#') && line.trim_start_matches('#').starts_with(' ')
}

/// All up to the next heading. If that begins with a fence, it ends with one.
fn under_heading(prompt: &str) -> Option<&str> {
    let is_label = |line: &str| {
        let label = line.trim_matches(['#', ':', ' ', '\r', '\n']);
        is_heading(line) && HEADINGS.iter().any(|known| known.eq_ignore_ascii_case(label))
    };
    let start: usize = prompt.split_inclusive('\n').take_while(|line| !is_label(line)).map(str::len).sum();
    let section = prompt[start..].split_once('\n')?.1.trim_start();
    let mut end = 0;
    let mut last_fence = 0;
    let mut is_fenced = false;
    for line in section.split_inclusive('\n') {
        if !is_fenced && is_heading(line) {
            break;
        }
        end += line.len();
        // What was typed may have fenced blocks of its own.
        if line.trim_start().starts_with("```") {
            is_fenced = !is_fenced;
            last_fence = end;
        }
    }
    Some(&section[..if section.starts_with("```") { last_fence } else { end }])
}

fn unfenced(text: &str) -> &str {
    let inside = text.strip_prefix("```").and_then(|rest| rest.split_once('\n')?.1.strip_suffix("```"));
    inside.map_or(text, |inside| inside.trim_end_matches('`').trim())
}
