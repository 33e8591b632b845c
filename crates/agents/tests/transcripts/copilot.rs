//! Copilot CLI.

use serde_json::{Value, json};
use xscript_agents::{Agent, Parent, Relation};

use crate::reading::Reading;

fn event(kind: &str, data: Value) -> Value {
    json!({"type": kind, "id": data.to_string().len().to_string(), "data": data})
}

fn shutdown(requests: u64, output: u64) -> Value {
    let metrics = json!({"requests": {"count": requests}, "usage": {"outputTokens": output}});
    event("session.shutdown", json!({"modelMetrics": {"small": metrics}}))
}

fn outputs(records: &[Value]) -> Vec<u64> {
    Reading::of(Agent::Copilot, records).usage().iter().map(|(_, tokens)| tokens.output).collect()
}

#[test]
fn tokens_count_once_whether_or_not_a_resume_begins_again() {
    let reply = || event("assistant.message", json!({"content": "Done."}));
    assert_eq!(outputs(&[reply(), shutdown(1, 300), reply(), shutdown(2, 700)]), [300, 400]);
    assert_eq!(outputs(&[reply(), shutdown(1, 300), reply(), shutdown(1, 200)]), [300, 200]);
    assert_eq!(outputs(&[reply(), shutdown(1, 300), reply(), reply(), shutdown(2, 700)]), [300, 700]);
    let itemised = event("session.usage_record", json!({"usage": {"outputTokens": 400}}));
    assert_eq!(outputs(&[reply(), shutdown(1, 300), itemised, reply(), shutdown(2, 700)]), [300, 400]);
}

#[test]
fn the_summary_of_a_finished_task_is_a_reply() {
    let reading =
        Reading::of(Agent::Copilot, &[event("session.task_complete", json!({"summary": "Renamed."}))]);
    assert_eq!(reading.outline(), ["1 assistant: Renamed."]);
}

#[test]
fn a_fork_names_its_parent_and_the_parent_has_none() {
    let id = |digit: u8| format!("0000000{digit}-0000-4000-8000-000000000000");
    let parent = |message: String| {
        let info = event("session.info", json!({"infoType": "fork", "message": message}));
        Reading::of(Agent::Copilot, &[info]).summary.parent
    };
    let message = format!("Forked from \"after ({}) broke\" ({}) as \"copy\" ({}).", id(1), id(2), id(3));
    assert_eq!(parent(message), Some(Parent { id: id(2), relation: Relation::Fork }));
    assert_eq!(parent(format!("Forked this session into \"copy\" ({}).", id(3))), None);
}
