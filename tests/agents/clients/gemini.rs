//! Gemini CLI: a log that is replayed, in a folder that this machine has given the project.

use std::fs;
use std::path::{Path, PathBuf};

use serde_json::{Value, json};
use sha2::{Digest, Sha256};
use xscript_agents::Agent;

use super::disk;
use crate::client::{
    Asks, Client, Delegates, InFile, Remembers, Runs, Session, Undoes, labelled, last_prompt, prompt, reply,
};
use crate::clock;
use crate::harness::records::lines;
use crate::harness::tree;

const MARKER: &str = ".project_root";

pub enum Gemini {
    Lines,
    /// One `.json` that is rewritten, in a folder named by the project's hash. A current client reads it too.
    Document,
}

impl Gemini {
    pub const fn agent(&self) -> Agent {
        Agent::Gemini
    }

    /// An editor loads the session again, and the client begins to record it anew in the same file.
    pub fn bury(&self, session: &Session) {
        disk::add(&self.transcript(session).unwrap(), opening(session));
    }

    /// Some versions recorded a subagent beside its parent, under its id, and with no mark. This one has more turns
    /// than its parent, which then goes on with these topics.
    pub fn delegate_under_parents_id(&self, session: &Session, topics: &[&str]) {
        let parent = self.transcript(session).unwrap();
        // A name has the time to the minute.
        (0..60).for_each(|_| _ = clock::tick());
        let (header, path) = (header(session), parent.with_file_name(self.file_name(session)));
        let mut messages =
            vec![message("user", "Investigate the codebase for this objective: trace a refund.")];
        messages.extend((0..9).map(|step| message("gemini", &format!("Reading module {step}."))));
        match self {
            Gemini::Lines => disk::write(path, lines([header].into_iter().chain(messages))),
            Gemini::Document => disk::write(path, document(&header, &messages)),
        };
        topics.iter().for_each(|topic| append_to(&parent, &prompt(topic), &reply(topic)));
    }

    /// `/rewind` to before this prompt, in a document.
    pub fn rewind(&self, session: &Session, prompt: &str) {
        rewrite_before(&self.transcript(session).unwrap(), prompt, |_| clock::now().into());
    }

    /// A newer client gives the project a slug, and copies the older folder there.
    pub fn upgrade(&self, session: &Session) {
        let folder = claim_folder(session);
        for (path, bytes) in tree(&hashed_folder(session)) {
            disk::write(folder.join(path), bytes);
        }
    }

    fn file_name(&self, session: &Session) -> String {
        let extension = if let Gemini::Lines = self { "jsonl" } else { "json" };
        format!("session-{}-{}.{extension}", clock::now()[..16].replace(':', "-"), &session.id[..8])
    }
}

fn hash(session: &Session) -> String {
    hex::encode(Sha256::digest(session.cwd.to_str().unwrap()))
}

fn hashed_folder(session: &Session) -> PathBuf {
    session.root.join("tmp").join(hash(session))
}

fn marked_folder(session: &Session) -> Option<PathBuf> {
    let markers = disk::find(&session.root.join("tmp"), |name| name == MARKER);
    let own =
        markers.into_iter().find(|path| Path::new(&fs::read_to_string(path).unwrap()) == session.cwd)?;
    own.parent().map(Path::to_owned)
}

fn project_folder(session: &Session) -> PathBuf {
    marked_folder(session).unwrap_or_else(|| hashed_folder(session))
}

/// The first project of a name gets that as its slug.
fn claim_folder(session: &Session) -> PathBuf {
    if let Some(folder) = marked_folder(session) {
        return folder;
    }
    let (name, projects) = (disk::name_of(&session.cwd), session.root.join("tmp"));
    let mut slugs = std::iter::once(name.to_owned()).chain((1..).map(|number| format!("{name}-{number}")));
    let slug = slugs.find(|slug| !projects.join(slug).exists()).unwrap();
    let (path, cwd) = (session.root.join("projects.json"), session.cwd.to_str().unwrap());
    let mut registry: Value =
        serde_json::from_slice(&fs::read(&path).unwrap_or_default()).unwrap_or_default();
    registry["projects"][cwd] = slug.as_str().into();
    disk::write(path, registry.to_string());
    disk::write(projects.join(&slug).join(MARKER), cwd);
    projects.join(slug)
}

fn header(session: &Session) -> Value {
    let time = clock::now();
    json!({"sessionId": session.id, "projectHash": hash(session), "startTime": time, "lastUpdated": time})
}

