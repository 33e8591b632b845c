//! Takes from each event what the index keeps of it: text to search, things to count, and work done.

use std::collections::HashSet;

use xscript_agents::{Action, Body, Event, Relay};
use xscript_store::Hash;

use crate::activity::Tally;
use crate::blocks::Run;
use crate::passages::PER_BLOCK;
use crate::work::WorkReader;
use crate::{Counted, Kind, Passage};

/// Longer prose is a pasted log, and a longer command writes a file. `search --raw` finds the rest.
const LONGEST_PROSE: usize = 256 << 10;
const LONGEST_COMMAND: usize = 2 << 10;
/// Larger runs compress better, take longer to open for one hit, and cost more when one line of them changes.
const SHORTEST_RUN: usize = 16 << 10;
const USUAL_EXCESS: usize = 32 << 10;
const LONGEST_RUN: usize = 128 << 10;
/// What a turn weighs beside its text.
const TURN_BYTES: usize = 256;

#[derive(Default)]
pub(crate) struct Extractor {
    runs: Vec<Run>,
    open: Run,
    /// The weight of the open run.
    open_bytes: usize,
    /// The line with which the open run is to end.
    last_line: Option<u64>,
    /// The weight of all runs.
    pub(crate) bytes: usize,
    /// A command that is run thirty times is worth finding once.
    calls: HashSet<String>,
    work: WorkReader,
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
    // A subagent's task often repeats its parent's whole history.
    let is_relayed = body.relay().is_some_and(|relay| relay != Relay::Task);
    match body {
        Body::Injected { text, .. } if is_relayed => vec![(Kind::Relayed, text)],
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

fn tally_of(event: &Event) -> Option<Tally> {
    let millis = event.time.map(|time| time.as_millisecond());
    let model = event.model.clone();
    if let Body::Usage(usage) = &event.body {
        let digest = u64::from_le_bytes(*Hash::of(usage.response.as_bytes()).0.first_chunk()?);
        return Some(Tally { counted: Some(Counted::Response(usage.tokens)), model, millis, digest });
    }
    let counted = match event.body {
        _ if event.inherited => None,
        Body::Human { .. } => Some(Counted::Human),
        Body::Assistant { .. } => Some(Counted::Assistant),
        _ => Some(Counted::ToolCall),
    };
    Some(Tally { counted, model, millis, digest: event.turn_digest()? })
}

impl Extractor {
    pub(crate) fn add(&mut self, event: Event) {
        if self.last_line.is_some_and(|last| event.line != last) {
            self.end_run();
        }
        self.open.work.extend(self.work.read(&event));
        let tally = tally_of(&event);
        let line = event.line;
        let second = event.time.map(|time| time.as_second());
        let mut weight = TURN_BYTES;
        for (kind, text) in searchable(event.body) {
            let is_call = matches!(kind, Kind::Command | Kind::Paths);
            let text = start_of(text, if kind == Kind::Command { LONGEST_COMMAND } else { LONGEST_PROSE });
            if !text.trim().is_empty() && (!is_call || self.calls.insert(text.clone())) {
                weight += text.len();
                self.add_passage(Passage { line, kind, second, text });
            }
        }
        let Some(tally) = tally else { return };
        self.bytes += TURN_BYTES;
        self.open_bytes += TURN_BYTES;
        // The content picks where a run ends, so that after a change the runs soon fall as they did before.
        let is_picked = (tally.digest >> 8) % (USUAL_EXCESS as u64) < weight as u64;
        if self.open_bytes >= LONGEST_RUN || (self.open_bytes >= SHORTEST_RUN && is_picked) {
            self.last_line = Some(line);
        }
        self.add_tally(tally);
    }

    pub(crate) fn add_passage(&mut self, passage: Passage) {
        if self.open.passages.len() == PER_BLOCK {
            self.end_run();
        }
        self.bytes += passage.text.len();
        self.open_bytes += passage.text.len();
        self.open.passages.push(passage);
    }

    fn add_tally(&mut self, tally: Tally) {
        // Each content block repeats its response's usage, and the last has the final count.
        match self.open.tallies.iter_mut().rev().take(64).find(|earlier| earlier.is_response()) {
            Some(earlier) if tally.is_response() && earlier.digest == tally.digest => *earlier = tally,
            _ => self.open.tallies.push(tally),
        }
    }

    fn end_run(&mut self) {
        if !self.open.passages.is_empty() || !self.open.tallies.is_empty() || !self.open.work.is_empty() {
            self.runs.push(std::mem::take(&mut self.open));
        }
        self.open_bytes = 0;
        self.last_line = None;
    }

    pub(crate) fn finish(mut self) -> Vec<Run> {
        self.open.work.extend(self.work.unsettled());
        self.end_run();
        self.runs
    }
}
