//! Claude Code: a tree of records with no header, resumed from the last.

use std::fs;
use std::path::PathBuf;

use serde_json::{Value, json};
use xscript_agents::Agent;

use super::disk;
use crate::client::{
    Asks, Client, Delegates, InFile, Moves, Remembers, Runs, Session, Undoes, labelled, last_prompt, prompt,
    reply,
};
use crate::clock;

pub struct Claude;

impl Claude {
    pub const fn agent(&self) -> Agent {
        Agent::Claude
    }

    fn branch(&self, session: &Session) -> Vec<Value> {
        let records = self.transcript(session).map(|path| disk::records(&path));
        disk::branch(&records.unwrap_or_default(), "uuid", "parentUuid")
    }

    fn folder(&self, session: &Session) -> PathBuf {
        self.transcript(session.top()).unwrap().with_extension("")
    }

    fn use_tool(&self, session: &Session, call: Value, result: Value, details: Value) {
        for (kind, block, details) in [("assistant", call, Value::Null), ("user", result, details)] {
            let last = self.branch(session).pop().unwrap();
            let record = json!({"type": kind, "uuid": clock::uuid(), "parentUuid": last["uuid"], "timestamp": clock::now(),
                                "message": {"role": kind, "content": [block]}, "toolUseResult": details});
            disk::add(&self.transcript(session).unwrap(), [record]);
        }
    }

    fn append_after(&self, session: &Session, parent: &Value, prompt: &str, reply: &str) {
        let record = |kind: &str, parent: &Value, content: Value| {
            let mut record = json!({
                "type": kind, "uuid": clock::uuid(), "parentUuid": parent, "sessionId": session.top().id,
                "timestamp": clock::now(), "cwd": session.cwd, "gitBranch": "main", "version": "2.1.0",
                "slug": plan_name(session), "isSidechain": session.parent.is_some(),
                "message": {"role": kind, "content": content},
            });
            if session.parent.is_some() {
                record["agentId"] = session.id.as_str().into();
            }
            record
        };
        let asked = record("user", parent, prompt.into());
        let answered = record("assistant", &asked["uuid"], json!([{"type": "text", "text": reply}]));
        disk::add(&self.transcript(session).unwrap(), [asked, answered]);
    }
}

fn plan_name(session: &Session) -> String {
    format!("plan-{}", &session.top().id[..8])
}

fn project_folder(session: &Session) -> PathBuf {
    let name = session.cwd.to_str().unwrap().replace(|it: char| !it.is_ascii_alphanumeric(), "-");
    session.root.join("projects").join(name)
}

fn file_name(session: &Session) -> String {
    let prefix = if session.parent.is_some() { "agent-" } else { "" };
    format!("{prefix}{}.jsonl", session.id)
}

impl Client for Claude {
    fn name(&self) -> &'static str {
        "claude"
    }

    fn root(&self) -> &'static str {
        ".claude"
    }

    fn open(&self, session: &Session) {
        let folder = match session.parent {
            Some(_) => self.folder(session).join("subagents"),
            None => project_folder(session),
        };
        disk::write(folder.join(file_name(session)), "");
    }

    fn append(&self, session: &Session, prompt: &str, reply: &str) {
        let last = self.branch(session).pop().unwrap_or_default();
        self.append_after(session, &last["uuid"], prompt, reply);
    }

    fn resumed(&self, session: &Session) -> Vec<String> {
        self.branch(session).iter().map(|record| disk::text_of(&record["message"]["content"])).collect()
    }

    fn cut(&self, session: &Session, prompt: &str) {
        disk::cut_at(&self.transcript(session).unwrap(), prompt);
    }

    fn empty(&self, session: &Session) {
        disk::truncate(&self.transcript(session).unwrap(), 0);
    }

    fn delete(&self, session: &Session) {
        let path = self.transcript(session).unwrap();
        _ = fs::remove_dir_all(path.with_extension(""));
        fs::remove_file(path).unwrap();
    }

    fn leave_side_files(&self, session: &Session, mark: &str) -> Vec<PathBuf> {
        let (id, number) = (&session.top().id, clock::tick());
        let mut files = disk::leave_work(&self.folder(session).join("tool-results"), mark);
        for path in [
            format!("file-history/{id}/{number:016x}@v1"),
            format!("todos/{id}-agent-{number}.json"),
            format!("plans/{}.md", plan_name(session)),
        ] {
            files.push(disk::leave(session.root.join(path), mark));
        }
        files
    }

    fn leave_copies(&self, session: &Session) -> Vec<PathBuf> {
        let path = self.transcript(session).unwrap();
        let copy = path.with_extension(format!("jsonl.superseded-{}", clock::millis()));
        vec![disk::write(copy, fs::read(path).unwrap())]
    }
}

impl InFile for Claude {
    /// Of two copies it finds neither.
    fn transcript(&self, session: &Session) -> Option<PathBuf> {
        let found = disk::find(&session.root.join("projects"), |name| name == file_name(session));
        <[PathBuf; 1]>::try_from(found).ok().map(|[path]| path)
    }
}

impl Undoes for Claude {
    fn undo(&self, session: &Session, topic: &str) {
        let branch = self.branch(session);
        self.append_after(session, &last_prompt(&branch)["parentUuid"], &prompt(topic), &reply(topic));
    }
}

impl Moves for Claude {
    /// `/cd`, which takes the files along. A subagent has only a shell's `cd`, which shows in its next record.
    fn note_move(&self, session: &Session) {
        if session.parent.is_some() {
            return;
        }
        let (from, to) =
            (self.transcript(session).unwrap(), project_folder(session).join(file_name(session)));
        fs::create_dir_all(project_folder(session)).unwrap();
        fs::rename(&from, &to).unwrap();
        if from.with_extension("").exists() {
            fs::rename(from.with_extension(""), to.with_extension("")).unwrap();
        }
        disk::add(&to, [json!({"type": "relocated", "sessionId": session.id, "relocatedCwd": session.cwd})]);
    }
}

impl Delegates for Claude {}

impl Remembers for Claude {
    fn memory(&self, session: &Session) -> PathBuf {
        project_folder(session).join("memory/MEMORY.md")
    }
}

impl Asks for Claude {
    fn ask(&self, session: &Session, question: &str, options: &[&str], answer: &str) {
        let input = json!({"questions": [{"question": question, "options": labelled(options)}]});
        let details = json!({"questions": input["questions"], "answers": {question: answer}});
        let call = json!({"type": "tool_use", "id": "asked", "name": "AskUserQuestion", "input": input});
        let result = json!({"type": "tool_result", "tool_use_id": "asked", "content": "Answered."});
        self.use_tool(session, call, result, details);
    }
}

impl Runs for Claude {
    fn run(&self, session: &Session, command: &str, output: &str) {
        let id = clock::uuid();
        let call = json!({"type": "tool_use", "id": id, "name": "Bash", "input": {"command": command}});
        let result = json!({"type": "tool_result", "tool_use_id": id, "content": output});
        self.use_tool(session, call, result, json!({"stdout": output, "stderr": ""}));
    }
}