fn opening(session: &Session) -> [Value; 2] {
    let text = format!(
        "<session_context>\n- **Workspace Directories:**\n  - {}\n</session_context>",
        session.cwd.display()
    );
    let mut context = message("user", &text);
    context["id"] = "c0".repeat(16).into();
    let mut header = header(session);
    header["kind"] = if session.parent.is_some() { "subagent" } else { "main" }.into();
    [header, json!({"$set": {"messages": [context], "lastUpdated": clock::now()}})]
}

fn message(kind: &str, text: &str) -> Value {
    let content = if kind == "user" { json!([{"text": text}]) } else { text.into() };
    json!({"id": clock::uuid(), "timestamp": clock::now(), "type": kind, "content": content})
}

/// The client writes the messages after the members that it begins with.
fn document(header: &Value, messages: &[Value]) -> String {
    let members = ["sessionId", "projectHash", "startTime", "lastUpdated"];
    let members: String = members.iter().map(|name| format!("  \"{name}\": {},\n", header[name])).collect();
    let messages = serde_json::to_string_pretty(messages).unwrap().replace('\n', "\n  ");
    format!("{{\n{members}  \"messages\": {messages}\n}}")
}

fn is_document(path: &Path) -> bool {
    path.extension().unwrap() == "json"
}

#[derive(Default)]
struct Chat {
    header: Value,
    updated: String,
    messages: Vec<Value>,
}

impl Chat {
    fn read(path: &Path) -> Chat {
        let records = match is_document(path) {
            true => serde_json::from_slice(&fs::read(path).unwrap()).into_iter().collect(),
            false => disk::records(path),
        };
        let mut chat = Chat::default();
        records.into_iter().for_each(|record| chat.apply(record));
        chat
    }

    fn apply(&mut self, record: Value) {
        if let Some(time) = record["$set"]["lastUpdated"].as_str().or(record["lastUpdated"].as_str()) {
            self.updated = time.to_owned();
        }
        let position = |id: &Value| self.messages.iter().position(|message| message["id"] == *id);
        if record["$rewindTo"].is_string() {
            self.messages.truncate(position(&record["$rewindTo"]).unwrap_or(0));
        } else if record["id"].is_string() {
            match position(&record["id"]) {
                Some(index) => self.messages[index] = record,
                None => self.messages.push(record),
            }
        } else if let Some(messages) = record["$set"]["messages"].as_array() {
            self.messages = messages.clone();
        } else if record["sessionId"].is_string() {
            self.messages.extend(record["messages"].as_array().cloned().unwrap_or_default());
            self.header = record;
        }
    }

    fn turns(&self) -> Vec<String> {
        if self.header.is_null() {
            return Vec::new();
        }
        let texts = self.messages.iter().map(|message| disk::text_of(&message["content"]));
        texts.filter(|text| !text.starts_with("<session_context>")).collect()
    }
}

fn append_to(path: &Path, prompt: &str, reply: &str) {
    add(path, [message("user", prompt), message("gemini", reply)]);
}

fn add(path: &Path, messages: impl IntoIterator<Item = Value>) {
    if is_document(path) {
        let mut chat = Chat::read(path);
        chat.messages.extend(messages);
        chat.header["lastUpdated"] = clock::now().into();
        disk::settle(&disk::write(path.to_owned(), document(&chat.header, &chat.messages)));
    } else {
        disk::add(path, messages.into_iter().chain([json!({"$set": {"lastUpdated": clock::now()}})]));
    }
}

fn rewrite_before(path: &Path, prompt: &str, time: impl Fn(&[Value]) -> Value) {
    let mut chat = Chat::read(path);
    chat.messages.truncate(chat.turns().iter().position(|text| text == prompt).unwrap());
    chat.header["lastUpdated"] = time(&chat.messages);
    disk::write(path.to_owned(), document(&chat.header, &chat.messages));
}

/// The files that have a session's short id.
fn twins(session: &Session) -> Vec<PathBuf> {
    let is_own =
        |name: &str| name.contains(&session.id[..8]) && (name.ends_with(".json") || name.ends_with(".jsonl"));
    disk::find(&project_folder(session).join("chats"), is_own)
}

