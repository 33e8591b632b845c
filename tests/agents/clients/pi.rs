//! Pi: a header, and a tree of entries that is resumed from the last.

use std::fs;
use std::path::PathBuf;

use serde_json::{Value, json};
use xscript_agents::Agent;

use super::disk;
use crate::client::{
    Asks, Client, Delegates, InFile, Runs, Session, Undoes, labelled, last_prompt, prompt, reply,
};
use crate::clock;
use crate::harness::records::lines;

pub struct Pi;

impl Pi {
    pub const fn agent(&self) -> Agent {
        Agent::Pi
    }

    fn branch(&self, session: &Session) -> Vec<Value> {
        let records = self.transcript(session).map(|path| disk::records(&path)).unwrap_or_default();
        if records.first().is_none_or(|header| header["type"] != "session") {
            return Vec::new();
        }
        disk::branch(&records[1..], "id", "parentId")
    }

    /// Where extensions keep what belongs to a session.
    fn folder(&self, session: &Session) -> PathBuf {
        self.transcript(session).unwrap().with_extension("")
    }

    fn use_tool(&self, session: &Session, call: &Value, result: Value) {
        for message in [json!({"role": "assistant", "content": [call]}), result] {
            let last = self.branch(session).pop().unwrap();
            let entry = json!({"type": "message", "id": clock::uuid()[..8], "parentId": last["id"],
                               "timestamp": clock::now(), "message": message});
            disk::add(&self.transcript(session).unwrap(), [entry]);
        }
    }

    fn append_after(&self, session: &Session, parent: &Value, prompt: &str, reply: &str) {
        let entry = |role: &str, parent: &Value, text: &str| {
            json!({"type": "message", "id": clock::uuid()[..8], "parentId": parent, "timestamp": clock::now(),
                   "message": {"role": role, "content": [{"type": "text", "text": text}]}})
        };
        let asked = entry("user", parent, prompt);
        let answered = entry("assistant", &asked["id"], reply);
        disk::add(&self.transcript(session).unwrap(), [asked, answered]);
    }
}

impl Client for Pi {
    fn name(&self) -> &'static str {
        "pi"
    }

    fn root(&self) -> &'static str {
        ".pi/agent"
    }

    fn open(&self, session: &Session) {
        let project = format!("-{}--", session.cwd.to_str().unwrap().replace('/', "-"));
        let folder = match &session.parent {
            Some(parent) => self.folder(parent),
            None => session.root.join("sessions").join(project),
        };
        let time = clock::now();
        let header =
            json!({"type": "session", "version": 3, "id": session.id, "timestamp": time, "cwd": session.cwd});
        let name = format!("{}_{}.jsonl", time.replace([':', '.'], "-"), session.id);
        disk::write(folder.join(name), lines([header]));
    }

    fn append(&self, session: &Session, prompt: &str, reply: &str) {
        let last = self.branch(session).pop().unwrap_or_default();
        self.append_after(session, &last["id"], prompt, reply);
    }

    fn resumed(&self, session: &Session) -> Vec<String> {
        self.branch(session).iter().map(|entry| disk::text_of(&entry["message"]["content"])).collect()
    }

    fn cut(&self, session: &Session, prompt: &str) {
        disk::cut_at(&self.transcript(session).unwrap(), prompt);
    }

    fn empty(&self, session: &Session) {
        disk::truncate(&self.transcript(session).unwrap(), 0);
    }

    fn delete(&self, session: &Session) {
        fs::remove_file(self.transcript(session).unwrap()).unwrap();
    }

    fn leave_side_files(&self, session: &Session, mark: &str) -> Vec<PathBuf> {
        disk::leave_work(&self.folder(session), mark)
    }
}

impl InFile for Pi {
    fn transcript(&self, session: &Session) -> Option<PathBuf> {
        let ending = format!("_{}.jsonl", session.id);
        disk::find(&session.root.join("sessions"), |name| name.ends_with(&ending)).pop()
    }
}

impl Undoes for Pi {
    fn undo(&self, session: &Session, topic: &str) {
        let branch = self.branch(session);
        self.append_after(session, &last_prompt(&branch)["parentId"], &prompt(topic), &reply(topic));
    }
}

impl Delegates for Pi {}

impl Asks for Pi {
    fn ask(&self, session: &Session, question: &str, options: &[&str], answer: &str) {
        let input = json!({"question": question, "options": labelled(options)});
        let call = json!({"type": "toolCall", "id": "asked", "name": "question", "arguments": input});
        let result = json!({"role": "toolResult", "toolCallId": "asked", "toolName": "question",
                            "content": "Answered.", "details": {"question": question, "answer": answer}});
        self.use_tool(session, &call, result);
    }
}

impl Runs for Pi {
    fn run(&self, session: &Session, command: &str, output: &str) {
        let id = clock::uuid();
        let call = json!({"type": "toolCall", "id": id, "name": "bash", "arguments": {"command": command}});
        let result = json!({"role": "toolResult", "toolCallId": id, "toolName": "bash", "content": output});
        self.use_tool(session, &call, result);
    }
}
