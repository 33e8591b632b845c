//! The edits and commits that events tell of, in the form that the index keeps.

use serde::Serialize;
use xscript_agents::{Action, Body, Event, Outcome, ToolCall};

/// With fewer characters than this beside its white space, a line could be anybody's.
const SHORTEST_LINE: usize = 8;
const LONGEST_MESSAGE: usize = 240;
const MOST_COMMITS: usize = 20;
const LONGEST_PATH: usize = 1024;

/// Stands for a line of code, however it is indented or aligned.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
pub struct LineDigest(pub(crate) u32);

impl LineDigest {
    /// `None` for a line that says too little to tell who wrote it.
    pub fn of(line: &str) -> Option<LineDigest> {
        let solid = || line.trim_start_matches('\u{feff}').bytes().filter(|byte| !byte.is_ascii_whitespace());
        // 32-bit FNV-1a. It is only ever compared with those of one file's lines.
        let digest =
            solid().fold(0x811c_9dc5_u32, |hash, byte| (hash ^ u32::from(byte)).wrapping_mul(0x100_0193));
        (solid().count() >= SHORTEST_LINE && line.contains(char::is_alphanumeric))
            .then_some(LineDigest(digest))
    }
}

#[derive(Debug, Serialize)]
pub(crate) enum Deed {
    Edit { path: String, added: Vec<LineDigest>, removed: Vec<LineDigest> },
    Commit { hash: Option<String>, text: String },
    Failure,
}

#[derive(Debug, Serialize)]
pub(crate) struct Work {
    /// It is not part of a block's digest, which must stay the same when lines before it go.
    #[serde(skip)]
    pub(crate) line: u64,
    pub(crate) second: Option<i64>,
    pub(crate) call: String,
    pub(crate) deed: Deed,
}

/// The last part of a path from any system, in lower case.
pub fn file_name(path: &str) -> String {
    path.rsplit(['/', '\\']).next().unwrap_or(path).to_lowercase()
}

fn digests(lines: &[String]) -> Vec<LineDigest> {
    let mut digests: Vec<LineDigest> = lines.iter().filter_map(|line| LineDigest::of(line)).collect();
    digests.sort_unstable();
    digests.dedup();
    digests
}

/// Cuts at white space, so that no credential is left as a half that the masking would not know.
fn start_of(text: &str) -> String {
    let limit = text.floor_char_boundary(LONGEST_MESSAGE);
    let end = if limit < text.len() { text[..limit].rfind(char::is_whitespace).unwrap_or(0) } else { limit };
    text[..end].to_owned()
}

/// Whether this is a file for `git commit -F`.
fn is_message(path: &str) -> bool {
    let name = file_name(path);
    let is_text = name.ends_with(".txt") || !name.contains('.');
    is_text && ["msg", "message", "commit"].iter().any(|word| name.contains(word))
}

fn of_call(call: &ToolCall) -> Vec<Deed> {
    let mut deeds = Vec::new();
    for change in call.changes().into_iter().filter(|change| change.path.len() <= LONGEST_PATH) {
        if let Some(subject) = change.added.first().filter(|_| is_message(&change.path)) {
            deeds.push(Deed::Commit { hash: None, text: start_of(subject) });
        }
        deeds.push(Deed::Edit {
            added: digests(&change.added),
            removed: digests(&change.removed),
            path: change.path,
        });
    }
    if let Action::Shell { command } = &call.action
        && call.action.may_commit()
    {
        let messages = command.match_indices(" commit ").map(|(start, _)| start_of(&command[start..]));
        deeds.extend(messages.take(MOST_COMMITS).map(|text| Deed::Commit { hash: None, text }));
    }
    deeds
}

/// Reads `[main 3f602d1] Subject`, with which git reports a commit.
fn reported_commit(line: &str) -> Option<Deed> {
    let (label, subject) = line.trim_start().strip_prefix('[')?.split_once("] ")?;
    let (_, hash) = label.rsplit_once(' ')?;
    let is_hash = (7..=64).contains(&hash.len()) && hash.bytes().all(|byte| byte.is_ascii_hexdigit());
    is_hash.then(|| Deed::Commit { hash: Some(hash.to_lowercase()), text: start_of(subject.trim_end()) })
}

pub(crate) fn work_in(event: &Event) -> Vec<Work> {
    let (call, deeds) = match &event.body {
        _ if event.inherited => return Vec::new(),
        Body::ToolCall(call) => (&call.id, of_call(call)),
        Body::ToolResult(result) => {
            let commits: Vec<Deed> =
                result.text.lines().filter_map(reported_commit).take(MOST_COMMITS).collect();
            // A command can commit and then fail to push.
            let has_failed =
                matches!(result.outcome, Outcome::Error | Outcome::Refused) && commits.is_empty();
            (&result.call, if has_failed && !result.call.is_empty() { vec![Deed::Failure] } else { commits })
        }
        _ => return Vec::new(),
    };
    let second = event.time.map(|time| time.as_second());
    deeds.into_iter().map(|deed| Work { line: event.line, second, call: call.clone(), deed }).collect()
}
