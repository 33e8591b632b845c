//! Copilot CLI: events that begin with `session.start`. An undo cuts them back.

use std::fs;
use std::path::PathBuf;

use serde_json::{Value, json};
use xscript_agents::Agent;

use super::disk;
use crate::client::{Asks, Client, InFile, Moves, Runs, Session, Undoes, last_prompt};
use crate::clock;

pub enum Copilot {
    /// `<id>/events.jsonl`.
    Folder,
    /// `<id>.jsonl`, with no record of the project.
    Flat,
    /// One `.json` that is rewritten, and has no such record either.
    Document,
}

impl Copilot {
    pub const fn agent(&self) -> Agent {
        Agent::Copilot
    }

    fn is_in_document(&self, session: &Session) -> bool {
        self.transcript(session) == Some(document(session))
    }

    fn add(&self, session: &Session, kind: &str, data: Value) {
        let path = self.transcript(session).unwrap();
        let last = disk::records(&path).pop().unwrap_or_default();
        let event = json!({"type": kind, "data": data, "id": clock::uuid(), "timestamp": clock::now(),
                           "parentId": last["id"]});
        disk::add(&path, [event]);
        if !matches!(self, Copilot::Folder) {
            disk::settle(&path);
        }
    }
}

fn folder(session: &Session) -> PathBuf {
    session.root.join("session-state").join(&session.id)
}

fn document(session: &Session) -> PathBuf {
    session.root.join(format!("history-session-state/session_{}_1759000000000.json", session.id))
}

/// Null if it does not parse.
fn read_document(session: &Session) -> Value {
    serde_json::from_slice(&fs::read(document(session)).unwrap_or_default()).unwrap_or_default()
}

fn timeline(session: &Session) -> Vec<Value> {
    read_document(session)["timeline"].as_array().cloned().unwrap_or_default()
}

/// The model's messages say the same as the timeline, and come before it.
fn write_document(session: &Session, timeline: &[Value]) {
    let start = read_document(session).get("startTime").cloned().unwrap_or_else(|| clock::now().into());
    let message = |entry: &Value| {
        let role = if entry["type"] == "user" { "user" } else { "assistant" };
        json!({"role": role, "content": entry["text"]})
    };
    let messages: Value = timeline.iter().map(message).collect();
    let lists = format!("{:#}", json!({"chatMessages": messages, "timeline": timeline}));
    let text = format!("{{\n  \"sessionId\": \"{}\",\n  \"startTime\": {start},{}", session.id, &lists[1..]);
    disk::settle(&disk::write(document(session), text));
}

