//! A session that the desktop app imported from another agent, whose calls it writes as prose in envelopes.

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::transcript::json::Index;
use crate::transcript::recorder::Recorder;
use crate::{Action, Outcome, ToolCall};

const CALL: &str = "external_agent_tool_call";
const RESULT: &str = "external_agent_tool_result";
const MARKER: &str = "<EXTERNAL SESSION IMPORTED>";

/// Envelopes have no ids, so results are matched to calls in order.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(super) struct Calls {
    made: u64,
    answered: u64,
}

/// `[name: label]`, the body, and `[/name]`.
struct Envelope<'a> {
    name: &'static str,
    label: &'a str,
    body: &'a str,
    before: &'a str,
    after: &'a str,
}

fn first_envelope(text: &str) -> Option<Envelope<'_>> {
    let (start, _) = text
        .match_indices("[external_agent_tool_")
        .find(|(at, _)| *at == 0 || text[..*at].ends_with('\n'))?;
    let name = [CALL, RESULT].into_iter().find(|name| text[start + 1..].starts_with(name))?;
    let (label, rest) = text[start + 1 + name.len()..].split_once(']')?;
    let (body, after) = rest.split_once(&format!("[/{name}]"))?;
    Some(Envelope {
        name,
        label: label.trim_start_matches([':', ' ']),
        body: body.trim(),
        before: &text[..start],
        after,
    })
}

/// The lines of `key: value`, as JSON.
fn input_of(body: &str) -> String {
    let mut fields: Vec<(&str, String)> = Vec::new();
    for line in body.lines() {
        let field = line
            .split_once(": ")
            .filter(|(key, _)| key.bytes().all(|it| it.is_ascii_lowercase() || it == b'_'));
        match (field, fields.last_mut()) {
            (Some((key, value)), _) => {
                fields.push((if key == "file" { "file_path" } else { key }, value.into()))
            }
            (None, Some((_, value))) => value.extend(["\n", line]),
            (None, None) => fields.push(("input", line.into())),
        }
    }
    let fields: Map<_, _> = fields.into_iter().map(|(key, value)| (key.to_owned(), value.into())).collect();
    Value::Object(fields).to_string()
}

impl Calls {
    /// Records a reply that is of the import's making, and says whether it was.
    pub fn read(&mut self, reply: &str, recorder: &mut Recorder) -> bool {
        if reply.trim() == MARKER {
            recorder.injected("import", reply);
            return true;
        }
        let mut rest = reply;
        while let Some(envelope) = first_envelope(rest) {
            if !envelope.before.trim().is_empty() {
                self.answered = self.made;
                recorder.assistant(envelope.before);
            }
            self.record(&envelope, recorder);
            rest = envelope.after;
        }
        let has_any = rest.len() < reply.len();
        match has_any {
            true => recorder.assistant(rest),
            false => self.answered = self.made,
        }
        has_any
    }

    fn record(&mut self, envelope: &Envelope<'_>, recorder: &mut Recorder) {
        if envelope.name == RESULT {
            self.answered = self.made.min(self.answered + 1);
            let outcome = if envelope.label == "error" { Outcome::Error } else { Outcome::Ok };
            return recorder
                .result(&format!("imported-{}", self.answered), outcome, None, || envelope.body.into());
        }
        self.made += 1;
        let input = input_of(envelope.body);
        let action =
            Action::of(envelope.label, Index::default().object(input.as_bytes()).unwrap_or_default());
        recorder.call(ToolCall::new(&format!("imported-{}", self.made), envelope.label, input, action));
    }
}
