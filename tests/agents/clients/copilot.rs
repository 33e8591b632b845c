//! Copilot CLI: events that begin with `session.start`. An undo cuts them back.

use std::fs;
use std::path::PathBuf;

use serde_json::{Value, json};
use xscript_agents::Agent;

use super::disk;
use crate::client::{Asks, Client, InFile, Moves, Session, Undoes};
use crate::clock;

pub enum Copilot {
    /// `<id>/events.jsonl`.
    Folder,
    /// `<id>.jsonl`, with no record of the project.
    Flat,
}

impl Copilot {
    pub const fn agent(&self) -> Agent {
        Agent::Copilot
    }

    fn add(&self, session: &Session, kind: &str, data: Value) {
        let path = self.transcript(session).unwrap();
        let last = disk::records(&path).pop().unwrap_or_default();
        let event = json!({"type": kind, "data": data, "id": clock::uuid(), "timestamp": clock::now(),
                           "parentId": last["id"]});
        disk::add(&path, [event]);
        if let Copilot::Flat = self {
            disk::settle(&path);
        }
    }
}

fn folder(session: &Session) -> PathBuf {
    session.root.join("session-state").join(&session.id)
}

impl Client for Copilot {
    fn name(&self) -> &'static str {
        match self {
            Copilot::Folder => "copilot",
            Copilot::Flat => "copilot_flat",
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
        };
        self.add(session, "session.start", start);
    }

    fn append(&self, session: &Session, prompt: &str, reply: &str) {
        self.add(session, "user.message", json!({"content": prompt, "attachments": []}));
        let answer = json!({"messageId": clock::uuid(), "content": reply, "toolRequests": []});
        self.add(session, "assistant.message", answer);
    }

    fn resumed(&self, session: &Session) -> Vec<String> {
        let events = self.transcript(session).map(|path| disk::records(&path)).unwrap_or_default();
        if events.first().is_none_or(|event| event["type"] != "session.start") {
            return Vec::new();
        }
        let messages =
            events.iter().filter(|it| it["type"] == "user.message" || it["type"] == "assistant.message");
        messages.map(|event| disk::text_of(&event["data"]["content"])).collect()
    }

    fn cut(&self, session: &Session, prompt: &str) {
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
        let places = [folder(session).join("events.jsonl"), folder(session).with_extension("jsonl")];
        places.into_iter().find(|path| path.exists())
    }
}

impl Undoes for Copilot {
    fn undo(&self, session: &Session, topic: &str) {
        let turns = self.resumed(session);
        self.cut(session, &turns[turns.len() - 2]);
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
        let call = json!({"toolCallId": "asked", "name": "ask_user", "arguments": input});
        self.add(session, "assistant.message", json!({"content": "", "toolRequests": [call]}));
        let verb = if options.contains(&answer) { "selected" } else { "responded" };
        let result = json!({"content": format!("User {verb}: {answer}")});
        self.add(
            session,
            "tool.execution_complete",
            json!({"toolCallId": "asked", "success": true, "result": result}),
        );
    }
}
