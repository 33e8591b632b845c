//! Turns Codex's token counters into the cost of each response.

use serde::{Deserialize, Serialize};

use crate::Tokens;
use crate::transcript::digest::Digest;
use crate::transcript::json::Json;
use crate::transcript::recorder::Recorder;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(super) struct Counters {
    total: Tokens,
    /// Whether the client writes a record for each response, which the running total only repeats.
    has_records: bool,
}

impl Counters {
    pub fn response(&mut self, record: Json, recorder: &mut Recorder) {
        let response = record.get("response_id").word();
        if !response.is_empty() {
            self.has_records = true;
            recorder.model(record.get("model"));
            recorder.usage(response, tokens(record.get("usage")));
        }
    }

    pub fn running_total(&mut self, info: Json, root: u64, recorder: &mut Recorder) {
        if !info.get("total_token_usage").exists() {
            return;
        }
        let total = tokens(info.get("total_token_usage"));
        let before = std::mem::replace(&mut self.total, total);
        // A rollout that continues another starts by repeating the total that it inherits.
        let summary = recorder.summary();
        let has_answered = summary.assistant_turns + summary.tool_calls > 0;
        let is_carried = summary.base.is_some() && before == Tokens::default() && !has_answered;
        if self.has_records || is_carried || total == before {
            return;
        }
        let last = info.get("last_token_usage");
        // Growth also covers a record that was lost, but means nothing at the start or after a reset.
        let is_continued = before != Tokens::default() && before.since(total) == Tokens::default();
        let cost = if is_continued || !last.exists() { total.since(before) } else { tokens(last) };
        let response = Digest::of(root.to_le_bytes()).and_tokens(total).finish();
        recorder.usage(&format!("codex-{response:016x}"), cost);
    }
}

/// Codex counts cached input as input too.
fn tokens(usage: Json) -> Tokens {
    let cache_read = usage.get("cached_input_tokens").count();
    let cache_write = usage.get("cache_write_input_tokens").count();
    let input = usage.get("input_tokens").count().saturating_sub(cache_read + cache_write);
    Tokens { input, cache_write, cache_read, output: usage.get("output_tokens").count() }
}
