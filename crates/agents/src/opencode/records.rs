//! What the rows in the stream of an OpenCode session mean. A row counts once, on the first line that has it finished.

use std::collections::VecDeque;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::tables::{self, Form, Holds};
use super::tools;
use super::unjudged::Unjudged;
use crate::transcript::content::IMAGE;
use crate::transcript::digest::Digest;
use crate::transcript::format::Format;
use crate::transcript::json::Json;
use crate::transcript::recorder::{LONGEST_FOLDER, Recorder};
use crate::transcript::title::Source;
use crate::{Parent, Relation, Tokens, Via};

/// A part comes with its message, or soon after.
const MOST_REMEMBERED: usize = 16;
/// How the titles begin that a session has until a model has named it.
const UNNAMED: &[&str] = &["New session - ", "Child session - "];
const SUBAGENT_OPENING: &str = "You are a subagent spawned by another session.\n";

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
enum Speaker {
    Person,
    Model,
    /// The model, summing up for a compaction.
    Summary,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
struct Message {
    id: u64,
    speaker: Speaker,
    created: Option<Timestamp>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Records {
    /// The latest first.
    messages: VecDeque<Message>,
    unjudged: Unjudged,
}

impl Format for Records {
    fn time(&self, record: Json) -> Option<Timestamp> {
        let time = record.get("row").get("data").get("time");
        let column = record.get("created").time().filter(|time| *time != Timestamp::UNIX_EPOCH);
        time.get("created").or(time.get("start")).time().or(column)
    }

    fn may_branch(&mut self, record: Json) -> bool {
        !record.get("row").or(record.get("missing")).exists() && record.get("key").exists()
    }

    fn read(&mut self, record: Json, recorder: &mut Recorder) {
        let Some(table) = tables::named(record.get("table").word()) else { return recorder.unknown() };
        let (row, key) = (record.get("row"), record.get("key"));
        let data = row.get("data");
        if let Some(missing) = record.get("missing").unsigned() {
            recorder.standing().hides_turns = missing > 0;
        }
        let is_judged = record.get("missing").exists() || record.get("undone").exists();
        recorder.standing().hides_turns |= self.unjudged.is_loss(table.name, !row.exists() && !is_judged);
        let is_news = record.get("done").is_true() && !record.get("again").is_true();
        match (table.holds, table.form) {
            _ if !row.exists() => {}
            (Holds::Session, _) => session(data.or(row), recorder),
            (Holds::Messages, Form::Version2) if is_news => whole_message(row, recorder),
            (Holds::Messages, Form::Files | Form::Version1) => self.message(key, data, is_news, recorder),
            (Holds::Parts, Form::Version2) if is_news => reply_part(data, recorder),
            (Holds::Parts, _) if is_news => self.part(row, recorder),
            _ => {}
        }
    }
}

impl Records {
    fn message(&mut self, key: Json, data: Json, is_news: bool, recorder: &mut Recorder) {
        if let Some(folder) = data.get("path").get("cwd").bounded(LONGEST_FOLDER) {
            recorder.visit(&folder);
        }
        if let Some(top) = data.get("path").get("root").bounded(LONGEST_FOLDER) {
            recorder.summary().top = Some(top);
        }
        let speaker = match data.get("role").word() {
            "user" => Speaker::Person,
            _ if data.get("summary").is_true() => Speaker::Summary,
            _ => Speaker::Model,
        };
        let id = key.digest();
        self.messages.retain(|message| message.id != id);
        self.messages.truncate(MOST_REMEMBERED);
        self.messages.push_front(Message { id, speaker, created: recorder.time });
        if is_news || recorder.summary().models.is_empty() || !data.get("time").get("completed").exists() {
            recorder.model(data.get("modelID"));
        }
        if is_news {
            ending(data, recorder);
        }
    }

