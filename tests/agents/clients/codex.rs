//! Codex: rollouts that begin with `session_meta`.

use std::fs;
use std::path::{Path, PathBuf};

use serde_json::{Value, json};
use xscript_agents::Agent;

use super::disk;
use crate::client::{Asks, Client, Delegates, InFile, Moves, Runs, Session, Undoes, labelled};
use crate::clock;

#[derive(PartialEq)]
pub enum Codex {
    /// Records have ordinals, and an undo begins a rollout that points into the one before.
    Paginated,
    /// An undo is a record.
    Legacy,
}

impl Codex {
    pub const fn agent(&self) -> Agent {
        Agent::Codex
    }

    fn add(&self, path: &Path, kind: &str, payload: Value) {
        let mut record = json!({"timestamp": clock::now(), "type": kind, "payload": payload});
        if *self == Codex::Paginated {
            let first = &record["payload"]["history_base"]["end_ordinal_exclusive"];
            record["ordinal"] = next_ordinal(&disk::records(path)).or(first.as_u64()).unwrap_or(0).into();
        }
        disk::add(path, [record]);
    }

    fn begin_rollout(&self, session: &Session, name: &str, base: Option<Value>) {
        let time = clock::now();
        let (day, second) = (time[..10].replace('-', "/"), time[..19].replace(':', "-"));
        let path =
            disk::write(session.root.join(format!("sessions/{day}/rollout-{second}-{name}.jsonl")), "");
        let mut header = json!({"id": session.id, "timestamp": time, "cwd": session.cwd, "source": "vscode",
                                "cli_version": "0.63.0", "git": {"branch": "main"}});
        if *self == Codex::Paginated {
            header["history_mode"] = "paginated".into();
            header["cli_version"] = "0.177.3".into();
        }
        if let Some(parent) = &session.parent {
            header["source"] = json!({"subagent": {"thread_spawn": {"parent_thread_id": parent.id}}});
        }
        if let Some(base) = base {
            header["history_base"] = base;
        }
        self.add(&path, "session_meta", header);
    }

    /// What repeats a message for the screen.
    fn event(&self, role: &str, text: &str) -> Value {
        let completed = |kind: &str, block: &str| {
            let item = json!({"type": kind, "id": clock::uuid(), "content": [{"type": block, "text": text}]});
            json!({"type": "item_completed", "item": item})
        };
        match (self, role) {
            (Codex::Paginated, "user") => completed("UserMessage", "text"),
            (Codex::Paginated, _) => completed("AgentMessage", "Text"),
            (Codex::Legacy, "user") => json!({"type": "user_message", "message": text}),
            (Codex::Legacy, _) => json!({"type": "agent_message", "message": text}),
        }
    }
}

fn next_ordinal(records: &[Value]) -> Option<u64> {
    Some(records.last()?["ordinal"].as_u64()? + 1)
}

fn rollouts(session: &Session) -> Vec<PathBuf> {
    disk::find(&session.root.join("sessions"), |name| name.contains(&session.id) && name.ends_with(".jsonl"))
}

fn rollout_id(path: &Path) -> &str {
    let stem = path.file_stem().unwrap().to_str().unwrap();
    &stem[stem.len() - 36..]
}

/// `None` where the client refuses: with no header, or without all that the rollout inherits.
fn replay(session: &Session, bytes: &[u8]) -> Option<Vec<String>> {
    let records = disk::parse(bytes);
    let header = records.first().filter(|it| it["type"] == "session_meta")?;
    let base = &header["payload"]["history_base"];
    let mut turns = Vec::new();
    if let Some(end) = base["end_byte_offset"].as_u64() {
        let source = rollouts(session).into_iter().find(|path| base["thread_id"] == rollout_id(path))?;
        turns = replay(session, fs::read(source).unwrap().get(..end as usize)?)?;
    }
    for payload in records.iter().map(|record| &record["payload"]) {
        if payload["type"] == "message" {
            turns.push(disk::text_of(&payload["content"]));
        } else if payload["type"] == "thread_rolled_back" {
            turns.truncate(turns.len().saturating_sub(2 * payload["num_turns"].as_u64()? as usize));
        }
    }
    Some(turns)
}

