//! The tools and their parameters, as clients see them. These names are a compatibility promise.

use std::sync::Arc;

use rmcp::model::{JsonObject, ToolAnnotations};
use serde_json::{Value, json};

#[derive(Clone, Copy, Debug)]
pub(crate) enum Tool {
    List,
    Search,
    Brief,
    Distill,
    Read,
}

pub(crate) struct Parameter {
    pub(crate) name: &'static str,
    /// Its JSON Schema type.
    pub(crate) kind: &'static str,
    pub(crate) is_required: bool,
    about: &'static str,
}

const fn optional(name: &'static str, kind: &'static str, about: &'static str) -> Parameter {
    Parameter { name, kind, is_required: false, about }
}

const fn required(name: &'static str, about: &'static str) -> Parameter {
    Parameter { name, kind: "string", is_required: true, about }
}

const SESSION: Parameter =
    required("session", "A session's id or a unique prefix of it, or a citation: ID[/PART][@VERSION][:LINE]");
const QUERY: Parameter =
    required("query", "Words, any of which may match; \"quoted words\" must occur as a phrase");
const RAW: Parameter = optional(
    "raw",
    "boolean",
    "Take query as a regular expression and search everything, tool output included",
);
const PROJECT: Parameter = optional(
    "project",
    "string",
    "Only this project: an absolute folder with all below it, or part of its path",
);
const AGENT: Parameter = optional("agent", "string", "Only this agent's sessions: claude, codex or pi");
const SINCE: Parameter = optional("since", "string", "Only from this UTC date (2026-03-01) or RFC 3339 time");
const UNTIL: Parameter =
    optional("until", "string", "Only up to the end of this UTC date, or this RFC 3339 time");
const LIMIT: Parameter = optional("limit", "integer", "The most results");
const FROM: Parameter = optional("from", "integer", "The first line, counted from 1");
const TO: Parameter = optional("to", "integer", "The last line");
const OFFSET: Parameter =
    optional("offset", "integer", "To go on: the offset that the last reply ended with");

impl Tool {
    pub(crate) const ALL: [Tool; 5] = [Tool::List, Tool::Search, Tool::Brief, Tool::Distill, Tool::Read];

    pub(crate) fn name(self) -> &'static str {
        match self {
            Tool::List => "list",
            Tool::Search => "search",
            Tool::Brief => "brief",
            Tool::Distill => "distill",
            Tool::Read => "read",
        }
    }

    pub(crate) fn parameters(self) -> &'static [Parameter] {
        match self {
            Tool::List => &[PROJECT, AGENT, SINCE, UNTIL, LIMIT, OFFSET],
            Tool::Search => &[QUERY, RAW, PROJECT, AGENT, SINCE, UNTIL, LIMIT, OFFSET],
            Tool::Brief | Tool::Distill => &[SESSION, OFFSET],
            Tool::Read => &[SESSION, FROM, TO, OFFSET],
        }
    }

    fn about(self) -> &'static str {
        match self {
            Tool::List => "List archived Claude Code, Codex and Pi sessions, newest first; 30 by default.",
            Tool::Search => {
                "Find what was said, planned or run in past sessions; 10 hits by default. Each has a citation for `read`."
            }
            Tool::Brief => {
                "One page on a past session: intent, decisions, what was rejected and what is open. Start here. \
                 [L12] cites line 12, for `read`."
            }
            Tool::Distill => {
                "A past session without tool output: every turn of the person, what it answers, and an action log."
            }
            Tool::Read => {
                "Lines of a past session's transcript, with tool calls and their output. Give from and to, or a \
                 citation ID:LINE for the lines around it, or neither for all of it."
            }
        }
    }

    pub(crate) fn declaration(self) -> rmcp::model::Tool {
        let parameters = self.parameters().iter();
        let properties = parameters
            .clone()
            .map(|it| (it.name.to_owned(), json!({"type": it.kind, "description": it.about})));
        let schema = [
            ("type", json!("object")),
            ("properties", Value::Object(properties.collect())),
            ("required", parameters.filter(|it| it.is_required).map(|it| it.name).collect()),
            ("additionalProperties", json!(false)),
        ];
        let schema: JsonObject = schema.into_iter().map(|(key, value)| (key.to_owned(), value)).collect();
        let hints =
            ToolAnnotations::new().read_only(true).destructive(false).idempotent(true).open_world(false);
        rmcp::model::Tool::new(self.name(), self.about(), Arc::new(schema)).with_annotations(hints)
    }
}
