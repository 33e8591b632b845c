//! What the records of a Gemini CLI session mean.
//!
//! A message is written again each time that it gains something. What it says counts where it first appears.

use std::collections::VecDeque;

use memchr::memmem;
use serde::{Deserialize, Serialize};

use super::burial::Burial;
use super::message::{is_refusal, is_summary, response_of};
use super::project::folder_with_hash;
use crate::transcript::content::{join, text_of};
use crate::transcript::format::Format;
use crate::transcript::json::{Index, Json};
use crate::transcript::markup::opening_tag;
use crate::transcript::recorder::{LONGEST_FOLDER, Recorder};
use crate::transcript::title::Source;
use crate::{Answer, LONGEST_TEXT, Outcome, Role, Saved, Tokens, Via};

/// Only the latest few messages are written again.
const MOST_REMEMBERED: usize = 8;
/// The lines of the opening context among which the project's folder is named.
const CONTEXT_LINES: usize = 12;
const SHELL_OPENING: &str = "I ran the following shell command:\n```sh\n";
const CONTEXT_TAGS: &[&str] = &["session_context", "loaded_context"];
const HEADER_MEMBERS: &[&str] = &["sessionId", "projectHash", "startTime", "lastUpdated", "kind", "summary"];

/// How much of a message has been told.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
struct Told {
    id: u64,
    text: bool,
    thoughts: usize,
    calls: usize,
    /// A bit for each of the first calls that has ended.
    results: u64,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Records {
    is_subagent: bool,
    /// Until a folder with this hash is found.
    project_hash: Option<String>,
    told: VecDeque<Told>,
    /// Whether the messages are the turns that a compression kept, written again under new ids.
    is_copying: bool,
    burial: Burial,
}

impl Format for Records {
    fn start(&mut self, role: Role) {
        self.is_subagent = role == Role::Subagent;
    }

    fn time(&self, record: Json) -> Option<jiff::Timestamp> {
        record.get("timestamp").or(record.get("startTime")).time()
    }

    fn may_branch(&mut self, record: Json) -> bool {
        record.get("$rewindTo").or(record.get("$patch").get("removeIds")).exists()
    }

    fn read(&mut self, record: Json, recorder: &mut Recorder) {
        recorder.standing().hides_turns |= self.burial.buries(record);
        if record.get("id").is_string() {
            return self.message(record, recorder);
        }
        self.is_copying = false;
        if record.get("$set").exists() {
            self.header(record.get("$set"), recorder);
        } else if HEADER_MEMBERS.iter().any(|name| record.get(name).exists()) {
            // A resume sets the id again, which is no header.
            let standing = recorder.standing();
            if record.get("sessionId").is_string() && !standing.has_header {
                standing.has_header = true;
                standing.may_be_subagent = true;
            }
            if let Some(time) = record.get("lastUpdated").time() {
                standing.saved = Some(Saved { time, last_turn: None });
            }
            self.header(record, recorder);
        } else if !record.get("$patch").or(record.get("$rewindTo")).or(record.get("messages")).exists() {
            recorder.unknown();
        }
    }
}

impl Records {
    fn header(&mut self, header: Json, recorder: &mut Recorder) {
        self.is_subagent |= header.get("kind").word() == "subagent";
        let standing = recorder.standing();
        // Early releases did not say which kind a session is. In a document, each member comes by itself.
        standing.may_be_subagent &= header.get("kind").word() != "main";
        standing.began = standing.began.or(header.get("startTime").time());
        self.project_hash = header.get("projectHash").label().or(self.project_hash.take());
        header.get("directories").items().for_each(|folder| self.try_folder(&folder.text(), recorder));
        // A subagent's summary is its result.
        if header.get("summary").is_string() && !self.is_subagent {
            recorder.offer_title(&header.get("summary").text(), Source::Client);
        }
        // A list that replaces the messages repeats those that came before it.
        if recorder.summary().last_turn.is_none() {
            for message in header.get("messages").items() {
                recorder.time = message.get("timestamp").time();
                self.message(message, recorder);
            }
            // The list is known, whatever it holds.
            recorder.is_unknown = false;
        }
    }

    /// The header has only the hash of the project's path, against which any path that is mentioned can be checked.
    fn try_folder(&mut self, path: &str, recorder: &mut Recorder) {
        let hash = self.project_hash.as_deref().filter(|_| path.len() <= LONGEST_FOLDER);
        if let Some(folder) = hash.and_then(|hash| folder_with_hash(path, hash)) {
            recorder.settle_in(folder);
            self.project_hash = None;
        }
    }

