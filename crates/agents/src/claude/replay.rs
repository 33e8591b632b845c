//! Notices when Claude Code writes the conversation into its transcript a second time.
//!
//! Some clients do so on resuming. The copies may have new uuids, but keep their times.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::fields::content;
use crate::transcript::content::head_of;
use crate::transcript::digest::Digest;
use crate::transcript::json::Json;

/// A message with which a copy could begin.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
struct Opening {
    time: Timestamp,
    digest: u64,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(super) struct Replay {
    first_message: Option<Opening>,
    last_compaction: Option<Opening>,
    /// The time of the latest message.
    latest: Option<Timestamp>,
    is_running: bool,
}

impl Replay {
    /// To be asked once of every record, in order.
    pub fn is_copy(&mut self, record: Json, time: Option<Timestamp>) -> bool {
        let (kind @ ("user" | "assistant" | "attachment" | "system"), Some(time)) = (record.kind(), time)
        else {
            return false;
        };
        // A copy may give each block a record of its own.
        let digest = || Digest::of(head_of(content(record).items().next().unwrap_or_default())).finish();
        let mut openings = self.first_message.iter().chain(&self.last_compaction);
        self.is_running |= kind == "user"
            && Some(time) < self.latest
            && openings.any(|opening| opening.time == time && opening.digest == digest());
        if matches!(kind, "attachment" | "system") {
            return self.is_running && Some(time) <= self.latest;
        }

        self.is_running &= Some(time) <= self.latest;
        self.latest = self.latest.max(Some(time));
        if self.first_message.is_none() {
            self.first_message = Some(Opening { time, digest: digest() });
        } else if record.get("isCompactSummary").is_true() {
            self.last_compaction = Some(Opening { time, digest: digest() });
        }
        self.is_running
    }
}