impl Client for Codex {
    fn name(&self) -> &'static str {
        match self {
            Codex::Paginated => "codex",
            Codex::Legacy => "codex_legacy",
        }
    }

    fn root(&self) -> &'static str {
        ".codex"
    }

    fn open(&self, session: &Session) {
        self.begin_rollout(session, &session.id, None);
    }

    fn append(&self, session: &Session, prompt: &str, reply: &str) {
        let path = self.transcript(session).unwrap();
        self.add(&path, "turn_context", json!({"model": "gpt-test", "cwd": session.cwd}));
        for (role, block, text) in [("user", "input_text", prompt), ("assistant", "output_text", reply)] {
            let message =
                json!({"type": "message", "role": role, "content": [{"type": block, "text": text}]});
            self.add(&path, "response_item", message);
            self.add(&path, "event_msg", self.event(role, text));
        }
    }

    fn resumed(&self, session: &Session) -> Vec<String> {
        self.transcript(session)
            .and_then(|path| replay(session, &fs::read(path).unwrap()))
            .unwrap_or_default()
    }

    fn cut(&self, session: &Session, prompt: &str) {
        disk::cut_at(&self.transcript(session).unwrap(), prompt);
    }

    fn empty(&self, session: &Session) {
        disk::truncate(&self.transcript(session).unwrap(), 0);
    }

    fn delete(&self, session: &Session) {
        rollouts(session).iter().for_each(|path| fs::remove_file(path).unwrap());
    }

    fn leave_side_files(&self, session: &Session, mark: &str) -> Vec<PathBuf> {
        let files = disk::leave_work(&session.root.join("attachments"), mark);
        let list: String =
            files.iter().map(|path| format!("## {}: {}\n\n", disk::name_of(path), path.display())).collect();
        let number = clock::tick();
        let prompt =
            format!("# Files mentioned by the user:\n\n{list}## My request for Codex:\nRead lot {number}.");
        self.append(session, &prompt, &format!("I have read lot {number}."));
        files
    }
}

impl InFile for Codex {
    fn transcript(&self, session: &Session) -> Option<PathBuf> {
        rollouts(session).pop()
    }
}

impl Undoes for Codex {
    fn undo(&self, session: &Session, topic: &str) {
        let path = self.transcript(session).unwrap();
        if *self == Codex::Legacy {
            self.add(&path, "event_msg", json!({"type": "thread_rolled_back", "num_turns": 1}));
        } else {
            let text = fs::read_to_string(&path).unwrap();
            let last_turn = text.rfind("\"turn_context\"").unwrap();
            let end = text[..last_turn].rfind('\n').unwrap() + 1;
            let ordinal = next_ordinal(&disk::parse(&text.as_bytes()[..end]));
            let base = json!({"thread_id": rollout_id(&path), "end_byte_offset": end, "end_ordinal_exclusive": ordinal});
            self.begin_rollout(session, &format!("{}_{}", session.id, clock::uuid()), Some(base));
        }
        self.say(session, topic);
    }
}

impl Moves for Codex {
    /// The next turn's context says so.
    fn note_move(&self, _session: &Session) {}
}

impl Delegates for Codex {}

impl Asks for Codex {
    fn ask(&self, session: &Session, question: &str, options: &[&str], answer: &str) {
        let path = self.transcript(session).unwrap();
        let input =
            json!({"questions": [{"id": "place", "question": question, "options": labelled(options)}]});
        let call = json!({"type": "function_call", "name": "request_user_input", "call_id": "call_asked",
                          "arguments": input.to_string()});
        self.add(&path, "response_item", call);
        let lead = if options.contains(&answer) { "" } else { "user_note: " };
        let output = json!({"answers": {"place": {"answers": [format!("{lead}{answer}")]}}});
        let result =
            json!({"type": "function_call_output", "call_id": "call_asked", "output": output.to_string()});
        self.add(&path, "response_item", result);
    }
}

impl Runs for Codex {
    fn run(&self, session: &Session, command: &str, output: &str) {
        let (path, id) = (self.transcript(session).unwrap(), clock::uuid());
        let call = json!({"type": "function_call", "name": "exec_command", "call_id": id,
                          "arguments": json!({"cmd": command}).to_string()});
        self.add(&path, "response_item", call);
        let output =
            format!("Chunk ID: 1\nWall time: 0.1 seconds\nProcess exited with code 0\nOutput:\n{output}");
        self.add(
            &path,
            "response_item",
            json!({"type": "function_call_output", "call_id": id, "output": output}),
        );
    }
}
