//! The cost of Claude Code's responses, each under a name that only its copies share.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::Tokens;
use crate::transcript::digest::Digest;
use crate::transcript::json::Json;
use crate::transcript::recorder::Recorder;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(super) struct Responses {
    last_prompt: Option<Timestamp>,
    /// The digest of the last response's id.
    last_id: u64,
    /// That of the one before the last prompt.
    id_before_prompt: u64,
}

fn tokens(usage: Json) -> Tokens {
    Tokens {
        input: usage.get("input_tokens").count(),
        cache_write: usage.get("cache_creation_input_tokens").count(),
        cache_read: usage.get("cache_read_input_tokens").count(),
        output: usage.get("output_tokens").count(),
    }
}

impl Responses {
    pub fn prompted(&mut self, time: Option<Timestamp>) {
        self.last_prompt = time;
        self.id_before_prompt = self.last_id;
    }

    pub fn count(&mut self, record: Json, recorder: &mut Recorder) {
        let message = record.get("message");
        let ids = [message.get("id"), record.get("requestId"), record.get("uuid"), record.get("timestamp")];
        let Some(id) = ids.into_iter().map(Json::word).find(|id| !id.is_empty()) else { return };
        let usage = message.get("usage");
        let cost = tokens(usage);
        self.last_id = Digest::of(id).finish();
        // Some gateways give every response one id. The prompt and the input then tell them apart, in a fork too.
        let is_constant =
            self.last_id == self.id_before_prompt || !id.contains(|it: char| it.is_ascii_digit());
        let response = match self.last_prompt.filter(|_| is_constant) {
            Some(prompt) => format!("{id}-{prompt}-{}-{}", cost.input, cost.cache_read),
            None => id.to_owned(),
        };
        recorder.usage(&response, cost);
        let advice = usage.get("iterations").items().filter(|step| step.kind() == "advisor_message");
        for (number, step) in advice.enumerate() {
            let model = step.get("model").or(record.get("advisorModel"));
            recorder.usage_of(model.label(), &format!("{response}-advisor-{number}"), tokens(step));
        }
    }
}
