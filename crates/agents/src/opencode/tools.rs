//! What a tool call of OpenCode means. Its two versions differ only in names.

use memchr::memmem;

use super::paths::{OUTPUTS, SHELL_OUTPUTS};
use crate::transcript::content::text_of;
use crate::transcript::json::Json;
use crate::transcript::recorder::Recorder;
use crate::{Answer, Outcome, Via};

const MOST_OUTPUTS: usize = 2000;
const LONGEST_LINK: usize = 128;
const REFUSAL: &str = "The user rejected permission";

pub(super) fn read(part: Json, recorder: &mut Recorder) {
    let (id, state) = (part.get("callID").or(part.get("id")), part.get("state"));
    let metadata = state.get("metadata");
    let tool = part.get("tool").or(part.get("name")).word();
    recorder.plain_call(id, tool, state.get("input"));
    let subagent = metadata.get("sessionId").or(metadata.get("sessionID")).label();
    match state.get("status").word() {
        "completed" => {
            let has_failed = metadata.get("exit").integer().is_some_and(|code| code != 0);
            let outcome = if has_failed { Outcome::Error } else { Outcome::Ok };
            recorder.result(id.word(), outcome, subagent, || {
                text_of(state.get("output").or(state.get("content")))
            });
            if tool == "question" {
                recorder.answers(Answer::all_in(id.word(), metadata.get("answers")));
            }
            if metadata.get("truncated").is_true() {
                note_outputs(state, recorder);
            }
        }
        "error" => failure(id.word(), state.get("error"), subagent, recorder),
        _ => {}
    }
}

fn failure(call: &str, error: Json, subagent: Option<String>, recorder: &mut Recorder) {
    let text = error.get("message").or(error).text();
    let is_refusal = error.kind() == "permission.rejected" || text.starts_with(REFUSAL);
    if text.contains("non-interactive run") || text.contains("specified a rule") {
        return recorder.denial(call, || text);
    }
    let outcome = if is_refusal { Outcome::Refused } else { Outcome::Error };
    recorder.result(call, outcome, subagent, || text.clone());
    if let Some((_, reason)) = text.split_once("following feedback: ").filter(|_| is_refusal) {
        recorder.human(reason, Via::Refusal);
    }
}

/// The whole of a long output is in a file that the result names.
fn note_outputs(state: Json, recorder: &mut Recorder) {
    let raw = state.raw();
    for folder in [OUTPUTS, SHELL_OUTPUTS] {
        for at in memmem::find_iter(raw, format!("opencode/{folder}/").as_bytes()) {
            let is_in_path = |byte: &&u8| byte.is_ascii_alphanumeric() || b"-_./".contains(byte);
            let path = raw[at + "opencode/".len()..].iter().take(LONGEST_LINK).take_while(is_in_path);
            let link: String = path.map(|&byte| char::from(byte)).collect();
            recorder.link(link.trim_end_matches(['.', '/']).to_owned(), MOST_OUTPUTS);
        }
    }
}
