//! The edits and commits that events tell of, in the form that the index keeps.

use std::collections::BTreeMap;

use serde::Serialize;
use xscript_agents::{Action, Body, Event, Outcome, ToolCall, ToolResult};

/// With fewer characters than this beside its white space, a line could be anybody's.
const SHORTEST_LINE: usize = 8;
const LONGEST_MESSAGE: usize = 240;
const MOST_COMMITS: usize = 20;
const LONGEST_PATH: usize = 1024;

/// Stands for a line of code, however a formatter has indented it, quoted its strings or ended it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
pub struct LineDigest(pub(crate) u32);

impl LineDigest {
    /// `None` for a line that says too little to tell who wrote it.
    pub fn of(line: &str) -> Option<LineDigest> {
        let bytes = line.trim_start_matches('\u{feff}').trim_end().trim_end_matches([';', ',']).bytes();
        let solid = || bytes.clone().filter(|byte| !byte.is_ascii_whitespace() && !b"'\"".contains(byte));
        // 32-bit FNV-1a. It is only ever compared with those of one file's lines.
        let digest =
            solid().fold(0x811c_9dc5_u32, |hash, byte| (hash ^ u32::from(byte)).wrapping_mul(0x100_0193));
        (solid().nth(SHORTEST_LINE - 1).is_some() && line.contains(char::is_alphanumeric))
            .then_some(LineDigest(digest))
    }
}

#[derive(Debug, Serialize)]
pub(crate) enum Deed {
    Edit {
        path: String,
        added: Vec<LineDigest>,
        removed: Vec<LineDigest>,
    },
    Commit {
        hash: Option<String>,
        text: String,
    },
    /// A call has this id from here on. Some models number their calls afresh in each reply.
    Began,
    Failed,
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

pub(crate) struct Reported {
    pub(crate) hash: String,
    pub(crate) subject: String,
}

/// Reads each `[main 3f602d1] Subject`, with which git reports a commit.
pub(crate) fn reported_commits(output: &str) -> impl Iterator<Item = Reported> {
    output.lines().filter_map(reported_commit).take(MOST_COMMITS)
}

fn reported_commit(line: &str) -> Option<Reported> {
    // Gemini CLI puts this before the first line of what a command printed.
    let line = line.trim_start().trim_start_matches("Output: ");
    let (label, subject) = line.strip_prefix('[')?.split_once("] ")?;
    let (_, hash) = label.rsplit_once(' ')?;
    let is_hash = (7..=64).contains(&hash.len()) && hash.bytes().all(|byte| byte.is_ascii_hexdigit());
    is_hash.then(|| Reported { hash: hash.to_lowercase(), subject: start_of(subject.trim_end()) })
}

#[derive(Clone, Copy, PartialEq)]
enum Call {
    Working,
    /// It does neither, and a failure may yet be reported: Copilot reports a refusal twice.
    Unsettled,
    Succeeded,
}

/// Reads a stretch of a transcript. A call and its result may be in different stretches.
#[derive(Default)]
pub(crate) struct WorkReader {
    /// The last with each id.
    calls: BTreeMap<String, Call>,
    line: u64,
}

impl WorkReader {
    fn of_call(&mut self, call: &ToolCall) -> Vec<Deed> {
        let mut deeds = of_call(call);
        if deeds.is_empty() {
            self.calls.insert(call.id.clone(), Call::Unsettled);
        } else {
            self.calls.insert(call.id.clone(), Call::Working);
            deeds.push(Deed::Began);
        }
        deeds
    }

    fn of_result(&mut self, result: &ToolResult) -> Vec<Deed> {
        let deed = |it: Reported| Deed::Commit { hash: Some(it.hash), text: it.subject };
        let commits: Vec<Deed> = reported_commits(&result.text).map(deed).collect();
        // A command can commit and then fail to push.
        let has_failed = matches!(result.outcome, Outcome::Error | Outcome::Refused) && commits.is_empty();
        if let Some(call @ (Call::Unsettled | Call::Succeeded)) = self.calls.get_mut(&result.call) {
            *call = if has_failed { Call::Unsettled } else { Call::Succeeded };
            return commits;
        }
        if has_failed && !result.call.is_empty() { vec![Deed::Failed] } else { commits }
    }

    pub(crate) fn read(&mut self, event: &Event) -> Vec<Work> {
        self.line = event.line;
        let (call, deeds) = match &event.body {
            _ if event.inherited => return Vec::new(),
            Body::ToolCall(call) => (&call.id, self.of_call(call)),
            Body::ToolResult(result) => (&result.call, self.of_result(result)),
            _ => return Vec::new(),
        };
        let second = event.time.map(|time| time.as_second());
        deeds.into_iter().map(|deed| Work { line: event.line, second, call: call.clone(), deed }).collect()
    }

    /// For the end of the stretch: if one of these fails in the next, no earlier call with its id must be blamed.
    pub(crate) fn unsettled(&self) -> impl Iterator<Item = Work> {
        let calls = self.calls.iter().filter(|(_, call)| **call == Call::Unsettled);
        calls.map(|(id, _)| Work { line: self.line, second: None, call: id.clone(), deed: Deed::Began })
    }
}
