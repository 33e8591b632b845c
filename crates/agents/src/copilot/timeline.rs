//! The one document that was a session before release 0.0.342. Resuming it copied it whole into an event.
//!
//! Its `timeline` is what was on the screen. Its `chatMessages` say the same, with the client's additions.

use serde::{Deserialize, Serialize};

use super::question::{ASKING_TOOL, answer};
use crate::transcript::digest::Digest;
use crate::transcript::json::Json;
use crate::transcript::recorder::Recorder;
use crate::{Outcome, Via};

pub(super) const IMPORT: &str = "session.import_legacy";
const MEMBERS: &[&str] = &["sessionId", "startTime", "selectedModel", "chatMessages", "timeline"];
const MOST_REQUESTED: usize = 16;

/// Whether it is the document or some of its members, and not one of its messages or entries.
pub(super) fn is_document(record: Json) -> bool {
    record.kind().is_empty() && MEMBERS.iter().any(|name| record.get(name).exists())
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(super) struct Timeline {
    /// The digests of the last calls that had an entry before they ended.
    requested: Vec<u64>,
}

impl Timeline {
    /// The whole document, or one of the members, messages and entries that an indented one is cut into.
    pub fn read(&mut self, record: Json, recorder: &mut Recorder) {
        if record.get("role").is_string() {
            return;
        }
        if !is_document(record) {
            return self.entry(record, recorder);
        }
        recorder.standing().has_header |= record.get("sessionId").is_string();
        recorder.model(record.get("selectedModel"));
        for entry in record.get("timeline").items() {
            recorder.time = entry.get("timestamp").time();
            self.entry(entry, recorder);
        }
        // The document is known, whatever it holds.
        recorder.is_unknown = false;
    }

    fn entry(&mut self, entry: Json, recorder: &mut Recorder) {
        match entry.kind() {
            "user" => recorder.human(&entry.get("text").text(), Via::Prompt),
            "copilot" => recorder.assistant(&entry.get("text").text()),
            kind @ ("info" | "error") => recorder.injected_content(kind, entry.get("text")),
            "tool_call_requested" => self.call(entry, recorder),
            "tool_call_completed" => {
                self.call(entry, recorder);
                let call = entry.get("callId").word();
                result(call, entry.get("result"), recorder);
                if entry.get("name").word() == ASKING_TOOL {
                    answer(call, &entry.get("result").get("log").text(), recorder);
                }
            }
            _ => recorder.unknown(),
        }
    }

    fn call(&mut self, entry: Json, recorder: &mut Recorder) {
        let (id, input) = (entry.get("callId"), entry.get("arguments"));
        let digest = Digest::of(id.word()).finish();
        if !self.requested.contains(&digest) {
            self.requested.truncate(MOST_REQUESTED);
            self.requested.insert(0, digest);
            recorder.plain_call(id, entry.get("name").word(), input);
        }
    }
}

fn result(call: &str, result: Json, recorder: &mut Recorder) {
    let text = || result.get("log").text();
    match result.kind() {
        "success" => recorder.result(call, Outcome::Ok, None, text),
        "rejected" => recorder.result(call, Outcome::Refused, None, text),
        "denied" => recorder.denial(call, text),
        _ => recorder.result(call, Outcome::Error, None, text),
    }
}