    fn message(&mut self, message: Json, recorder: &mut Recorder) {
        if self.is_copying {
            return;
        }
        let id = message.get("id").digest();
        let earlier = self.told.iter().position(|told| told.id == id).and_then(|at| self.told.remove(at));
        let is_new = earlier.is_none();
        let mut told = earlier.unwrap_or(Told { id, ..Told::default() });
        let content = message.get("content");
        match message.kind() {
            "gemini" => self.reply(message, &mut told, recorder),
            _ if !is_new => {}
            "user" if is_summary(message) => {
                recorder.compaction(content);
                self.is_copying = true;
            }
            "user" => self.prompt(message, recorder),
            "info" if content.escaped() == b"Request cancelled." => {
                recorder.injected_content("interrupt", content)
            }
            kind @ ("info" | "warning" | "error") => recorder.injected_content(kind, content),
            _ => return recorder.unknown(),
        }
        self.told.truncate(MOST_REMEMBERED);
        self.told.push_front(told);
    }

    fn prompt(&mut self, message: Json, recorder: &mut Recorder) {
        let parts = message.get("displayContent").or(message.get("content"));
        // Those are told with their calls.
        if parts.items().any(|part| part.get("functionResponse").exists()) {
            return;
        }
        let mut typed = Vec::new();
        for part in parts.items() {
            let text = text_of(part);
            let text = recorder.without_additions(&text);
            match opening_tag(text).filter(|tag| CONTEXT_TAGS.contains(tag)) {
                Some(tag) => self.context(tag, text, recorder),
                None if text.is_empty() => {}
                None => typed.push(text.to_owned()),
            }
        }
        let text = typed.join("\n");
        let shell = text.strip_prefix(SHELL_OPENING).and_then(|rest| rest.split_once("\n```"));
        match shell {
            _ if text.trim().is_empty() => return,
            _ if self.is_subagent => recorder.task(&text),
            Some((command, output)) => {
                recorder.human(command, Via::Shell);
                recorder.injected("shell-output", output);
            }
            None if text.starts_with("System: ") => recorder.injected("system", &text),
            None => recorder.human(&text, Via::Prompt),
        }
        recorder.lineage(message.get("id"));
    }

    fn context(&mut self, tag: &str, text: &str, recorder: &mut Recorder) {
        for line in text.lines().take(CONTEXT_LINES) {
            let path = line.split_once(": ").map_or(line, |(_, path)| path);
            self.try_folder(path.trim_start_matches([' ', '-']).trim_end(), recorder);
        }
        recorder.injected(tag, text);
    }

    fn reply(&mut self, message: Json, told: &mut Told, recorder: &mut Recorder) {
        recorder.model(message.get("model"));
        for thought in message.get("thoughts").items().skip(told.thoughts) {
            recorder.thinking_in(&[thought.get("subject"), thought.get("description")]);
            told.thoughts += 1;
        }
        if !told.text {
            let spoken = message.get("content").items().filter(|part| !part.get("thought").is_true());
            let text = join(spoken, LONGEST_TEXT).finish();
            told.text = !text.trim().is_empty();
            recorder.assistant(&text);
        }
        for (number, call) in message.get("toolCalls").items().enumerate() {
            let is_new = number >= told.calls;
            if is_new {
                recorder.plain_call(call.get("id"), call.get("name").word(), call.get("args"));
                told.calls += 1;
            }
            let has_ended = matches!(call.get("status").word(), "success" | "error" | "cancelled");
            let bit = 1_u64.checked_shl(number as u32).unwrap_or(0);
            if has_ended && told.results & bit == 0 {
                told.results |= bit;
                result(call, recorder);
            }
            if self.project_hash.is_some() {
                let paths = call.get("args").members().chain([call.get("resultDisplay").get("filePath")]);
                paths
                    .filter_map(|path| path.bounded(LONGEST_FOLDER))
                    .for_each(|it| self.try_folder(&it, recorder));
            }
        }
        usage(message, recorder);
    }
}

fn result(call: Json, recorder: &mut Recorder) {
    let response = response_of(call);
    let output = response.get("output").or(response.get("error"));
    let outcome = match call.get("status").word() {
        _ if is_refusal(call) => Outcome::Refused,
        "success" if !has_failed(call, output) => Outcome::Ok,
        _ => Outcome::Error,
    };
    recorder.result(call.get("id").word(), outcome, call.get("agentId").label(), || output.text());
    if call.get("name").word() == "ask_user"
        && let Ok(answered) = Index::default().object(output.text().as_bytes())
    {
        recorder.answers(Answer::all_in(call.get("id").word(), answered.get("answers")));
    }
}

/// A command that failed still has the status `success`.
fn has_failed(call: Json, output: Json) -> bool {
    const MARK: &[u8] = b"\\nExit Code: ";
    let text = output.escaped();
    let code = memmem::rfind(text, MARK).and_then(|at| text.get(at + MARK.len()));
    call.get("name").word() == "run_shell_command" && code.is_some_and(|digit| (b'1'..=b'9').contains(digit))
}

/// Its input includes what was cached, and its output leaves out the thoughts.
fn usage(message: Json, recorder: &mut Recorder) {
    let count = |name| message.get("tokens").get(name).count();
    let tokens = Tokens {
        input: count("input").saturating_sub(count("cached")) + count("tool"),
        cache_write: 0,
        cache_read: count("cached"),
        output: count("output") + count("thoughts"),
    };
    recorder.usage(message.get("id").word(), tokens);
}
