//! Reads how a Codex tool call ended, which its output mostly tells only in prose.

use memchr::memmem;

use crate::transcript::content::{self, head_of, text_in, text_of};
use crate::transcript::json::{Index, Json};
use crate::transcript::text::LONGEST_TEXT;
use crate::{Answer, Outcome};

const BEFORE_EXIT_CODE: &[&str] = &["Exit code: ", "Process exited with code "];
const STILL_RUNNING: &[&str] = &["Process running", "Script running"];
const REFUSALS: &[&str] =
    &["rejected by user", "rejected by the user", "user rejected", "user cancelled", "rejected:"];
const FAILURES: &[&str] =
    &["failed", "error:", "err:", "aborted", "unsupported call", "terminated", "timed out"];

pub(super) struct Output<'a> {
    content: Json<'a>,
    head: String,
}

impl<'a> Output<'a> {
    pub fn new(output: Json<'a>) -> Output<'a> {
        let content = output.get("content").or(output);
        Output { content, head: head_of(content) }
    }

    pub fn outcome(&self) -> Outcome {
        if self.is_wrapped() {
            return self.wrapped_exit_code().map_or(Outcome::Unknown, of_exit_code);
        }
        // Below this line the tool may print anything.
        for line in self.head.lines().take_while(|line| *line != "Output:") {
            if let Some(code) = BEFORE_EXIT_CODE.iter().find_map(|lead| line.strip_prefix(lead)?.parse().ok())
            {
                return of_exit_code(code);
            }
            if STILL_RUNNING.iter().any(|start| line.starts_with(start)) {
                return Outcome::Unknown;
            }
        }
        let first = self.head.lines().next().unwrap_or_default().to_ascii_lowercase();
        if first.starts_with(['{', '[']) {
            Outcome::Ok
        } else if REFUSALS.iter().any(|words| first.contains(words)) {
            Outcome::Refused
        } else if FAILURES.iter().any(|words| first.contains(words)) {
            Outcome::Error
        } else {
            Outcome::Ok
        }
    }

    /// The text; for a script whose commands `were_reported`, without their output over again.
    pub fn text(&self, were_reported: bool) -> String {
        if self.is_wrapped()
            && let Ok(wrapper) = Index::default().object(text_of(self.content).as_bytes())
            && wrapper.get("output").is_string()
            && wrapper.get("metadata").exists()
        {
            return wrapper.get("output").text();
        }
        let is_repeat = |block: &Json| {
            were_reported
                && text_in(*block).is_some_and(|text| text.escaped().starts_with(br#"{\"chunk_id\""#))
        };
        content::join(self.content.items().filter(|block| !is_repeat(block)), LONGEST_TEXT).finish()
    }

    /// The number by which a command that has not ended is polled.
    pub fn running_process(&self) -> Option<u64> {
        let mut lines = self.head.lines().take_while(|line| *line != "Output:");
        lines.find_map(|line| line.strip_prefix("Process running with session ID ")?.parse().ok())
    }

    pub fn subagent(&self) -> Option<String> {
        if !self.head.starts_with(r#"{"agent_id":"#) {
            return None;
        }
        Index::default().object(text_of(self.content).as_bytes()).ok()?.get("agent_id").label()
    }

    /// What the person answered to `request_user_input`.
    pub fn answers(&self, call: &str) -> Vec<Answer> {
        let mut answers = Vec::new();
        if self.head.starts_with(r#"{"answers":{"#)
            && let Ok(output) = Index::default().object(text_of(self.content).as_bytes())
        {
            for question in output.get("answers").members() {
                for answer in question.get("answers").items().map(Json::text) {
                    answers.push(Answer::new(call, question.key(), answer.trim_start_matches("user_note: ")));
                }
            }
        }
        answers
    }

    /// The old `shell` tool gave `{"output": …, "metadata": {"exit_code": …}}` as a string.
    fn is_wrapped(&self) -> bool {
        self.head.starts_with(r#"{"output":"#) || self.head.starts_with(r#"{"metadata":{"exit_code":"#)
    }

    /// Read from the end of the string, so that the output need not be decoded.
    fn wrapped_exit_code(&self) -> Option<i64> {
        const LEAD: &[u8] = br#"\"exit_code\":"#;
        let escaped = self.content.escaped();
        let rest = escaped[memmem::rfind(escaped, LEAD)? + LEAD.len()..].trim_ascii_start();
        let length = rest.iter().take_while(|byte| byte.is_ascii_digit() || **byte == b'-').count();
        str::from_utf8(&rest[..length]).ok()?.parse().ok()
    }
}

pub(super) fn reported_outcome(report: Json) -> Outcome {
    let result = report.get("result");
    let answer = result.get("Ok").or(result);
    let has_failed = result.get("Err").exists()
        || answer.get("isError").is_true()
        || report.get("error").exists()
        || report.get("success").raw() == b"false";
    match (report.get("status").word(), report.get("exit_code").integer()) {
        ("declined", _) => Outcome::Refused,
        (_, Some(code)) => of_exit_code(code),
        (status, _) if has_failed || status == "failed" => Outcome::Error,
        ("" | "completed", _) => Outcome::Ok,
        _ => Outcome::Unknown,
    }
}

pub(super) fn reported_text(report: Json) -> String {
    let result = report.get("result");
    let streams = match report.get("aggregated_output") {
        output if output.exists() => [output, Json::default()],
        _ => [report.get("stdout"), report.get("stderr")],
    };
    let answers =
        [result.get("Ok").or(result).get("content"), result.get("Err"), report.get("error").get("message")];
    content::join(streams.into_iter().chain(answers).flat_map(Json::items), LONGEST_TEXT).finish()
}

fn of_exit_code(code: i64) -> Outcome {
    if code == 0 { Outcome::Ok } else { Outcome::Error }
}
