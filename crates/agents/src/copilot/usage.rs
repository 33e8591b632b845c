//! What a session of Copilot CLI cost. Older releases tell that only when they shut down.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::Tokens;
use crate::transcript::json::Json;
use crate::transcript::recorder::{LONGEST_MODEL, Recorder};

const MOST_MODELS: usize = 16;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(super) struct Costs {
    /// What the last shutdown gave for each model.
    totals: BTreeMap<String, Tokens>,
    /// And for all of them.
    requests: u64,
    replies_since: u64,
    /// Whether each response since then has had a record of its own.
    is_itemised: bool,
}

/// Its input includes what was cached, and its output the reasoning.
fn tokens(usage: Json) -> Tokens {
    let (cache_read, cache_write) =
        (usage.get("cacheReadTokens").count(), usage.get("cacheWriteTokens").count());
    let input = usage.get("inputTokens").count().saturating_sub(cache_read + cache_write);
    Tokens { input, cache_write, cache_read, output: usage.get("outputTokens").count() }
}

impl Costs {
    pub fn reply(&mut self) {
        self.replies_since += 1;
    }

    pub fn response(&mut self, record: Json, recorder: &mut Recorder) {
        self.is_itemised = true;
        let usage = record.get("data").get("usage");
        recorder.usage_of(usage.get("model").label(), record.get("id").word(), tokens(usage));
    }

    pub fn shutdown(&mut self, record: Json, recorder: &mut Recorder) {
        let mut now = Costs::default();
        for metrics in record.get("data").get("modelMetrics").members().take(MOST_MODELS) {
            now.totals
                .insert(metrics.key().chars().take(LONGEST_MODEL).collect(), tokens(metrics.get("usage")));
            now.requests += metrics.get("requests").get("count").count();
        }
        if now.totals.is_empty() {
            return;
        }
        if !self.runs_on_in(&now) {
            self.totals.clear();
        }
        if !self.is_itemised {
            for (model, total) in &now.totals {
                let added = total.since(self.totals.get(model).copied().unwrap_or_default());
                let response = format!("{}/{model}", record.get("id").word());
                recorder.usage_of(Some(model.clone()), &response, added);
            }
        }
        *self = now;
    }

    /// Some releases count on across a resume, and others begin again. Those count about one request for each reply since.
    fn runs_on_in(&self, now: &Costs) -> bool {
        let has_grown = |(model, before): (&String, &Tokens)| {
            now.totals.get(model).is_some_and(|total| before.since(*total) == Tokens::default())
        };
        let has_earlier_requests =
            now.requests == 0 || now.requests >= self.replies_since + self.requests.div_ceil(2);
        self.totals.iter().all(has_grown) && has_earlier_requests
    }
}
