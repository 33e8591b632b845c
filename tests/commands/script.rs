//! A Claude Code session, written turn by turn.

use serde_json::{Value, json};

use crate::blocks::holding;
use crate::harness::Home;
use crate::harness::records::*;

/// A transcript on one branch, with a record each minute.
pub struct Script {
    pub session: String,
    pub records: Vec<Value>,
    cwd: String,
    first_minute: u32,
}

impl Default for Script {
    fn default() -> Script {
        Script::new(1)
    }
}

impl Script {
    /// The session `id(number)`, which begins on day `number`.
    pub fn new(number: u32) -> Script {
        Script {
            session: id(number),
            records: Vec::new(),
            cwd: CWD.into(),
            first_minute: (number - 1) * 24 * 60,
        }
    }

    /// The folder of the records that follow.
    pub fn within(self, folder: impl AsRef<std::path::Path>) -> Script {
        Script { cwd: folder.as_ref().to_str().unwrap().into(), ..self }
    }

    pub fn record(mut self, role: &str, content: Value) -> Script {
        let number = self.records.len();
        let name = |number: usize| format!("{}-{number}", self.session);
        self.records.push(json!({
            "type": role, "uuid": name(number), "parentUuid": number.checked_sub(1).map(name), "sessionId": self.session,
            "timestamp": time(self.first_minute + number as u32), "cwd": self.cwd,
            "message": {"id": name(number), "role": role, "content": content},
        }));
        self
    }

    /// Adds fields to the last record.
    pub fn with(mut self, fields: Value) -> Script {
        let last = self.records.last_mut().unwrap().as_object_mut().unwrap();
        last.extend(fields.as_object().unwrap().clone());
        self
    }

    pub fn human(self, text: &str) -> Script {
        self.record("user", json!(text))
    }

    pub fn reply(self, text: &str) -> Script {
        self.record("assistant", json!([{"type": "text", "text": text}]))
    }

    pub fn call(self, tool: &str, input: Value, output: &str, is_error: bool) -> Script {
        let call = format!("call{}", self.records.len());
        self.record("assistant", json!([{"type": "tool_use", "id": call, "name": tool, "input": input}]))
            .record("user", json!([{"type": "tool_result", "tool_use_id": call, "content": output, "is_error": is_error}]))
    }

    pub fn edit(self, file: &str) -> Script {
        self.replace(file, "", "")
    }

    pub fn replace(self, file: &str, old: &str, new: &str) -> Script {
        let input =
            json!({"file_path": format!("{}/{file}", self.cwd), "old_string": old, "new_string": new});
        self.call("Edit", input, "updated", false)
    }

    pub fn run(self, command: &str, output: &str, is_error: bool) -> Script {
        self.call("Bash", json!({"command": command}), output, is_error)
    }

    pub fn transcript(&self) -> String {
        lines(self.records.clone())
    }

    /// Where the client would keep it.
    pub fn save(&self, home: &Home) -> std::path::PathBuf {
        let folder = self.cwd.replace(|it: char| !it.is_ascii_alphanumeric(), "-");
        home.write(format!(".claude/projects/{folder}/{}.jsonl", self.session), self.transcript())
    }

    /// What a command prints of it, which must be the same each time.
    pub fn print(self, arguments: &[&str]) -> String {
        let home = holding(&self.transcript());
        let arguments = [&[arguments[0], &self.session], &arguments[1..]].concat();
        let printed = home.ok(&arguments).stdout;
        assert_eq!(printed, home.ok(&arguments).stdout);
        printed
    }
}

#[track_caller]
pub fn assert_holds(text: &str, pieces: &[&str]) {
    pieces.iter().for_each(|piece| assert!(text.contains(piece), "no {piece:?} in:\n{text}"));
}

/// The texts of the notes of one kind in a brief's JSON, a line each.
pub fn notes_of(brief: &Value, kind: &str) -> String {
    let notes = brief["notes"].as_array().unwrap().iter().filter(|note| note["kind"] == kind);
    notes.map(|note| format!("{}\n", note["text"].as_str().unwrap())).collect()
}
