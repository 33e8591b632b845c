//! Pi's sessions.

use serde_json::{Value, json};
use xscript_agents::Agent::Pi;
use xscript_agents::{Parent, Relation, Tokens};

use crate::claude::with;
use crate::reading::Reading;

pub fn session() -> Vec<Value> {
    let message =
        |message: Value| json!({"type": "message", "timestamp": "2026-03-01T10:00:00Z", "message": message});
    let blocks = json!([
        {"type": "text", "text": "Looking."},
        {"type": "toolCall", "id": "t", "name": "read", "arguments": {"path": "pot"}},
    ]);
    let usage = json!({"input": 1, "cacheWrite": 2, "cacheRead": 3, "output": 4});
    vec![
        json!({"type": "session", "cwd": "/pottery", "parentSession": "/h/sessions/--p--/2026-03-01T09-00-00-000Z_0a0a0a0a-0000-7000-8000-000000000001.jsonl"}),
        message(json!({"role": "user", "content": "<skill name=\"glaze\">Dip.</skill>\n\nThe tall one."})),
        message(json!({"role": "assistant", "model": "opus", "content": blocks, "usage": usage})),
        message(json!({"role": "toolResult", "toolCallId": "t", "content": [], "isError": true})),
        message(json!({"role": "bashExecution", "command": "ls", "output": "pot"})),
        json!({"type": "compaction", "summary": "Pots."}),
        json!({"type": "session_info", "name": "tall pot"}),
    ]
}

#[test]
fn reads_a_session() {
    let reading = Reading::of(Pi, &session());
    assert_eq!(
        reading.outline(),
        [
            "2 <skill>",
            "2 Prompt: The tall one.",
            "3 assistant: Looking.",
            "3 call read",
            "4 Error",
            "5 Shell: ls",
            "5 <shell-output>",
            "6 <compaction>",
        ]
    );
    assert_eq!(reading.usage()[0].1, Tokens { input: 1, cache_write: 2, cache_read: 3, output: 4 });
    assert_eq!(
        reading.summary.parent,
        Some(Parent { id: "0a0a0a0a-0000-7000-8000-000000000001".into(), relation: Relation::Fork })
    );
    assert_eq!(reading.summary.given_title.as_deref(), Some("tall pot"));
}

#[test]
fn gaining_ids_changes_no_digest_or_usage_key() {
    let number = |(id, entry)| with(entry, json!({"id": format!("e{id}")}));
    let migrated: Vec<_> = session().into_iter().enumerate().map(number).collect();
    let (old, new) = (Reading::of(Pi, &session()), Reading::of(Pi, &migrated));
    assert_eq!((old.digests(), old.usage()), (new.digests(), new.usage()));
    assert_eq!((old.summary.lineage, new.summary.lineage), (None, Some("e1".into())));
}
