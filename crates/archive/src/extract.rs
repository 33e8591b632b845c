//! Takes from each event what the catalog keeps of it: text to search, and things to count.

use std::collections::HashSet;

use xscript_agents::{Action, Body, Event};
use xscript_catalog::{Activity, Counted, Findings, Kind, Passage};
use xscript_store::Hash;

/// Longer prose is a pasted log, and a longer command writes a file. `search --raw` finds the rest.
const LONGEST_PROSE: usize = 256 << 10;
const LONGEST_COMMAND: usize = 2 << 10;

#[derive(Default)]
pub(crate) struct Extractor {
    pub(crate) findings: Findings,
    pub(crate) text_bytes: usize,
    wants_turns: bool,
    /// A command that is run thirty times is worth finding once.
    calls: HashSet<String>,
}

/// Cuts at white space, so that no credential is left as a half that the masking would not know.
fn start_of(mut text: String, longest: usize) -> String {
    if text.len() > longest {
        let limit = text.floor_char_boundary(longest);
        let is_gap = |character: char| character.is_whitespace() || !character.is_ascii();
        text.truncate(text[..limit].rfind(is_gap).unwrap_or(0));
        text.shrink_to_fit();
    }
    text
}

fn searchable(body: Body) -> Vec<(Kind, String)> {
    match body {
        Body::Human { text, .. } => vec![(Kind::Human, text)],
        Body::Assistant { text } => vec![(Kind::Assistant, text)],
        Body::ToolCall(call) => match &call.action {
            Action::Plan { text } | Action::Question { text } => vec![(Kind::Plan, text.clone())],
            Action::Shell { command: text }
            | Action::WebSearch { query: text }
            | Action::Fetch { url: text } => vec![(Kind::Command, text.clone())],
            Action::Read { paths } | Action::Edit { paths } | Action::Write { paths } => {
                [(Kind::Paths, paths.join("\n"))]
                    .into_iter()
                    .chain(call.written_plan().map(|plan| (Kind::Plan, plan)))
                    .collect()
            }
            _ => Vec::new(),
        },
        _ => Vec::new(),
    }
}

impl Extractor {
    pub(crate) fn new(wants_turns: bool) -> Extractor {
        Extractor { wants_turns, ..Extractor::default() }
    }

    pub(crate) fn add(&mut self, event: Event) {
        let digest = event.turn_digest();
        if let Some(digest) = digest.filter(|_| self.wants_turns) {
            *self.findings.turns.entry(digest).or_default() += 1;
        }
        self.count(&event, digest);
        let (line, second) = (event.line, event.time.map(|time| time.as_second()));
        for (kind, text) in searchable(event.body) {
            let is_call = matches!(kind, Kind::Command | Kind::Paths);
            let text = start_of(text, if kind == Kind::Command { LONGEST_COMMAND } else { LONGEST_PROSE });
            if !text.trim().is_empty() && (!is_call || self.calls.insert(text.clone())) {
                self.text_bytes += text.len();
                self.findings.passages.push(Passage { line, kind, second, text });
            }
        }
    }

    fn count(&mut self, event: &Event, digest: Option<u64>) {
        let time = event.time.map_or(0, |time| time.as_millisecond().cast_unsigned());
        let turn = digest.filter(|_| !event.inherited).map(|digest| digest ^ time);
        let (counted, key) = match (&event.body, turn) {
            (Body::Human { .. }, Some(key)) => (Counted::Human, key),
            (Body::Assistant { .. }, Some(key)) => (Counted::Assistant, key),
            (Body::ToolCall(_), Some(key)) => (Counted::ToolCall, key),
            (Body::Usage(usage), _) => {
                let [a, b, c, d, e, f, g, h, ..] = Hash::of(usage.response.as_bytes()).0;
                (Counted::Response(usage.tokens), u64::from_le_bytes([a, b, c, d, e, f, g, h]))
            }
            _ => return,
        };
        let activity = Activity {
            counted,
            model: event.model.clone(),
            minute: event.time.map(|time| time.as_second() / 60),
            key,
        };
        // Each content block repeats its response's usage, and the last has the final count.
        let is_response = |it: &&mut Activity| matches!(it.counted, Counted::Response(_));
        match self
            .findings
            .activity
            .iter_mut()
            .rev()
            .take(64)
            .find(is_response)
            .filter(|last| last.key == key)
        {
            Some(last) => *last = activity,
            None => self.findings.activity.push(activity),
        }
    }
}
