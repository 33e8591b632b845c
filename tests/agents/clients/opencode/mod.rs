//! OpenCode: rows of a database, or in its oldest format a file for each.

mod database;
mod program;
mod storage;

use std::path::PathBuf;

use serde_json::{Value, json};
use sha2::{Digest, Sha256};
use xscript_agents::Agent;

use self::database::Database;
use self::storage::Storage;
use super::disk;
use crate::client::{Asks, Client, Delegates, Moves, Runs, Session, Undoes, labelled, last_prompt};
use crate::clock;
use crate::harness::Home;

const DATABASE: &str = "opencode.db";

#[derive(Clone, Copy, PartialEq)]
pub enum OpenCode {
    Version2,
    Version1,
    /// Until there is a database: only version 1 can import such a session, and it never reads `storage/`.
    Storage,
}

/// Where the client keeps rows. Each is given in the shape that the client exports, and a message as `{info, parts}`,
/// which has no parts in version 2.
trait Rows {
    fn session(&self, id: &str) -> Option<Value>;
    fn put_session(&self, info: &Value);
    /// With its children.
    fn remove_session(&self, id: &str);
    fn messages(&self, session: &str) -> Vec<Value>;
    /// Adds the rows that are missing.
    fn add_message(&self, session: &str, message: &Value);
    fn remove_message(&self, session: &str, id: &str);
    fn remove_parts(&self, message: &str);
}

fn id_of(message: &Value) -> &str {
    message["info"]["id"].as_str().unwrap()
}

fn text_of(message: &Value) -> String {
    let places = [&message["info"]["text"], &message["info"]["content"], &message["parts"]];
    places.map(disk::text_of).concat()
}

impl OpenCode {
    pub const fn agent(&self) -> Agent {
        Agent::OpenCode
    }

    fn database(&self, session: &Session) -> Database {
        Database::open(&session.root.join(DATABASE), *self == OpenCode::Version2)
    }

    fn rows(&self, session: &Session) -> Box<dyn Rows> {
        if *self == OpenCode::Storage && !session.root.join(DATABASE).exists() {
            return Box::new(Storage(session.root.join("storage")));
        }
        Box::new(self.database(session))
    }

    /// `more` has further members of the message.
    fn add(&self, session: &Session, role: &str, mut part: Value, more: Value) {
        let (id, time) = (format!("msg_{:08}", clock::tick()), clock::millis());
        let mut info = json!({"id": id, "time": {"created": time}});
        info.as_object_mut().unwrap().extend(more.as_object().cloned().unwrap_or_default());
        if role == "assistant" {
            info["time"]["completed"] = time.into();
            part["time"] = json!({"start": time, "end": time});
        }
        let mut parts = Vec::new();
        if *self == OpenCode::Version2 {
            info["type"] = role.into();
            match role {
                "user" => info["text"] = part["text"].take(),
                "assistant" => info["content"] = json!([part]),
                _ => {}
            }
        } else {
            info["role"] = role.into();
            info["sessionID"] = session.id.as_str().into();
            if role == "assistant" {
                info["path"] = json!({"cwd": session.cwd, "root": session.cwd});
            }
            part["id"] = id.replace("msg", "prt").into();
            part["messageID"] = id.into();
            part["sessionID"] = session.id.as_str().into();
            parts.push(part);
        }
        self.rows(session).add_message(&session.id, &json!({"info": info, "parts": parts}));
    }

    fn update(&self, session: &Session, member: &str, value: Value) {
        let rows = self.rows(session);
        let mut info = rows.session(&session.id).unwrap();
        info[member] = value;
        info["time"]["updated"] = clock::millis().into();
        rows.put_session(&info);
    }

    /// As after the salvage of a corrupt database.
    pub fn lose_parts(&self, session: &Session) {
        let rows = self.rows(session);
        rows.messages(&session.id).iter().for_each(|message| rows.remove_parts(id_of(message)));
    }

    pub fn lose_first_exchange(&self, session: &Session) {
        let rows = self.rows(session);
        rows.messages(&session.id)[..2].iter().for_each(|it| rows.remove_message(&session.id, id_of(it)));
    }

    /// An undo from this prompt on, which no new prompt has followed yet.
    pub fn revert(&self, session: &Session, prompt: &str) {
        let messages = self.rows(session).messages(&session.id);
        let first = messages.iter().find(|message| text_of(message) == prompt).unwrap();
        self.update(session, "revert", json!({"messageID": id_of(first)}));
        self.cut(session, prompt);
    }

    /// The client's move from `storage/`, which stays, to a database.
    pub fn migrate(&self, session: &Session) {
        let (from, to) = (self.rows(session), self.database(session));
        to.put_session(&from.session(&session.id).unwrap());
        from.messages(&session.id).iter().for_each(|message| to.add_message(&session.id, message));
    }

