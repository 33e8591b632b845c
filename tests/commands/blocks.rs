//! Claude Code records beyond plain prose, and Codex forks, for the commands that read.

use serde_json::{Value, json};

use crate::harness::Home;
use crate::harness::records::*;

/// Writes a session's transcript, archives it, and deletes it as the client would.
pub fn keep(home: &Home, session: &str, transcript: &str) {
    let path = home.write(claude_path(session), transcript);
    home.ok(&["sync"]);
    std::fs::remove_file(path).unwrap();
}

/// A home whose only session, `id(1)`, is pruned.
pub fn holding(transcript: &str) -> Home {
    let home = Home::new();
    keep(&home, &id(1), transcript);
    home
}

/// Two lines, which follow the reply of the same minute: a call and its result.
pub fn call(session: &str, minute: u32, tool: &str, input: Value, output: &str, details: Value) -> String {
    let (call, reply) = (format!("call-{minute}"), format!("{session}-assistant-{minute}"));
    lines([
        json!({"type": "assistant", "uuid": call, "parentUuid": reply, "sessionId": session, "timestamp": time(minute),
               "message": {"id": format!("msg-{session}-{minute}"), "role": "assistant", "model": "claude-test",
                           "content": [{"type": "tool_use", "id": call, "name": tool, "input": input}],
                           "usage": {"input_tokens": 10, "output_tokens": 50}}}),
        json!({"type": "user", "uuid": format!("result-{minute}"), "parentUuid": call, "sessionId": session,
               "timestamp": time(minute), "toolUseResult": details,
               "message": {"role": "user", "content": [{"type": "tool_result", "tool_use_id": call, "content": output}]}}),
    ])
}

pub fn shell(session: &str, minute: u32, command: &str, output: &str) -> String {
    call(session, minute, "Bash", json!({"command": command}), output, json!({}))
}

/// A copy of the transcript of `parent`, as the start of its fork `fork`.
pub fn copied(transcript: &str, parent: &str, fork: &str) -> String {
    transcript.replace(
        &format!(r#""sessionId":"{parent}""#),
        &format!(r#""sessionId":"{fork}","forkedFrom":{{"sessionId":"{parent}"}}"#),
    )
}

/// The head of a rollout of `thread` that continues the rollout `base` after the bytes `inherited`.
pub fn continuing(thread: &str, base: &str, inherited: &str) -> String {
    let history = json!({"thread_id": base, "end_byte_offset": inherited.len(), "end_ordinal_exclusive": 6});
    let parent = Some(base).filter(|base| *base != thread);
    codex_head(thread, json!({"history_base": history, "forked_from_id": parent}))
}

/// One text field of each row.
pub fn column(rows: &Value, field: &str) -> Vec<String> {
    rows.as_array().unwrap().iter().map(|row| row[field].as_str().unwrap().to_owned()).collect()
}
