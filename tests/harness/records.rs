//! Small made-up transcripts in each agent's format.

use serde_json::{Value, json};

pub const CWD: &str = "/work/shop";

/// A UUID that differs from others in its first characters.
pub fn id(number: u32) -> String {
    format!("{:08x}-0000-7000-8000-{number:012}", number.wrapping_mul(0x0101_0101))
}

/// `minute` minutes into a fixed day.
pub fn time(minute: u32) -> String {
    (jiff::Timestamp::from_second(1_772_359_200 + i64::from(minute) * 60).unwrap()).to_string()
}

pub fn lines(records: impl IntoIterator<Item = Value>) -> String {
    records.into_iter().map(|record| format!("{record}\n")).collect()
}

/// Text that does not compress, the same for the same seed.
pub fn noise(seed: u64, length: usize) -> String {
    let mut random = fastrand::Rng::with_seed(seed);
    (0..length).map(|_| random.alphanumeric()).collect()
}

pub fn claude_path(session: &str) -> String {
    format!(".claude/projects/-work-shop/{session}.jsonl")
}

/// A prompt and its reply, which follow those of the minute before.
pub fn claude_exchange(session: &str, minute: u32, prompt: &str, reply: &str) -> String {
    let record = |kind: &str, parent: Option<String>, message: Value| {
        json!({"type": kind, "uuid": format!("{session}-{kind}-{minute}"), "parentUuid": parent, "sessionId": session,
               "timestamp": time(minute), "cwd": CWD, "gitBranch": "main", "version": "2.1.0", "message": message})
    };
    let answer = json!({"id": format!("msg-{session}-{minute}"), "role": "assistant", "model": "claude-test",
                        "content": [{"type": "text", "text": reply}], "usage": {"input_tokens": 10, "output_tokens": 5}});
    lines([
        record(
            "user",
            minute.checked_sub(1).map(|before| format!("{session}-assistant-{before}")),
            json!({"role": "user", "content": prompt}),
        ),
        record("assistant", Some(format!("{session}-user-{minute}")), answer),
    ])
}

/// One exchange for each minute.
pub fn claude(session: &str, minutes: std::ops::Range<u32>) -> String {
    minutes
        .map(|minute| {
            claude_exchange(session, minute, &format!("Question {minute}"), &format!("Answer {minute}"))
        })
        .collect()
}

/// What is left of a transcript that the client has cut down to its metadata.
pub fn claude_stub(session: &str) -> String {
    lines([json!({"type": "last-prompt", "lastPrompt": "Question", "sessionId": session})])
}

/// `rollout` is a thread's id, or that and `_` and the id of a later rollout.
pub fn codex_path(rollout: &str) -> String {
    format!(".codex/sessions/2026/03/01/rollout-2026-03-01T10-00-00-{rollout}.jsonl")
}

/// The first line of a rollout. `more` adds fields, such as `forked_from_id` and `history_base`.
pub fn codex_head(thread: &str, more: Value) -> String {
    let mut payload = json!({"id": thread, "timestamp": time(0), "cwd": CWD, "cli_version": "0.170.0", "git": {"branch": "main"}});
    payload.as_object_mut().unwrap().extend(more.as_object().cloned().unwrap_or_default());
    lines([json!({"timestamp": time(0), "type": "session_meta", "payload": payload})])
}

pub fn codex_exchange(minute: u32, prompt: &str, reply: &str) -> String {
    let record =
        |kind: &str, payload: Value| json!({"timestamp": time(minute), "type": kind, "payload": payload});
    let message = |role: &str, kind: &str, text: &str| json!({"type": "message", "role": role, "content": [{"type": kind, "text": text}]});
    lines([
        record("turn_context", json!({"model": "gpt-test", "cwd": CWD})),
        record("response_item", message("user", "input_text", prompt)),
        record("event_msg", json!({"type": "user_message", "message": prompt})),
        record("event_msg", json!({"type": "agent_message", "message": reply})),
        record("response_item", message("assistant", "output_text", reply)),
    ])
}

pub fn codex_name(thread: &str, name: &str) -> String {
    lines([json!({"id": thread, "thread_name": name, "updated_at": time(0)})])
}

pub fn pi_path(session: &str) -> String {
    format!(".pi/agent/sessions/--work-shop--/2026-03-01T10-00-00-000Z_{session}.jsonl")
}

pub fn pi(session: &str, prompt: &str, reply: &str) -> String {
    let entry = |id: &str, parent: Option<&str>, role: &str, text: &str| {
        json!({"type": "message", "id": id, "parentId": parent, "timestamp": time(1),
               "message": {"role": role, "model": "pi-test", "content": [{"type": "text", "text": text}]}})
    };
    lines([
        json!({"type": "session", "version": 3, "id": session, "timestamp": time(0), "cwd": CWD}),
        entry("a", None, "user", prompt),
        entry("b", Some("a"), "assistant", reply),
    ])
}