impl Client for Gemini {
    fn name(&self) -> &'static str {
        match self {
            Gemini::Lines => "gemini",
            Gemini::Document => "gemini_json",
        }
    }

    fn root(&self) -> &'static str {
        ".gemini"
    }

    fn open(&self, session: &Session) {
        let name = match &session.parent {
            Some(parent) => format!("chats/{}/{}.jsonl", parent.id, session.id),
            None => format!("chats/{}", self.file_name(session)),
        };
        match self {
            Gemini::Lines => disk::write(claim_folder(session).join(name), lines(opening(session))),
            Gemini::Document => {
                disk::write(hashed_folder(session).join(name), document(&header(session), &[]))
            }
        };
    }

    fn append(&self, session: &Session, prompt: &str, reply: &str) {
        append_to(&self.transcript(session).unwrap(), prompt, reply);
    }

    /// The cleanup at its start deletes a file that has no conversation, and every twin with it.
    fn resumed(&self, session: &Session) -> Vec<String> {
        if twins(session).iter().any(|path| Chat::read(path).turns().is_empty()) {
            return Vec::new();
        }
        self.transcript(session).map(|path| Chat::read(&path).turns()).unwrap_or_default()
    }

    fn cut(&self, session: &Session, prompt: &str) {
        let path = self.transcript(session).unwrap();
        if is_document(&path) {
            // An older copy takes its place.
            rewrite_before(&path, prompt, |kept| {
                kept.last().map_or(Value::Null, |it| it["timestamp"].clone())
            });
        } else {
            disk::cut_at(&path, prompt);
        }
    }

    fn empty(&self, session: &Session) {
        disk::truncate(&self.transcript(session).unwrap(), 0);
    }

    fn delete(&self, session: &Session) {
        twins(session).iter().for_each(|path| fs::remove_file(path).unwrap());
        _ = fs::remove_dir_all(project_folder(session).join("chats").join(&session.id));
    }

    fn leave_side_files(&self, session: &Session, mark: &str) -> Vec<PathBuf> {
        let (project, id) = (project_folder(session), &session.id);
        let mut files = disk::leave_work(&project.join(id).join("plans"), mark);
        files.push(disk::leave(
            project.join(format!("tool-outputs/session-{id}/{}.txt", clock::tick())),
            mark,
        ));
        files
    }

    /// `/chat save`, which names no session, and the file that is set aside before a rewrite.
    fn leave_copies(&self, session: &Session) -> Vec<PathBuf> {
        let path = self.transcript(session).unwrap();
        let entry = |message: &Value| {
            let role = if message["type"] == "user" { "user" } else { "model" };
            json!({"role": role, "parts": [{"text": disk::text_of(&message["content"])}]})
        };
        let history: Vec<Value> = Chat::read(&path).messages.iter().map(entry).collect();
        let saved = project_folder(session).join(format!("checkpoint-tag{}.json", clock::tick()));
        let mut copies = vec![disk::write(saved, format!("{:#}", json!({"history": history})))];
        if !is_document(&path) {
            let aside = path.with_extension(format!("jsonl.unreadable-{}", clock::millis()));
            copies.push(disk::write(aside, fs::read(path).unwrap()));
        }
        copies
    }
}

impl InFile for Gemini {
    /// Of several with one id, it takes the one that was updated last.
    fn transcript(&self, session: &Session) -> Option<PathBuf> {
        twins(session).into_iter().max_by_key(|path| Chat::read(path).updated)
    }
}

impl Undoes for Gemini {
    fn undo(&self, session: &Session, topic: &str) {
        let path = self.transcript(session).unwrap();
        let messages = Chat::read(&path).messages;
        disk::add(&path, [json!({"$rewindTo": last_prompt(&messages)["id"]})]);
        self.say(session, topic);
    }
}

impl Delegates for Gemini {}

impl Remembers for Gemini {
    fn memory(&self, session: &Session) -> PathBuf {
        project_folder(session).join("memory/MEMORY.md")
    }
}

impl Asks for Gemini {
    fn ask(&self, session: &Session, question: &str, options: &[&str], answer: &str) {
        let input =
            json!({"questions": [{"question": question, "type": "choice", "options": labelled(options)}]});
        let output = json!({"answers": {"0": answer}}).to_string();
        let result = json!([{"functionResponse": {"id": "asked", "response": {"output": output}}}]);
        let mut asked = message("gemini", "");
        asked["toolCalls"] = json!([{"id": "asked", "name": "ask_user", "args": input, "status": "success", "result": result}]);
        add(&self.transcript(session).unwrap(), [asked]);
    }
}

impl Runs for Gemini {
    fn run(&self, session: &Session, command: &str, output: &str) {
        let id = clock::uuid();
        let result =
            json!([{"functionResponse": {"id": id, "response": {"output": format!("Output: {output}")}}}]);
        let mut ran = message("gemini", "");
        ran["toolCalls"] = json!([{"id": id, "name": "run_shell_command", "args": {"command": command},
                                   "status": "success", "result": result}]);
        add(&self.transcript(session).unwrap(), [ran]);
    }
}
