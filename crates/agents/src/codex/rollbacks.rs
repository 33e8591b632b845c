//! Finds the turns that `thread_rolled_back` took out of a Codex rollout.

use std::ops::RangeInclusive;

use super::prompts::{self, Part};
use crate::transcript::history::History;
use crate::transcript::json::Json;

#[derive(Default)]
pub(crate) struct Rollbacks {
    /// The first line of each turn that is still live.
    turns: Vec<u64>,
    abandoned: Vec<RangeInclusive<u64>>,
}

impl History for Rollbacks {
    fn add(&mut self, line: u64, record: Json) {
        let payload = record.get("payload");
        match payload.kind() {
            "message" if is_prompt(payload) => self.turns.push(line),
            "thread_rolled_back" => {
                let count = usize::try_from(payload.get("num_turns").count()).unwrap_or(usize::MAX);
                if let Some(start) = self.turns.drain(self.turns.len().saturating_sub(count)..).next() {
                    self.abandoned.truncate(self.abandoned.partition_point(|lines| *lines.start() < start));
                    self.abandoned.push(start..=line);
                }
            }
            _ => {}
        }
    }

    fn abandoned(self: Box<Self>) -> Vec<RangeInclusive<u64>> {
        self.abandoned
    }
}

fn is_prompt(message: Json) -> bool {
    message.get("role").word() == "user" && prompts::parts(message).any(|(_, part)| part == Part::Typed)
}