    fn part(&self, row: Json, recorder: &mut Recorder) {
        let data = row.get("data");
        let id = row.get("message_id").or(data.get("messageID")).digest();
        let message = self.messages.iter().find(|message| message.id == id);
        // A fork's rows are made when it is, and only the message still says when this was.
        recorder.time = message.and_then(|message| message.created).or(recorder.time);
        let likeliest = if data.get("time").exists() { Speaker::Model } else { Speaker::Person };
        match (data.kind(), message.map_or(likeliest, |message| message.speaker)) {
            ("text", _) if data.get("synthetic").is_true() => {
                recorder.injected_content("synthetic", data.get("text"))
            }
            // A plugin's notice for the screen, which the model never gets.
            ("text", _) if data.get("ignored").is_true() => {
                recorder.injected_content("notice", data.get("text"))
            }
            // A command that a subagent carries out.
            ("subtask", _) if let Some(name) = data.get("command").label() => {
                let command = format!("/{name}");
                recorder.offer_title(&command, Source::Prompt);
                recorder.human(&command, Via::Command);
                recorder.template(&data.get("prompt").text());
            }
            ("subtask", _) => prompt(&data.get("prompt").text(), recorder),
            ("text", Speaker::Person) => prompt(&data.get("text").text(), recorder),
            ("text", Speaker::Summary) => recorder.compaction(data.get("text")),
            ("file", _) if data.get("mime").word().starts_with("image/") => {
                recorder.injected("attachment", IMAGE)
            }
            ("file", _) => recorder.injected_content("attachment", data.get("filename")),
            _ => reply_part(data, recorder),
        }
    }
}

fn session(row: Json, recorder: &mut Recorder) {
    recorder.folder(row.get("directory"));
    // All that is outside a repository has the one project "global".
    recorder.summary().client_project =
        row.get("project_id").or(row.get("projectID")).label().filter(|id| id != "global");
    recorder.client_version(row.get("version"));
    let title = row.get("title").text();
    if !UNNAMED.iter().any(|start| title.starts_with(start)) {
        recorder.offer_title(&title, Source::Client);
    }
    let related = |id: Json, relation| id.label().map(|id| Parent { id, relation });
    let parent = related(row.get("parent_id").or(row.get("parentID")), Relation::Subagent)
        .or_else(|| related(row.get("fork_session_id"), Relation::Fork));
    // An import drops the link of a fork.
    let summary = recorder.summary();
    summary.parent = parent.or(summary.parent.take());
}

fn prompt(text: &str, recorder: &mut Recorder) {
    if recorder.summary().parent.as_ref().is_some_and(|parent| parent.relation == Relation::Subagent) {
        return recorder.task(text.strip_prefix(SUBAGENT_OPENING).unwrap_or(text));
    }
    // A fork gives its copies new ids, and keeps their times.
    let first = recorder.time.map(|time| Digest::of(text).and(time.as_millisecond().to_le_bytes()));
    if let Some(first) = first {
        recorder.summary().lineage.get_or_insert_with(|| format!("opencode-{:016x}", first.finish()));
    }
    let text = recorder.without_additions(text);
    let (typed, attached) = text.split_at(text.find("\n<file name=").unwrap_or(text.len()));
    // `opencode run` puts quotes around an argument that has a space.
    let unquoted = typed.trim().strip_prefix('"').and_then(|rest| rest.strip_suffix('"'));
    recorder.human(unquoted.filter(|inside| !inside.contains('"')).unwrap_or(typed), Via::Prompt);
    recorder.injected("file", attached);
}

/// A row of version 2, which holds its parts.
fn whole_message(row: Json, recorder: &mut Recorder) {
    let data = row.get("data");
    match row.kind() {
        "user" => {
            prompt(&data.get("text").text(), recorder);
            let images =
                data.get("files").items().filter(|file| file.get("mime").word().starts_with("image/"));
            images.for_each(|_| recorder.injected("attachment", IMAGE));
        }
        "assistant" => {
            recorder.model(data.get("model").get("id"));
            data.get("content").items().for_each(|part| reply_part(part, recorder));
            ending(data, recorder);
        }
        "compaction" => {
            recorder.compaction(data.get("summary"));
            ending(data, recorder);
        }
        "shell" => {
            recorder.human(&data.get("command").text(), Via::Shell);
            recorder.injected_content("shell-output", data.get("output"));
        }
        kind @ ("system" | "synthetic" | "skill") => recorder.injected_content(kind, data.get("text")),
        "location-switched" => {
            for place in [data.get("previous"), data] {
                if let Some(folder) = place.get("location").get("directory").bounded(LONGEST_FOLDER) {
                    recorder.visit(&folder);
                }
            }
        }
        kind if kind == "idle" || kind.ends_with("-switched") => {}
        _ => recorder.unknown(),
    }
}

fn reply_part(part: Json, recorder: &mut Recorder) {
    match part.kind() {
        "text" => recorder.assistant(&part.get("text").text()),
        "reasoning" => recorder.thinking(part.get("text")),
        "tool" => tools::read(part, recorder),
        _ => {}
    }
}

/// The error and the cost of a reply. Its input leaves out the cache, and its output the reasoning.
fn ending(message: Json, recorder: &mut Recorder) {
    let error = message.get("error");
    let was_aborted = error.get("name").word() == "MessageAbortedError" || error.kind() == "aborted";
    let kind = if was_aborted { "interrupt" } else { "error" };
    recorder.injected_content(kind, error.get("message").or(error.get("data").get("message")));
    let (counts, time) = (message.get("tokens"), message.get("time"));
    let tokens = Tokens {
        input: counts.get("input").count(),
        cache_write: counts.get("cache").get("write").count(),
        cache_read: counts.get("cache").get("read").count(),
        output: counts.get("output").count() + counts.get("reasoning").count(),
    };
    let response = Digest::of(time.get("created").raw()).and(time.get("completed").raw()).and_tokens(tokens);
    recorder.usage(&format!("opencode-{:016x}", response.finish()), tokens);
}
