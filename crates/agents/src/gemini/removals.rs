//! Finds the messages that Gemini CLI took out of the conversation.
//!
//! It also takes out its own context, a refused call, and the turns that it has compressed. Nobody took those back,
//! so they stay live.

use std::collections::HashMap;
use std::ops::RangeInclusive;

use super::message::{is_context, is_refusal, is_summary};
use crate::transcript::history::{History, runs};
use crate::transcript::json::Json;

#[derive(Default)]
struct Message {
    is_removed: bool,
    stays: bool,
}

#[derive(Default)]
pub(crate) struct Removals {
    messages: Vec<Message>,
    by_id: HashMap<u64, usize>,
    /// The messages that no rewind has dropped, in order.
    live: Vec<usize>,
    /// Each line that holds a message, and which.
    lines: Vec<(u64, usize)>,
    is_compressing: bool,
}

impl History for Removals {
    fn add(&mut self, line: u64, record: Json) {
        if record.get("id").is_string() {
            let index = *self.by_id.entry(record.get("id").digest()).or_insert(self.messages.len());
            if index == self.messages.len() {
                self.messages.push(Message::default());
                self.live.push(index);
            }
            self.messages[index].stays |= is_context(record);
            self.messages[index].stays |= record.get("toolCalls").items().any(is_refusal);
            self.lines.push((line, index));
            self.is_compressing |= is_summary(record);
            return;
        }
        let find = |id: Json| self.by_id.get(&id.digest()).copied();
        if let Some(first) = find(record.get("$rewindTo")) {
            let kept = self.live.partition_point(|index| *index < first);
            self.live.drain(kept..).for_each(|index| self.messages[index].is_removed = true);
        }
        if !std::mem::take(&mut self.is_compressing) {
            let removed = record.get("$patch").get("removeIds").items().filter_map(find);
            removed.for_each(|index| self.messages[index].is_removed = true);
        }
    }

    fn abandoned(self: Box<Self>) -> Vec<RangeInclusive<u64>> {
        let is_abandoned = |message: &Message| message.is_removed && !message.stays;
        runs(self.lines.iter().map(|&(line, index)| (line, is_abandoned(&self.messages[index]))))
    }
}
