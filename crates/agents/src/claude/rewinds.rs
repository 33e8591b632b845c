//! Finds the branches that rewinding left behind in a Claude Code transcript.
//!
//! Parallel tool calls, hooks and progress records also fork the `parentUuid` tree, so being off the path to
//! the last record proves nothing. A rewind is two *prompts* that follow the same point of the conversation.
//! The one under which the conversation went on last is live.

use std::collections::HashMap;
use std::ops::RangeInclusive;

use super::replay::Replay;
use super::{fields, prompts};
use crate::transcript::content::head_of;
use crate::transcript::history::{History, runs};
use crate::transcript::json::Json;

/// A point of the conversation.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Point {
    Start,
    After(u32),
}

struct Node {
    line: u64,
    parent: Option<u32>,
    /// Where the conversation stands after this record.
    point: Point,
    /// The last record of the conversation at or below this one.
    latest: Option<u32>,
}

#[derive(Default)]
pub(crate) struct Rewinds {
    nodes: Vec<Node>,
    by_uuid: HashMap<u64, u32>,
    /// Each prompt, with the point that it follows.
    prompts: Vec<(u32, Point)>,
    replay: Replay,
}

impl History for Rewinds {
    fn add(&mut self, line: u64, record: Json) {
        let is_copy = self.replay.is_copy(record, record.get("timestamp").time());
        let (uuid, Ok(own)) = (record.get("uuid"), u32::try_from(self.nodes.len())) else { return };
        if !uuid.is_string() {
            return;
        }
        let first = *self.by_uuid.entry(uuid.digest()).or_insert(own);
        if first != own || is_copy {
            // A record that is written again is no rival of its first copy, and shares its fate.
            let parent = (first != own).then_some(first);
            return self.nodes.push(Node { line, parent, point: Point::After(own), latest: None });
        }

        let link = record.get("parentUuid").or(record.get("logicalParentUuid"));
        let parent = self.by_uuid.get(&link.digest()).copied().filter(|parent| *parent < own);
        let before = match parent {
            Some(parent) => self.nodes[parent as usize].point,
            None if is_clearing(record) => Point::After(own),
            None if record.get("parentUuid").raw() == b"null" && !link.exists() => Point::Start,
            // The parent is lost, so nothing is known to follow the same point.
            None => Point::After(u32::MAX - own),
        };
        let is_prompt = record.kind() == "user" && prompts::is_prompt(record, fields::content(record));
        if is_prompt {
            self.prompts.push((own, before));
        }
        let (point, latest) = match is_prompt || moves_on(record, before) {
            true => (Point::After(own), Some(own)),
            false => (before, None),
        };
        self.nodes.push(Node { line, parent, point, latest });
    }

    fn abandoned(mut self: Box<Self>) -> Vec<RangeInclusive<u64>> {
        self.by_uuid = HashMap::new();
        for child in (0..self.nodes.len()).rev() {
            if let Node { parent: Some(parent), latest, .. } = self.nodes[child] {
                let parent = &mut self.nodes[parent as usize];
                parent.latest = parent.latest.max(latest);
            }
        }
        let mut latest_after = HashMap::new();
        for (prompt, point) in &self.prompts {
            let latest = latest_after.entry(*point).or_insert(None);
            *latest = self.nodes[*prompt as usize].latest.max(*latest);
        }
        let mut is_abandoned = vec![false; self.nodes.len()];
        for (prompt, point) in &self.prompts {
            is_abandoned[*prompt as usize] =
                latest_after.get(point) != Some(&self.nodes[*prompt as usize].latest);
        }
        for (child, node) in self.nodes.iter().enumerate() {
            is_abandoned[child] |= node.parent.is_some_and(|parent| is_abandoned[parent as usize]);
        }
        runs(self.nodes.iter().map(|node| node.line).zip(is_abandoned))
    }
}

/// Some clients go on in the same file after clearing the context, with a second root that replaces nothing.
fn is_clearing(record: Json) -> bool {
    record.get("data").or(record.get("attachment")).get("hookName").word() == "SessionStart:clear"
}

/// Whether a record that is no prompt takes the conversation further, unlike the notes around a prompt.
fn moves_on(record: Json, before: Point) -> bool {
    match record.kind() {
        "assistant" => true,
        // Old clients began a new tree after a built-in command such as `/clear`, which is no rewind.
        "user" if before == Point::Start => true,
        "user" => {
            let is_result = fields::content(record).items().any(|block| block.kind() == "tool_result");
            is_result
                || !(record.get("isMeta").is_true() || head_of(fields::content(record)).starts_with('<'))
        }
        _ => record.get("subtype").word() == "compact_boundary",
    }
}
