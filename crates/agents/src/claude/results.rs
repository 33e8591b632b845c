//! Claude Code's tool results, and the person's words that hide in them.

use crate::transcript::content::{head_of, text_of};
use crate::transcript::json::Json;
use crate::transcript::recorder::Recorder;
use crate::{Answer, Outcome, Via};

/// How a result begins when the person did not let the tool run.
const REFUSALS: &[&str] = &[
    "The user doesn't want to proceed with this tool use",
    "The user doesn't want to take this action",
    "The agent proposed a plan that was rejected by the user",
    "User chose to stay in plan mode",
    "User rejected tool use",
];

/// And when a rule did not, or a run with nobody to ask. These quote the command, in which the model can write anything.
const DENIALS: &[&str] = &["Permission to use ", "Claude requested permissions to "];
/// This one is the person's only if it gives their reason.
const EITHER: &str = "Permission for this ";

/// What comes just before the person's reason for a refusal.
const BEFORE_REASON: &[&str] = &["the user said:", "reason for the rejection:"];

/// What the client adds after it.
const AFTER_REASON: &str = "\n\nNote: The user's next message";

/// The client's own reason when the person would rather talk than pick an answer.
const STOCK_REASON: &str = "The user wants to clarify these questions";

pub(super) fn read(record: Json, block: Json, recorder: &mut Recorder) {
    let (call, content) = (block.get("tool_use_id").word(), block.get("content"));
    let details = record.get("toolUseResult").or(record.get("tool_use_result"));
    if !block.get("is_error").is_true() {
        let outcome = if details.get("interrupted").is_true() { Outcome::Error } else { Outcome::Ok };
        let subagent = details.get("agentId").or(details.get("agent_id")).label();
        recorder.result(call, outcome, subagent, || text_of(content));
        return recorder.answers(answers(call, details));
    }

    let head = head_of(content);
    let head = head.trim_start_matches("<tool_use_error>").trim_start_matches("Error: ");
    let starts_as = |starts: &[&str]| starts.iter().any(|start| head.starts_with(start));
    if !starts_as(REFUSALS) && !starts_as(&[EITHER]) {
        return match record.get("toolDenialKind").word() {
            "user-rejected" => recorder.result(call, Outcome::Refused, None, || text_of(content)),
            _ if starts_as(DENIALS) || is_marked_as_denied(record) => {
                recorder.denial(call, || text_of(content))
            }
            _ => recorder.result(call, Outcome::Error, None, || text_of(content)),
        };
    }
    let text = text_of(content);
    let (refusal, reason) = split_reason(&text).unwrap_or((&text, ""));
    if starts_as(&[EITHER]) && reason.is_empty() {
        return recorder.denial(call, || refusal.to_owned());
    }
    recorder.result(call, Outcome::Refused, None, || refusal.to_owned());
    recorder.human(reason, Via::Refusal);
}

/// The second mark is that of `stream-json`.
fn is_marked_as_denied(record: Json) -> bool {
    let is_rejected = |meta: Json| meta.get("permission_decision").get("decision").word() == "reject";
    record.get("toolDenialKind").exists() || record.get("tool_result_meta").items().any(is_rejected)
}

fn split_reason(text: &str) -> Option<(&str, &str)> {
    let start = BEFORE_REASON.iter().filter_map(|lead| Some(text.find(lead)? + lead.len())).min()?;
    let (refusal, rest) = text.split_at(start);
    let reason = rest.split_once(AFTER_REASON).map_or(rest, |(reason, _)| reason);
    let reason = reason.trim_end_matches("</tool_use_error>").trim();
    (!reason.starts_with(STOCK_REASON)).then_some((refusal, reason))
}

fn answers(call: &str, details: Json) -> Vec<Answer> {
    if !details.get("questions").exists() {
        return Vec::new();
    }
    let mut answers = Answer::all_in(call, details.get("answers"));
    let notes = details.get("annotations").members();
    answers.extend(notes.map(|note| Answer::new(call, note.key(), note.get("notes").text())));
    answers
}
