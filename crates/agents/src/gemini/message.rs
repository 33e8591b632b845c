//! What kind of message or call a record of Gemini CLI is.

use memchr::memmem;

use crate::transcript::json::Json;

/// Whether it is what the client tells the model before the first prompt.
pub(super) fn is_context(message: Json) -> bool {
    let first = message.get("content").items().next().unwrap_or_default();
    first.get("text").or(first).escaped().starts_with(b"<session_context>")
}

pub(super) fn is_summary(message: Json) -> bool {
    let first = message.get("content").items().next().unwrap_or_default();
    message.kind() == "user" && memmem::find(first.get("text").escaped(), b"</state_snapshot>").is_some()
}

/// After a resume each call has the results of all, so the id must match.
pub(super) fn response_of(call: Json) -> Json {
    let responses = || call.get("result").items().map(|part| part.get("functionResponse"));
    let own = responses().find(|response| response.get("id").raw() == call.get("id").raw());
    own.or_else(|| responses().next()).unwrap_or_default().get("response")
}

pub(super) fn is_refusal(call: Json) -> bool {
    let error = response_of(call).get("error").escaped();
    call.get("status").word() == "cancelled"
        && ["User denied", "User did not allow"]
            .iter()
            .any(|words| memmem::find(error, words.as_bytes()).is_some())
}
