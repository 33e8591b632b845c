//! Parses a transcript into a form that is easy to compare.

use serde_json::Value;
use xscript_agents::{Action, Agent, Body, Detail, Event, Parser, Summary, Tokens};

#[derive(Debug, PartialEq)]
pub struct Reading {
    pub events: Vec<Event>,
    pub summary: Summary,
}

pub fn jsonl(records: &[Value]) -> Vec<u8> {
    records.iter().flat_map(|record| format!("{record}\n").into_bytes()).collect()
}

impl Reading {
    pub fn of(agent: Agent, records: &[Value]) -> Reading {
        Reading::of_bytes(agent, &jsonl(records))
    }

    pub fn of_bytes(agent: Agent, bytes: &[u8]) -> Reading {
        Reading::at(Detail::Full, agent, bytes)
    }

    pub fn at(detail: Detail, agent: Agent, bytes: &[u8]) -> Reading {
        let (mut parser, mut events) = (Parser::new(agent).with_detail(detail), Vec::new());
        parser.feed(bytes, u64::MAX, &mut |event| events.push(event)).unwrap();
        Reading { events, summary: parser.summary().clone() }
    }

    /// One string for each event but usage.
    pub fn outline(&self) -> Vec<String> {
        let describe = |event: &Event| {
            let what = match &event.body {
                Body::Human { text, via } => format!("{via:?}: {text}"),
                Body::Injected { kind, .. } => format!("<{kind}>"),
                Body::ToolCall(call) => format!("call {}", call.tool),
                Body::ToolResult(result) => format!("{:?}", result.outcome),
                body => format!("{}: {}", body.role()?, body.text()),
            };
            Some(format!("{}{} {what}", event.line, if event.inherited { "^" } else { "" }))
        };
        self.events.iter().filter_map(describe).collect()
    }

    pub fn actions(&self) -> Vec<Action> {
        let action = |event: &Event| match &event.body {
            Body::ToolCall(call) => Some(call.action.clone()),
            _ => None,
        };
        self.events.iter().filter_map(action).collect()
    }

    pub fn subagents(&self) -> Vec<String> {
        let subagent = |event: &Event| match &event.body {
            Body::ToolResult(result) => result.subagent.clone(),
            _ => None,
        };
        self.events.iter().filter_map(subagent).collect()
    }

    pub fn usage(&self) -> Vec<(String, Tokens)> {
        let usage = |event: &Event| match &event.body {
            Body::Usage(usage) => Some((usage.response.clone(), usage.tokens)),
            _ => None,
        };
        self.events.iter().filter_map(usage).collect()
    }

    pub fn digests(&self) -> Vec<u64> {
        self.events.iter().filter_map(Event::turn_digest).collect()
    }
}
