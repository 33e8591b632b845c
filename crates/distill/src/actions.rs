//! Reduces tool calls to what was done. Of their output, only addresses and commits are kept.

use std::sync::LazyLock;

use regex::Regex;
use xscript_query::{Action, Outcome, ToolCall, ToolResult};

use crate::item::{Deed, Place, Verb};

const LONGEST_TARGET: usize = 140;
const MOST_RESULTS: usize = 10;

static ADDRESS: LazyLock<Option<Regex>> =
    LazyLock::new(|| Regex::new(r#"https?://[^\s"'<>\\)\]]{1,300}"#).ok());
/// What `git commit` prints first: `[main 3f602d1] Subject`.
static COMMIT: LazyLock<Option<Regex>> =
    LazyLock::new(|| Regex::new(r"\[[^\]\n]{1,200} ([0-9a-f]{7,40})\] (.{1,100})").ok());

fn cut(text: &str, longest: usize, is_unbreakable: fn(char) -> bool) -> String {
    let mut line = text.split_whitespace().take(longest).collect::<Vec<_>>().join(" ");
    if line.len() > longest {
        let start = &line[..line.floor_char_boundary(longest.saturating_sub('…'.len_utf8()))];
        let space = start.rfind(' ').filter(|&space| space > start.len() / 2);
        line.truncate(space.unwrap_or(start.trim_end_matches(is_unbreakable).len()));
        line.push('…');
    }
    line
}

/// For a distillate: on one line, and cut at a space if it is long and has one.
pub(crate) fn abridged(text: &str, longest: usize) -> String {
    cut(text, longest, |_| false)
}

/// For a page, which may be scrubbed afterwards: half of an address or a name would not be known for one.
pub(crate) fn clipped(text: &str, longest: usize) -> String {
    // The scripts from there on have no spaces, and are in no address.
    cut(text, longest, |it| (it.is_alphanumeric() && it < '\u{2e80}') || "@._%+-".contains(it))
}

fn relative(path: &str, cwd: &str) -> String {
    let below =
        path.strip_prefix(cwd).and_then(|rest| rest.strip_prefix(['/', '\\'])).filter(|_| !cwd.is_empty());
    abridged(below.unwrap_or(path), 2 * LONGEST_TARGET)
}

/// Models start many commands by entering the folder that they are in.
fn without_cd(command: &str) -> &str {
    let rest = command.strip_prefix("cd ").and_then(|rest| rest.split_once(" && "));
    rest.filter(|(folder, _)| !folder.contains(['\n', ';', '|'])).map_or(command, |(_, rest)| rest)
}

/// A plan that Claude Code wrote to a file, which it does not repeat when it asks for approval.
pub(crate) fn plan_in(call: &ToolCall) -> Option<String> {
    match &call.action {
        Action::Plan { text } => Some(text.clone()).filter(|text| !text.trim().is_empty()),
        _ => call.written_plan(),
    }
}

pub(crate) fn deeds(call: &ToolCall, result: Option<&ToolResult>, place: &Place, cwd: &str) -> Vec<Deed> {
    let output = result.map_or("", |result| &result.text);
    let mut results: Vec<String> = Vec::new();
    let (verb, targets) = match &call.action {
        Action::Shell { command } => {
            if command.contains("git") {
                let commits = COMMIT.iter().flat_map(|regex| regex.captures_iter(output)).take(MOST_RESULTS);
                results.extend(commits.map(|commit| format!("{} {}", &commit[1], commit[2].trim_end())));
            }
            (Verb::Ran, vec![abridged(without_cd(command), LONGEST_TARGET)])
        }
        Action::WebSearch { query } => {
            for found in ADDRESS.iter().flat_map(|regex| regex.find_iter(output)) {
                let address = found.as_str().trim_end_matches(['.', ',']);
                if results.len() < MOST_RESULTS && !results.iter().any(|known| known == address) {
                    results.push(address.to_owned());
                }
            }
            (Verb::SearchedWeb, vec![abridged(query, 4 * LONGEST_TARGET)])
        }
        Action::Read { paths } => (Verb::Read, paths.iter().map(|path| relative(path, cwd)).collect()),
        Action::Edit { paths } => (Verb::Edited, paths.iter().map(|path| relative(path, cwd)).collect()),
        Action::Write { paths } => (Verb::Wrote, paths.iter().map(|path| relative(path, cwd)).collect()),
        Action::Search { pattern, .. } if !pattern.is_empty() => {
            (Verb::Searched, vec![abridged(pattern, LONGEST_TARGET)])
        }
        Action::Fetch { url } => (Verb::Fetched, vec![abridged(url, 4 * LONGEST_TARGET)]),
        Action::Subagent { task } => (Verb::Delegated, vec![abridged(task, LONGEST_TARGET)]),
        _ => (Verb::Used, vec![abridged(&call.tool, LONGEST_TARGET)]),
    };
    let outcome = result.map_or(Outcome::Unknown, |result| result.outcome);
    let failed = u64::from(outcome == Outcome::Error);
    let deed = |target| Deed {
        verb,
        target,
        times: 1,
        failed,
        results: results.clone(),
        outcome,
        place: place.clone(),
    };
    targets.into_iter().map(deed).collect()
}

/// Adds a deed to a log, as a repeat if it is one.
pub(crate) fn tally(log: &mut Vec<Deed>, mut deed: Deed) {
    // Looking only so far back keeps a session of nothing but calls linear.
    match log.iter_mut().rev().take(200).find(|known| known.verb == deed.verb && known.target == deed.target)
    {
        Some(known) => {
            deed.results.retain(|result| !known.results.contains(result));
            known.results.extend(deed.results);
            (known.times, known.failed) = (known.times + deed.times, known.failed + deed.failed);
            (known.outcome, known.place) = (deed.outcome, deed.place);
        }
        None => log.push(deed),
    }
}