    /// Version 2 can keep an image apart from its message.
    pub fn show_image(&self, session: &Session, prompt: &str, image: &[u8]) {
        let hash = hex::encode(Sha256::digest(image));
        self.database(session).add_blob(&hash, image);
        let files = json!([{"mime": "image/png", "data": format!("media:{hash}")}]);
        self.add(session, "user", json!({"text": prompt}), json!({"files": files}));
    }

    /// The images that version 2 would send to the model.
    pub fn images(&self, session: &Session) -> Vec<Vec<u8>> {
        let database = self.database(session);
        let messages = database.messages(&session.id);
        let files = messages.iter().filter_map(|message| message["info"]["files"].as_array()).flatten();
        files.filter_map(|file| database.image(file["data"].as_str().unwrap())).collect()
    }
}

impl Client for OpenCode {
    fn name(&self) -> &'static str {
        match self {
            OpenCode::Version2 => "opencode2",
            OpenCode::Version1 => "opencode1",
            OpenCode::Storage => "opencode_storage",
        }
    }

    fn root(&self) -> &'static str {
        ".local/share/opencode"
    }

    fn new_id(&self) -> String {
        format!("ses_{:04x}aaaaaaaa", clock::tick())
    }

    fn install(&self, home: &Home) {
        program::install(home, if *self == OpenCode::Version2 { "2.2.5" } else { "1.19.5" });
    }

    fn open(&self, session: &Session) {
        let time = clock::millis();
        let mut info = json!({"id": session.id, "projectID": "global", "slug": "slug", "directory": session.cwd,
                              "title": "A session", "version": "1.1.65", "time": {"created": time, "updated": time}});
        if let Some(parent) = &session.parent {
            info["parentID"] = parent.id.as_str().into();
        }
        self.rows(session).put_session(&info);
    }

    fn append(&self, session: &Session, prompt: &str, reply: &str) {
        self.update(session, "revert", Value::Null);
        self.add(session, "user", json!({"type": "text", "text": prompt}), Value::Null);
        self.add(session, "assistant", json!({"type": "text", "text": reply}), Value::Null);
    }

    fn resumed(&self, session: &Session) -> Vec<String> {
        let rows = self.rows(session);
        let Some(info) = rows.session(&session.id) else { return Vec::new() };
        let messages = rows.messages(&session.id);
        let live = messages.iter().take_while(|message| info["revert"]["messageID"] != id_of(message));
        live.map(text_of).filter(|text| !text.is_empty()).collect()
    }

    fn cut(&self, session: &Session, prompt: &str) {
        let rows = self.rows(session);
        let messages = rows.messages(&session.id);
        let first = messages.iter().position(|message| text_of(message) == prompt).unwrap();
        messages[first..].iter().for_each(|message| rows.remove_message(&session.id, id_of(message)));
    }

    fn empty(&self, session: &Session) {
        self.cut(session, &self.resumed(session)[0]);
    }

    fn delete(&self, session: &Session) {
        self.rows(session).remove_session(&session.id);
    }

    fn leave_side_files(&self, session: &Session, mark: &str) -> Vec<PathBuf> {
        let mut places = vec![format!("tool-output/tool_{}", clock::tick())];
        if *self == OpenCode::Version2 {
            places.push(format!("shell/global/sh_{}.out", clock::tick()));
        }
        let files: Vec<PathBuf> = places.iter().map(|it| disk::leave(session.root.join(it), mark)).collect();
        for file in &files {
            let state = json!({"status": "completed", "input": {"command": "make"},
                               "output": format!("Full output saved to: {}", file.display()),
                               "metadata": {"truncated": true, "outputPath": file}});
            let call = json!({"type": "tool", "tool": "bash", "callID": clock::uuid(), "state": state});
            self.add(session, "assistant", call, Value::Null);
        }
        files
    }
}

impl Undoes for OpenCode {
    fn undo(&self, session: &Session, topic: &str) {
        let turns = self.resumed(session);
        self.revert(session, last_prompt::<String>(&turns));
        self.say(session, topic);
    }
}

impl Moves for OpenCode {
    fn note_move(&self, session: &Session) {
        self.update(session, "directory", json!(session.cwd));
        if *self == OpenCode::Version2 {
            let location = json!({"location": {"directory": session.cwd}});
            self.add(session, "location-switched", json!({}), location);
        }
    }
}

impl Delegates for OpenCode {}

impl Asks for OpenCode {
    fn ask(&self, session: &Session, question: &str, options: &[&str], answer: &str) {
        let input = json!({"questions": [{"question": question, "options": labelled(options)}]});
        let state = json!({"status": "completed", "input": input, "output": "Answered.", "metadata": {"answers": [[answer]]}});
        let call = json!({"type": "tool", "tool": "question", "callID": "asked", "state": state});
        self.add(session, "assistant", call, Value::Null);
    }
}

impl Runs for OpenCode {
    fn run(&self, session: &Session, command: &str, output: &str) {
        let state = json!({"status": "completed", "input": {"command": command}, "output": output});
        let call = json!({"type": "tool", "tool": "bash", "callID": clock::uuid(), "state": state});
        self.add(session, "assistant", call, Value::Null);
    }
}