impl Client for Copilot {
    fn name(&self) -> &'static str {
        match self {
            Copilot::Folder => "copilot",
            Copilot::Flat => "copilot_flat",
            Copilot::Document => "copilot_json",
        }
    }

    fn root(&self) -> &'static str {
        ".copilot"
    }

    fn open(&self, session: &Session) {
        let mut start = json!({"sessionId": session.id, "version": 1, "producer": "copilot-agent",
                               "copilotVersion": "0.0.365", "startTime": clock::now()});
        match self {
            Copilot::Folder => {
                start["copilotVersion"] = "1.0.78".into();
                start["context"] = json!({"cwd": session.cwd, "branch": "main"});
                disk::write(folder(session).join("events.jsonl"), "")
            }
            Copilot::Flat => disk::write(folder(session).with_extension("jsonl"), ""),
            Copilot::Document => return write_document(session, &[]),
        };
        self.add(session, "session.start", start);
    }

    fn append(&self, session: &Session, prompt: &str, reply: &str) {
        if self.is_in_document(session) {
            let entry = |kind, text| json!({"id": clock::uuid(), "timestamp": clock::now(), "type": kind, "text": text});
            let mut entries = timeline(session);
            entries.extend([entry("user", prompt), entry("copilot", reply)]);
            return write_document(session, &entries);
        }
        self.add(session, "user.message", json!({"content": prompt, "attachments": []}));
        let answer = json!({"messageId": clock::uuid(), "content": reply, "toolRequests": []});
        self.add(session, "assistant.message", answer);
    }

    fn resumed(&self, session: &Session) -> Vec<String> {
        if self.is_in_document(session) {
            return timeline(session).iter().map(|entry| disk::text_of(&entry["text"])).collect();
        }
        let events = self.transcript(session).map(|path| disk::records(&path)).unwrap_or_default();
        if events.first().is_none_or(|event| event["type"] != "session.start") {
            return Vec::new();
        }
        let messages =
            events.iter().filter(|it| it["type"] == "user.message" || it["type"] == "assistant.message");
        messages.map(|event| disk::text_of(&event["data"]["content"])).collect()
    }

    fn cut(&self, session: &Session, prompt: &str) {
        if self.is_in_document(session) {
            let mut entries = timeline(session);
            entries.truncate(entries.iter().position(|entry| entry["text"] == prompt).unwrap());
            return write_document(session, &entries);
        }
        disk::cut_at(&self.transcript(session).unwrap(), prompt);
    }

    fn empty(&self, session: &Session) {
        disk::truncate(&self.transcript(session).unwrap(), 0);
    }

    fn delete(&self, session: &Session) {
        fs::remove_file(self.transcript(session).unwrap()).unwrap();
        _ = fs::remove_dir_all(folder(session));
    }

    fn leave_side_files(&self, session: &Session, mark: &str) -> Vec<PathBuf> {
        let Copilot::Folder = self else { return Vec::new() };
        let mut files = disk::leave_work(&folder(session).join("files"), mark);
        files.push(disk::leave(folder(session).join("plan.md"), mark));
        files
    }
}

impl InFile for Copilot {
    fn transcript(&self, session: &Session) -> Option<PathBuf> {
        let places = [
            folder(session).join("events.jsonl"),
            folder(session).with_extension("jsonl"),
            document(session),
        ];
        places.into_iter().find(|path| path.exists())
    }
}

impl Undoes for Copilot {
    fn undo(&self, session: &Session, topic: &str) {
        let turns = self.resumed(session);
        self.cut(session, last_prompt::<String>(&turns));
        self.add(session, "session.info", json!({"infoType": "rewind", "message": "Rewound."}));
        self.say(session, topic);
    }
}

impl Moves for Copilot {
    fn note_move(&self, session: &Session) {
        self.add(session, "session.context_changed", json!({"cwd": session.cwd, "branch": "main"}));
    }
}

impl Asks for Copilot {
    fn ask(&self, session: &Session, question: &str, options: &[&str], answer: &str) {
        let input = json!({"question": question, "choices": options});
        let verb = if options.contains(&answer) { "selected" } else { "responded" };
        let text = format!("User {verb}: {answer}");
        if self.is_in_document(session) {
            let call = json!({"type": "tool_call_completed", "timestamp": clock::now(), "callId": "asked",
                              "name": "ask_user", "arguments": input, "result": {"type": "success", "log": text}});
            return write_document(session, &[timeline(session), vec![call]].concat());
        }
        let call = json!({"toolCallId": "asked", "name": "ask_user", "arguments": input});
        self.add(session, "assistant.message", json!({"content": "", "toolRequests": [call]}));
        let result = json!({"content": text});
        self.add(
            session,
            "tool.execution_complete",
            json!({"toolCallId": "asked", "success": true, "result": result}),
        );
    }
}

impl Runs for Copilot {
    fn run(&self, session: &Session, command: &str, output: &str) {
        let id = clock::uuid();
        let call = json!({"toolCallId": id, "name": "bash", "arguments": {"command": command}});
        self.add(session, "assistant.message", json!({"content": "", "toolRequests": [call]}));
        let end = json!({"toolCallId": id, "success": true, "result": {"content": output}});
        self.add(session, "tool.execution_complete", end);
    }
}
